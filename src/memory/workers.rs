//! A store's background workers.

use std::time::Duration;

use annals_workers::{BoxError, Failure, Purger, Snapshotter, Step, Wake, Worker};
use async_trait::async_trait;

use super::Memory;
use super::forget::Retained;
use super::indexer::Indexer;
use super::snapshot::Scheduled;
use super::sync::Syncer;
use crate::error::{Error, ErrorKind, Result};

/// A store's running background workers. Dropping this cancels them, and loses nothing: their queue is the log.
#[derive(Debug)]
#[must_use = "dropping it cancels the workers"]
pub struct Workers(pub(super) annals_workers::Workers);

impl Workers {
    /// Stops each worker after the step in hand, waiting at most five seconds.
    pub async fn stop(self) -> Result<()> {
        self.0.stop().await.map_err(failed)
    }

    /// Stops each worker once it has nothing left to do, or fails.
    pub async fn drain(self) -> Result<()> {
        self.0.drain().await.map_err(failed)
    }
}

fn failed(failure: Failure) -> Error {
    Error::caused_by(ErrorKind::Worker, failure)
}

impl Memory {
    /// Starts indexing and consolidation in the background, and whatever else the settings turn on.
    ///
    /// Any number of processes may run workers on one store; they take turns.
    ///
    /// # Panics
    /// Outside a tokio runtime. The runtime must have its timer enabled.
    pub fn start_workers(&self) -> Workers {
        let mut workers = annals_workers::Workers::default();
        workers.start(Indexer::new(self.clone()), &self.store.writer.written);
        workers.start(Scrubber(self.clone()), &Wake::default());
        if let Some(snapshotter) = Snapshotter::new(Scheduled(self.clone()), &self.store.settings.snapshots) {
            workers.start(snapshotter, &Wake::default());
        }
        workers.start(Purger(Retained(self.clone())), &Wake::default());
        if self.store.settings.sync.background {
            workers.start(Syncer(self.clone()), &Wake::default());
        }
        if self.store.settings.consolidation.background {
            workers.start(self.background_consolidator(), &self.store.writer.written);
        }
        Workers(workers)
    }
}

/// Finishes any `forget` that failed or was killed. It is a worker of its own, so that its failures hold up no other.
struct Scrubber(Memory);

#[async_trait]
impl Worker for Scrubber {
    fn name(&self) -> &'static str {
        "forgetting"
    }

    fn interval(&self) -> Duration {
        Duration::from_secs(2)
    }

    async fn step(&mut self) -> Result<Step, BoxError> {
        Ok(self.0.finish_forgetting().await.map(|()| Step::Idle).map_err(|error| error.explain())?)
    }
}
