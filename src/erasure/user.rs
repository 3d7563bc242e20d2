//! What a store holds of a user outside the log.

use std::path::Path;

use annals_schemas::UserId;

use crate::disk;
use crate::error::Result;
use crate::log::{Log, Owner, UserView};
use crate::store::traces::Erased;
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
/// Every token is read for that, so it is done only if one of the `rewritten` users has ever been forgotten whole.
pub(super) fn revoke_tokens_of_forgotten_users(folder: &Path, log: &dyn Log, rewritten: &[Owner]) -> Result<()> {
    let view = log.read()?;
    let erased = Erased::of(&*view)?;
    let mut has_any_left = rewritten.is_empty();
    for &owner in rewritten {
        has_any_left |= UserView::of(&*view, owner)?.name()?.map_or(Ok(true), |user| erased.has_user(&user))?;
    }
    if has_any_left { Keeper::new(folder, log).erase_forgotten() } else { Ok(()) }
}
