//! Erasure. PostgreSQL keeps a deleted row in its table's file, so the rows that stay are copied to a new table.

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
    swap_in(session, "annals_keys", "hash")?;
    swap_in(session, "annals_events", "event").map(|()| head)
}

/// Copies the rows of `table` that meet a condition to a table beside it.
pub(super) fn copy(session: &Session, table: &str, condition: &str, params: Params) -> Result<()> {
    // The condition is a large set, which must be hashed and not searched for each row.
    session.execute(&format!(
        "SET LOCAL enable_seqscan = on; SET LOCAL work_mem = '256MB'; SET LOCAL statement_timeout = 0;
        CREATE TABLE {table}{COPY} (LIKE {table} INCLUDING ALL)"
    ))?;
    session.query(&format!("INSERT INTO {table}{COPY} SELECT * FROM {table} WHERE {condition}"), params)?;
    session.execute("SET LOCAL enable_seqscan = off")
}

/// Replaces a table by its copy, with no statistics of one column. Readers wait only from here to the commit.
pub(super) fn swap_in(session: &Session, table: &str, unsampled: &str) -> Result<()> {
    session.execute(&format!(
        "DROP TABLE {table}; ALTER TABLE {table}{COPY} RENAME TO {table};
        ALTER TABLE {table} ALTER {unsampled} SET STATISTICS 0"
    ))
}

fn copied_before(session: &Session, seq: Seq) -> Result<Seq> {
    let sql = format!("SELECT coalesce(max(seq), 0) FROM annals_events{COPY} WHERE seq < $1");
    Ok(Seq(session.query(&sql, &[&seq.0.cast_signed()])?[0].get::<_, i64>(0).cast_unsigned()))
}
