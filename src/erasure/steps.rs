//! The steps of a scrub, and the record of which are done.
//!
//! The record names the very erasure that it is about, by its checksum. So it vouches for no other, even one with the
//! same number in a store that was rolled back.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use annals_schemas::Time;
use serde::{Deserialize, Serialize};

use super::ScrubbedParts;
use crate::disk;
use crate::error::{Error, Result};
use crate::log::{Key, Lineage, Owner, Position, StoreView};
use crate::store::FEW_USERS;

/// The log comes first. The others depend on that alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    Log,
    Caches,
    Projections,
    Embeddings,
    Snapshots,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    pub step: Step,
    pub error: String,
    pub time: Time,
    /// How long the step is not to be tried again, unless somebody asks.
    pub rest: Duration,
}

impl Failure {
    pub fn is_resting(&self, now: Time) -> bool {
        (0..self.rest.as_micros() as i64).contains(&(now.unix_micros() - self.time.unix_micros()))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Steps {
    erasure: Option<Position>,
    done: Vec<Step>,
    /// The latest erasure for which every step was done.
    #[serde(default)]
    cleared: Option<Position>,
    pub failure: Option<Failure>,
    #[serde(skip)]
    has_tombstone: bool,
}

impl Steps {
    pub fn of(store: &ScrubbedParts) -> Result<Self> {
        let view = store.log.read()?;
        let (erasure, has_tombstone) = (view.last_erasure()?, view.seq_of(&Key::tombstone())?.is_some());
        let recorded = erasure.map(|_| disk::read_if_present(&path(store))).transpose()?.flatten();
        let recorded = recorded.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let cleared = recorded.as_ref().and_then(|it| it.cleared);
        let mut steps =
            Self { erasure, has_tombstone, cleared, ..recorded.filter(|it| it.erasure == erasure).unwrap_or_default() };
        if steps.done.contains(&Step::Projections) && has_old_files(store, &*view)? {
            (steps.done, steps.cleared) = Default::default();
        }
        Ok(steps)
    }

    pub fn left(&self) -> Vec<Step> {
        let all = [Step::Log, Step::Caches, Step::Projections, Step::Embeddings, Step::Snapshots];
        // A log that has never been rewritten, such as a restored one, has nothing derived from what it erased.
        let has_erased = self.erasure.is_some_and(|erasure| erasure.lineage.generation > 0);
        let is_left =
            |step: &Step| self.has_tombstone || (has_erased && *step != Step::Log && !self.done.contains(step));
        all.into_iter().filter(is_left).collect()
    }

    /// The users whose files may hold what the log has erased.
    pub fn owners(&self, store: &ScrubbedParts) -> Result<Vec<Owner>> {
        let view = store.log.read()?;
        let is_known = self.cleared.map_or(Ok(false), |cleared| view.has_passed(&cleared))?;
        let generation = self.cleared.filter(|_| is_known).map_or(0, |cleared| cleared.lineage.generation);
        Ok(view.rewritten_after(generation)?.into_iter().map(|(owner, _)| owner).collect())
    }

    pub fn note_done(&mut self, store: &ScrubbedParts, step: Step) -> Result<()> {
        // The log is its own record.
        if step == Step::Log || !self.left().contains(&step) {
            return Ok(());
        }
        self.done.push(step);
        if self.left().is_empty() {
            self.cleared = self.erasure;
        }
        self.failure.take_if(|failure| failure.step == step);
        self.save(store)
    }

    pub fn note_failure(&mut self, store: &ScrubbedParts, failure: Failure) {
        self.done.retain(|&step| step != failure.step);
        self.failure = Some(failure);
        if let Err(error) = self.save(store) {
            tracing::debug!("a scrub's failure was not recorded: {error}");
        }
    }

    fn save(&self, store: &ScrubbedParts) -> Result<()> {
        disk::replace(&path(store), &serde_json::to_vec(self).map_err(Error::damaged)?)
    }
}

/// Whether files from before the latest erasure have been copied back around the record. A few of its users are looked at.
fn has_old_files(store: &ScrubbedParts, view: &dyn StoreView) -> Result<bool> {
    for (owner, generation) in
        view.rewritten_after(view.lineage().generation.saturating_sub(1))?.into_iter().take(FEW_USERS)
    {
        for projection in store.indexes.apart(owner, false).all() {
            let built = projection.committed()?;
            if built.seq().0 > 0 && built.lineage != (Lineage { generation, ..view.lineage() }) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn path(store: &ScrubbedParts) -> PathBuf {
    store.folder.join("checkpoints").join("scrub")
}

/// A `forget` whose memories are hidden, but still in some files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UnfinishedForgetting {
    /// What has yet to be cleared: `log`, `caches`, `projections`, `embeddings` or `snapshots`.
    pub parts: Vec<String>,
    /// Why the last attempt failed, if it did.
    pub last_error: Option<String>,
}

impl UnfinishedForgetting {
    pub(crate) fn of(store: &ScrubbedParts) -> Result<Option<Self>> {
        let steps = Steps::of(store)?;
        let parts: Vec<_> = steps.left().iter().map(Step::to_string).collect();
        Ok((!parts.is_empty()).then(|| Self { parts, last_error: steps.failure.map(|failure| failure.error) }))
    }
}
