//! Bringing the projections up to date, on demand.

use annals_schemas::Seq;

use super::Memory;
use crate::error::Result;
use crate::store::Store;

/// Bytes of events that the projections take in within a few tenths of a second.
const NEAR_BYTES: usize = 4 << 20;

impl Memory {
    /// Whether a search would find the projections within a moment's work of the log. It does no such work itself.
    pub async fn is_nearly_indexed(&self) -> Result<bool> {
        self.blocking(|store| {
            let view = store.log.read()?;
            let (mut slowest, mut bytes) = (view.last()?, 0);
            for projection in store.indexes.all() {
                let checkpoint = projection.committed()?;
                slowest = slowest.min(if view.holds(&checkpoint)? { checkpoint.seq() } else { Seq::default() });
            }
            view.scan(Seq(slowest.0 + 1), &mut |_, event| {
                bytes += event.len();
                Ok(bytes <= NEAR_BYTES)
            })?;
            Ok(bytes <= NEAR_BYTES)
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
            store.embeddings.reembed(&model).and_then(|embedded| store.remote.feed_all().map(|()| embedded))
        })
        .await
    }
}

fn finish(store: &Store) -> Result<usize> {
    let embedded = store.embeddings.embed_all();
    store.census.renew().and(embedded).and_then(|embedded| store.remote.feed_all().map(|()| embedded))
}
