//! Which of a snapshot's events outlive what its store has forgotten since.
//!
//! The log no longer says what it erased, so the two are compared. An event that the log lacks was either erased, or
//! lost when the store was rolled back. The snapshot may hold the only copy of a lost one, which therefore stays.

use std::mem::discriminant;

use annals_schemas::{Change, EpisodeId, ErasedKeys, Erasure, Event, Record, Seq, UserId};
use foldhash::{HashMap, HashSet};

use super::table::Table;
use crate::error::Result;
use crate::log::{self, Edits, Key, View};
use crate::store::Selection;
use crate::store::traces::PassageKey;

/// What a `forget` was asked to take. It also reaches events that the log has lost, and so could not name.
pub(crate) type Request<'a> = (&'a UserId, &'a Selection);

pub(super) struct Survivors {
    /// Empty if the snapshot holds nothing that was forgotten.
    pub edits: Edits,
    /// The latest revision of each episode that stays and is not withdrawn.
    pub revisions: HashSet<Seq>,
}

impl Survivors {
    /// Those of the `events` of a snapshot that ends at `end`. The log has no tombstone left.
    pub fn of(events: &Table<Record>, end: Seq, log: &dyn View, request: Option<Request>) -> Result<Self> {
        let salt = log.find(&Key::salt())?.and_then(|it| Some(it.event.change.erased_keys()?.salt.clone()));
        let is_selected = request.map(|(user, selection)| (user, selection, selection.matcher()));
        let is_erased = |key: Key| -> Result<bool> {
            Ok(salt.as_ref().map(|salt| log.erased_at(&key, salt)).transpose()?.flatten().is_some())
        };
        let (mut edits, mut has_diverged, last) = (Edits::new(), false, log.last()?);
        // For each episode: whether it goes, the events of it that the log lacks, and its latest revision.
        let mut episodes = HashMap::<(UserId, EpisodeId), (bool, Vec<Seq>, Option<Seq>)>::default();
        events.for_each_batch(|records| {
            log.expect_events(&mut records.iter().map(|record| record.seq))?;
            for Record { seq, event } in records {
                let kept = log.get(seq)?.map(|record| record.event);
                let is_in_gap = kept.is_none() && seq <= last && !has_diverged;
                let kept = kept.filter(|kept| is_same_event(&event, kept));
                has_diverged |= kept.is_none() && !is_in_gap;

                let (change, user) = (&event.change, event.change.user());
                if is_in_gap && was_shortened_away(change, log)? {
                    edits.insert(seq, None);
                    continue;
                }
                let selected = is_selected.as_ref().filter(|(asked, ..)| *asked == user);
                let goes = kept.is_none()
                    && match change {
                        Change::Episode(it) => {
                            is_erased(Key::episode(user, &it.episode.key))?
                                || selected.is_some_and(|(.., covers)| covers(it))
                        }
                        Change::Statement(it) => {
                            is_in_gap || selected.is_some_and(|(_, all, _)| all.covers_statement(it))
                        }
                        _ => is_in_gap || selected.is_some_and(|(_, selection, _)| **selection == Selection::All),
                    };
                if let Some(id) = change.episode() {
                    let (is_gone, lacking, latest) = episodes.entry((user.clone(), id)).or_default();
                    lacking.extend(kept.is_none().then_some(seq));
                    match change {
                        Change::Episode(_) => (*is_gone, *latest) = (*is_gone || goes, Some(seq)),
                        Change::Withdrawal(_) => *latest = None,
                        _ => {}
                    }
                }
                match kept {
                    Some(kept) if kept.change != *change => drop(edits.insert(seq, Some(kept.change))),
                    None if goes => drop(edits.insert(seq, None)),
                    _ => {}
                }
            }
            Ok(())
        })?;
        let gone = episodes.values().filter(|(is_gone, ..)| *is_gone);
        edits.extend(gone.flat_map(|(_, lacking, _)| lacking).map(|&seq| (seq, None)));
        let revisions =
            episodes.values().filter_map(|(.., latest)| *latest).filter(|it| !edits.contains_key(it)).collect();

        // A store that is restored from the snapshot must not import again what was forgotten.
        let first_gone = edits.iter().filter(|(_, edit)| edit.is_none()).map(|(&seq, _)| seq).min();
        if let Some((seq, salt)) = first_gone.zip(salt) {
            let keys = ErasedKeys { salt, hashes: hashes_erased_after(log, end)?, notice: None };
            edits.insert(seq, Some(Change::Erasure(Erasure { user: UserId::default(), keys })));
        }
        Ok(Self { edits, revisions })
    }
}

/// Whether a change that the log lacks was in the midst of a passage's history, which reclaiming takes out.
fn was_shortened_away(change: &Change, log: &dyn View) -> Result<bool> {
    let (key, id) = match change {
        Change::Episode(it) if it.replaces.is_some() => (&it.episode.key, it.episode.id),
        Change::Withdrawal(it) => (&it.key, it.episode),
        _ => return Ok(false),
    };
    Ok(PassageKey::parse(key).is_some() && log.seq_of(&Key::id(change.user(), id))?.is_some())
}

/// Whether the log's event is the snapshot's, as erasure has left it.
fn is_same_event(old: &Event, kept: &Event) -> bool {
    let is_same_kind = match (&old.change, &kept.change) {
        (Change::Tombstone(_), Change::Erasure(_)) => true,
        (old, kept) => discriminant(old) == discriminant(kept) && old.episode() == kept.episode(),
    };
    is_same_kind && old.recorded == kept.recorded
}

fn hashes_erased_after(log: &dyn View, seq: Seq) -> Result<Vec<String>> {
    let mut hashes = Vec::new();
    for batch in log::batches_after(log, seq) {
        let records = batch?.records;
        hashes.extend(records.iter().filter_map(|it| it.event.change.erased_keys()).flat_map(|it| it.hashes.clone()));
    }
    Ok(hashes)
}
