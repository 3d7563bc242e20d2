//! `/healthz`. It waits for nothing but one look at the log, and for that only briefly.

mod report;
mod vitals;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use annals::{ErrorKind, Memory, Workers};
use axum::Json;
use axum::extract::State;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::paced::{Paced, SHORT_REST};
use report::Readiness;
pub use report::{Health, Unhealthy};
pub use vitals::Traffic;
use vitals::{Trouble, Vitals};

/// How long an answer waits for the log.
const LOG_PATIENCE: Duration = Duration::from_secs(2);
/// Reads or writes are stuck after this long, or after the server's timeout if that is shorter.
const PATIENCE: Duration = Duration::from_secs(10);
/// A step of forgetting is stuck after so many times as long.
const FORGETTING_FACTOR: u32 = 60;
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

type Answer = Result<Json<Health>, Unhealthy>;

pub struct Monitor {
    memory: Memory,
    patience: Duration,
    log: Paced<Reading>,
    pub traffic: Traffic,
    /// Of the monitor's own waits for the log, which show stuck writes on a server that is asked for none.
    probes: Vitals,
    /// The steps that forgetting has left, and since when.
    forgetting: Mutex<Option<(Vec<String>, Instant)>>,
    failing_workers: Box<dyn Fn() -> Vec<&'static str> + Send + Sync>,
}

#[derive(Clone, Copy)]
struct Reading {
    status: Readiness,
    has_forgetting_failed: bool,
}

/// Fails if any part does.
pub async fn whole(State(monitor): State<Arc<Monitor>>) -> Answer {
    monitor.answer(|_| true).await
}

/// Fails only if reads cannot be served.
pub async fn reads(State(monitor): State<Arc<Monitor>>) -> Answer {
    monitor.answer(|part| ["log", "reads"].contains(&part)).await
}

impl Monitor {
    pub fn new(memory: Memory, workers: &Workers, timeout: Duration) -> Self {
        let log = Paced::new(SHORT_REST, {
            let memory = memory.clone();
            move || read(memory.clone())
        });
        Self {
            memory,
            patience: timeout.min(PATIENCE),
            log,
            traffic: Traffic::new(),
            probes: Vitals::of_writes(),
            forgetting: Mutex::default(),
            failing_workers: Box::new(workers.watch()),
        }
    }

    /// Keeps up what can only be known by watching. It never ends.
    pub async fn watch(&self) {
        tokio::join!(self.watch_writes(), self.watch_forgetting());
    }

    async fn watch_writes(&self) {
        let mut was_failing = false;
        loop {
            sleep(PROBE_INTERVAL).await;
            let probe = self.probes.begin();
            let outcome = self.memory.check_writable().await;
            outcome.as_ref().map_or_else(|error| probe.fail(error), |()| probe.succeed());
            if let (Err(error), false) = (&outcome, was_failing) {
                tracing::warn!("the log cannot be written: {error}");
            }
            was_failing = outcome.is_err();
        }
    }

    async fn watch_forgetting(&self) {
        loop {
            sleep(PROBE_INTERVAL).await;
            let left = self.memory.unfinished_forgetting().await.ok().flatten().map(|it| it.parts);
            let mut seen = self.forgetting.lock();
            if seen.as_ref().map(|(parts, _)| parts) != left.as_ref() {
                *seen = left.map(|parts| (parts, Instant::now()));
            }
        }
    }

    async fn answer(&self, counts: fn(&str) -> bool) -> Answer {
        let reading = match timeout(LOG_PATIENCE, self.log.ask()).await {
            Ok(reading) => reading.map_err(|error| match error.kind() {
                ErrorKind::Damaged => "the log is missing or damaged",
                ErrorKind::Unavailable => "the log's server cannot be reached",
                ErrorKind::BackendMismatch => "the log is no longer this store's",
                _ => "the log cannot be read",
            }),
            Err(_) => Err("the log does not answer"),
        };
        let (now, Traffic { reads, writes }) = (Instant::now(), &self.traffic);
        let trouble = |work, vitals: &Vitals| match vitals.trouble(now, self.patience)? {
            Trouble::Stuck => Some(format!("{work} have been stuck for over {:?}", self.patience)),
            Trouble::Failing => Some(format!("{work} are failing")),
        };
        let workers = Some((self.failing_workers)()).filter(|names| !names.is_empty());
        let parts = [
            ("log", reading.err().map(str::to_owned)),
            ("reads", trouble("reads", reads)),
            ("writes", trouble("writes", &self.probes).or_else(|| trouble("writes", writes))),
            ("forgetting", reading.ok().and_then(|reading| self.forgetting_trouble(reading))),
            ("workers", workers.map(|names| format!("background work keeps failing: {}", names.join(", ")))),
        ];
        let failing = parts.into_iter().filter_map(|(part, cause)| Some((part, cause.filter(|_| counts(part))?)));
        match (reading, BTreeMap::from_iter(failing)) {
            (Ok(Reading { status, .. }), failing) if failing.is_empty() => Ok(Json(Health { status })),
            (_, failing) => Err(Unhealthy::new(failing)),
        }
    }

    fn forgetting_trouble(&self, reading: Reading) -> Option<String> {
        let patience = self.patience * FORGETTING_FACTOR;
        let is_stuck = self.forgetting.lock().as_ref().is_some_and(|(_, since)| since.elapsed() >= patience);
        match reading {
            Reading { has_forgetting_failed: true, .. } => Some("a step of forgetting has failed".to_owned()),
            Reading { status: Readiness::Forgetting, .. } if is_stuck => {
                Some(format!("forgetting has been stuck for over {patience:?}"))
            }
            _ => None,
        }
    }
}

async fn read(memory: Memory) -> annals::Result<Reading> {
    let both = async { Ok((memory.unfinished_forgetting().await?, memory.is_nearly_indexed().await?)) };
    let (forgetting, is_indexed) =
        both.await.inspect_err(|error: &annals::Error| tracing::warn!("the log cannot be read: {error}"))?;
    let status = match (&forgetting, is_indexed) {
        (Some(_), _) => Readiness::Forgetting,
        (None, false) => Readiness::Indexing,
        (None, true) => Readiness::Ok,
    };
    Ok(Reading { status, has_forgetting_failed: forgetting.is_some_and(|it| it.last_error.is_some()) })
}
