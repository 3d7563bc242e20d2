//! The log's tables, and the one row that says where it ends.
//!
//! Every writer locks that row, and numbers its events from it. So events commit in the order of their numbers, and a
//! reader that has seen one can never later find an earlier one.

use annals_schemas::Seq;

use super::database::{Session, Sql};
use crate::error::{Error, Result};
use crate::log::{Lineage, Position};

/// Any number, so long as every host uses the same. Two that create tables at once would collide.
const CREATION_LOCK: &str = "SELECT pg_advisory_xact_lock(x'616e6e616c73'::bigint)";

/// The planner's statistics would keep samples of the events, which erasure cannot reach, so none are gathered.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS annals_log (
        is_head boolean PRIMARY KEY DEFAULT true CHECK (is_head),
        store bytea NOT NULL CHECK (length(store) = 16),
        generation bigint NOT NULL,
        last bigint NOT NULL DEFAULT 0,
        checksum bigint NOT NULL DEFAULT 0,
        is_published boolean NOT NULL,
        record text);
    CREATE TABLE IF NOT EXISTS annals_events (seq bigint PRIMARY KEY, event bytea NOT NULL);
    CREATE TABLE IF NOT EXISTS annals_keys (hash bytea, seq bigint, PRIMARY KEY (hash, seq));
    CREATE TABLE IF NOT EXISTS annals_embeddings (
        model bigint, content bigint, entry bytea NOT NULL, PRIMARY KEY (model, content));
    ALTER TABLE annals_events ALTER event SET STATISTICS 0;
    ALTER TABLE annals_keys ALTER hash SET STATISTICS 0;
    ALTER TABLE annals_embeddings ALTER entry SET STATISTICS 0";

const SELECT: &str = "SELECT store, generation, last, checksum, is_published FROM annals_log WHERE is_head";

pub(super) struct Head {
    pub position: Position,
    /// A log that a migration is still filling is not.
    pub is_published: bool,
}

impl Head {
    pub fn read(sql: &impl Sql) -> Result<Self> {
        Self::select(sql, SELECT)
    }

    /// Waits until no other writer has the log, and keeps it until the session's transaction ends.
    pub fn lock(session: &Session) -> Result<Self> {
        Self::select(session, &format!("{SELECT} FOR UPDATE"))
    }

    pub fn write(&self, session: &Session) -> Result<()> {
        let Lineage { store, generation } = self.position.lineage;
        let [generation, last, checksum] =
            [generation, self.position.seq().0, self.position.checksum()].map(u64::cast_signed);
        let sql = "UPDATE annals_log SET store = $1, generation = $2, last = $3, checksum = $4, is_published = $5
            WHERE is_head";
        session.query(sql, &[&&store[..], &generation, &last, &checksum, &self.is_published]).map(drop)
    }

    fn select(sql: &impl Sql, query: &str) -> Result<Self> {
        let rows = sql.query(query, &[])?;
        let row = rows.first().ok_or_else(|| Error::damaged("the log is damaged: its table annals_log is empty"))?;
        let store = row.get::<_, &[u8]>(0).try_into().map_err(Error::damaged)?;
        let [generation, last, checksum] = [1, 2, 3].map(|column| row.get::<_, i64>(column).cast_unsigned());
        let position = Position::new(Lineage { store, generation }, Seq(last), checksum);
        Ok(Self { position, is_published: row.get(4) })
    }
}

/// Those further along the search path are another store's.
pub(super) fn tables_exist(sql: &impl Sql) -> Result<bool> {
    let query = "SELECT WHERE to_regclass(quote_ident(current_schema()) || '.annals_log') IS NOT NULL";
    Ok(!sql.query(query, &[])?.is_empty())
}

/// Makes the tables of an empty log, unless there are some.
pub(super) fn create_tables(mut session: Session, is_published: bool) -> Result<()> {
    session.begin()?;
    session.execute(&format!("{CREATION_LOCK}; {TABLES}"))?;
    let sql = "INSERT INTO annals_log (store, generation, is_published) VALUES ($1, 0, $2) ON CONFLICT DO NOTHING";
    session.query(sql, &[&&Lineage::random().store[..], &is_published])?;
    session.commit()
}
