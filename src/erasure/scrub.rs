//! Removing what tombstones name from every file of the store, in steps that can each be made twice or retried alone.

use std::time::{Duration, Instant};

use super::steps::{Failure, Step, Steps};
use super::user::revoke_tokens_of_forgotten_users;
use super::{SCRATCH_FOLDER, ScrubbedParts};
use crate::backend::LOG_FILE;
use crate::disk;
use crate::error::{ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::snapshot::{Request, schedule};
use crate::{import, log};

const LOCK: &str = "scrub";
/// A step that took this long to fail is not tried again unasked for [`REST_FACTOR`] times as long.
const SLOW_FAILURE: Duration = Duration::from_secs(1);
const REST_FACTOR: u32 = 20;

/// Returns once neither a file nor a vector index on a server holds anything that was forgotten before the call.
pub(crate) fn scrub(store: &ScrubbedParts, request: Option<Request>) -> Result<()> {
    if store.log.is_empty()? {
        return Ok(());
    }
    let scrubbed = finish(store, &Lock::acquire(&lock_path(store.folder, LOCK))?, request);
    scrubbed.and(store.remote.purge().map_err(|error| match error.kind() {
        ErrorKind::Unavailable => error.with_hint(
            "the memories are erased from the log and this folder; their vectors go when the index is next reached",
        ),
        _ => error,
    }))
}

/// Finishes any scrub, and no other starts on this host until the lock is dropped. An empty store needs none.
pub(crate) fn scrub_and_hold(store: &ScrubbedParts) -> Result<Option<Lock>> {
    if store.log.is_empty()? {
        return Ok(None);
    }
    let lock = Lock::acquire(&lock_path(store.folder, LOCK))?;
    finish(store, &lock, None).map(|()| Some(lock))
}

/// Finishes any scrub, unless another process is at it or it has just been slow to fail.
pub(crate) fn try_scrub(store: &ScrubbedParts) -> Result<()> {
    let steps = Steps::of(store)?;
    if steps.left().is_empty() || steps.failure.is_some_and(|failure| failure.is_resting(store.clock.now())) {
        return Ok(());
    }
    store.snapshots.descriptor.check_account()?;
    Lock::try_acquire(&lock_path(store.folder, LOCK))?.map_or(Ok(()), |lock| finish(store, &lock, None))
}

fn finish(store: &ScrubbedParts, _lock: &Lock, request: Option<Request>) -> Result<()> {
    let mut steps = Steps::of(store)?;
    while steps.left().contains(&Step::Log) {
        attempt(store, &mut steps, Step::Log, None)?;
        steps = Steps::of(store)?;
    }
    let mut due = steps.left();
    if request.is_some() && !due.contains(&Step::Snapshots) {
        due.push(Step::Snapshots);
    }
    due.into_iter().map(|step| attempt(store, &mut steps, step, request)).fold(Ok(()), Result::and)
}

fn attempt(store: &ScrubbedParts, steps: &mut Steps, step: Step, request: Option<Request>) -> Result<()> {
    let began = Instant::now();
    let Err(error) = take(store, steps, step, request) else { return steps.note_done(store, step) };
    let rest = Some(began.elapsed()).filter(|&took| took >= SLOW_FAILURE).unwrap_or_default() * REST_FACTOR;
    steps.note_failure(store, Failure { step, error: error.explain(), time: store.clock.now(), rest });
    let hint = error.hint().map_or_else(String::new, |hint| format!("{hint}. "));
    Err(error.with_hint(format!("{hint}What was forgotten is hidden, and leaves the {step} at a later command")))
}

fn take(store: &ScrubbedParts, steps: &Steps, step: Step, request: Option<Request>) -> Result<()> {
    match step {
        Step::Log => {
            // Only a tombstone says what to delete. An index that misses one is emptied when it is next reached.
            if let Err(error) = store.remote.purge() {
                tracing::debug!("the vector index will be filled anew: {error}");
            }
            store.snapshots.descriptor.prepare_to_write()?;
            store.log.rewrite(&mut log::edits)
        }
        Step::Caches => {
            revoke_tokens_of_forgotten_users(store.folder, store.log, &steps.owners(store)?)?;
            store.log.tidy()?;
            log::remove_stray_logs(&store.folder.join(LOG_FILE), store.log.shared().is_none())?;
            import::clear_ledger(store.folder)?;
            disk::remove(&store.folder.join(SCRATCH_FOLDER))?;
            disk::sweep(store.folder)
        }
        Step::Projections => store.indexes.scrub(&steps.owners(store)?),
        Step::Embeddings => store.embeddings.prune(&steps.owners(store)?),
        // A confined role has none, and the store's are cleared by the hosts that can read them.
        Step::Snapshots if store.log.confined_to()?.is_some() => Ok(()),
        Step::Snapshots => schedule::erase(&store.snapshots, request),
    }
}
