//! A vector index on a server: a projection like any other, but one that may be out of reach.
//!
//! It says which revisions are near a query. The store's own embeddings stay, to fill it from and to score exactly.

mod changes;
mod feed;
mod mark;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use annals_schemas::Seq;
use annals_workers::with_causes;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{Space, Store, failures};
use crate::backend::{Filter, IndexResult, Neighbour, Placement, VectorIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::projection::vector::Quantized;
pub(crate) use changes::{label, seconds};
pub(super) use feed::Feeder;
use mark::Mark;

/// After a failure an index is left alone for this many times as long as the failure took, so that a server which hangs
/// holds up few searches.
const REST_FACTOR: u32 = 3;

pub(crate) struct Remote {
    pub placement: Placement,
    pub collection: String,
    /// An error if this process has not been told how to reach it.
    index: Result<Arc<dyn VectorIndex>>,
    folder: PathBuf,
    resting: Mutex<Option<(Instant, Error)>>,
}

/// What an index finds, and how much of the log it speaks for.
pub(crate) struct Shortlist {
    pub neighbours: Vec<Neighbour>,
    pub through: Seq,
}

impl Shortlist {
    /// How many points are asked for, whatever a search's limit.
    pub const LENGTH: usize = 1000;
}

/// How far an index has come.
pub(crate) struct Extent {
    pub points: u64,
    pub through: Seq,
}

impl Remote {
    pub(super) fn is(&self, other: &Self) -> bool {
        self.collection == other.collection && self.placement == other.placement
    }

    /// Whatever goes wrong in `call`, the index is [unavailable](ErrorKind::Unavailable).
    pub(super) fn call<T>(&self, call: impl FnOnce(&dyn VectorIndex) -> IndexResult<T>) -> Result<T> {
        let unavailable =
            |cause| Error::new(ErrorKind::Unavailable, format!("the vector index is unavailable: {cause}"));
        let index = self.index.as_ref().map_err(|error| unavailable(error.explain()))?;
        let started = Instant::now();
        if let Some((_, error)) = self.resting.lock().as_ref().filter(|(until, _)| started < *until) {
            return Err(error.clone());
        }
        call(&**index).map_err(|cause| {
            let error = unavailable(with_causes(&*cause));
            *self.resting.lock() = Some((Instant::now() + started.elapsed() * REST_FACTOR, error.clone()));
            failures::note(&self.folder, failures::VECTORS, &error);
            error
        })
    }
}

impl Store {
    /// The store's vector index, unless it is the embedded one.
    pub fn remote(&self) -> Result<Option<Arc<Remote>>> {
        let recorded = self.descriptor()?.vectors;
        let mut last = self.remote.lock();
        if last.as_ref().map_or(&Placement::default(), |remote| &remote.placement) != &recorded {
            // An empty log has no id yet, and so no collection.
            if self.is_empty()? {
                return Ok(None);
            }
            self.check_vectors(&recorded)?;
            *last = self.remote_at(recorded, &self.placement)?.map(Arc::new);
        }
        Ok(last.clone())
    }

    /// The index at `placement`, for this store with its log in `log`.
    ///
    /// A log that is migrated out of a server goes on there too, so the two need an index each.
    pub(super) fn remote_at(&self, placement: Placement, log: &Placement) -> Result<Option<Remote>> {
        let id = Uuid::from_bytes(self.log.read()?.lineage().store);
        let collection = format!("annals_{:.16}_{}", id.simple().to_string(), log.backend);
        let index = self.backends.index(&placement.backend, &collection).and_then(|(reached, index)| {
            let elsewhere = || Error::new(ErrorKind::BackendMismatch, format!("it is {placement}, not {reached}"));
            if reached == placement { Ok(index) } else { Err(elsewhere()) }
        });
        let remote =
            |index| Remote { placement, collection, index, folder: self.path.clone(), resting: Mutex::default() };
        Ok(index.transpose().map(remote))
    }

    /// The revisions nearest to `query`. On the way, it brings the index a little nearer to the log, if it is behind.
    pub fn shortlist(&self, remote: &Remote, space: &Space, query: &Quantized, filter: &Filter) -> Result<Shortlist> {
        let mut through = Mark::of(remote, &*self.log, &space.record)?.map(|mark| mark.seq).unwrap_or_default();
        if through < self.log.read()?.last()?
            && !self.settings.is_hurried
            && let Some(mut feeder) = Feeder::if_free(self, remote)?
        {
            // Any user's episode that has no vector holds the index back.
            self.embed_for_search(space, None)?;
            feeder.step(feed::EVENTS_A_SEARCH)?;
            through = feeder.through();
        }
        let search = |index: &dyn VectorIndex| index.search(&query.unit(), filter, Shortlist::LENGTH);
        Ok(Shortlist { neighbours: if through.0 > 0 { remote.call(search)? } else { Vec::new() }, through })
    }

    pub fn remote_extent(&self, remote: &Remote) -> Result<Extent> {
        let mark = match self.descriptor()?.embedding {
            Some(model) => Mark::of(remote, &*self.log, &model)?,
            None => remote.call(|index| index.position()).map(|_| None)?,
        };
        let points = mark.as_ref().map(|_| remote.call(|index| index.stats())).transpose()?;
        Ok(Extent {
            points: points.map_or(0, |stats| stats.points),
            through: mark.map(|it| it.seq).unwrap_or_default(),
        })
    }

    /// Takes one step towards the log, unless another process is at it, and says whether there was one to take.
    pub fn feed_step(&self) -> Result<bool> {
        let Some(remote) = self.remote()? else { return Ok(false) };
        Feeder::if_free(self, &remote)?.map_or(Ok(false), |mut feeder| feeder.step(usize::MAX))
    }

    /// Runs `work` with the turn at the store's remote index, if it has one and any vectors.
    pub(super) fn with_feeder(&self, work: impl FnOnce(&mut Feeder) -> Result<()>) -> Result<()> {
        let Some(remote) = self.remote()? else { return Ok(()) };
        Feeder::in_turn(self, &remote)?.map_or(Ok(()), |mut feeder| work(&mut feeder))
    }

    /// Brings a remote index level with all that is embedded.
    pub fn feed_all(&self) -> Result<()> {
        self.with_feeder(|feeder| feeder.finish())
    }

    pub fn empty_remote(&self) -> Result<()> {
        self.with_feeder(|feeder| feeder.reset())
    }

    /// Returns once a remote index holds nothing that was forgotten before the call.
    pub fn purge_remote(&self) -> Result<()> {
        self.with_feeder(|feeder| feeder.purge())
    }

    /// Checks that a remote index which is level with the log has as many points as it should.
    pub fn verify_remote(&self, remote: &Remote) -> Result<()> {
        let Some(model) = self.descriptor()?.embedding else { return Ok(()) };
        let _turn = self.turn(feed::JOB)?;
        let Extent { points, through } = self.remote_extent(remote)?;
        let expected = self.joined_vectors(&model.file(&self.path)).map(|it| (it.pending(None), it.chunk_count()))?;
        match expected {
            (0, expected) if points != expected && through == self.log.read()?.last()? => {
                Err(Error::damaged(format!("it holds {points} vectors, and the log gives {expected}")))
            }
            _ => Ok(()),
        }
    }
}
