//! A vector index on a server: a projection like any other, but one that may be out of reach.
//!
//! It says which revisions are near a query. The store's own embeddings stay, to fill it from and to score exactly.

mod changes;
mod feed;
mod position;
mod server;

use std::sync::Arc;
use std::time::{Duration, Instant};

use annals_net::wait_until;
use annals_schemas::Seq;
use parking_lot::Mutex;
use uuid::Uuid;

use super::models::Space;
use super::turn::Turn;
use crate::backend::{Filter, Neighbour, Placement, VectorIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::projection::vector::Quantized;
pub(crate) use changes::{label, seconds};
pub(super) use feed::FeedSource;
use feed::Feeder;
use position::IndexPosition;
pub(crate) use server::Remote;

/// How often an index is asked whether it has been lost, while it is level and nobody searches. Some charge by the request.
const IDLE_CHECK: Duration = Duration::from_secs(60);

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
    /// Whether that may be an earlier count.
    may_lag: bool,
    pub through: Seq,
}

/// Whichever index on a server the store has, if any.
pub(crate) struct RemoteIndex {
    source: FeedSource,
    last: Mutex<Option<Arc<Remote>>>,
    /// When a worker last found the index level, and at what position.
    found_level: Mutex<Option<(Instant, IndexPosition)>>,
    is_hurried: bool,
}

impl RemoteIndex {
    pub(super) fn new(source: FeedSource, is_hurried: bool) -> Self {
        Self { source, last: Mutex::default(), found_level: Mutex::default(), is_hurried }
    }

    /// The store's vector index, unless it is the embedded one.
    pub fn current(&self) -> Result<Option<Arc<Remote>>> {
        let recorded = self.source.descriptor.read()?.vectors;
        let mut last = self.last.lock();
        if last.as_ref().map_or(&Placement::default(), |remote| &remote.placement) != &recorded {
            // An empty log has no id yet, and so no collection.
            if self.source.log.is_empty()? {
                return Ok(None);
            }
            self.source.descriptor.check_vectors(&recorded)?;
            *last = self.at(recorded, &self.source.descriptor.placement)?.map(Arc::new);
        }
        Ok(last.clone())
    }

    /// The index at `placement`, for this store with its log in `log`.
    ///
    /// A log that is migrated out of a server goes on there too, so the two need an index each.
    pub fn at(&self, placement: Placement, log: &Placement) -> Result<Option<Remote>> {
        let id = Uuid::from_bytes(self.source.log.read()?.lineage().store);
        let mut collection = format!("annals_{:.16}_{}", id.simple().to_string(), log.backend);
        // A copy of the store has its id, and must not write to its index.
        let (descriptor, home) = (&self.source.descriptor, self.source.descriptor.home()?);
        if *log == descriptor.placement && descriptor.read()?.is_copied_to(&home) {
            collection = format!("annals_{:.8}{}_{}", id.simple().to_string(), home.tag(), log.backend);
        }
        let index =
            self.source.descriptor.backends.index(&placement.backend, &collection).and_then(|(reached, index)| {
                let elsewhere = || Error::new(ErrorKind::BackendMismatch, format!("it is {placement}, not {reached}"));
                if reached == placement { Ok(index) } else { Err(elsewhere()) }
            });
        let remote = |index| Remote {
            placement,
            collection,
            index,
            folder: self.source.folder.clone(),
            timeout: descriptor.backends.timeout,
            resting: Mutex::default(),
        };
        Ok(index.transpose().map(remote))
    }

    /// The revisions nearest to `query`. On the way, it brings the index a little nearer to the log, if it is behind.
    pub fn shortlist(&self, remote: &Remote, space: &Space, query: &Quantized, filter: &Filter) -> Result<Shortlist> {
        // It is what the index says, and not what it was sent, since its reads may lag.
        let ask =
            || IndexPosition::of(remote, &*self.source.log, &space.record).map(|it| it.map_or(Seq(0), |it| it.seq));
        let mut through = ask()?;
        if through < self.source.log.read()?.last()?
            && !self.is_hurried
            && let Some(mut feeder) = Feeder::if_free(&self.source, remote, Duration::ZERO)?
        {
            feeder.step(feed::EVENTS_A_SEARCH)?;
            through = ask()?;
        }
        let search = |index: &dyn VectorIndex| index.search(&query.unit(), filter, Shortlist::LENGTH);
        Ok(Shortlist { neighbours: if through.0 > 0 { remote.call(search)? } else { Vec::new() }, through })
    }

