//! Scheduled snapshots: when one is due, and which old ones go.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use annals_schemas::Time;
use async_trait::async_trait;
use serde::Deserialize;

use crate::{BoxError, Step, Worker};

/// The `[snapshots]` table of `annals.toml`.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Schedule {
    /// The least time between two snapshots. Without it, none is taken.
    pub interval_minutes: Option<NonZeroU32>,
    /// How many of the newest are kept.
    pub keep: NonZeroUsize,
    /// The folder or `s3://` URL that they go in. A relative path starts at the store.
    pub target: PathBuf,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { interval_minutes: None, keep: const { NonZeroUsize::new(7).unwrap() }, target: "snapshots".into() }
    }
}

/// A snapshot that the schedule took.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Archived {
    /// Its name in the archive.
    pub name: String,
    /// When it was taken.
    pub taken: Time,
}

/// A store and its scheduled snapshots, as the worker sees them. Other processes may be at work on both.
#[async_trait]
pub trait Archive: Send + Sync + 'static {
    /// The store's clock.
    fn now(&self) -> Time;

    /// The snapshots, oldest first.
    async fn list(&self) -> Result<Vec<Archived>, BoxError>;

    /// Takes a full snapshot, unless nothing has happened since `newest`, or that is no longer the newest.
    async fn add(&self, newest: Option<Archived>) -> Result<(), BoxError>;

    /// Deletes a snapshot, if it is still there.
    async fn remove(&self, snapshot: Archived) -> Result<(), BoxError>;

    /// Takes what the store has forgotten out of any snapshot that still holds it.
    async fn erase_forgotten(&self) -> Result<(), BoxError>;
}

/// The worker that keeps a [`Schedule`]. The archive is its only state, so a restart neither skips nor repeats one.
#[derive(Debug)]
pub struct Snapshotter<A> {
    archive: A,
    interval_micros: i64,
    keep: usize,
}

impl<A: Archive> Snapshotter<A> {
    /// The worker, if the schedule is on.
    pub fn new(archive: A, schedule: &Schedule) -> Option<Self> {
        let interval_micros = i64::from(schedule.interval_minutes?.get()) * 60_000_000;
        Some(Self { archive, interval_micros, keep: schedule.keep.get() })
    }
}

#[async_trait]
impl<A: Archive> Worker for Snapshotter<A> {
    fn name(&self) -> &'static str {
        "snapshot"
    }

    /// Each look at the archive may be a dozen requests to S3.
    fn interval(&self) -> Duration {
        Duration::from_micros(self.interval_micros.unsigned_abs() / 10).min(Duration::from_secs(600))
    }

    async fn step(&mut self) -> Result<Step, BoxError> {
        let newest = self.archive.list().await?.pop();
        let age = |snapshot: &Archived| self.archive.now().unix_micros() - snapshot.taken.unix_micros();
        // One from the future was taken under a wrong clock, and must not hold up the rest.
        if newest.as_ref().is_none_or(|newest| age(newest).abs() >= self.interval_micros) {
            self.archive.add(newest).await?;
        }
        for old in self.archive.list().await?.into_iter().rev().skip(self.keep) {
            self.archive.remove(old).await?;
        }
        self.archive.erase_forgotten().await.map(|()| Step::Idle)
    }
}
