//! The one lifecycle of background work: start, wake, back off, drain, stop.

use std::collections::HashMap;
use std::error::Error;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use annals_net::backoff;
use async_trait::async_trait;
use tokio::sync::watch;
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use crate::BoxError;

/// How long stopping waits for the steps in hand.
const GRACE: Duration = Duration::from_secs(5);
/// A worker keeps failing once so many steps in a row have, which takes a few seconds.
const FAILING_FROM: u32 = 5;

/// Background work, cut into steps.
///
/// A worker's queue is the log, never memory, so it loses nothing if a step is dropped at any `await`.
#[async_trait]
pub trait Worker: Send + 'static {
    /// What logs and failures call it.
    fn name(&self) -> &'static str;

    /// How long it rests when idle, unless woken. This bounds how late it sees another process's writes.
    fn interval(&self) -> Duration;

    /// Does a bounded piece of work, with anything that blocks kept off the calling thread.
    async fn step(&mut self) -> Result<Step, BoxError>;
}

/// What a step found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// There may be more to do at once.
    Worked,
    /// There is nothing to do until something changes.
    Idle,
}

/// Tells idle workers that there is something new. A signal sent during a step is kept for its end.
#[derive(Debug, Clone, Default)]
pub struct Wake(watch::Sender<()>);

impl Wake {
    /// Wakes every worker that was started with this signal, unless it is backing off.
    pub fn wake(&self) {
        self.0.send_replace(());
    }
}

/// A worker's latest step failed, or the worker panicked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the {worker} worker failed: {cause}")]
#[non_exhaustive]
pub struct Failure {
    /// The worker's name.
    pub worker: &'static str,
    /// The error and its causes.
    pub cause: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Running,
    Draining,
    Stopping,
}

/// A set of running workers. Dropping it cancels them.
#[derive(Debug, Default)]
#[must_use = "dropping it cancels the workers"]
pub struct Workers {
    phase: watch::Sender<Phase>,
    tasks: JoinSet<Result<(), Failure>>,
    names: HashMap<task::Id, &'static str>,
    records: Vec<Record>,
}

/// How one worker is doing.
#[derive(Debug, Clone)]
struct Record {
    name: &'static str,
    task: AbortHandle,
    failures_in_a_row: Arc<AtomicU32>,
}

impl Workers {
    /// Runs `worker` on the current tokio runtime, which must have its timer enabled.
    pub fn start(&mut self, worker: impl Worker, wake: &Wake) {
        let (name, failures_in_a_row) = (worker.name(), Arc::<AtomicU32>::default());
        let task = self.tasks.spawn(run(worker, wake.clone(), self.phase.subscribe(), failures_in_a_row.clone()));
        self.names.insert(task.id(), name);
        self.records.push(Record { name, task, failures_in_a_row });
    }

    /// A function that names those of the workers started so far which keep failing, or no longer run.
    pub fn watch(&self) -> impl Fn() -> Vec<&'static str> + Send + Sync + use<> {
        let records = self.records.clone();
        let is_failing = |it: &&Record| it.task.is_finished() || it.failures_in_a_row.load(Relaxed) >= FAILING_FROM;
        move || records.iter().filter(is_failing).map(|record| record.name).collect()
    }

    /// Lets each worker go on until it is idle or fails, then stops it.
    pub async fn drain(mut self) -> Result<(), Failure> {
        self.phase.send_replace(Phase::Draining);
        self.join().await
    }

    /// Stops each worker after the step in hand, and drops a step that takes over five seconds more.
    pub async fn stop(self) -> Result<(), Failure> {
        self.stop_within(GRACE).await
    }

    async fn stop_within(mut self, grace: Duration) -> Result<(), Failure> {
        self.phase.send_replace(Phase::Stopping);
        let joined = timeout(grace, self.join()).await;
        self.tasks.shutdown().await;
        joined.unwrap_or(Ok(()))
    }

    /// Waits for every worker, and gives the first failure. Each was logged as it happened.
    async fn join(&mut self) -> Result<(), Failure> {
        let mut outcome = Ok(());
        while let Some(ended) = self.tasks.join_next().await {
            let panicked =
                |error: task::JoinError| Failure { worker: self.names[&error.id()], cause: error.to_string() };
            outcome = outcome.and(ended.map_err(panicked).flatten());
        }
        outcome
    }
}

async fn run(
    mut worker: impl Worker,
    wake: Wake,
    mut phase: watch::Receiver<Phase>,
    failures: Arc<AtomicU32>,
) -> Result<(), Failure> {
    let mut woken = wake.0.subscribe();
    loop {
        // Read before the step, so that a drain ends only with a step that saw every earlier write.
        let began = *phase.borrow_and_update();
        if began == Phase::Stopping {
            return Ok(());
        }
        woken.mark_unchanged();
        match worker.step().await {
            Ok(Step::Worked) => {
                failures.store(0, Relaxed);
                task::yield_now().await;
            }
            Ok(Step::Idle) if began == Phase::Draining => return Ok(()),
            Ok(Step::Idle) => {
                failures.store(0, Relaxed);
                tokio::select! {
                    () = sleep(worker.interval()) => {}
                    Ok(()) = woken.changed() => {}
                    Ok(()) = phase.changed() => {}
                }
            }
            Err(error) => {
                let failure = Failure { worker: worker.name(), cause: with_causes(&*error) };
                tracing::warn!("{failure}");
                if began == Phase::Draining {
                    return Err(failure);
                }
                tokio::select! {
                    () = sleep(backoff(failures.fetch_add(1, Relaxed))) => {}
                    Ok(()) = phase.changed() => {}
                }
            }
        }
    }
}

