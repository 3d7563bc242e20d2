//! Numbering events while users write side by side.
//!
//! Numbers come from a sequence, so a later one may commit first. Each writer therefore shows its first number, as a shared
//! advisory lock that lasts as long as its transaction. Below the lowest of those the log is settled: it will gain no event.
//! A second lock, held within one statement, keeps a reader from looking between a writer's taking a number and showing it.

use annals_schemas::Seq;

use super::database::{Session, Sql};
use super::statement::Statement;
use crate::error::Result;

/// A lock's key has 23 bits that tell this store from those in other schemas, above 40 bits for the number.
macro_rules! with_store {
    ($sql:literal) => {
        concat!("WITH store AS (SELECT ('annals_seq'::regclass::oid::bigint & 8388607) << 40 AS key), ", $sql)
    };
}

/// A confined role may store events only under the numbers that it was given, so that it takes nobody else's.
const ALLOWING: &str =
    "RETURN QUERY WITH given (seq) AS MATERIALIZED ({sql}) SELECT annals_allow(ARRAY(SELECT seq FROM given))";

pub(super) const FIRST: Statement = Statement {
    function: "annals_first_number",
    types: &[],
    guarded: ALLOWING,
    sql: with_store!(
        "gate AS MATERIALIZED (SELECT key, pg_advisory_lock_shared(key) FROM store),
        taken AS MATERIALIZED (SELECT key, nextval('annals_seq') AS seq FROM gate),
        shown AS MATERIALIZED (SELECT key, seq, pg_advisory_xact_lock_shared(key + seq) FROM taken)
        SELECT seq, pg_advisory_unlock_shared(key) FROM shown"
    ),
};
pub(super) const MORE: Statement = Statement {
    function: "annals_more_numbers",
    types: &["bigint"],
    guarded: ALLOWING,
    sql: "SELECT nextval('annals_seq') FROM generate_series(1, $1::bigint)",
};
const FRONTIER: &str = with_store!(
    "gate AS MATERIALIZED (SELECT key, pg_advisory_lock(key) FROM store),
    seen AS MATERIALIZED (SELECT key,
        (SELECT last_value - (NOT is_called)::int FROM annals_seq WHERE key IS NOT NULL) AS taken,
        (SELECT min((classid::bigint << 32 | objid::bigint) - key) FROM pg_locks
            WHERE locktype = 'advisory' AND mode = 'ShareLock' AND granted AND objsubid = 1
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND classid::bigint >> 8 = key >> 40) AS open
        FROM gate)
    SELECT taken, coalesce(open - 1, taken), pg_advisory_unlock(key) FROM seen"
);

/// How far numbers have been taken, and how far the log is settled.
pub(super) struct Frontier {
    pub taken: Seq,
    pub settled: Seq,
}

impl Frontier {
    pub fn read(sql: &impl Sql) -> Result<Self> {
        let rows = sql.query(FRONTIER, &[])?;
        let [taken, settled] = [0, 1].map(|column| Seq(rows[0].get::<_, i64>(column).cast_unsigned()));
        Ok(Self { taken, settled })
    }
}

/// One transaction's numbers. It takes them in growing blocks, and those that it does not use are gaps.
#[derive(Default)]
pub(super) struct Numbers {
    /// Descending.
    unused: Vec<Seq>,
    taken: usize,
}

impl Numbers {
    /// As many as `more` others may be wanted after it.
    pub fn next(&mut self, session: &Session, more: usize) -> Result<Seq> {
        if self.unused.is_empty() {
            let rows = match self.taken {
                0 => FIRST.run(session, &[]),
                taken => MORE.run(session, &[&(taken.min(more + 1) as i64)]),
            }?;
            self.unused.extend(rows.iter().rev().map(|row| Seq(row.get::<_, i64>(0).cast_unsigned())));
            self.taken += rows.len();
        }
        Ok(self.unused.pop().expect("at least one was taken"))
    }
}

/// Has the sequence go on after `last`. The session has the whole log to itself.
pub(super) fn skip_to(session: &Session, last: Seq) -> Result<()> {
    let sql = "SELECT setval('annals_seq', $1) FROM annals_seq WHERE $1 >= last_value";
    session.query(sql, &[&last.0.cast_signed()]).map(drop)
}
