//! Retention: which episodes have expired, and the worker that has them forgotten.

use std::num::NonZeroU32;
use std::time::Duration;

use annals_schemas::{FactKind, Time, UserId};
use async_trait::async_trait;
use serde::Deserialize;

use crate::{BoxError, Step, Worker};

const MICROS_A_DAY: i64 = 86_400_000_000;

/// The `[retention]` table of the settings. By default everything is kept.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    days: Option<NonZeroU32>,
    /// If unset, facts are kept where they are pseudonymised.
    keep_facts: Option<bool>,
    /// Whether the names and details in kept facts are replaced by pseudonyms.
    #[serde(alias = "pseudonymize")]
    pub pseudonymise: bool,
    /// The kinds that stay besides attributes, wherever facts are kept. They hold the person's own words.
    pub keep_kinds: Vec<FactKind>,
    grace_days: u32,
    rules: Vec<Rule>,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            days: None,
            keep_facts: None,
            pseudonymise: false,
            keep_kinds: Vec::new(),
            grace_days: 7,
            rules: Vec::new(),
        }
    }
}

/// An exception for a user, a wing, or one user's wing. Without `days`, what it covers is kept.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    user: Option<UserId>,
    wing: Option<String>,
    days: Option<NonZeroU32>,
    keep_facts: Option<bool>,
}

/// What is to become of some episodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term {
    /// Those said before this many microseconds since 1970 are forgotten.
    pub cutoff: i64,
    /// Whether their attributes stay, without quotes.
    pub keep_facts: bool,
}

impl Term {
    /// The term that keeps all that either does.
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self { cutoff: self.cutoff.min(other.cutoff), keep_facts: self.keep_facts || other.keep_facts }
    }
}

impl Retention {
    /// Whether anything can ever expire, or be pseudonymised.
    pub fn is_on(&self) -> bool {
        self.pseudonymise || self.days.is_some() || self.rules.iter().any(|rule| rule.days.is_some())
    }

    /// Whether an expired episode may wait any longer to be read for facts. The grace runs from when it expired, or
    /// from when it was written if that was later.
    pub fn is_in_grace(&self, term: Term, said: Time, written: Time, now: Time) -> bool {
        said.unix_micros() > days_before(term.cutoff, self.grace_days)
            || written.unix_micros() > days_before(now.unix_micros(), self.grace_days)
    }

    /// The term of a user's episodes in the wing that `is_wing` recognises, if they have one.
    ///
    /// A rule for the user and the wing comes first, then one for the wing, then one for the user, then the default.
    /// Among rules of one rank, whatever any of them keeps is kept.
    pub fn term(&self, user: &UserId, is_wing: impl Fn(&str) -> bool, now: Time) -> Option<Term> {
        let applies =
            |rule: &&Rule| rule.user.as_ref().is_none_or(|it| it == user) && rule.wing.as_deref().is_none_or(&is_wing);
        let rank = |rule: &Rule| (rule.wing.is_some(), rule.user.is_some());
        let term = |days: Option<NonZeroU32>, keep_facts: Option<bool>| {
            Some(Term {
                cutoff: days_before(now.unix_micros(), days?.get()),
                keep_facts: keep_facts.or(self.keep_facts).unwrap_or(self.pseudonymise),
            })
        };
        let rules = || self.rules.iter().filter(applies);
        let highest = rules().map(rank).max();
        let terms = rules().filter(|rule| Some(rank(rule)) == highest).map(|rule| term(rule.days, rule.keep_facts));
        terms.reduce(|a, b| Some(a?.with(b?))).unwrap_or_else(|| term(self.days, None))
    }
}

fn days_before(micros: i64, days: u32) -> i64 {
    micros.saturating_sub(i64::from(days).saturating_mul(MICROS_A_DAY))
}

/// The store, as retention sees it.
#[async_trait]
pub trait Expiring: Send + Sync + 'static {
    /// Forgets every episode that is past its [`Term`], or an expiry of its own.
    async fn forget_expired(&self) -> Result<(), BoxError>;
}

/// Has expired episodes forgotten when it starts, and then once an hour.
///
/// Forgetting rewrites the log, so this worker is best started with a [`Wake`](crate::Wake) that nothing signals.
pub struct Purger<S>(pub S);

#[async_trait]
impl<S: Expiring> Worker for Purger<S> {
    fn name(&self) -> &'static str {
        "retention"
    }

    fn interval(&self) -> Duration {
        Duration::from_secs(3600)
    }

    async fn step(&mut self) -> Result<Step, BoxError> {
        self.0.forget_expired().await.map(|()| Step::Idle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grace_runs_from_expiry_or_from_a_later_writing() {
        let day = |number: i64| Time::from_unix_micros(number * MICROS_A_DAY, 0).unwrap();
        let settings: Retention = toml::from_str("days = 30").unwrap();
        let last_day_of_grace = |said, written| {
            let term = |now| settings.term(&UserId::default(), |_| false, day(now)).unwrap();
            (0..200).rfind(|&now| settings.is_in_grace(term(now), day(said), day(written), day(now)))
        };
        assert_eq!([last_day_of_grace(10, 10), last_day_of_grace(10, 100)], [Some(46), Some(106)]);
    }

    #[test]
    fn the_most_specific_rule_decides() {
        let settings: Retention = toml::from_str(
            "days = 30\nrules = [
                { user = 'ana', wing = 'legal', days = 7 },
                { wing = 'legal' },
                { user = 'ana', days = 90, keep_facts = true },
                { wing = 'tax', days = 60 },
                { wing = 'tax', days = 10, keep_facts = true },
                { wing = 'deeds' },
                { wing = 'deeds', days = 1 },
            ]",
        )
        .unwrap();
        let now = Time::from_unix_micros(0, 0).unwrap();
        let term = |user: &str, wing| {
            let term = settings.term(&user.parse().unwrap(), |name| name == wing, now);
            term.map(|term| (-term.cutoff / MICROS_A_DAY, term.keep_facts))
        };
        assert_eq!(term("ben", "home"), Some((30, false)));
        assert_eq!(term("ana", "home"), Some((90, true)));
        assert_eq!(term("ben", "legal"), None);
        assert_eq!(term("ana", "legal"), Some((7, false)));
        assert_eq!([term("ben", "tax"), term("ben", "deeds")], [Some((60, true)), None]);
        assert!(settings.is_on() && !Retention::default().is_on());
    }
}
