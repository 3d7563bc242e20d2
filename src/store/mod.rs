//! A store as one process sees it: the log, its projections and its models. Everything here may block.

mod census;
mod descriptor;
mod embed;
mod models;
mod record;
mod salvage;
mod select;
mod unread;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use annals_schemas::{Episode, Seq, Time, UserId};
use annals_workers::Wake;

use crate::error::{Error, Result};
use crate::log::{EmbeddedLog, Log};
use crate::model::Hub;
use crate::progress::Reporter;
use crate::projection::catalog::Catalog;
use crate::projection::graph::{Graph, Timeline};
use crate::projection::keyword::Keywords;
use crate::projection::vector::Vectors;
use crate::projection::{Live, Upkeep};
use crate::settings::Settings;
pub(crate) use descriptor::{Descriptor, ModelRecord};
pub use models::DEFAULT_EMBEDDING_MODEL;
pub(crate) use models::{Models, Space};
pub use salvage::Salvaged;
pub use select::Selection;
pub(crate) use select::no_episode;
pub(crate) use unread::Scope;
pub(crate) use write::{Burial, Effect, IfForgotten, Write};

const LOG_FILE: &str = "log.redb";

pub(crate) type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub(crate) struct Store {
    pub path: PathBuf,
    pub settings: Settings,
    pub log: Box<dyn Log>,
    pub catalog: Live<Catalog>,
    pub keywords: Live<Keywords>,
    pub vectors: Live<Vectors>,
    pub graph: Live<Graph>,
    pub models: Models,
    pub progress: Reporter,
    /// Signalled after each of this process's writes.
    pub written: Wake,
    clock: Clock,
    writers: write::Writers,
}

impl Store {
    /// Checks the store's format, and opens nothing else: the cost is the same at any size, and nothing is created.
    pub fn open(path: PathBuf, settings: Settings, hub: Hub, progress: Reporter, clock: Clock) -> Result<Self> {
        Descriptor::read(&path)?;
        let store = Self {
            log: Box::new(EmbeddedLog::new(&path.join(LOG_FILE))),
            catalog: Live::new(&path),
            keywords: Live::new(&path),
            vectors: Live::new(&path),
            graph: Live::new(&path),
            models: Models::new(hub),
            written: Wake::default(),
            writers: write::Writers::default(),
            path,
            settings,
            progress,
            clock,
        };
        if store.catalog.upkeep().committed()?.seq() > Seq::default() && !store.path.join(LOG_FILE).exists() {
            return Err(Error::damaged(format!("the log {} is missing", store.path.join(LOG_FILE).display()))
                .with_hint("put it back, restore a snapshot into a new store, or delete the folder to start afresh"));
        }
        Ok(store)
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    pub fn projections(&self) -> [&dyn Upkeep; 4] {
        [self.catalog.upkeep(), self.keywords.upkeep(), self.vectors.upkeep(), self.graph.upkeep()]
    }

    /// A user's facts, with every event acknowledged before this call. It holds no guard.
    pub fn timeline(&self, user: &UserId) -> Result<Arc<Timeline>> {
        self.graph.current(&*self.log)?.timeline(user)
    }

    /// Whether nothing has been written, in which case no operation should create files.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.log.read()?.last()? == Seq::default())
    }

    pub fn scratch_folder(&self) -> PathBuf {
        self.path.join("scratch")
    }

    /// The path of a lock file.
    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.path.join("locks").join(name)
    }

    /// Reads revisions from the log, in the order given.
    ///
    /// One that was erased since its number was found is left out. So is another user's, whatever a projection said.
    pub fn episodes(&self, user: &UserId, seqs: impl IntoIterator<Item = Seq>) -> Result<Vec<(Seq, Episode)>> {
        let view = self.log.read()?;
        let read = |seq| Ok(view.revision(seq)?.filter(|it| it.episode.user == *user).map(|it| (seq, it.episode)));
        seqs.into_iter().filter_map(|seq| read(seq).transpose()).collect()
    }

    /// Commits every projection up to the log's head.
    pub fn commit_projections(&self) -> Result<()> {
        if self.is_empty()? {
            return Ok(());
        }
        self.projections().iter().try_for_each(|projection| projection.commit(&*self.log))
    }

    /// Replaces every projection by one built from the log alone.
    pub fn rebuild_projections(&self) -> Result<()> {
        if self.is_empty()? {
            return Ok(());
        }
        self.projections().iter().try_for_each(|projection| projection.rebuild(&*self.log))
    }
}
