//! Snapshots to Parquet, and back.

use std::path::{Path, PathBuf};

use annals_schemas::{Manifest, Time};
use annals_workers::{Archive, Archived, BoxError};
use async_trait::async_trait;

use super::Memory;
use crate::error::Result;
use crate::snapshot::{self, Restored, SnapshotOptions, schedule};
use crate::store::Store;

impl Memory {
    /// Writes the store as it is at one moment to `target`: a folder that is new or empty, or an `s3://` URL.
    ///
    /// Writers go on meanwhile, and no model is loaded. The snapshot appears whole or not at all.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let [old, new, backup] = ["old", "new", "backup"].map(|name| folder.path().join(name));
    /// use annals::{Memory, NewFact, SnapshotOptions};
    ///
    /// let memory = Memory::open(old).await?;
    /// let fact = memory.user("ana")?.add_fact(NewFact::new("I", "likes", "oolong")).await?;
    /// memory.snapshot(&backup, SnapshotOptions::default()).await?;
    ///
    /// let copy = Memory::open(new).await?;
    /// copy.restore([&backup]).await?;
    /// assert_eq!(copy.user("ana")?.why(fact.id).await?.fact, fact);
    /// # Ok(()) }
    /// ```
    pub async fn snapshot(&self, target: impl AsRef<Path>, options: SnapshotOptions) -> Result<Manifest> {
        let target = target.as_ref().to_owned();
        self.blocking(move |store| snapshot::take(store, &target, &options)).await
    }

    /// Fills this store, which must be empty, from a full snapshot and any increments of it, and indexes it.
    ///
    /// Each is a folder or an `s3://` URL.
    /// Every file is checked before anything is written, and the log gets all of the events or none. Ids, times and
    /// stored vectors are kept, so searches and facts are what they were.
    pub async fn restore(&self, snapshots: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Restored> {
        let snapshots: Vec<PathBuf> = snapshots.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.blocking(move |store| snapshot::restore(store, &snapshots)).await
    }
}

/// The store, as the snapshot worker sees it.
pub(super) struct Scheduled(pub Memory);

impl Scheduled {
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T, BoxError> {
        Ok(self.0.blocking(work).await.map_err(|error| error.explain())?)
    }
}

#[async_trait]
impl Archive for Scheduled {
    fn now(&self) -> Time {
        self.0.store.now()
    }

    async fn list(&self) -> Result<Vec<Archived>, BoxError> {
        self.with(schedule::list).await
    }

    async fn add(&self, newest: Option<Archived>) -> Result<(), BoxError> {
        self.with(move |store| schedule::add(store, newest.as_ref())).await
    }

    async fn remove(&self, snapshot: Archived) -> Result<(), BoxError> {
        self.with(move |store| schedule::remove(store, &snapshot.name)).await
    }

    async fn erase_forgotten(&self) -> Result<(), BoxError> {
        self.with(schedule::catch_up).await
    }
}
