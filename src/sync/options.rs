//! What a caller says of a sync.

use annals_schemas::UserId;

/// How to [sync](crate::Memory::sync). A store remembers what it first synced with each target, so later calls need only the default.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SyncOptions {
    pub(super) user: Option<UserId>,
    pub(super) wing: Option<String>,
    pub(super) member: Option<String>,
    pub(super) shares_retention: Option<bool>,
    pub(super) joins: bool,
    pub(super) rechecks: bool,
}

impl SyncOptions {
    /// Syncs only this user's memories.
    pub fn user(self, user: UserId) -> Self {
        Self { user: Some(user), ..self }
    }

    /// Shares only this wing of the user's, with other members.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(wing.into()), ..self }
    }

    /// Who the user is to a shared wing's other members. The default user must say; any other goes by their own name.
    pub fn member(self, name: impl Into<String>) -> Self {
        Self { member: Some(name.into()), ..self }
    }

    /// Whether, from now on, what this store's retention erases is erased from the target and its other machines too.
    pub fn share_retention(self, is_shared: bool) -> Self {
        Self { shares_retention: Some(is_shared), ..self }
    }

    /// Starts anew as a machine of its own, as a copied store must. It reads everything, and sends what the target lacks.
    pub fn join(self) -> Self {
        Self { joins: true, ..self }
    }

    /// Reads every file again, to find damage that left its size and date as they were.
    pub fn recheck(self) -> Self {
        Self { rechecks: true, ..self }
    }
}
