//! A store as one process sees it: the log, its projections and its models. Everything here may block.

mod binding;
mod census;
mod descriptor;
mod embed;
pub(crate) mod failures;
mod migrate;
mod models;
mod record;
pub(crate) mod remote;
mod salvage;
mod select;
mod turn;
mod unread;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_infer::Hub;
use annals_schemas::{Episode, Seq, Time, UserId};
use annals_workers::Wake;
use parking_lot::Mutex;

use crate::backend::{Backends, LOG_FILE, Placement};
use crate::error::Result;
use crate::log::{self, Log};
use crate::progress::Reporter;
use crate::projection::catalog::Catalog;
use crate::projection::graph::{Graph, Timeline};
use crate::projection::keyword::Keywords;
use crate::projection::vector::Vectors;
use crate::projection::{Live, Upkeep};
use crate::settings::Settings;
pub(crate) use descriptor::{ModelRecord, UsedTarget};
pub use migrate::Migrated;
pub use models::DEFAULT_EMBEDDING_MODEL;
pub(crate) use models::{Models, Space};
pub(crate) use record::{Burial, Draft, Given, SharedKey, traces};
pub use salvage::Salvaged;
pub use select::Selection;
pub(crate) use select::no_episode;
pub(crate) use unread::{ConsolidationTurn, Scope};
pub(crate) use write::{Effect, IfForgotten, Write};

pub(crate) type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub(crate) struct Store {
    pub path: PathBuf,
    pub settings: Settings,
    pub log: Box<dyn Log>,
    /// Where that is.
    pub placement: Placement,
    pub catalog: Live<Catalog>,
    pub keywords: Live<Keywords>,
    pub vectors: Live<Vectors>,
    pub graph: Live<Graph>,
    pub models: Models,
    pub progress: Reporter,
    /// Signalled after each of this process's writes.
    pub written: Wake,
    backends: Backends,
    remote: Mutex<Option<Arc<remote::Remote>>>,
    clock: Clock,
    writers: write::Writers,
}

impl Store {
    /// Checks the store's format and backends, at the same cost whatever its size. Nothing is created, except the folder
    /// of a host that joins a shared log.
    pub fn open(
        path: PathBuf,
        settings: Settings,
        backends: Backends,
        hub: Hub,
        progress: Reporter,
        clock: Clock,
    ) -> Result<Self> {
        let log = binding::Bound::open(&path, &settings, &backends)?;
        let store = Self {
            placement: log.placement.clone(),
            log: Box::new(log),
            remote: Mutex::default(),
            catalog: Live::new(&path),
            keywords: Live::new(&path),
            vectors: Live::new(&path),
            graph: Live::new(&path),
            models: Models::new(hub),
            written: Wake::default(),
            writers: write::Writers::default(),
            path,
            settings,
            backends,
            progress,
            clock,
        };
        store.check_backends().map(|()| store)
    }

    /// Puts another embedded log, such as one on a faulty disk, in the place of the store's own.
    #[cfg(test)]
    pub fn replace_log(&mut self, log: impl Log + 'static) {
        self.log = Box::new(binding::Bound::around(Box::new(log), &self.path, Placement::default()));
    }

    /// Whether a folder has a log, or records where one is.
    pub fn is_in(folder: &Path) -> bool {
        [descriptor::FILE, LOG_FILE].iter().any(|file| folder.join(file).exists())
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
        self.path.join("annals-scratch")
    }

    /// The path of a lock file.
    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.path.join("locks").join(name)
    }

    /// Reads revisions from the log, in the order given.
    ///
    /// One that was erased since its number was found is left out. So is another user's, whatever a projection said.
    pub fn episodes(&self, user: &UserId, seqs: impl IntoIterator<Item = Seq>) -> Result<Vec<(Seq, Episode)>> {
        let (view, seqs) = (self.log.read()?, Vec::from_iter(seqs));
        let episodes = log::revisions(&*view, &seqs).map(|read| read.map(|(seq, revision)| (seq, revision.episode)));
        episodes.filter(|read| !read.as_ref().is_ok_and(|(_, episode)| episode.user != *user)).collect()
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