/// An error and its sources, on one line. A source that is already quoted is left out.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let sources = iter::successors(error.source(), |&error| error.source()).map(ToString::to_string);
    sources
        .fold(error.to_string(), |line, source| if line.contains(&source) { line } else { format!("{line}: {source}") })
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;
    use std::future::pending;

    use super::*;

    const NEVER: Duration = Duration::from_secs(86_400);

    enum Act {
        Work,
        Fail,
        Hang,
        Panic,
        WakeAndRest(Wake),
    }

    /// Plays its acts, then idles, and counts its steps.
    struct Scripted {
        acts: VecDeque<Act>,
        interval: Duration,
        steps: watch::Sender<usize>,
    }

    #[async_trait]
    impl Worker for Scripted {
        fn name(&self) -> &'static str {
            "scripted"
        }

        fn interval(&self) -> Duration {
            self.interval
        }

        async fn step(&mut self) -> Result<Step, BoxError> {
            self.steps.send_modify(|steps| *steps += 1);
            match self.acts.pop_front() {
                Some(Act::Work) => Ok(Step::Worked),
                Some(Act::Fail) => Err("no luck".into()),
                Some(Act::Hang) => pending().await,
                Some(Act::Panic) => panic!("a bug"),
                Some(Act::WakeAndRest(wake)) => {
                    wake.wake();
                    Ok(Step::Idle)
                }
                None => Ok(Step::Idle),
            }
        }
    }

    fn start(acts: impl Into<VecDeque<Act>>, interval: Duration, wake: &Wake) -> (Workers, watch::Receiver<usize>) {
        let (steps, counted) = watch::channel(0);
        let mut workers = Workers::default();
        workers.start(Scripted { acts: acts.into(), interval, steps }, wake);
        (workers, counted)
    }

    async fn reach(steps: &mut watch::Receiver<usize>, count: usize) {
        timeout(Duration::from_secs(60), steps.wait_for(|&steps| steps >= count)).await.unwrap().unwrap();
    }

    #[tokio::test]
    async fn an_idle_worker_rests_until_woken() {
        let wake = Wake::default();
        let (workers, mut steps) = start([Act::Work], NEVER, &wake);
        reach(&mut steps, 2).await;
        wake.wake();
        reach(&mut steps, 3).await;
        workers.stop().await.unwrap();
        assert_eq!(*steps.borrow(), 3);
    }

    #[tokio::test]
    async fn an_idle_worker_steps_at_its_interval() {
        let (_workers, mut steps) = start([], Duration::from_millis(1), &Wake::default());
        reach(&mut steps, 3).await;
    }

    #[tokio::test]
    async fn a_signal_during_a_step_is_not_lost() {
        let wake = Wake::default();
        let (_workers, mut steps) = start([Act::WakeAndRest(wake.clone())], NEVER, &wake);
        reach(&mut steps, 2).await;
    }

    #[tokio::test]
    async fn a_failed_step_is_tried_again_after_ever_longer_pauses() {
        let (_workers, mut steps) = start([Act::Fail], NEVER, &Wake::default());
        reach(&mut steps, 2).await;
        assert_eq!([0, 2, 3, 11, u32::MAX].map(|failures| backoff(failures).as_secs()), [0, 1, 2, 300, 300]);
    }

    #[tokio::test]
    async fn draining_finishes_the_work_or_says_why_not() {
        let (workers, steps) = start([Act::Work, Act::Work], NEVER, &Wake::default());
        workers.drain().await.unwrap();
        assert_eq!(*steps.borrow(), 3);

        let (workers, _) = start([Act::Work, Act::Fail], NEVER, &Wake::default());
        assert_eq!(workers.drain().await.unwrap_err().to_string(), "the scripted worker failed: no luck");
    }

    #[tokio::test]
    async fn stopping_drops_a_step_that_hangs() {
        let (workers, mut steps) = start([Act::Hang], NEVER, &Wake::default());
        reach(&mut steps, 1).await;
        workers.stop_within(Duration::from_millis(1)).await.unwrap();
        assert!(steps.has_changed().is_err(), "the worker is gone");
    }

    #[tokio::test]
    async fn a_panic_is_reported() {
        let (workers, mut steps) = start([Act::Panic], NEVER, &Wake::default());
        assert!(workers.watch()().is_empty());
        reach(&mut steps, 1).await;
        assert_eq!(workers.watch()(), ["scripted"]);
        assert!(workers.drain().await.unwrap_err().cause.contains("a bug"));
    }
}
