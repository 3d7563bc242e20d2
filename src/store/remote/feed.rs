//! Bringing a remote index level with the log. Its position moves only after its points, so any step can be made twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use annals_schemas::{Change, Record, Seq};

use super::Remote;
use super::changes::{Changes, Stored};
use super::position::IndexPosition;
use crate::clock::Clock;
use crate::error::Result;
use crate::log::{self, Key, Log, Owner, UserView};
use crate::progress::{Reporter, Unit};
use crate::projection::vector::Content;
use crate::store::turn::Turn;
use crate::store::{DescriptorFile, Embeddings, ModelRecord};

pub(super) const JOB: &str = "feeding";
/// How many events a search will wait to have sent.
pub(super) const EVENTS_A_SEARCH: usize = 500;
/// An episode that has had no vector for so many microseconds is taken to be nobody else's work.
const ABANDONED_MICROS: i64 = 60_000_000;

/// What an index is filled from.
pub(crate) struct FeedSource {
    pub folder: PathBuf,
    pub log: Arc<dyn Log>,
    pub descriptor: Arc<DescriptorFile>,
    pub embeddings: Arc<Embeddings>,
    pub clock: Clock,
    pub progress: Reporter,
}

/// The one writer of an index.
pub(super) struct Feeder<'a> {
    source: &'a FeedSource,
    remote: &'a Remote,
    model: ModelRecord,
    position: IndexPosition,
    /// The user whose episode stopped the last step for want of a vector, and whether it has long waited for one.
    held_back_by: Option<(Owner, bool)>,
    /// Whether the index may not yet see points that this feeder sent, so that a removal could miss them.
    has_points_in_flight: bool,
    _turn: Turn,
}

impl<'a> Feeder<'a> {
    /// Waits for the turn, and for the index to settle. None if the store has never had a vector.
    pub fn in_turn(source: &'a FeedSource, remote: &'a Remote) -> Result<Option<Self>> {
        let turn = Turn::take(&source.folder, &*source.log, JOB)?;
        Self::start(source, remote, turn, || remote.settle().map(|()| true))
    }

    /// None, too, if another has the turn, or the index does not settle within `patience`.
    pub fn if_free(source: &'a FeedSource, remote: &'a Remote, patience: Duration) -> Result<Option<Self>> {
        let Some(turn) = Turn::try_take(&source.folder, &*source.log, JOB)? else { return Ok(None) };
        Self::start(source, remote, turn, || remote.call(|index| index.settle(patience)))
    }

    /// Empties an index whose position is missing or no longer true. Only one that has settled gives its latest.
    fn start(
        source: &'a FeedSource,
        remote: &'a Remote,
        turn: Turn,
        settle: impl FnOnce() -> Result<bool>,
    ) -> Result<Option<Self>> {
        let Some(model) = source.descriptor.read()?.embedding else { return Ok(None) };
        if !settle()? {
            return Ok(None);
        }
        let position =
            IndexPosition::of(remote, &*source.log, &model)?.map_or_else(|| empty(source, remote, &model), Ok)?;
        Ok(Some(Self { source, remote, model, position, held_back_by: None, has_points_in_flight: false, _turn: turn }))
    }

    pub fn reset(&mut self) -> Result<()> {
        self.await_points()?;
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
        let (stored, now) = (self.vectors_for(&records)?, source.clock.now().unix_micros());
        view.expect_keys(
            &mut records.iter().filter_map(|it| Some(Key::id(it.event.change.user(), it.event.change.episode()?))),
        )?;
        self.held_back_by = None;
        for record @ Record { event, .. } in &records {
            if !changes.take_in(record, &self.position, &stored, &*view)? {
                self.held_back_by =
                    Some((event.change.user().into(), now - event.recorded.unix_micros() > ABANDONED_MICROS));
                break;
            }
            reached = record.seq;
        }
        let mut position = self.position.at(reached, &*view)?;
        drop(view);
        if changes.has_skipped {
            position.skipped = source.log.read()?.last()?;
        }
        let has_moved = reached > self.position.seq;
        self.commit(&changes, position).map(|()| has_moved)
    }

    /// Embeds a batch for the user who held the last step back, if nobody else seems to, and says whether it did.
    pub fn embed_abandoned(&self) -> Result<bool> {
        let abandoned = self.held_back_by.filter(|&(_, is_abandoned)| is_abandoned);
        abandoned.map_or(Ok(false), |(owner, _)| self.source.embeddings.in_passing(owner).embed_step())
    }

    /// Sends all that is embedded.
    pub fn finish(&mut self) -> Result<()> {
        self.source.log.settle()?;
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
    /// Returns once the index shows it.
    pub fn purge(&mut self) -> Result<()> {
        self.source.log.settle()?;
        log::across_erasures(|| {
            let view = self.source.log.read()?;
            if !self.position.is_true_of(&*view)? {
                return self.reset();
            }
            let mut changes = Changes::default();
            let store = UserView::of(&*view, Owner::STORE)?;
            let later = store.outline_from(self.position.purged.next(), usize::MAX)?.into_iter();
            store.read(later.filter(|(_, tag)| tag.is_tombstone()).map(|(seq, _)| seq), |record| {
                changes.take_in_removal(&record.event.change);
                Ok(())
            })?;
            let mut position = self.position.at(self.position.seq, &*view)?;
            position.purged = view.last()?;
            self.commit(&changes, position)
        })?;
        self.remote.settle()
    }

    fn vectors_for(&self, records: &[Record]) -> Result<Stored> {
        let (mut wanted, mut stored) = (BTreeMap::<Owner, Vec<_>>::new(), Stored::default());
        for record in records {
            if let Change::Episode(it) = &record.event.change {
                wanted.entry((&it.episode.user).into()).or_default().push(Content::digest(it));
            }
        }
        for (owner, contents) in wanted {
            let found = self.source.embeddings.of(owner).stored(&self.model, &contents)?;
            stored.extend(found.into_iter().map(|(content, chunks)| ((owner, content), chunks)));
        }
        Ok(stored)
    }

    fn await_points(&mut self) -> Result<()> {
        if self.has_points_in_flight {
            self.remote.settle()?;
            self.has_points_in_flight = false;
        }
        Ok(())
    }

    fn commit(&mut self, changes: &Changes, position: IndexPosition) -> Result<()> {
        if changes.deletes_any() {
            self.await_points()?;
        }
        self.has_points_in_flight |= changes.writes_any();
        changes.send(self.remote)?;
        if position != self.position {
            position.save(self.remote)?;
            self.position = position;
        }
        Ok(())
    }
}

fn empty(source: &FeedSource, remote: &Remote, model: &ModelRecord) -> Result<IndexPosition> {
    let mut position = IndexPosition::new(&*source.log.read()?, model)?;
    // A confined role's reset keeps the points of every event that is still in the log, hidden or not.
    if source.log.confined_to()?.is_some() {
        position.purged = Seq::default();
    }
    remote.call(|index| index.reset(model.dimensions()))?;
    position.save(remote).map(|()| position)
}
