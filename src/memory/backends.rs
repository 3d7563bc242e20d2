//! How a store's backends are doing.

use std::time::Instant;

use annals_schemas::Time;
use serde::Serialize;

use crate::backend::Placement;
use crate::error::{ErrorKind, Result};
use crate::store::{Store, failures};

/// How the log's backend, or the vector index's, is doing.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BackendStatus {
    /// What it keeps: `log` or `vectors`.
    pub part: &'static str,
    /// Its name.
    pub backend: String,
    /// Its server's address, without credentials.
    pub target: Option<String>,
    /// Whether it answered.
    pub reachable: bool,
    /// The log's events, a remote index's vectors, or the embedded index's episodes; none if it did not answer.
    pub count: Option<u64>,
    /// How many events a remote index is behind, or how many episodes the embedded one.
    pub lag: Option<u64>,
    /// How long a server took to answer.
    pub latency_ms: Option<f64>,
    /// How many of this host's calls to a server have failed.
    pub errors: u64,
    /// The latest failure, which may since have been overcome.
    pub last_error: Option<String>,
    /// When that was.
    pub last_error_time: Option<Time>,
}

/// The log's, then the index's. The embedded index has `embedded` episodes, and `pending` to come.
pub(super) fn statuses(store: &Store, embedded: usize, pending: usize) -> Result<Vec<BackendStatus>> {
    let events = || store.log.read()?.last().map(|seq| seq.0);
    let (remote, vectors) = (store.remote.current()?, store.descriptor.read()?.vectors);
    let extent = || match &remote {
        Some(remote) => {
            store.remote.extent(remote).and_then(|it| Ok((it.points, events()?.saturating_sub(it.through.0))))
        }
        None => Ok((embedded as u64, pending as u64)),
    };
    let log = status(store, failures::LOG, store.descriptor.placement.clone(), || Ok((events()?, 0)))?;
    Ok(vec![log, status(store, failures::VECTORS, vectors, extent)?])
}

fn status(
    store: &Store,
    part: &'static str,
    placement: Placement,
    count_and_lag: impl FnOnce() -> Result<(u64, u64)>,
) -> Result<BackendStatus> {
    let started = Instant::now();
    let (answer, failure) = match count_and_lag() {
        Err(error) if error.kind() == ErrorKind::Unavailable => (None, Some((error.to_string(), Time::now()))),
        answer => (Some(answer?), None),
    };
    let latency_ms = (answer.is_some() && !placement.is_embedded()).then(|| started.elapsed().as_micros() as f64 / 1e3);
    let failures = failures::of(&store.folder, part)?;
    let ((count, lag), (last_error, last_error_time)) = (answer.unzip(), failure.or(failures.last).unzip());
    let (Placement { backend, target }, reachable, errors) = (placement, answer.is_some(), failures.count);
    Ok(BackendStatus { part, backend, target, reachable, count, lag, latency_ms, errors, last_error, last_error_time })
}
