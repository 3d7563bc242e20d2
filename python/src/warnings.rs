//! The engine's warnings, which wait here until a Python thread takes them to its log.

use std::collections::{HashSet, VecDeque};
use std::io;

use annals::{Progress, Unit};
use parking_lot::Mutex;
use pyo3::prelude::*;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Beyond these, the oldest are dropped.
const MAX_WAITING: usize = 256;
/// A download that is worth explaining a wait for.
const LARGE_BYTES: u64 = 50_000_000;

static WAITING: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

/// Starts to collect them, unless that is done.
pub fn collect() {
    let layer =
        tracing_subscriber::fmt::layer().without_time().with_level(false).with_target(false).with_writer(|| Line);
    let filter = Targets::new().with_target("annals", LevelFilter::WARN);
    tracing_subscriber::registry().with(layer).with(filter).try_init().ok();
}

/// A listener that warns once of each large download.
pub fn of_downloads() -> impl Fn(Progress) + Send + Sync {
    let told = Mutex::new(HashSet::new());
    move |Progress { job, unit, total, .. }| {
        if unit == Unit::Bytes
            && total >= LARGE_BYTES
            && job.starts_with("downloading")
            && told.lock().insert(job.to_owned())
        {
            push(format!("{job} ({} MB), which is done once", total / 1_000_000));
        }
    }
}

/// Those that have come since the last call.
#[pyfunction]
pub fn take_warnings() -> Vec<String> {
    WAITING.lock().drain(..).collect()
}

fn push(warning: String) {
    let mut waiting = WAITING.lock();
    if waiting.len() == MAX_WAITING {
        waiting.pop_front();
    }
    waiting.push_back(warning);
}

/// Each event is written at once.
struct Line;

impl io::Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        push(String::from_utf8_lossy(line).trim().to_owned());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
