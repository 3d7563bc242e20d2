//! Snapshots to Parquet, and back.

use std::path::{Path, PathBuf};

use annals_schemas::{Manifest, Time};
use annals_workers::{Archive, Archived, BoxError};
use async_trait::async_trait;
use serde::Serialize;

use super::{Memory, index, parts};
use crate::error::{ErrorKind, Result};
use crate::snapshot::{self, SnapshotOptions, Snapshots, schedule};
use crate::store::Store;

/// What a restore brought back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// Events in the log.
    pub events: u64,
    /// Episodes, of all users.
    pub episodes: usize,
    /// Episodes that the snapshots held no vectors for, and that were embedded anew.
    pub embedded: usize,
    /// Episodes that are found by keyword only, because the model could not be had to embed them.
    pub pending_embeddings: usize,
}

impl Memory {
    /// Writes the store as it is at one moment to `target`: a folder that is new or empty, or an `s3://` URL.
    ///
    /// Writers go on meanwhile, and no model is loaded unless it is pseudonymised. The snapshot appears whole or not at all.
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
        self.blocking(move |store| match options.is_pseudonymised {
            true => {
                snapshot::take_pseudonymised(&parts::snapshots(store), &parts::pseudonymiser(store), &target, &options)
            }
            false => snapshot::take(&parts::snapshots(store), &target, &options),
        })
        .await
    }

    /// Fills this store, which must be empty, from a full snapshot and any increments of it, and indexes it.
    ///
    /// Each is a folder or an `s3://` URL.
    /// Every file is checked before anything is written, and the log gets all of the events or none. Ids, times and
    /// stored vectors are kept, so searches and facts are what they were.
    pub async fn restore(&self, snapshots: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Restored> {
        let snapshots: Vec<PathBuf> = snapshots.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.blocking(move |store| index_restored(store, snapshot::restore(&parts::snapshots(store), &snapshots)?))
            .await
    }
}

fn index_restored(store: &Store, events: u64) -> Result<Restored> {
    store.indexes.commit()?;
    let embedded = match index::embed_all(store).and_then(|count| store.embeddings.embed_all_facts().map(|()| count)) {
        Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::ModelMismatch) => {
            tracing::warn!(
                "everything is restored, but not all of it can be found by meaning yet: {}",
                error.explain()
            );
            0
        }
        embedded => embedded?,
    };
    match store.remote.feed_all() {
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            tracing::warn!("everything is restored, but found by keyword only until it is back: {error}");
        }
        fed => fed?,
    }
    let census = store.census.take()?;
    let (episodes, pending_embeddings) = (census.sum(|it| it.episodes), census.sum(|it| it.pending_embeddings));
    Ok(Restored { events, episodes, embedded, pending_embeddings })
}

/// The store, as the snapshot worker sees it.
pub(super) struct Scheduled(pub Memory);

impl Scheduled {
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Snapshots) -> Result<T> + Send + 'static,
    ) -> Result<T, BoxError> {
        Ok(self.0.blocking(|store| work(&parts::snapshots(store))).await.map_err(|error| error.explain())?)
    }
}

#[async_trait]
impl Archive for Scheduled {
    fn now(&self) -> Time {
        self.0.store.clock.now()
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
