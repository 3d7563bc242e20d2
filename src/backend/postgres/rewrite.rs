//! Erasure: deleting and replacing events, and then scouring their tables.

use std::collections::BTreeMap;

use annals_schemas::{Event, Record};
use foldhash::HashMap;

use super::database::{Session, Sql};
use super::scour::scour;
use super::statement::Statement;
use super::writer::Rows;
use crate::error::Result;
use crate::log::{Edits, Entry, Owner, Rewrite, StoreView, codec};

/// Deletes the events in `$1`, and starts the next generation for the owners in `$2`, with the note in `$3`.
///
/// A confined role leaves no note, since other users' files would be mended by it. The numbers are its to use again.
pub(super) const ERASE: Statement = Statement {
    function: "annals_erase",
    types: &["bigint[]", "bigint[]", "bytea"],
    guarded: "
        LOCK annals_owners IN EXCLUSIVE MODE;
        PERFORM annals_require($2 = ARRAY[annals_owner()] AND $3 IS NULL AND NOT EXISTS (
            SELECT FROM unnest($1) AS seq WHERE seq = (SELECT salt FROM annals_log) OR NOT annals_shows(seq)));
        PERFORM annals_allow($1);
        {sql}",
    sql: "
        WITH touched AS (SELECT unnest($1::bigint[]) AS seq),
        events AS (DELETE FROM annals_events WHERE seq = ANY($1)),
        outline AS (DELETE FROM annals_outline WHERE seq = ANY($1)),
        keys AS (DELETE FROM annals_keys WHERE (seq IN (TABLE touched)) IS TRUE),
        head AS (UPDATE annals_log SET generation = generation + 1, rewrite = $3 WHERE is_head RETURNING generation)
        UPDATE annals_owners SET generation = (TABLE head), last = (
            SELECT coalesce(max(seq), 0) FROM annals_outline
            WHERE owner = annals_owners.owner AND seq NOT IN (TABLE touched))
        WHERE owner = ANY($2)",
};
const AUTHORS: &str = "SELECT seq, author FROM annals_events WHERE seq = ANY($1) AND author IS NOT NULL";

/// Makes the edits, and starts the next generation. The session has the whole log to itself.
pub(super) fn rewrite(session: &Session, old: &dyn StoreView, edits: Edits) -> Result<()> {
    let (rewrite, own) = (Rewrite::of(old, &edits)?, session.author()?);
    let touched = Vec::from_iter(edits.keys().map(|seq| seq.0.cast_signed()));
    // What a confined role wrote is trusted no more for having been edited.
    let authors: HashMap<i64, i64> =
        session.query(AUTHORS, &[&touched])?.iter().map(|row| (row.get(0), row.get(1))).collect();
    let mut replacements = BTreeMap::<_, Vec<_>>::new();
    for (seq, change) in edits.into_iter().filter_map(|(seq, change)| Some((seq, change?))) {
        let record = old.get(seq)?.map(|old| Record { seq, event: Event { change, ..old.event } });
        replacements.entry(own.or(authors.get(&seq.0.cast_signed()).copied())).or_default().extend(record);
    }
    let owners = Vec::from_iter(rewrite.owners().map(|owner| owner.0.cast_signed()));
    let note = own.is_none().then(|| rewrite.encode()).transpose()?;
    // The events are a large set, which must be hashed and not searched for each key.
    session.execute("SET LOCAL enable_seqscan = on; SET LOCAL work_mem = '256MB'")?;
    ERASE.run(session, &[&touched, &owners, &note])?;
    session.execute("SET LOCAL enable_seqscan = off")?;
    for (author, records) in replacements {
        let mut rows = Rows::default();
        for record in records {
            rows.push(record.seq, codec::encode(&record)?, &Entry::of(&record.event));
            if rows.is_full() {
                rows.send(session, author)?;
            }
        }
        rows.send(session, author)?;
    }
    // The outline holds no text and no name.
    ["annals_keys", "annals_events"].into_iter().try_for_each(|table| scour(session, table))
}

/// Gives the owners of an empty log their generations.
pub(super) fn set_generations(session: &Session, generations: Vec<(Owner, u64)>) -> Result<()> {
    let (owners, generations): (Vec<_>, Vec<_>) =
        generations.into_iter().map(|(owner, generation)| (owner.0.cast_signed(), generation.cast_signed())).unzip();
    let sql = "INSERT INTO annals_owners (owner, generation) SELECT * FROM unnest($1::bigint[], $2::bigint[])";
    session.query(sql, &[&owners, &generations]).map(drop)
}
