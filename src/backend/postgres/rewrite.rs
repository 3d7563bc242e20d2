//! Erasure. PostgreSQL keeps a deleted row in its table's file, so the rows that stay are copied aside, the table is
//! truncated, which gives it new files, and they are copied back. It stays the same table, with its grants, policies
//! and views.

use std::collections::BTreeSet;

use annals_schemas::{Event, Record, Seq};

use super::database::{Params, Session, Sql};
use super::reader::Reader;
use super::writer::Rows;
use crate::error::Result;
use crate::log::{Edits, Key, Lineage, Position, View, codec};

const COPY: &str = "_copy";

/// The event after each number in `$1`.
const SUCCESSORS: &str = "
    SELECT DISTINCT (SELECT min(seq) FROM annals_events WHERE seq > gone) FROM unnest($1::bigint[]) AS gone";

/// Makes the edits, and gives the head of the new generation. The session has the log locked.
pub(super) fn rewrite(session: &Session, old: &Reader<&Session>, mut edits: Edits) -> Result<Position> {
    let number = |seq: &Seq| seq.0.cast_signed();
    // An event says how far back the one before it is, so one that follows a removal is written anew too.
    let removed: Vec<_> = edits.iter().filter(|(_, change)| change.is_none()).map(|(seq, _)| number(seq)).collect();
    let mut touched: BTreeSet<_> = edits.keys().map(number).collect();
    touched.extend(session.query(SUCCESSORS, &[&removed])?.iter().filter_map(|row| row.get::<_, Option<i64>>(0)));
    let touched = Vec::from_iter(touched);

    for table in ["annals_events", "annals_keys"] {
        copy(session, table, "seq NOT IN (SELECT unnest($1::bigint[]))", &[&touched])?;
    }
    let lineage = Lineage { generation: old.lineage().generation + 1, ..old.lineage() };
    let mut head = Position::new(lineage, old.head.seq(), old.head.checksum());
    let (mut rows, mut latest) = (Rows::default(), Seq::default());
    for seq in touched.into_iter().map(|seq| Seq(seq.cast_unsigned())) {
        let edit = edits.remove(&seq);
        if matches!(edit, Some(None)) {
            continue;
        }
        let Some(Record { event: Event { recorded, change }, .. }) = old.get(seq)? else { continue };
        let record = Record { seq, event: Event { recorded, change: edit.flatten().unwrap_or(change) } };
        let bytes = codec::encode(&record, copied_before(session, seq)?.max(latest))?;
        if seq == head.seq() {
            head = Position::of(lineage, seq, &bytes);
        }
        rows.push(seq, bytes, &Key::all_of(&record.event.change));
        latest = seq;
        if rows.is_full() {
            rows.send(session, COPY)?;
        }
    }
    rows.send(session, COPY)?;
    copy_back(session, "annals_keys")?;
    copy_back(session, "annals_events").map(|()| head)
}

/// Runs `work`, which may erase from `tables`, with every row in sight. A row that a policy hid would not be copied.
pub(super) fn seeing_all<T>(session: &Session, tables: &[&str], work: impl FnOnce() -> Result<T>) -> Result<T> {
    let forced = "SELECT name FROM unnest($1::text[]) AS name JOIN pg_class ON oid = name::regclass
        WHERE relforcerowsecurity AND row_security_active(oid)";
    let forced: Vec<String> = session.query(forced, &[&tables])?.iter().map(|row| row.get(0)).collect();
    let set = |force| {
        forced.iter().try_for_each(|table| session.execute(&format!("ALTER TABLE {table} {force} ROW LEVEL SECURITY")))
    };
    set("NO FORCE")?;
    // If a policy still applies, as to a role that does not own the table, this makes that an error.
    session.execute("SET LOCAL row_security = off; SET LOCAL statement_timeout = 0")?;
    let outcome = work()?;
    session.execute("SET LOCAL row_security = on")?;
    set("FORCE").map(|()| outcome)
}

/// Copies the rows of `table` that meet a condition to a table beside it.
pub(super) fn copy(session: &Session, table: &str, condition: &str, params: Params) -> Result<()> {
    // The condition is a large set, which must be hashed and not searched for each row.
    session.execute(&format!(
        "SET LOCAL enable_seqscan = on; SET LOCAL work_mem = '256MB';
        CREATE UNLOGGED TABLE {table}{COPY} (LIKE {table} INCLUDING ALL)"
    ))?;
    session.query(&insertion(session, table, &format!("{table}{COPY}"), condition)?, params)?;
    session.execute("SET LOCAL enable_seqscan = off")
}

/// Leaves a table with only the rows of its copy. Readers wait from here to the commit.
pub(super) fn copy_back(session: &Session, table: &str) -> Result<()> {
    let refill = insertion(session, &format!("{table}{COPY}"), table, "true")?;
    session.execute(&format!("TRUNCATE {table}; {refill}; DROP TABLE {table}{COPY}"))
}

/// A statement that copies rows, with any columns that an administrator has added.
fn insertion(session: &Session, source: &str, target: &str, condition: &str) -> Result<String> {
    let columns = "SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
        WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''";
    let columns: String = session.query(columns, &[&target])?[0].get(0);
    Ok(format!(
        "INSERT INTO {target} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM {source} WHERE {condition}"
    ))
}

fn copied_before(session: &Session, seq: Seq) -> Result<Seq> {
    let sql = format!("SELECT coalesce(max(seq), 0) FROM annals_events{COPY} WHERE seq < $1");
    Ok(Seq(session.query(&sql, &[&seq.0.cast_signed()])?[0].get::<_, i64>(0).cast_unsigned()))
}