    pub fn extent(&self, remote: &Remote) -> Result<Extent> {
        let position = match self.source.descriptor.read()?.embedding {
            Some(model) => IndexPosition::of(remote, &*self.source.log, &model)?,
            None => remote.call(|index| index.position()).map(|_| None)?,
        };
        let stats = position.as_ref().map(|_| remote.call(|index| index.stats())).transpose()?;
        Ok(Extent {
            points: stats.map_or(0, |stats| stats.points),
            may_lag: stats.is_some_and(|stats| stats.may_lag),
            through: position.map(|it| it.seq).unwrap_or_default(),
        })
    }

    /// Takes one step towards the log, unless another process is at it, and says whether there was one to take. Only
    /// a caller that `is_idle` waits for an index to settle.
    pub fn feed_step(&self, is_idle: bool) -> Result<bool> {
        let Some(remote) = self.current()? else { return Ok(false) };
        if self.is_level(&remote)? {
            return Ok(false);
        }
        Feeder::if_free(&self.source, &remote, if is_idle { remote.timeout } else { Duration::ZERO })?
            .map_or(Ok(false), |mut feeder| Ok(feeder.step(usize::MAX)? || feeder.embed_abandoned()?))
    }

    /// Whether the index has nothing to take in, or lately had not. It writes nothing, as settling may.
    fn is_level(&self, remote: &Remote) -> Result<bool> {
        let Some(model) = self.source.descriptor.read()?.embedding else { return Ok(true) };
        let is_level = |position: &IndexPosition| position.is_level_with(&*self.source.log.read()?);
        let mut found = self.found_level.lock();
        if let Some((_, position)) = found.as_ref().filter(|(time, _)| time.elapsed() < IDLE_CHECK)
            && is_level(position)?
        {
            return Ok(true);
        }
        *found = match IndexPosition::of(remote, &*self.source.log, &model)? {
            Some(position) if is_level(&position)? => Some((Instant::now(), position)),
            _ => None,
        };
        Ok(found.is_some())
    }

    /// Runs `work` with the turn at the store's remote index, if it has one and any vectors.
    fn with_feeder(&self, work: impl FnOnce(&mut Feeder) -> Result<()>) -> Result<()> {
        let Some(remote) = self.current()? else { return Ok(()) };
        Feeder::in_turn(&self.source, &remote)?.map_or(Ok(()), |mut feeder| work(&mut feeder))
    }

    /// Brings a remote index level with all that is embedded.
    pub fn feed_all(&self) -> Result<()> {
        self.with_feeder(|feeder| feeder.finish())
    }

    pub fn empty(&self) -> Result<()> {
        self.with_feeder(|feeder| feeder.reset())
    }

    /// Returns once a remote index holds nothing that was forgotten before the call.
    pub fn purge(&self) -> Result<()> {
        self.with_feeder(|feeder| feeder.purge())
    }

    /// Fills `remote`, from nothing if what it holds fails the check, and gives how many points it then has.
    pub fn fill(&self, remote: &Remote) -> Result<u64> {
        let fill = |from_nothing: bool| {
            if let Some(mut feeder) = Feeder::in_turn(&self.source, remote)? {
                if from_nothing {
                    feeder.reset()?;
                }
                feeder.finish()?;
            }
            self.verify(remote)
        };
        fill(false).or_else(|error| if error.kind() == ErrorKind::Damaged { fill(true) } else { Err(error) })
    }

    /// Checks that a remote index which is level with the log has as many points as it should, and gives how many.
    pub fn verify(&self, remote: &Remote) -> Result<u64> {
        let Some(model) = self.source.descriptor.read()?.embedding else { return Ok(0) };
        let _turn = Turn::take(&self.source.folder, &*self.source.log, feed::JOB)?;
        remote.settle()?;
        let Extent { mut points, may_lag, through } = self.extent(remote)?;
        let (mut backlog, mut expected) = (0, 0);
        for own in self.source.log.read()?.owners()?.into_iter().map(|it| self.source.embeddings.in_passing(it)) {
            own.fetch_all()?;
            let vectors = own.vectors(&model)?;
            (backlog, expected) = (backlog + vectors.backlog().len(), expected + vectors.chunk_count());
        }
        if backlog > 0 || points == expected || through != self.source.log.read()?.last()? {
            return Ok(points);
        }
        let count_again = || {
            points = remote.call(|index| index.stats())?.points;
            Ok::<_, Error>(points == expected)
        };
        if may_lag && wait_until(remote.patience(), count_again)? {
            return Ok(points);
        }
        Err(Error::damaged(format!("it holds {points} vectors, and the log gives {expected}")))
    }
}
