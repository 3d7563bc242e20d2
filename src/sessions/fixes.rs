//! Errors that were met, explained and then gone.

use std::cmp::Reverse;

use annals_schemas::{Episode, Role};
use serde::Serialize;

use super::call::Call;
use super::failure::{Attempt, telling_line};
use super::passing::{is_status, without_interjection};
use super::pattern::Pattern;
use super::prose::{self, Form};
use super::remark::Remark;
use super::{report, request};

/// How many failures may await a success at once.
const MAX_TROUBLES: usize = 16;
/// How many of the agent's messages after a failure are read for its cause.
const MAX_MESSAGES: usize = 6;

/// Errors of an edit that is half done, or of a command run from the wrong folder.
static SLIP: Pattern = Pattern::any(&[
    r"\bundefined: |\b(?:imported|declared) and not used\b|\bis unused\b|\bunused (?:import|variable)\b|\bredeclared\b",
    r"\bcannot find (?:value|function|type|name)\b|\bis not defined\b|\bsyntax ?error\b|\bparse error\b",
    r"\b(?:not enough|too many) (?:arguments|return values)\b|\bassignment mismatch\b",
    r"\bcannot use .* as\b|\bmismatched types\b|\bhas no field or method\b|\bcould not import\b|^jq: ",
    r"\bcd:.*no such file|\bdirectory not found\b",
]);
/// A test that was written to fail.
static INTENDED: Pattern = Pattern::any(&[r"\bfail\w*\W+(?:\w+ )?as expected\b|\bexpected to fail\b|\bred phase\b"]);
static NECESSITY: Pattern = Pattern::any(&[
    r"\b(?:needs?|requires?|must|expects?|wants?|instead|missing|doesn't|does not|isn't|no longer|indicates|should be)\b",
]);
/// The agent has yet to find out.
static SEARCHING: Pattern = Pattern::any(&[
    r"\b(?:let me|let's|i'll|i will|need to) (?:\w+ )?(?:check|look|see|read|run|re-?run|verify|investigate|debug|examine|find|understand|trace|search)\b",
    r"\b(?:might|maybe|perhaps|seems?|later|remaining|still)\b|^(?:first )?check |\?$",
]);

/// A failure that was followed by its cause or remedy, and then by success.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fix {
    /// The telling line of what the failed call returned.
    pub error: Remark,
    /// What the agent said of its cause or its remedy.
    pub remedy: Remark,
}

/// A failure that no success has followed yet.
struct Trouble<'a> {
    attempt: Attempt<'a>,
    at: usize,
    line: &'a str,
    result: &'a Episode,
    /// The place of the first retry that no longer showed the line.
    gone_at: Option<usize>,
}

/// What came of a session's failures, each with its call's place.
#[derive(Default)]
pub(super) struct Failures {
    pub fixed: Vec<(usize, Fix)>,
    /// The telling line of the last check that failed, unless it went well afterwards.
    pub standing: Option<(usize, Remark)>,
}

pub(super) fn follow(episodes: &[&Episode], calls: &[Call]) -> Failures {
    let (mut troubles, mut fixed) = (Vec::<Trouble>::new(), Vec::new());
    for (call, attempt) in calls.iter().filter_map(|call| Some((call, Attempt::of(call)?))) {
        let has_failed = attempt.has_failed(call);
        // What was said of an error that then came again did not fix it.
        troubles.retain(|trouble| !has_failed || !call.output().contains(trouble.line));
        for trouble in troubles.iter_mut().filter(|trouble| trouble.attempt.is_like(&attempt)) {
            trouble.gone_at.get_or_insert(call.at);
        }
        if !has_failed {
            let settled = troubles.extract_if(.., |trouble| trouble.attempt.is_settled_by(&attempt));
            fixed.extend(settled.filter_map(|trouble| Some((trouble.at, trouble.fix(episodes, call.at)?))));
        } else if let (Some(line), Some(result)) = (telling_line(call.output()), call.result) {
            troubles.drain(..troubles.len().saturating_sub(MAX_TROUBLES - 1));
            troubles.push(Trouble { attempt, at: call.at, line, result, gone_at: None });
        }
    }
    fixed.sort_by_key(|&(at, _)| at);
    fixed.dedup_by_key(|(_, fix)| fix.remedy.episode);
    let standing = troubles.iter().rfind(|trouble| trouble.attempt.is_a_check());
    Failures { fixed, standing: standing.map(|it| (it.at, Remark::new(it.line, it.result))) }
}

