//! Bringing a remote index level with the log. Its position moves only after its points, so any step can be made twice.

use std::path::PathBuf;
use std::sync::Arc;

use annals_schemas::{Change, Seq};

use super::Remote;
use super::changes::Changes;
use super::position::IndexPosition;
use crate::error::Result;
use crate::log::{self, Key, Log};
use crate::progress::{Reporter, Unit};
use crate::store::turn::Turn;
use crate::store::{DescriptorFile, Embeddings, ModelRecord};

pub(super) const JOB: &str = "feeding";
/// How many events a search will wait to have sent.
pub(super) const EVENTS_A_SEARCH: usize = 500;

/// What an index is filled from.
pub(crate) struct FeedSource {
    pub folder: PathBuf,
    pub log: Arc<dyn Log>,
    pub descriptor: Arc<DescriptorFile>,
    pub embeddings: Arc<Embeddings>,
    pub progress: Reporter,
}

/// The one writer of an index.
pub(super) struct Feeder<'a> {
    source: &'a FeedSource,
    remote: &'a Remote,
    model: ModelRecord,
    position: IndexPosition,
    _turn: Turn,
}

impl<'a> Feeder<'a> {
    /// Waits for the turn. None if the store has never had a vector.
    pub fn in_turn(source: &'a FeedSource, remote: &'a Remote) -> Result<Option<Self>> {
        Self::start(source, remote, Turn::take(&source.folder, &*source.log, JOB)?)
    }

    /// None, too, if another has the turn.
    pub fn if_free(source: &'a FeedSource, remote: &'a Remote) -> Result<Option<Self>> {
        Turn::try_take(&source.folder, &*source.log, JOB)?.map_or(Ok(None), |turn| Self::start(source, remote, turn))
    }

    /// Empties an index whose position is missing or no longer true.
    fn start(source: &'a FeedSource, remote: &'a Remote, turn: Turn) -> Result<Option<Self>> {
        let Some(model) = source.descriptor.read()?.embedding else { return Ok(None) };
        let position =
            IndexPosition::of(remote, &*source.log, &model)?.map_or_else(|| empty(source, remote, &model), Ok)?;
        Ok(Some(Self { source, remote, model, position, _turn: turn }))
    }

    pub fn through(&self) -> Seq {
        self.position.seq
    }

    pub fn reset(&mut self) -> Result<()> {
        empty(self.source, self.remote, &self.model).map(|position| self.position = position)
    }

    /// Sends up to `limit` events, or a batch, and stops before a revision that has no vector. Says whether it sent any.
    pub fn step(&mut self, limit: usize) -> Result<bool> {
        let source = self.source;
        let view = source.log.read()?;
        // An erasure since the position was judged may have taken tombstones that the index has not had.
        if !self.position.is_true_of(&*view)? {
            return self.reset().map(|()| true);
        }
        let mut records = match view.batch_after(self.position.seq) {
            Err(error) if error.is_outdated() => return Ok(true),
            batch => batch?.records,
        };
        records.truncate(limit);
        view.expect_events(&mut records.iter().filter_map(|record| match &record.event.change {
            Change::Episode(revision) => revision.replaces,
            _ => None,
        }))?;

        let (mut changes, mut reached) = (Changes::default(), self.position.seq);
        if !records.is_empty() {
            let vectors = source.embeddings.vectors(&self.model.file(&source.folder))?;
            for record in &records {
                if !changes.take_in(record, &self.position, &vectors, &*view)? {
                    break;
                }
                reached = record.seq;
            }
        }
        let mut position = self.position.at(reached, &*view)?;
        drop(view);
        if changes.has_skipped {
            position.skipped = source.log.read()?.last()?;
        }
        let has_moved = reached > self.position.seq;
        self.commit(&changes, position).map(|()| has_moved)
    }

    /// Sends all that is embedded.
    pub fn finish(&mut self) -> Result<()> {
        let (first, last) = (self.position.seq.0, self.source.log.read()?.last()?.0);
        let report = |seq: u64| {
            let [done, total] = [seq.min(last), last].map(|seq| seq.saturating_sub(first));
            self.source.progress.report("filling the vector index", Unit::Events, done, total);
        };
        while self.position.seq.0 < last && self.step(usize::MAX)? {
            report(self.position.seq.0);
        }
        report(last);
        Ok(())
    }

    /// Deletes what tombstones name, ahead of the events before them, which may wait long for their vectors.
    pub fn purge(&mut self) -> Result<()> {
        log::across_erasures(|| {
            let view = self.source.log.read()?;
            if !self.position.is_true_of(&*view)? {
                return self.reset();
            }
            let mut changes = Changes::default();
            if view.seq_of(&Key::tombstone())? > Some(self.position.purged) {
                for batch in log::batches_after(&*view, self.position.purged) {
                    let removals = batch?.records.into_iter().map(|record| record.event.change);
                    removals
                        .filter(|it| matches!(it, Change::Tombstone(_)))
                        .for_each(|it| changes.take_in_removal(&it));
                }
            }
            let mut position = self.position.at(self.position.seq, &*view)?;
            position.purged = view.last()?;
            self.commit(&changes, position)
        })
    }

    fn commit(&mut self, changes: &Changes, position: IndexPosition) -> Result<()> {
        changes.send(self.remote)?;
        if position != self.position {
            position.save(self.remote)?;
            self.position = position;
        }
        Ok(())
    }
}

fn empty(source: &FeedSource, remote: &Remote, model: &ModelRecord) -> Result<IndexPosition> {
    let position = IndexPosition::new(&*source.log.read()?, model)?;
    remote.call(|index| index.reset(model.dimensions()))?;
    position.save(remote).map(|()| position)
}
