//! Bringing the projections up to date, on demand.

use super::{Memory, UserMemory};
use crate::error::Result;
use crate::store::Store;

impl UserMemory {
    /// Whether a search would find the projections within a moment's work of the log. It does no such work itself.
    pub async fn is_nearly_indexed(&self) -> Result<bool> {
        self.blocking_at_once(|store, user| store.indexes.of(user).is_nearly_level()).await
    }
}

impl Memory {
    /// Whether [that](UserMemory::is_nearly_indexed) holds for the users whom this process last worked for or, if it has
    /// yet to, for all.
    pub async fn is_nearly_indexed(&self) -> Result<bool> {
        self.blocking(|store| {
            let latest = Some(store.indexes.latest()).filter(|owners| !owners.is_empty());
            let owners = latest.map_or_else(|| store.indexes.owners(), Ok)?;
            let mut users = owners.into_iter().map(|owner| store.indexes.apart(owner, false));
            users.try_fold(true, |are_all, indexes| Ok(are_all && indexes.is_nearly_level()?))
        })
        .await
    }

    /// Commits every projection and embeds the whole backlog, newest first. Gives how many episodes were embedded.
    ///
    /// Nothing requires it: a search catches up on what it needs. If it fails with [`ErrorKind::Model`] or
    /// [`ErrorKind::ModelMismatch`], or a vector index is [unavailable](crate::ErrorKind::Unavailable), everything can
    /// still be found by keyword.
    ///
    /// [`ErrorKind::Model`]: crate::ErrorKind::Model
    /// [`ErrorKind::ModelMismatch`]: crate::ErrorKind::ModelMismatch
    pub async fn index(&self) -> Result<usize> {
        self.blocking(|store| store.indexes.commit().and_then(|()| finish(store))).await
    }

    /// Builds every projection anew from the log while searches go on, then does what [`index`](Self::index) does.
    ///
    /// Stored embeddings are reused, and no language model is called. Texts that an embedding server refused are
    /// offered again.
    pub async fn rebuild(&self) -> Result<usize> {
        self.blocking(|store| {
            store.descriptor.check_account()?;
            store.indexes.rebuild()?;
            store.embeddings.repair()?;
            store.remote.empty()?;
            store.census.take_anew(|_| true)?;
            finish(store)
        })
        .await
    }

    /// Changes the store to another embedding model, named as in the setting. Gives how many episodes were embedded.
    ///
    /// Searches use the old model until the new vectors are complete. If it is interrupted, calling it again resumes.
    pub async fn reembed(&self, model: impl Into<String>) -> Result<usize> {
        let model = model.into();
        self.blocking(move |store| {
            store.log.check_unconfined("change the store's embedding model")?;
            let episodes = store.census.take()?.each(|it| it.episodes);
            store.embeddings.reembed(&model, &episodes).and_then(|embedded| store.remote.feed_all().map(|()| embedded))
        })
        .await
    }
}

fn finish(store: &Store) -> Result<usize> {
    embed_all(store).and_then(|embedded| store.remote.feed_all().map(|()| embedded))
}

/// Embeds every user's backlog, and gives how many episodes that was.
pub(super) fn embed_all(store: &Store) -> Result<usize> {
    let embedded = store.embeddings.embed_all(&store.census.take()?.each(|it| it.pending_embeddings));
    store.census.take_anew(|it| it.pending_embeddings > 0).and(embedded)
}