impl Trouble<'_> {
    fn fix(&self, episodes: &[&Episode], success: usize) -> Option<Fix> {
        if SLIP.is_in(self.line) {
            return None;
        }
        let is_the_agents = |episode: &&&Episode| episode.role == Role::Assistant;
        // A remedy is followed by work. What the agent says as it hands back to the user is about all that it did.
        let span = &episodes[self.at..self.gone_at.unwrap_or(success)];
        let handed_back = span.iter().position(|episode| episode.role == Role::User);
        let span = &span[..handed_back.map_or(span.len(), |user| user.saturating_sub(1))];
        let meanwhile: Vec<_> = span.iter().filter(is_the_agents).copied().take(MAX_MESSAGES).collect();
        if meanwhile.first().is_some_and(|message| INTENDED.is_in(&message.text)) {
            return None;
        }
        // An agent that retries in silence explains itself afterwards.
        let is_silent = meanwhile.is_empty() && !self.attempt.is_a_check();
        let after = episodes[success..].iter().take_while(|it| it.role != Role::User).find(is_the_agents);
        let said = meanwhile.into_iter().chain(after.copied().filter(|_| is_silent));
        let explained = said.enumerate().filter_map(|(at, it)| Some((self.explanation(&it.text, at == 0)?, it)));
        let ((_, remedy), message) = explained.min_by_key(|&((worth, _), _)| Reverse(worth))?;
        Some(Fix { error: Remark::new(self.line, self.result), remedy: Remark::new(&remedy, message) })
    }

    /// The sentence of a message that best explains the error, with the next if that goes on, and its worth.
    ///
    /// One that shares no word with the error must give a reason, or be in the message that `comes_next` after a check.
    fn explanation(&self, message: &str, comes_next: bool) -> Option<(usize, String)> {
        let mut error = request::subject(self.line.split_once(": ").map_or(self.line, |(_, what)| what));
        error.extend(self.attempt.terms());
        let lines: Vec<_> = prose::lines(message).filter(|line| line.form != Form::Heading).take(12).collect();
        let sentences = lines.iter().flat_map(|line| prose::sentences(&line.text)).map(without_interjection);
        let sentences: Vec<_> = sentences.filter(|it| !is_status(it) && !SEARCHING.is_in(it)).collect();
        // It must say something of its own, as "I need to fix the lint errors" does not.
        let worth = |sentence: &str| {
            let terms = request::subject(sentence);
            let shared = terms.intersection(&error).count().min(2);
            let reasoning = if report::gives_a_reason(sentence) { 2 } else { usize::from(NECESSITY.is_in(sentence)) };
            let worth = shared + reasoning + usize::from(terms.len() >= 6);
            let is_about_it = shared > 0 || self.attempt.is_a_check() && (comes_next || reasoning == 2);
            (terms.len() >= 3 && worth >= 2 && is_about_it && (reasoning > 0 || shared == 2)).then_some(worth)
        };
        let weighed = sentences.iter().enumerate().filter_map(|(at, sentence)| Some((worth(sentence)?, at)));
        let (worth, at) = weighed.min_by_key(|&(worth, _)| Reverse(worth))?;
        let remedy = match sentences.get(at + 1).filter(|next| request::subject(next).len() >= 3) {
            Some(next) if sentences[at].ends_with(':') => report::finished(&format!("{} {next}", sentences[at]), "."),
            Some(next) => [sentences[at], next].map(|it| report::finished(it, ".")).join(" "),
            None => report::finished(sentences[at], "."),
        };
        Some((worth, remedy))
    }
}
