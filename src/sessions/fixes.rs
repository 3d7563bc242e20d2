//! Errors that were met, explained and then gone.

use annals_schemas::{Episode, Role};
use serde::Serialize;

use super::call::Call;
use super::failure::{Attempt, telling_line};
use super::passing::{is_status, without_interjection};
use super::pattern::Pattern;
use super::prose::{self, Form};
use super::remark::Remark;

/// How many failures may await a success at once.
const MAX_TROUBLES: usize = 16;
/// How many of the agent's messages after a failure are read for its cause.
const MAX_MESSAGES: usize = 6;

/// Errors of an edit that is half done, or of a command run from the wrong folder.
static SLIP: Pattern = Pattern::any(&[
    r"\bundefined: |\b(?:imported|declared) and not used\b|\bis unused\b|\bunused (?:import|variable)\b|\bredeclared\b",
    r"\bcannot find (?:value|function|type|name)\b|\bis not defined\b|\bsyntax ?error\b|\bparse error\b",
    r"\b(?:not enough|too many) (?:arguments|return values)\b|\bassignment mismatch\b",
    r"\bcd:.*no such file|\bdirectory not found\b",
]);
/// A test that was written to fail.
static INTENDED: Pattern = Pattern::any(&[r"\bfail\w*\W+(?:\w+ )?as expected\b|\bexpected to fail\b|\bred phase\b"]);
static CAUSE: Pattern = Pattern::any(&[
    r"\b(?:because|since|due to|caused by|(?:issue|problem|cause|bug|reason|fix) (?:is|was)(?::| that| to)|turns out)\b",
    r"\b(?:needs?|requires?|must|expects?|wants?|instead|missing|doesn't|does not|isn't|no longer|indicates|should be)\b",
]);
/// The agent has yet to find out.
static SEARCHING: Pattern = Pattern::any(&[
    r"\b(?:let me|let's|i'll|i will|need to) (?:\w+ )?(?:check|look|see|read|run|re-?run|verify|investigate|debug|examine|find|understand|trace|search)\b",
    r"\b(?:might|maybe|perhaps)\b|\?$",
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
        if !attempt.has_failed(call) {
            let settled = troubles.extract_if(.., |trouble| trouble.attempt.is_settled_by(&attempt));
            fixed.extend(settled.filter_map(|trouble| Some((trouble.at, trouble.fix(episodes, call.at)?))));
            continue;
        }
        // What was said of an error that then came again did not fix it.
        troubles.retain(|trouble| !call.output().contains(trouble.line));
        for trouble in troubles.iter_mut().filter(|trouble| trouble.attempt.is_like(&attempt)) {
            trouble.gone_at.get_or_insert(call.at);
        }
        if let (Some(line), Some(result)) = (telling_line(call.output()), call.result) {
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
        let meanwhile = episodes[self.at..self.gone_at.unwrap_or(success)].iter().filter(is_the_agents);
        let meanwhile: Vec<_> = meanwhile.copied().take(MAX_MESSAGES).collect();
        if meanwhile.first().is_some_and(|message| INTENDED.is_in(&message.text)) {
            return None;
        }
        // An agent that works in silence explains itself afterwards, where only the error's own words tie the two.
        let after = episodes[success..].iter().take_while(|it| it.role != Role::User).find(is_the_agents);
        let said = meanwhile.into_iter().map(|message| (message, 0)).chain(after.map(|&message| (message, 2)));
        let explained = said.filter_map(|(message, least)| Some((self.explanation(&message.text, least)?, message)));
        let ((_, remedy), message) = explained.rev().max_by_key(|((worth, _), _)| *worth)?;
        Some(Fix { error: Remark::new(self.line, self.result), remedy: Remark::new(&remedy, message) })
    }

    /// The sentence of a message that best explains the error, with the next if that goes on, and its worth.
    /// It shares at least `least_shared` terms with the error.
    fn explanation(&self, message: &str, least_shared: usize) -> Option<(usize, String)> {
        let mut error = prose::terms(self.line.split_once(": ").map_or(self.line, |(_, what)| what));
        error.extend(self.attempt.terms());
        let lines: Vec<_> = prose::lines(message).filter(|line| line.form != Form::Heading).take(12).collect();
        let sentences = lines.iter().flat_map(|line| prose::sentences(&line.text)).map(without_interjection);
        let sentences: Vec<_> = sentences.filter(|it| !is_status(it) && !SEARCHING.is_in(it)).collect();
        let worth = |sentence: &str| {
            let terms = prose::terms(sentence);
            let (shared, is_a_cause) = (terms.intersection(&error).count(), CAUSE.is_in(sentence));
            let tells = terms.len() >= 4 && shared >= least_shared && (is_a_cause || least_shared == 0 && shared >= 2);
            tells.then(|| 2 * usize::from(is_a_cause) + shared.min(2))
        };
        let weighed = sentences.iter().enumerate().filter_map(|(at, sentence)| Some((worth(sentence)?, at)));
        let (worth, at) = weighed.rev().max_by_key(|&(worth, _)| worth)?;
        let next = sentences.get(at + 1).filter(|next| prose::terms(next).len() >= 5);
        let text = [sentences[at], next.copied().unwrap_or_default()].join(" ");
        Some((worth, format!("{}.", text.trim_end_matches([' ', ':', '.', '!']))))
    }
}
