//! What consolidation has done, and what it has failed on.

use std::collections::BTreeMap;

use annals_facts::{NoAnswer, Usage};
use annals_schemas::{Extraction, Seq, Time};
use serde::{Deserialize, Serialize};

/// The longest that a failing episode is set aside: six hours.
const LONGEST_WAIT_SECONDS: i64 = 6 * 3600;
/// How often a model is paid for an episode, if what went wrong may have been chance.
const PAID_ATTEMPTS: u32 = 3;

/// Counts of work done.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// Episodes read and recorded.
    pub episodes: u64,
    /// The time that reading them took.
    pub seconds: f64,
    /// How many proposals each check refused.
    pub rejected: BTreeMap<String, u64>,
    /// How many clauses gave no fact, by the reason.
    #[serde(default)]
    pub passed_over: BTreeMap<String, u64>,
    /// Attempts to read an episode that failed.
    pub failures: u64,
    /// The latest failure of any kind.
    pub last_error: Option<String>,
    /// When that was.
    pub last_error_time: Option<Time>,
}

impl Tally {
    pub(super) fn note(&mut self, error: String) {
        (self.last_error, self.last_error_time) = (Some(error), Some(Time::now()));
    }

    pub(super) fn count(&mut self, extractions: &[Extraction], seconds: f64) {
        self.episodes += extractions.len() as u64;
        self.seconds += seconds;
        for Extraction { rejected, passed_over, .. } in extractions {
            for (totals, counts) in [(&mut self.rejected, rejected), (&mut self.passed_over, passed_over)] {
                counts.iter().for_each(|(name, &count)| *totals.entry(name.clone()).or_default() += u64::from(count));
            }
        }
    }
}

/// What one consolidator leaves for the next, and for `status`. It holds nothing of any episode, and losing it loses
/// no fact.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// The work of every consolidator so far.
    pub tally: Tally,
    /// The tokens that each extractor has spent, by its name.
    #[serde(default)]
    pub tokens_spent: BTreeMap<String, Usage>,
    set_aside: BTreeMap<Seq, Setback>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Setback {
    attempts: u32,
    last: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unanswered: Option<Unanswered>,
}

/// The attempts of one extractor that were paid for, and why the last came to nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Unanswered {
    by: String,
    times: u32,
    reason: NoAnswer,
}

impl Setback {
    fn given_up(&self) -> Option<&Unanswered> {
        let is_final =
            |it: &&Unanswered| matches!(it.reason, NoAnswer::Refused | NoAnswer::CutShort) || it.times >= PAID_ATTEMPTS;
        self.unanswered.as_ref().filter(is_final)
    }
}

impl History {
    /// The revisions whose last reading failed. Some may have left the backlog since.
    pub fn set_aside(&self) -> impl ExactSizeIterator<Item = Seq> {
        self.set_aside.keys().copied()
    }

    /// Those of them that are no longer tried unasked, and why.
    pub fn given_up(&self) -> impl Iterator<Item = (Seq, NoAnswer)> {
        self.set_aside.iter().filter_map(|(&source, setback)| Some((source, setback.given_up()?.reason)))
    }

    /// Another extractor has its own chances.
    pub(super) fn is_given_up(&self, source: Seq, extractor: &str) -> bool {
        self.set_aside.get(&source).and_then(Setback::given_up).is_some_and(|it| it.by == extractor)
    }

    pub(super) fn attempts(&self, source: Seq) -> u32 {
        self.set_aside.get(&source).map_or(0, |setback| setback.attempts)
    }

    pub(super) fn has_failed_since(&self, source: Seq, time: Time) -> bool {
        self.set_aside.get(&source).is_some_and(|setback| setback.last >= time)
    }

    /// Whether `source` is still waiting out its last failure. Each failure doubles the wait.
    pub(super) fn is_waiting(&self, source: Seq, now: Time) -> bool {
        self.set_aside.get(&source).is_some_and(|setback| {
            let waited = (now.unix_micros() - setback.last.unix_micros()) / 1_000_000;
            (0..2_i64.saturating_pow(setback.attempts - 1).min(LONGEST_WAIT_SECONDS)).contains(&waited)
        })
    }

    pub(super) fn fail(&mut self, source: Seq, now: Time) {
        let setback = self.set_aside.entry(source).or_insert(Setback { attempts: 0, last: now, unanswered: None });
        (setback.attempts, setback.last) = (setback.attempts + 1, now);
    }

    /// Notes that `extractor` was paid for the latest failure.
    pub(super) fn note_unanswered(&mut self, source: Seq, extractor: String, reason: NoAnswer) {
        if let Some(Setback { unanswered, .. }) = self.set_aside.get_mut(&source) {
            let before = unanswered.take().filter(|it| it.by == extractor).map_or(0, |it| it.times);
            *unanswered = Some(Unanswered { by: extractor, times: before + 1, reason });
        }
    }

    pub(super) fn spend(&mut self, extractor: String, usage: Usage) {
        if usage != Usage::default() {
            *self.tokens_spent.entry(extractor).or_default() += usage;
        }
    }

    pub(super) fn succeed(&mut self, source: Seq) {
        self.set_aside.remove(&source);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_doubles_an_episodes_wait() {
        let at = |seconds: i64| Time::from_unix_micros(seconds * 1_000_000, 0).unwrap();
        let mut history = History::default();
        let wait = |history: &History| (0..).find(|&seconds| !history.is_waiting(Seq(1), at(seconds)));
        assert_eq!(wait(&history), Some(0));
        (0..3).for_each(|_| history.fail(Seq(1), at(0)));
        assert_eq!(wait(&history), Some(4));
        (0..100).for_each(|_| history.fail(Seq(1), at(0)));
        assert_eq!(wait(&history), Some(LONGEST_WAIT_SECONDS));
    }
}
