//! What a store holds of a user outside the log.

use std::path::Path;

use annals_schemas::UserId;

use crate::disk;
use crate::error::Result;
use crate::log::Log;
use crate::tokens::Keeper;

/// Where the hooks leave their last failure. Its cause may name a user or their files, and it does not say whose it is.
const HOOK_FAILURE: &str = "hooks/last-failure.json";

/// Revokes a user's tokens, and removes the other files that may name them.
pub(crate) fn remove_files_of(folder: &Path, log: &dyn Log, user: &UserId) -> Result<()> {
    Keeper::new(folder, log).erase(user)?;
    let failure = folder.join(HOOK_FAILURE);
    if failure.is_file() { disk::remove(&failure) } else { Ok(()) }
}

/// Revokes each token whose user has been forgotten since it was made: by a `forget` that was killed, or on another
/// host of a shared log.
pub(super) fn revoke_tokens_of_forgotten_users(folder: &Path, log: &dyn Log) -> Result<()> {
    Keeper::new(folder, log).erase_forgotten()
}
