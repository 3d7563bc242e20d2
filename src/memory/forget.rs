//! Forgetting.

use annals_schemas::UserId;
use annals_workers::{BoxError, Expiring};
use async_trait::async_trait;

use super::{Memory, UserMemory};
use crate::erasure::{self, Facts, Forgotten, Plan};
use crate::error::Result;
use crate::store::{Selection, Store};

impl UserMemory {
    /// Erases episodes for good, with the facts that rest on them alone; what those facts had ended holds again.
    ///
    /// On return no file of the store holds their text or anything derived from it, though other processes keep the
    /// store open. Importing their source again does not bring them back unless it is forced. The whole log is
    /// rewritten, and writers wait for that, so one call for many episodes is far cheaper than a call for each.
    pub async fn forget(&self, selection: Selection) -> Result<Forgotten> {
        self.blocking(move |store, user| {
            let forgotten = plan(store, user, selection.clone())?.bury(store)?;
            erasure::scrub(store, Some((user, &selection))).map(|()| forgotten)
        })
        .await
    }

    /// What [`forget`](Self::forget) would erase now.
    pub async fn preview_forget(&self, selection: Selection) -> Result<Forgotten> {
        self.blocking(move |store, user| Ok(plan(store, user, selection)?.forgotten)).await
    }
}

fn plan(store: &Store, user: &UserId, selection: Selection) -> Result<Plan> {
    Plan::make(store, &[(user.clone(), selection)].into_iter().collect(), Facts::Forget)
}

impl Memory {
    /// Forgets every user's episodes that the `[retention]` settings no longer keep. The workers do this hourly.
    pub async fn forget_expired(&self) -> Result<Forgotten> {
        self.blocking(erasure::forget_expired).await
    }

    /// What [`forget_expired`](Self::forget_expired) would erase now.
    pub async fn preview_forget_expired(&self) -> Result<Forgotten> {
        self.blocking(erasure::preview_expired).await
    }

    /// Finishes the work of a [`forget`](UserMemory::forget) that was killed, unless another process is doing so.
    ///
    /// What was forgotten is hidden all along; this takes it out of the files. The workers do it too.
    pub async fn finish_forgetting(&self) -> Result<()> {
        self.blocking(erasure::try_scrub).await
    }
}

/// A store, as the retention worker sees it.
pub(super) struct Retained(pub Memory);

#[async_trait]
impl Expiring for Retained {
    async fn forget_expired(&self) -> Result<(), BoxError> {
        Ok(self.0.forget_expired().await.map(drop).map_err(|error| error.explain())?)
    }
}
