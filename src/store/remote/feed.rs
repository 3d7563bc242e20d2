//! Bringing a remote index level with the log. Its mark moves only after its points, so any step can be made twice.

use annals_schemas::{Change, Seq};

use super::Remote;
use super::changes::Changes;
use super::mark::Mark;
use crate::error::Result;
use crate::log::{self, Key};
use crate::progress::Unit;
use crate::store::turn::Turn;
use crate::store::{ModelRecord, Store};

pub(super) const JOB: &str = "feeding";
/// How many events a search will wait to have sent.
pub(super) const EVENTS_A_SEARCH: usize = 500;

/// The one writer of an index.
pub(in crate::store) struct Feeder<'a> {
    store: &'a Store,
    remote: &'a Remote,
    model: ModelRecord,
    mark: Mark,
    _turn: Turn,
}

impl<'a> Feeder<'a> {
    /// Waits for the turn. None if the store has never had a vector.
    pub fn in_turn(store: &'a Store, remote: &'a Remote) -> Result<Option<Self>> {
        Self::start(store, remote, store.turn(JOB)?)
    }

    /// None, too, if another has the turn.
    pub fn if_free(store: &'a Store, remote: &'a Remote) -> Result<Option<Self>> {
        store.try_turn(JOB)?.map_or(Ok(None), |turn| Self::start(store, remote, turn))
    }

    /// Empties an index whose mark is missing or no longer true.
    fn start(store: &'a Store, remote: &'a Remote, turn: Turn) -> Result<Option<Self>> {
        let Some(model) = store.descriptor()?.embedding else { return Ok(None) };
        let mark = Mark::of(remote, &*store.log, &model)?.map_or_else(|| empty(store, remote, &model), Ok)?;
        Ok(Some(Self { store, remote, model, mark, _turn: turn }))
    }

    pub fn through(&self) -> Seq {
        self.mark.seq
    }

    pub fn reset(&mut self) -> Result<()> {
        empty(self.store, self.remote, &self.model).map(|mark| self.mark = mark)
    }

    /// Sends up to `limit` events, or a batch, and stops before a revision that has no vector. Says whether it sent any.
    pub fn step(&mut self, limit: usize) -> Result<bool> {
        let store = self.store;
        let view = store.log.read()?;
        // An erasure since the mark was judged may have taken tombstones that the index has not had.
        if !self.mark.is_true_of(&*view)? {
            return self.reset().map(|()| true);
        }
        let mut records = match view.batch_after(self.mark.seq) {
            Err(error) if error.is_outdated() => return Ok(true),
            batch => batch?.records,
        };
        records.truncate(limit);
        view.expect_events(&mut records.iter().filter_map(|record| match &record.event.change {
            Change::Episode(revision) => revision.replaces,
            _ => None,
        }))?;

        let (mut changes, mut reached) = (Changes::default(), self.mark.seq);
        if !records.is_empty() {
            let vectors = store.joined_vectors(&self.model.file(&store.path))?;
            for record in &records {
                if !changes.take_in(record, &self.mark, &vectors, &*view)? {
                    break;
                }
                reached = record.seq;
            }
        }
        let mut mark = self.mark.at(reached, &*view)?;
        drop(view);
        if changes.has_skipped {
            mark.skipped = store.log.read()?.last()?;
        }
        let has_moved = reached > self.mark.seq;
        self.commit(&changes, mark).map(|()| has_moved)
    }

    /// Sends all that is embedded.
    pub fn finish(&mut self) -> Result<()> {
        let (first, last) = (self.mark.seq.0, self.store.log.read()?.last()?.0);
        let report = |seq: u64| {
            let [done, total] = [seq.min(last), last].map(|seq| seq.saturating_sub(first));
            self.store.progress.report("filling the vector index", Unit::Events, done, total);
        };
        while self.mark.seq.0 < last && self.step(usize::MAX)? {
            report(self.mark.seq.0);
        }
        report(last);
        Ok(())
    }

    /// Deletes what tombstones name, ahead of the events before them, which may wait long for their vectors.
    pub fn purge(&mut self) -> Result<()> {
        log::across_erasures(|| {
            let view = self.store.log.read()?;
            if !self.mark.is_true_of(&*view)? {
                return self.reset();
            }
            let mut changes = Changes::default();
            if view.seq_of(&Key::tombstone())? > Some(self.mark.purged) {
                for batch in log::batches_after(&*view, self.mark.purged) {
                    let removals = batch?.records.into_iter().map(|record| record.event.change);
                    removals
                        .filter(|it| matches!(it, Change::Tombstone(_)))
                        .for_each(|it| changes.take_in_removal(&it));
                }
            }
            let mut mark = self.mark.at(self.mark.seq, &*view)?;
            mark.purged = view.last()?;
            self.commit(&changes, mark)
        })
    }

    fn commit(&mut self, changes: &Changes, mark: Mark) -> Result<()> {
        changes.send(self.remote)?;
        if mark != self.mark {
            mark.save(self.remote)?;
            self.mark = mark;
        }
        Ok(())
    }
}

fn empty(store: &Store, remote: &Remote, model: &ModelRecord) -> Result<Mark> {
    let mark = Mark::new(&*store.log.read()?, model)?;
    remote.call(|index| index.reset(model.dimensions()))?;
    mark.save(remote).map(|()| mark)
}
