//! What a store's folder holds of a user outside the log.

use std::path::Path;

use annals_schemas::UserId;

use crate::disk;
use crate::error::Result;
use crate::log::{Key, Log};
use crate::tokens::Tokens;
use crate::tombstone::user_hash;

/// Where the hooks leave their last failure. Its cause may name a user or their files, and it does not say whose it is.
const HOOK_FAILURE: &str = "hooks/last-failure.json";

/// Revokes a user's tokens, and removes the other files that may name them.
pub(crate) fn remove_files_of(folder: &Path, user: &UserId) -> Result<()> {
    Tokens::of(folder).revoke_if(|grant| Ok(grant.user == *user))?;
    let failure = folder.join(HOOK_FAILURE);
    if failure.is_file() { disk::remove(&failure) } else { Ok(()) }
}

/// Revokes each token whose user has been forgotten since it was made: by a `forget` that was killed, or on another
/// host of a shared log.
pub(super) fn revoke_tokens_of_forgotten_users(folder: &Path, log: &dyn Log) -> Result<()> {
    let view = log.read()?;
    let latest = view.find(&Key::salt())?;
    let Some(keys) = latest.as_ref().and_then(|record| record.event.change.erased_keys()) else { return Ok(()) };
    Tokens::of(folder).revoke_if(|grant| {
        let erasure = view.find(&Key::erased(&user_hash(&grant.user, &keys.salt)))?;
        Ok(erasure.is_some_and(|erasure| grant.created.unix_micros() <= erasure.event.recorded.unix_micros()))
    })
}
