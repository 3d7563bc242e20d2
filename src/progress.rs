use std::sync::Arc;

/// How far a long job has come. A job's last report has `done` equal to `total`.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The job, in a few words for a person, such as "embedding".
    pub job: &'a str,
    /// What is counted.
    pub unit: Unit,
    /// How much is done.
    pub done: u64,
    /// How much there is to do, which may grow.
    pub total: u64,
}

/// What a [`Progress`] counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Bytes.
    Bytes,
    /// Episodes.
    Episodes,
    /// Events of the log.
    Events,
    /// Facts.
    Facts,
    /// Files.
    Files,
}

/// Where progress goes; nowhere by default.
#[derive(Clone, Default)]
pub(crate) struct Reporter(pub Option<Arc<Listener>>);

pub(crate) type Listener = dyn Fn(Progress) + Send + Sync;

impl Reporter {
    pub fn report(&self, job: &str, unit: Unit, done: u64, total: u64) {
        if let Some(listener) = &self.0 {
            listener(Progress { job, unit, done, total });
        }
    }
}
