//! From events to items.

use annals_schemas::item::{EpisodeItem, Item, Reading, Single, Version, Written};
use annals_schemas::{Change, Event, Extraction, Noted, ProjectNote, Record, Revision, Seq};

use crate::error::Result;
use crate::log::{Key, View};

/// The revision or withdrawal at `seq`, and each that it supersedes, the latest first.
pub(crate) fn chain(log: &dyn View, seq: Seq) -> impl Iterator<Item = Result<Record>> + '_ {
    let mut next = Some(seq);
    std::iter::from_fn(move || {
        let record = log.get(next.take()?).transpose()?;
        match record.as_ref().map(|record| &record.event.change) {
            Ok(Change::Episode(revision)) => next = revision.replaces,
            Ok(Change::Withdrawal(withdrawal)) => next = Some(withdrawal.replaces),
            Ok(_) => return None,
            Err(_) => {}
        }
        Some(record)
    })
}

/// The extraction that says what the episode whose latest event is at `seq` asserts, and the revision that it read.
pub(crate) fn counting_extraction(log: &dyn View, seq: Seq) -> Result<Option<(Record, Record)>> {
    for record in chain(log, seq) {
        let record = record?;
        let Change::Episode(revision) = &record.event.change else { break };
        if let Some(extraction) = log.find(&Key::extraction(&revision.episode.user, record.seq))? {
            return Ok(Some((extraction, record)));
        }
    }
    Ok(None)
}

/// The episode whose latest event is at `seq`, unless it has been forgotten.
pub(crate) fn episode_item(log: &dyn View, seq: Seq) -> Result<Option<EpisodeItem>> {
    let (mut withdrawn, mut latest, mut born) = (None, None, None);
    for record in chain(log, seq) {
        let record = record?;
        let Change::Episode(Revision { descent, .. }) = &record.event.change else {
            withdrawn = withdrawn.or(latest.is_none().then(|| Written::from(&record)));
            continue;
        };
        let (descent, id) = (descent.clone(), record.id());
        born = descent.born.or(Some(id));
        let is_known = descent.born.is_some();
        latest = latest.or_else(|| Some((version(record)?, descent)));
        if is_known {
            break;
        }
    }
    let Some(((version, descent), born)) = latest.zip(born) else { return Ok(None) };
    let reading = counting_extraction(log, seq)?.and_then(|(extraction, read)| reading(extraction, read, seq));
    Ok(Some(EpisodeItem { version, withdrawn, reading, born, life: descent.life, former_ids: descent.former_ids }))
}

/// The revision that an event is, if it is one.
pub(crate) fn version(record: Record) -> Option<Version> {
    let (event, Event { arrival, change, .. }) = (Written::from(&record), record.event);
    let Change::Episode(Revision { episode, replaces, embedding, source, descent }) = change else { return None };
    let is_as_imported = arrival.map_or(replaces.is_none() && source.is_some(), |arrival| arrival.is_as_imported);
    Some(Version { episode, source, is_as_imported, changed: descent.changed, embedding, event })
}

fn reading(extraction: Record, read: Record, latest: Seq) -> Option<Reading> {
    let event = Written::from(&extraction);
    let Change::Extraction(extraction) = extraction.event.change else { return None };
    let (source_id, of) = (extraction.source_id(event.recorded), (read.seq != latest).then(|| version(read)).flatten());
    let Extraction { extractor, assertions, rejected, passed_over, first_read, .. } = extraction;
    Some(Reading { extractor, assertions, rejected, passed_over, of, source_id, first_read, event })
}

/// The item that an event is by itself, if it is one.
pub(crate) fn single_item(record: Record) -> Option<Item> {
    fn single<T>(change: T, (event, member): (Written, Option<String>)) -> Single<T> {
        Single { change, event, member }
    }
    let (event, Event { arrival, change, .. }) = (Written::from(&record), record.event);
    let rest = (event, arrival.and_then(|arrival| arrival.member));
    Some(match change {
        Change::Extraction(it) if it.is_kept => {
            let source_id = Some(it.source_id(event.recorded));
            Item::Kept(single(Extraction { source: Seq::default(), source_id, ..it }, rest))
        }
        Change::Statement(it) => Item::Statement(single(Box::new(it), rest)),
        Change::Alias(it) => Item::Alias(single(it, rest)),
        Change::Pin(it) => Item::Pin(single(it, rest)),
        Change::Project(it) => Item::Project(single(for_any_machine(it)?, rest)),
        _ => return None,
    })
}

/// A tie with only the marks that mean the same everywhere: its remote's, and its wing's, which is always the last.
fn for_any_machine(mut note: ProjectNote) -> Option<ProjectNote> {
    let Noted::Tie(tie) = &mut note.says else { return None };
    tie.first = tie.remote.clone()?;
    note.marks = vec![tie.first.clone(), note.marks.pop()?];
    Some(note)
}
