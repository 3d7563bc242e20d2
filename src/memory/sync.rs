//! The same memories on other machines.

use std::path::Path;
use std::time::Duration;

use annals_workers::{BoxError, Step, Worker};
use async_trait::async_trait;

use super::{Memory, parts};
use crate::error::Result;
use crate::store::Store;
use crate::sync::{self, Membership, SyncOptions, SyncTarget, Synced};

impl Memory {
    /// Sends what is new to `target`, a folder or an `s3://` URL, and takes in what other machines have put there.
    ///
    /// The first call joins it. Stores that have exchanged everything have the same episodes and facts, and what one
    /// forgets leaves the others and the target's files. It loads no model.
    ///
    /// A file that is damaged or missing does not stop it or make it fail: see [`Synced::problems`].
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let [here, there, shared] = ["here", "there", "shared"].map(|name| folder.path().join(name));
    /// use annals::{Options, SyncKey, SyncOptions};
    ///
    /// let options = Options::default().sync_key(SyncKey::generate());
    /// let (laptop, desktop) = (options.clone().open(here).await?, options.open(there).await?);
    /// let note = laptop.user("ana")?.add("The spare key is with the neighbours.").await?;
    /// laptop.sync(&shared, SyncOptions::default()).await?;
    /// desktop.sync(&shared, SyncOptions::default()).await?;
    /// assert!(desktop.user("ana")?.episode(note.id).await.is_ok());
    /// # Ok(()) }
    /// ```
    pub async fn sync(&self, target: impl AsRef<Path>, options: SyncOptions) -> Result<Synced> {
        let (target, keys) = (target.as_ref().to_owned(), self.sync_keys.clone());
        self.blocking(move |store| {
            store.log.check_unconfined("sync")?;
            sync::sync(&parts::sync(store, &keys), &target, &options)
        })
        .await
    }

    /// The targets that the store has joined.
    pub async fn sync_targets(&self) -> Result<Vec<SyncTarget>> {
        self.blocking(targets).await
    }

    /// Stops syncing with `target`. The store keeps what it has, and the target's files stay.
    pub async fn leave_sync_target(&self, target: impl AsRef<Path>) -> Result<()> {
        let target = target.as_ref().to_owned();
        self.blocking(move |store| sync::leave(&store.folder, &target)).await
    }
}

pub(super) fn targets(store: &Store) -> Result<Vec<SyncTarget>> {
    Membership::all(&store.folder)?.into_iter().map(|membership| membership.status(&*store.log.read()?)).collect()
}

/// Syncs with each target that the store has joined.
pub(super) struct Syncer(pub Memory);

#[async_trait]
impl Worker for Syncer {
    fn name(&self) -> &'static str {
        "sync"
    }

    fn interval(&self) -> Duration {
        Duration::from_mins(self.0.store.settings.sync.interval_minutes.get().into())
    }

    /// A target that is unplugged is no failure of the store's. `status` shows why each last failed.
    async fn step(&mut self) -> Result<Step, BoxError> {
        for SyncTarget { target, last_error, .. } in self.0.sync_targets().await.map_err(|error| error.explain())? {
            let trouble = match self.0.sync(&target, SyncOptions::default()).await {
                Ok(synced) => synced.problems.first().map(ToString::to_string),
                Err(error) => Some(error.explain()),
            };
            if let Some(trouble) = trouble.filter(|trouble| Some(trouble) != last_error.as_ref()) {
                tracing::warn!("sync with {target}: {trouble}");
            }
        }
        Ok(Step::Idle)
    }
}
