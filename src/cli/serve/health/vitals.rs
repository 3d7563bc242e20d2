//! Whether one kind of work is getting done, as its own attempts show.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

use annals::{Error, ErrorKind};
use parking_lot::Mutex;

/// Faults lapse, since a server that is sent nothing more could never show that it has recovered.
const FAULTS_LAPSE: Duration = Duration::from_secs(30);

/// The reads and the writes that clients have asked for.
#[derive(Clone)]
pub struct Traffic {
    pub reads: Vitals,
    pub writes: Vitals,
}

impl Traffic {
    pub fn new() -> Self {
        // A read may need a vector index that others do without.
        Self { reads: Vitals::new(3, is_local_fault), writes: Vitals::of_writes() }
    }
}

fn is_local_fault(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::Storage | ErrorKind::Damaged | ErrorKind::BackendMismatch | ErrorKind::Incompatible)
}

#[derive(Debug, PartialEq)]
pub enum Trouble {
    Stuck,
    Failing,
}

#[derive(Clone)]
pub struct Vitals {
    /// The faults in a row that are trouble.
    failing_from: u32,
    /// Whether an error is the store's fault, and not the request's.
    is_fault: fn(ErrorKind) -> bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    begun: u64,
    /// When each attempt under way began, by its number.
    running: BTreeMap<u64, Instant>,
    last_success: Option<Instant>,
    faults: u32,
    last_fault: Option<Instant>,
}

impl Vitals {
    fn new(failing_from: u32, is_fault: fn(ErrorKind) -> bool) -> Self {
        Self { failing_from, is_fault, state: Arc::default() }
    }

    pub fn of_writes() -> Self {
        Self::new(1, |kind| is_local_fault(kind) || kind == ErrorKind::Unavailable)
    }

    pub fn begin(&self) -> Attempt {
        let mut state = self.state.lock();
        let number = state.begun;
        state.begun += 1;
        state.running.insert(number, Instant::now());
        Attempt { vitals: self.clone(), number, outcome: AtomicU8::new(UNDECIDED) }
    }

    /// One slow attempt is no trouble while others succeed.
    pub fn trouble(&self, now: Instant, patience: Duration) -> Option<Trouble> {
        let (state, is_within) = (self.state.lock(), |then: Instant, span| now.duration_since(then) < span);
        let is_waiting = state.running.values().next().is_some_and(|&oldest| !is_within(oldest, patience));
        if is_waiting && !state.last_success.is_some_and(|then| is_within(then, patience)) {
            return Some(Trouble::Stuck);
        }
        let is_recent = state.last_fault.is_some_and(|then| is_within(then, FAULTS_LAPSE));
        (state.faults >= self.failing_from && is_recent).then_some(Trouble::Failing)
    }
}

// An attempt's outcomes. Each overrules those before it.
const UNDECIDED: u8 = 0;
const SUCCEEDED: u8 = 1;
const REFUSED: u8 = 2;
const FAULTED: u8 = 3;

/// It is under way until it is dropped.
pub struct Attempt {
    vitals: Vitals,
    number: u64,
    outcome: AtomicU8,
}

impl Attempt {
    pub fn succeed(&self) {
        self.outcome.fetch_max(SUCCEEDED, Relaxed);
    }

    pub fn fail(&self, error: &Error) {
        self.outcome.fetch_max(if (self.vitals.is_fault)(error.kind()) { FAULTED } else { REFUSED }, Relaxed);
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let (mut state, now) = (self.vitals.state.lock(), Some(Instant::now()));
        state.running.remove(&self.number);
        match *self.outcome.get_mut() {
            SUCCEEDED => (state.faults, state.last_success) = (0, now),
            FAULTED => (state.faults, state.last_fault) = (state.faults.saturating_add(1), now),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_slow_attempt_is_trouble_only_while_no_other_succeeds() {
        let vitals = Vitals::of_writes();
        let slow = vitals.begin();
        assert_eq!(vitals.trouble(Instant::now(), HOUR), None);
        let later = Instant::now() + HOUR;
        assert_eq!(vitals.trouble(later, HOUR), Some(Trouble::Stuck));
        std::thread::sleep(Duration::from_millis(1));
        vitals.begin().succeed();
        assert_eq!(vitals.trouble(later, HOUR), None);
        drop(slow);
        assert_eq!(vitals.trouble(later + HOUR, HOUR), None);
    }

    #[test]
    fn faults_in_a_row_are_trouble_until_a_success_or_a_pause() {
        let (vitals, error) = (Vitals::new(2, |_| true), annals::Invalid::new("disk", "it is full").into());
        let after_a_fault = || {
            let attempt = vitals.begin();
            attempt.fail(&error);
            attempt.succeed();
            let now = Instant::now();
            drop(attempt);
            vitals.trouble(now, HOUR)
        };
        assert_eq!([after_a_fault(), after_a_fault()], [None, Some(Trouble::Failing)]);
        assert_eq!(vitals.trouble(Instant::now() + FAULTS_LAPSE, HOUR), None);
        vitals.begin().succeed();
        assert_eq!(after_a_fault(), None);
    }
}
