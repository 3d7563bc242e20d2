//! What the tombstones in a log come to, event by event.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::{Change, Erasure, Event, Record, Seq, UserId};
use foldhash::HashSet;

use super::{Edits, Key, Owner, StoreView, Tag, UserView};
use crate::error::Result;
use crate::tombstone::Eraser;

/// All of one user's tombstones.
#[derive(Default)]
struct Tombstones {
    eraser: Eraser,
    /// The marks of the episodes that they name, and the other events.
    episodes: HashSet<u32>,
    events: BTreeSet<Seq>,
    /// The last that forgets the user whole.
    departure: Seq,
}

/// Removes what the tombstones name, whole events or parts of extractions, and reduces each of them to its hashes.
pub(crate) fn edits(view: &dyn StoreView) -> Result<Edits> {
    let (mut edits, mut users) = (Edits::new(), BTreeMap::<UserId, Tombstones>::new());
    if view.seq_of(&Key::tombstone())?.is_none() {
        return Ok(edits);
    }
    let (store, last) = (UserView::of(view, Owner::STORE)?, view.last()?);
    let tombstones = store.outline()?.into_iter().filter(|&(seq, tag)| tag.is_tombstone() && seq <= last);
    store.read(tombstones.map(|(seq, _)| seq), |Record { seq, event }| {
        if let Change::Tombstone(it) = event.change {
            let own = users.entry(it.user.clone()).or_default();
            own.eraser.add(seq, &it);
            let named = it.episodes.iter().map(|&(id, _)| id).chain(it.shortened.iter().map(|&(id, ..)| id));
            own.episodes.extend(named.chain(it.edited.iter().copied()).map(Tag::mark_of));
            own.events.extend(it.events.iter().chain(it.reworded.iter().map(|it| &it.extraction)));
            own.departure = if it.is_whole_user { seq } else { own.departure };
            edits.insert(seq, Some(Change::Erasure(Erasure { user: it.user, keys: it.keys })));
        }
        Ok(())
    })?;
    for (user, Tombstones { eraser, episodes, events, departure }) in users {
        let own = UserView::of(view, &user)?;
        let is_reached = |&(seq, tag): &(Seq, Tag)| {
            seq <= departure || seq <= last && (events.contains(&seq) || episodes.contains(&tag.mark()))
        };
        own.read(own.outline()?.into_iter().filter(is_reached).map(|(seq, _)| seq), |record| {
            let Record { seq, event: Event { change, .. } } = record;
            // A user who is forgotten whole leaves not even a name.
            if let Some(keys) = change.erased_keys().filter(|_| seq <= departure) {
                edits.insert(seq, Some(Change::Erasure(Erasure { user: UserId::default(), keys: keys.clone() })));
            } else if eraser.reaches(seq, change.episode()) {
                match eraser.apply(seq, change.clone()) {
                    Some(left) if left == change => {}
                    left => drop(edits.insert(seq, left)),
                }
            }
            Ok(())
        })?;
    }
    Ok(edits)
}
