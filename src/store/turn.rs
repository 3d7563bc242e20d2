//! Taking turns at a job with every other process of a store, on whatever host.

use std::thread;
use std::time::Duration;

use super::Store;
use crate::digest::Digest;
use crate::disk::Lock;
use crate::error::Result;
use crate::log::Claims;

/// How often another host's turn is asked for.
const POLL: Duration = Duration::from_millis(50);

/// The sole right to a job, until it is dropped or its process dies.
#[must_use]
pub(super) struct Turn {
    _among_hosts: Option<Box<dyn Claims>>,
    _on_this_host: Lock,
}

impl Store {
    pub(super) fn turn(&self, job: &str) -> Result<Turn> {
        let (lock, claims) = (Lock::acquire(&self.lock_path(job))?, self.claims()?);
        while !try_claim(claims.as_deref(), job)? {
            thread::sleep(POLL);
        }
        Ok(Turn { _among_hosts: claims, _on_this_host: lock })
    }

    /// Gives `None` at once if another has the turn.
    pub(super) fn try_turn(&self, job: &str) -> Result<Option<Turn>> {
        let Some(lock) = Lock::try_acquire(&self.lock_path(job))? else { return Ok(None) };
        let claims = self.claims()?;
        Ok(try_claim(claims.as_deref(), job)?.then_some(Turn { _among_hosts: claims, _on_this_host: lock }))
    }

    /// None if there are no other hosts.
    pub(super) fn claims(&self) -> Result<Option<Box<dyn Claims>>> {
        self.log.shared().map(|shared| shared.claims()).transpose()
    }
}

/// Users are claimed by their names' digests, and no user's name holds a NUL.
fn try_claim(claims: Option<&dyn Claims>, job: &str) -> Result<bool> {
    claims.map_or(Ok(true), |claims| claims.try_claim(Digest::of(format!("\0{job}"))))
}
