//! Taking turns at a job with every other process of a store, on whatever host.

use std::path::Path;

use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{Claims, Log};
use crate::waiting::{PATIENCE, wait_for};

/// The sole right to a job, until it is dropped or its process dies.
#[must_use]
pub(super) struct Turn {
    _among_hosts: Option<Box<dyn Claims>>,
    _on_this_host: Lock,
}

impl Turn {
    pub fn take(folder: &Path, log: &dyn Log, job: &str) -> Result<Self> {
        let (lock, claims) = (Lock::acquire(&lock_path(folder, job))?, claims(log)?);
        let what = format!("the turn at {job}");
        if !wait_for(&what, || try_claim(claims.as_deref(), job), |waited| waited > PATIENCE)? {
            return Err(Error::held_up(what));
        }
        Ok(Self { _among_hosts: claims, _on_this_host: lock })
    }

    /// Gives `None` at once if another has the turn.
    pub fn try_take(folder: &Path, log: &dyn Log, job: &str) -> Result<Option<Self>> {
        let Some(lock) = Lock::try_acquire(&lock_path(folder, job))? else { return Ok(None) };
        let claims = claims(log)?;
        Ok(try_claim(claims.as_deref(), job)?.then_some(Self { _among_hosts: claims, _on_this_host: lock }))
    }
}

/// None if there are no other hosts.
pub(super) fn claims(log: &dyn Log) -> Result<Option<Box<dyn Claims>>> {
    log.shared().map(|shared| shared.claims()).transpose()
}

/// Users are claimed by their names' digests, and no user's name holds a NUL.
fn try_claim(claims: Option<&dyn Claims>, job: &str) -> Result<bool> {
    claims.map_or(Ok(true), |claims| claims.try_claim(Digest::of(format!("\0{job}"))))
}
