//! Checking the events that confined roles wrote.
//!
//! The database notes whose role wrote an event, and cannot read what the event says. So a host that sees every user checks
//! each such event as it reads it. One that could reach another user, or stop a job for all, is read as an event that does nothing.

use std::borrow::Cow;

use annals_schemas::{Change, Event, Record, Seq};
use tokio_postgres::Row;

use super::database::Sql;
use crate::error::Result;
use crate::log::{Entry, Owner, codec, damaged_log};

/// For a confined role's event in `found`, the owners that it is listed for and then its tag. It is part of the
/// statement that reads the event, so that no erasure comes between the two.
pub(super) const LISTING: &str = "CASE WHEN author IS NOT NULL THEN (
    SELECT array_agg(owner ORDER BY owner) || array_agg(DISTINCT tag) FROM annals_outline WHERE seq = found.seq) END";
const SALT: &str = "SELECT seq, event FROM annals_events WHERE seq = (SELECT salt FROM annals_log WHERE is_head)";
/// Those of the events in `$1` that cite one in `$2` which is there, and is not of the owner in `$3`.
const CITING_OTHERS: &str = "
    SELECT citing FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS citations (citing, cited, author)
    WHERE (SELECT NOT bool_or(owner = author) FROM annals_outline WHERE seq = cited)";

/// An event's number and, unless it is lost, its bytes.
pub(super) type Found<'a> = (Seq, Option<Cow<'a, [u8]>>);

/// The events in `rows`, which have the columns `seq`, `event`, `author` and [`LISTING`].
pub(super) fn events<'a>(sql: &impl Sql, rows: &'a [Row]) -> Result<Vec<Found<'a>>> {
    let found = |row: &'a Row| (seq(row), row.get::<_, Option<&[u8]>>(1).map(Cow::Borrowed));
    let mut events = Vec::from_iter(rows.iter().map(found));
    let authored = Vec::from_iter(rows.iter().filter(|row| row.get::<_, Option<i64>>(2).is_some()));
    if authored.is_empty() || sql.confined_to()?.is_some() {
        return Ok(events);
    }
    let salted = salted(sql)?;
    let refused = refused(sql, &authored, &salted.event.change)?;
    for (seq, bytes) in events.iter_mut().filter(|(seq, _)| refused.contains(seq)) {
        tracing::warn!("event {seq} is ignored: a confined role wrote it, and not as Annals would for its user");
        *bytes = Some(codec::encode(&Record { seq: *seq, event: salted.event.clone() })?.into());
    }
    Ok(events)
}

fn seq(row: &Row) -> Seq {
    Seq(row.get::<_, i64>(0).cast_unsigned())
}

/// The event that tells confined roles the store's salt, and does nothing else.
fn salted(sql: &impl Sql) -> Result<Record> {
    let rows = sql.query(SALT, &[])?;
    let row = rows.first().ok_or_else(|| damaged_log("the event that has its salt is missing"))?;
    codec::decode(seq(row), row.get(1))
}

fn refused(sql: &impl Sql, authored: &[&Row], salted: &Change) -> Result<Vec<Seq>> {
    let (mut refused, mut citations) = (Vec::new(), Vec::new());
    for row in authored {
        let (seq, author) = (seq(row), row.get::<_, i64>(2));
        let event = codec::decode(seq, row.get(1)).map(|record| record.event);
        let listing = row.get::<_, Option<Vec<i64>>>(3).unwrap_or_default();
        match event.ok().filter(|event| is_proper(event, Owner(author.cast_unsigned()), &listing, salted)) {
            Some(event) => {
                citations.extend(cited(&event.change).map(|it| (seq.0.cast_signed(), it.0.cast_signed(), author)))
            }
            None => refused.push(seq),
        }
    }
    if !citations.is_empty() {
        let (citing, cited, authors): (Vec<_>, Vec<_>, Vec<_>) = citations.into_iter().collect();
        refused.extend(sql.query(CITING_OTHERS, &[&citing, &cited, &authors])?.iter().map(seq));
    }
    Ok(refused)
}

/// Whether an event is for no user but its author's, is listed as it should be, and erases by the store's salt.
fn is_proper(event: &Event, author: Owner, listing: &[i64], salted: &Change) -> bool {
    let Entry { owners, tag, .. } = Entry::of(event);
    let mut expected = Vec::from_iter(owners.iter().map(|owner| owner.0.cast_signed()));
    expected.sort_unstable();
    expected.push(tag.0.cast_signed());
    let erases_own = event.change.erased_keys().is_none_or(|keys| {
        salted.erased_keys().is_some_and(|all| all.salt == keys.salt)
            && keys.notice.as_ref().is_none_or(|notice| notice.owner == author.to_string())
    });
    owners.iter().all(|owner| [author, Owner::STORE].contains(owner)) && listing == expected && erases_own
}

/// The event that a reader of this one goes on to, by its number alone.
fn cited(change: &Change) -> Option<Seq> {
    match change {
        Change::Episode(revision) => revision.replaces,
        Change::Withdrawal(withdrawal) => Some(withdrawal.replaces),
        Change::Extraction(extraction) => Some(extraction.source),
        _ => None,
    }
}
