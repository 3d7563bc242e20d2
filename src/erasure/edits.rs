//! What the tombstones in a log come to, event by event.

use annals_schemas::{Change, Erasure, Event, Record, UserId};
use foldhash::HashMap;

use crate::error::Result;
use crate::log::{self, Edits, Key, View};

/// Removes what the tombstones name, and reduces each of them to its hashes.
pub(crate) fn edits(view: &dyn View) -> Result<Edits> {
    let mut edits = Edits::new();
    if view.seq_of(&Key::tombstone())?.is_none() {
        return Ok(edits);
    }
    let (mut episodes, mut departed) = (HashMap::default(), HashMap::default());
    log::for_each(view, |Record { seq, event }| {
        if let Change::Tombstone(it) = event.change {
            edits.extend(it.events.iter().map(|&seq| (seq, None)));
            episodes.extend(it.episodes.iter().map(|&(id, _)| ((it.user.clone(), id), seq)));
            departed.extend(it.is_whole_user.then(|| (it.user.clone(), seq)));
            edits.insert(seq, Some(Change::Erasure(Erasure { user: it.user, keys: it.keys })));
        }
    })?;
    log::for_each(view, |Record { seq, event: Event { change, .. } }| {
        let buried = change.episode().and_then(|id| episodes.get(&(change.user().clone(), id)));
        if buried.is_some_and(|&buried| seq < buried) {
            edits.insert(seq, None);
        }
        // A user who is forgotten whole leaves not even a name.
        if departed.get(change.user()).is_some_and(|&buried| seq <= buried)
            && let Some(keys) = change.erased_keys()
        {
            edits.insert(seq, Some(Change::Erasure(Erasure { user: UserId::default(), keys: keys.clone() })));
        }
    })?;
    Ok(edits)
}
