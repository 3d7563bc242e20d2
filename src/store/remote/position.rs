//! What an index's position says, and whether it is still true.

use annals_schemas::Seq;
use serde::{Deserialize, Serialize};

use super::Remote;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Key, Lineage, Log, Owner, View};
use crate::store::ModelRecord;

/// Raised whenever an episode would be given another payload, so that every index is filled anew.
const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct IndexPosition {
    #[serde(default)]
    version: u32,
    /// The digest of the model that made the vectors.
    model: u64,
    lineage: Lineage,
    /// The index has every live revision up to this event.
    pub seq: Seq,
    /// That event's, unless it was erased.
    checksum: Option<u64>,
    /// It has nothing that a tombstone up to this event names.
    pub purged: Seq,
    /// A revision that an event up to this one supersedes may never have been sent.
    pub skipped: Seq,
}

impl IndexPosition {
    /// That of an empty index.
    pub fn new(view: &dyn View, model: &ModelRecord) -> Result<Self> {
        let (seq, purged) = (Seq::default(), view.last()?);
        let (model, lineage) = (model.digest().0, view.lineage());
        Ok(Self { version: VERSION, model, lineage, seq, checksum: None, purged, skipped: seq })
    }

    /// None if the index must be filled anew.
    pub fn of(remote: &Remote, log: &dyn Log, model: &ModelRecord) -> Result<Option<Self>> {
        let saved = remote.call(|index| index.position())?;
        let Some(position) = saved.and_then(|json| serde_json::from_str::<Self>(&json).ok()) else { return Ok(None) };
        // Taken second, so that it is no older than the position.
        let view = log.read()?;
        if position.lineage.store != view.lineage().store {
            let message = format!("the vector index {} holds another store's vectors", remote.placement);
            return Err(
                Error::new(ErrorKind::BackendMismatch, message).with_hint("give each store an index of its own")
            );
        }
        Ok((position.version == VERSION && position.model == model.digest().0 && position.is_true_of(&*view)?)
            .then_some(position))
    }

    /// The same position, having come to `seq` of `view`.
    pub fn at(&self, seq: Seq, view: &dyn View) -> Result<Self> {
        let checksum = view.position(seq)?.map(|event| event.checksum());
        Ok(Self { lineage: view.lineage(), seq, checksum, purged: self.purged.max(seq), ..self.clone() })
    }

    /// Whether `view` has nothing more for the index.
    pub fn is_level_with(&self, view: &dyn View) -> Result<bool> {
        Ok(self.lineage == view.lineage() && self.seq >= view.last()?)
    }

    pub fn save(&self, remote: &Remote) -> Result<()> {
        remote.call(|index| index.set_position(&serde_json::to_string(self)?))
    }

    pub fn is_true_of(&self, view: &dyn View) -> Result<bool> {
        if self.purged > view.last()? || self.lineage.generation > view.lineage().generation {
            return Ok(false);
        }
        if self.lineage == view.lineage() {
            return Ok(self.at(self.seq, view)? == *self);
        }
        // Erasure takes away the tombstones that say what to delete, so the index must have had them all before. A
        // confined role sees to its own, under a position of its own.
        Ok(view.seq_for(&Key::salt(), Owner::STORE)? <= Some(self.purged))
    }
}
