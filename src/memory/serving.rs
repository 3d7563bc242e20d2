//! What a program needs to know if it serves many users.

use std::sync::Arc;

use super::workers::Workers;
use super::{Memory, UserMemory};
use crate::error::{Error, Result};
use crate::log::{Verdict, Writers};

impl UserMemory {
    /// What an episode, a fact or an alias counts for in [`size`](Self::size) besides its text: about what its ids, times
    /// and labels take.
    pub const ITEM_BYTES: u64 = 256;

    /// How much the user keeps: the text of their episodes, facts and aliases, the episodes' metadata and supplied vectors,
    /// and 256 bytes for each. An earlier revision counts as an episode until it is forgotten.
    pub async fn size(&self) -> Result<u64> {
        self.blocking(|store, user| {
            let indexes = store.indexes.of(user);
            let episodes =
                indexes.catalog().map(|catalog| catalog.revision_bytes + Self::ITEM_BYTES * catalog.revisions)?;
            let timeline = indexes.timeline()?;
            let aliases = timeline.aliases().into_iter().map(|(name, entity)| name.len() + entity.len());
            let texts = timeline.facts().map(|fact| fact.text.len()).chain(aliases);
            Ok(episodes + texts.map(|bytes| Self::ITEM_BYTES + bytes as u64).sum::<u64>())
        })
        .await
    }

    /// Calls `listener`, on any thread, when the store fails work that was begun through this handle or a clone of it.
    /// It replaces any earlier listener.
    ///
    /// Work goes on though its future is dropped, and keeps the listener until it ends. So whatever the listener owns,
    /// such as a request's place in a server, is held for as long as there is a thread at work for it.
    #[must_use]
    pub fn on_error(self, listener: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }
}

impl Memory {
    /// Waits for the log as a write would, and writes nothing. It creates no store.
    pub async fn check_writable(&self) -> Result<()> {
        self.blocking(|store| {
            if store.log.is_empty()? {
                Ok(())
            } else {
                store.log.write(Writers::Of(&[]), &mut |_| Ok(Verdict::Discard))
            }
        })
        .await
    }
}

impl Workers {
    /// A function that names the workers which keep failing or have panicked, whenever it is called.
    pub fn watch(&self) -> impl Fn() -> Vec<&'static str> + Send + Sync + use<> {
        self.0.watch()
    }
}
