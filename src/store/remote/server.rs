//! A vector index on a server, which is left alone for a while after it fails.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use annals_net::BULK_FACTOR;
use annals_workers::with_causes;
use parking_lot::Mutex;

use crate::backend::{IndexResult, Placement, VectorIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::store::failures;

/// After a failure an index is left alone for this many times as long as the failure took, so that a server which hangs
/// holds up few searches.
const REST_FACTOR: u32 = 3;

pub(crate) struct Remote {
    pub placement: Placement,
    pub collection: String,
    /// An error if this process has not been told how to reach it.
    pub(super) index: Result<Arc<dyn VectorIndex>>,
    pub(super) folder: PathBuf,
    /// How long it may take over a read.
    pub(super) timeout: Duration,
    pub(super) resting: Mutex<Option<(Instant, Error)>>,
}

impl Remote {
    pub fn is(&self, other: &Self) -> bool {
        self.collection == other.collection && self.placement == other.placement
    }

    /// How long its reads may take to show a write.
    pub(super) fn patience(&self) -> Duration {
        self.timeout * BULK_FACTOR
    }

    /// Returns once its reads show every write so far. One that only lags is not left alone, since it can be searched.
    pub(super) fn settle(&self) -> Result<()> {
        if self.call(|index| index.settle(self.patience()))? {
            return Ok(());
        }
        let message = format!("the vector index has not confirmed its writes within {} s", self.patience().as_secs());
        let error = Error::new(ErrorKind::Unavailable, message);
        failures::note(&self.folder, failures::VECTORS, &error);
        Err(error)
    }

    /// Empties an index that the store no longer uses.
    pub fn abandon(&self) -> Result<()> {
        self.settle()?;
        self.call(|index| index.reset(1))?;
        self.settle()
    }

    /// Whatever goes wrong in `call`, the index is [unavailable](ErrorKind::Unavailable).
    pub fn call<T>(&self, call: impl FnOnce(&dyn VectorIndex) -> IndexResult<T>) -> Result<T> {
        let unavailable =
            |cause| Error::new(ErrorKind::Unavailable, format!("the vector index is unavailable: {cause}"));
        let index = self.index.as_ref().map_err(|error| unavailable(error.explain()))?;
        let started = Instant::now();
        if let Some((_, error)) = self.resting.lock().as_ref().filter(|(until, _)| started < *until) {
            return Err(error.clone());
        }
        call(&**index).map_err(|cause| {
            let error = unavailable(with_causes(&*cause)).with_source(cause);
            *self.resting.lock() = Some((Instant::now() + started.elapsed() * REST_FACTOR, error.clone()));
            failures::note(&self.folder, failures::VECTORS, &error);
            error
        })
    }
}
