//! What the tombstones in a log come to, event by event.

use annals_schemas::{Change, Erasure, Event, Record, UserId};
use foldhash::HashMap;

use crate::error::Result;
use crate::log::{self, Edits, Key, View};
use crate::tombstone::Eraser;

/// Removes what the tombstones name, whole events or parts of extractions, and reduces each of them to its hashes.
pub(crate) fn edits(view: &dyn View) -> Result<Edits> {
    let mut edits = Edits::new();
    if view.seq_of(&Key::tombstone())?.is_none() {
        return Ok(edits);
    }
    let (mut erasers, mut departed) = (HashMap::<UserId, Eraser>::default(), HashMap::default());
    log::for_each(view, |Record { seq, event }| {
        if let Change::Tombstone(it) = event.change {
            erasers.entry(it.user.clone()).or_default().add(seq, &it);
            departed.extend(it.is_whole_user.then(|| (it.user.clone(), seq)));
            edits.insert(seq, Some(Change::Erasure(Erasure { user: it.user, keys: it.keys })));
        }
    })?;
    log::for_each(view, |Record { seq, event: Event { change, .. } }| {
        // A user who is forgotten whole leaves not even a name.
        if departed.get(change.user()).is_some_and(|&forgotten| seq <= forgotten)
            && let Some(keys) = change.erased_keys()
        {
            edits.insert(seq, Some(Change::Erasure(Erasure { user: UserId::default(), keys: keys.clone() })));
        } else if let Some(eraser) = erasers.get(change.user()).filter(|it| it.reaches(seq, change.episode())) {
            match eraser.apply(seq, change.clone()) {
                Some(left) if left == change => {}
                left => drop(edits.insert(seq, left)),
            }
        }
    })?;
    Ok(edits)
}
