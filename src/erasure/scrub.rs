//! Removing what tombstones name from every file of the store.

use std::path::PathBuf;

use super::edits::edits;
use crate::disk::{self, Lock};
use crate::error::{ErrorKind, Result};
use crate::import;
use crate::log::{Key, Lineage};
use crate::snapshot;
use crate::store::Store;

const LOCK: &str = "scrub";

/// Whether something has been forgotten that may still be in a file.
fn is_unfinished(store: &Store) -> Result<bool> {
    let view = store.log.read()?;
    Ok(view.seq_of(&Key::tombstone())?.is_some() || !is_swept(store, view.lineage())?)
}

/// Returns once no file holds anything that was forgotten before the call.
pub(crate) fn scrub(store: &Store) -> Result<()> {
    if is_unfinished(store)? { finish(store, &Lock::acquire(&store.lock_path(LOCK))?) } else { Ok(()) }
}

/// Like [`scrub`], and no other starts on this host until the lock is dropped. An empty store needs none.
pub(crate) fn scrub_and_hold(store: &Store) -> Result<Option<Lock>> {
    if store.is_empty()? {
        return Ok(None);
    }
    let lock = Lock::acquire(&store.lock_path(LOCK))?;
    if is_unfinished(store)? { finish(store, &lock) } else { Ok(()) }.map(|()| Some(lock))
}

/// Like [`scrub`], and the vector index on a server has let go of it too.
pub(crate) fn scrub_everywhere(store: &Store) -> Result<()> {
    scrub(store)?;
    store.purge_remote().map_err(|error| match error.kind() {
        ErrorKind::Unavailable => error.with_hint(
            "the memories are erased from the log and this folder; their vectors go when the index is next reached",
        ),
        _ => error,
    })
}

/// Like [`scrub`], unless another process is already at it.
pub(crate) fn try_scrub(store: &Store) -> Result<()> {
    let lock = if is_unfinished(store)? { Lock::try_acquire(&store.lock_path(LOCK))? } else { None };
    lock.map_or(Ok(()), |lock| finish(store, &lock))
}

/// Every step can be done twice, so a scrub that was cut short simply starts again.
fn finish(store: &Store, _lock: &Lock) -> Result<()> {
    // Only a tombstone says what to delete. An index that misses one is emptied when it is next reached.
    if let Err(error) = store.purge_remote() {
        tracing::debug!("the vector index will be filled anew: {error}");
    }
    store.log.rewrite(&mut edits)?;
    let lineage = store.log.read()?.lineage();
    if is_swept(store, lineage)? {
        return Ok(());
    }
    store.rebuild_projections()?;
    store.prune_embeddings()?;
    store.remove_census()?;
    store.remove_stray_logs()?;
    import::forget_places(&store.path)?;
    disk::remove(&store.scratch_folder())?;
    snapshot::replace_own(store)?;
    disk::replace(&swept_mark(store), bytemuck::bytes_of(&lineage))
}

/// Whether all that is derived has been made anew since the log was last rewritten.
fn is_swept(store: &Store, lineage: Lineage) -> Result<bool> {
    Ok(lineage.generation == 0
        || disk::read_if_present(&swept_mark(store))?.is_some_and(|mark| mark == bytemuck::bytes_of(&lineage)))
}

fn swept_mark(store: &Store) -> PathBuf {
    store.path.join("checkpoints").join("scrub")
}
