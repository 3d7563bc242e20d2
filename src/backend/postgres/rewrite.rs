//! Erasure. PostgreSQL keeps a deleted row in its table's file, so the rows that stay are copied aside, the table is
//! truncated, which gives it new files, and they are copied back. It stays the same table, with its grants, policies
//! and views.

use annals_schemas::{Event, Record};

use super::database::{Params, Session, Sql};
use super::writer::Rows;
use crate::error::Result;
use crate::log::{Edits, Entry, Owner, Rewrite, StoreView, codec};

const COPY: &str = "_copy";

/// Gives the owners in `$1` the generations in `$2`, and finds their last events anew.
const GENERATIONS: &str = "
    INSERT INTO annals_owners (owner, generation) SELECT * FROM unnest($1::bigint[], $2::bigint[])
    ON CONFLICT (owner) DO UPDATE SET generation = excluded.generation,
        last = (SELECT coalesce(max(seq), 0) FROM annals_outline WHERE owner = excluded.owner)";

/// Makes the edits, and starts the next generation. The session has the whole log to itself.
pub(super) fn rewrite(session: &Session, old: &dyn StoreView, edits: Edits) -> Result<()> {
    let rewrite = Rewrite::of(old, &edits)?;
    let touched = Vec::from_iter(edits.keys().map(|seq| seq.0.cast_signed()));
    for table in ["annals_events", "annals_keys"] {
        copy(session, table, "seq NOT IN (SELECT unnest($1::bigint[]))", &[&touched])?;
    }
    let mut replacements = Vec::new();
    for (seq, change) in edits.into_iter().filter_map(|(seq, change)| Some((seq, change?))) {
        replacements.extend(old.get(seq)?.map(|old| Record { seq, event: Event { change, ..old.event } }));
    }
    // The outline holds no text and no name.
    session.query("DELETE FROM annals_outline WHERE seq = ANY($1)", &[&touched])?;
    let mut rows = Rows::default();
    for record in replacements {
        rows.push(record.seq, codec::encode(&record)?, &Entry::of(&record.event));
        if rows.is_full() {
            rows.send(session, COPY)?;
        }
    }
    rows.send(session, COPY)?;
    let generation = old.lineage().generation + 1;
    set_generations(session, rewrite.owners().map(|owner| (owner, generation)))?;
    let sql = "UPDATE annals_log SET generation = $1, rewrite = $2 WHERE is_head";
    session.query(sql, &[&generation.cast_signed(), &rewrite.encode()?])?;
    copy_back(session, "annals_keys")?;
    copy_back(session, "annals_events")
}

pub(super) fn set_generations(session: &Session, generations: impl Iterator<Item = (Owner, u64)>) -> Result<()> {
    let (owners, generations): (Vec<_>, Vec<_>) =
        generations.map(|(owner, generation)| (owner.0.cast_signed(), generation.cast_signed())).unzip();
    session.query(GENERATIONS, &[&owners, &generations]).map(drop)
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
