//! Making room.

use super::{UserMemory, parts};
use crate::erasure::{self, Reclaimed, Reclamation};
use crate::error::Result;

impl UserMemory {
    /// Frees the room of imported files' passages that a later import has replaced or withdrawn.
    ///
    /// Nothing that is live changes, nor any fact. Unlike what is [forgotten](Self::forget), a reclaimed text can be
    /// imported again. It costs what one `forget` does, and the store's scheduled snapshots lose the same texts.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// if ana.preview_reclaim().await?.bytes > 10_000_000 {
    ///     ana.reclaim().await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn reclaim(&self) -> Result<Reclaimed> {
        self.blocking(|store, user| {
            store.descriptor.check_account()?;
            let reclaimed = Reclamation::of(&*store.log, user)?.record(&store.writer)?;
            erasure::scrub(&parts::scrubbed(store), None).map(|()| reclaimed)
        })
        .await
    }

    /// What [`reclaim`](Self::reclaim) would free now.
    pub async fn preview_reclaim(&self) -> Result<Reclaimed> {
        self.blocking(|store, user| Ok(Reclamation::of(&*store.log, user)?.counts())).await
    }
}
