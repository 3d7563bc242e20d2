//! Whom an operation acts for.

use std::ops::Deref;
use std::sync::Arc;

use annals::{Episode, Selection, UserMemory};

use super::error::Result;
use super::quota::Quota;

/// A user, with any limit on their size.
pub struct Caller {
    user: UserMemory,
    /// With the length of the request.
    quota: Option<(Arc<Quota>, u64)>,
}

/// One who has no limit.
impl From<UserMemory> for Caller {
    fn from(user: UserMemory) -> Self {
        Self { user, quota: None }
    }
}

impl Deref for Caller {
    type Target = UserMemory;

    fn deref(&self) -> &UserMemory {
        &self.user
    }
}

impl Caller {
    pub(in crate::cli) fn limited(user: UserMemory, quota: Arc<Quota>, request_bytes: u64) -> Self {
        Self { user, quota: Some((quota, request_bytes)) }
    }

    /// Refuses the request unless there is room for it as so many episodes, and for `more_bytes`.
    pub(super) async fn check_room_for(&self, episodes: usize, more_bytes: usize) -> Result<()> {
        let Some((quota, request_bytes)) = &self.quota else { return Ok(()) };
        quota.reserve(self, request_bytes + episodes as u64 * UserMemory::ITEM_BYTES + more_bytes as u64).await
    }

    /// The same for a new revision of each of these, with the whole request added to it.
    pub(super) async fn check_room_to_revise(&self, selection: Selection) -> Result<()> {
        let Some((quota, request_bytes)) = &self.quota else { return Ok(()) };
        let size = |it: &Episode| it.text.len() + serde_json::to_string(&it.metadata).map_or(0, |json| json.len());
        let episodes = self.log(selection, usize::MAX).await?;
        let each = episodes.iter().map(|it| size(it) as u64 + request_bytes + UserMemory::ITEM_BYTES);
        quota.reserve(self, each.sum()).await
    }
}
