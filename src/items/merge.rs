//! Making one episode of what two stores hold under its key.

use annals_facts::timeline::claim_key;
use annals_schemas::item::{EpisodeItem, Item};
use annals_schemas::{EpisodeId, EventId};

use crate::digest::Digest;

/// Which of two states of an episode stands. Every write raises it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// An import only repeats a file, so it undoes no edit, and one that has been read spares reading the other.
    AsImported {
        reading: Option<EventId>,
        written: EventId,
    },
    Written {
        written: EventId,
        is_live: bool,
        reading: Option<EventId>,
    },
}

impl Standing {
    fn of(item: &EpisodeItem) -> Self {
        let (written, reading) = (item.version.event.id, item.reading.as_ref().map(|reading| reading.event.id));
        match item.withdrawn {
            Some(withdrawal) => Self::Written { written: withdrawal.id, is_live: false, reading },
            None if item.version.is_as_imported => Self::AsImported { reading, written },
            None => Self::Written { written, is_live: true, reading },
        }
    }
}

/// The state that stands, under the id that was given first, and known by every other. Both are of one life.
pub(crate) fn merged(ours: &EpisodeItem, theirs: &EpisodeItem) -> EpisodeItem {
    let [one, other] = [ours, theirs].map(|it| (it.born, it.version.episode.id));
    let mut merged = if Standing::of(theirs) > Standing::of(ours) { theirs } else { ours }.clone();
    merged.former_ids = [&ours.former_ids[..], &theirs.former_ids, &[one.max(other).1]].concat();
    let (born, id) = one.min(other);
    merged.born = born;
    rename(&mut merged, id);
    merged.former_ids.retain(|&former| former != id);
    merged.former_ids.sort_unstable();
    merged.former_ids.dedup();
    merged
}

/// Gives an episode another id. Links go on naming its claims as they did.
pub(crate) fn rename(item: &mut EpisodeItem, id: EpisodeId) {
    let old = item.version.episode.id;
    let assertions = item.reading.iter_mut().flat_map(|reading| &mut reading.assertions).filter(|_| old != id);
    assertions.for_each(|assertion| assertion.keeps_key = Some(claim_key(old, assertion)));
    item.versions_mut().for_each(|version| version.episode.id = id);
}

pub(crate) fn is_same_state(one: &EpisodeItem, other: &EpisodeItem) -> bool {
    state(one) == state(other)
}

fn state(item: &EpisodeItem) -> impl PartialEq + std::fmt::Debug + '_ {
    (Standing::of(item), item.version.episode.id, item.born, item.life, &item.former_ids)
}

/// What tells an item from any that would be news to a store that has it. It is never stored.
pub(crate) fn fingerprint(item: &Item) -> Digest {
    let event = match item {
        Item::Episode(it) => return Digest::of(format!("{} {:?}", item.user(), state(it))),
        Item::Kept(it) => it.event,
        Item::Statement(it) => it.event,
        Item::Alias(it) => it.event,
        Item::Pin(it) => it.event,
        Item::Project(it) => it.event,
    };
    Digest::of(format!("{} {}", item.user(), event.id))
}
