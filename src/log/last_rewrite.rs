//! A log's note of its latest rewrite, by which what is derived from it can be mended, and need not be built again.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::Seq;
use serde::{Deserialize, Serialize};

use super::{Edits, Owner, Position, StoreView, UserView, View, codec};
use crate::error::{Error, Result};

/// A larger rewrite is not noted.
const MOST_EVENTS: usize = 4096;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rewrite {
    /// The users whose events it edited, each with the generation that they had before.
    owners: BTreeMap<Owner, u64>,
    /// Those events, with the checksums that they had.
    events: BTreeMap<Seq, u64>,
}

impl Rewrite {
    /// What `edits` will do to the log that `old` shows.
    pub fn of(old: &dyn StoreView, edits: &Edits) -> Result<Self> {
        let (mut rewrite, mut owners) = (Self::default(), BTreeSet::new());
        for seqs in Vec::from_iter(edits.keys().copied()).chunks(super::EXPECTED_EVENTS) {
            old.expect_events(&mut seqs.iter().copied())?;
            for &seq in seqs {
                old.peek(seq, &mut |seq, bytes| {
                    owners.extend(Owner::all_of(&codec::decode(seq, bytes)?.event.change));
                    rewrite.events.insert(seq, Position::of(old.lineage(), seq, bytes).checksum());
                    Ok(())
                })?;
            }
        }
        for owner in owners.into_iter().filter(|&owner| owner != Owner::STORE) {
            rewrite.owners.insert(owner, old.extent(owner)?.generation);
        }
        Ok(rewrite)
    }

    pub fn owners(&self) -> impl Iterator<Item = Owner> {
        self.owners.keys().copied()
    }

    /// The note, which is empty if the rewrite is too large.
    pub fn encode(&self) -> Result<Vec<u8>> {
        if self.events.len() > MOST_EVENTS { Ok(Vec::new()) } else { serde_json::to_vec(self).map_err(Error::damaged) }
    }

    pub fn events(&self) -> impl Iterator<Item = Seq> {
        self.events.keys().copied()
    }

    pub fn has_edited(&self, seq: Seq) -> bool {
        self.events.contains_key(&seq)
    }

    /// The one that began the generation of `view`, if it was noted.
    pub fn latest(view: &dyn StoreView) -> Result<Option<Self>> {
        let note = view.rewrite_note()?;
        Ok(if view.is_outdated()? { None } else { serde_json::from_slice(&note).ok() })
    }

    /// Whether the event at `position` was in the log, and the same, just before this rewrite, which is its latest.
    pub fn was_before(&self, position: &Position, view: &dyn View) -> Result<bool> {
        let checksum =
            self.events.get(&position.seq()).copied().or(view.position(position.seq())?.map(|it| it.checksum()));
        Ok(position.lineage.store == view.lineage().store && checksum == Some(position.checksum()))
    }

    /// The events by which a user's log up to `position` now differs, if it has missed only the latest rewrite. Those of
    /// other users may be among them.
    pub fn since(position: &Position, view: &UserView) -> Result<Option<Vec<Seq>>> {
        let Some(latest) = Self::latest(&*view.whole)? else { return Ok(None) };
        let is_all = view.lineage() == view.whole.lineage()
            && latest.owners.get(&view.owner) == Some(&position.lineage.generation)
            && latest.was_before(position, view)?;
        Ok(is_all.then(|| latest.events().take_while(|&seq| seq <= position.seq()).collect()))
    }
}
