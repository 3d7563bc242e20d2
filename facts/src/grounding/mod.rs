//! The checks that every extractor's proposals pass, and the rules that turn them into assertions.

mod attribute;
mod quote;
mod rule;
mod sentence;

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::{Assertion, Stance};
use serde::Serialize;

use self::quote::MAX_QUOTE_BYTES;
use crate::gate::Mood;
use crate::resolve::Footing;
use crate::{Message, Proposal, Vocabulary};

/// Of what is pasted or quoted, an outcome shows this much.
const SHOWN_BYTES: usize = 200;

/// What came of one message's proposals.
#[derive(Debug, Default)]
pub(crate) struct Checked {
    /// In the order that they were said.
    pub assertions: Vec<Assertion>,
    /// How many proposals each check refused.
    pub rejected: BTreeMap<String, u32>,
    pub outcomes: Vec<ClauseOutcome>,
}

/// What became of one part of a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ClauseOutcome {
    /// Its words.
    pub words: String,
    /// Why no fact holds them: `question`, `hypothetical`, `other_voice`, `unclear` or `not_chosen`.
    pub passed_over: Option<&'static str>,
}

/// Keeps the proposals that `message` bears out.
pub(crate) fn check(message: &Message, proposals: Vec<Proposal>, vocabulary: &Vocabulary) -> Checked {
    let mut checked = Checked::default();
    if message.unread > 0 {
        checked.rejected.insert("clause_over_limit".into(), message.unread.try_into().unwrap_or(u32::MAX));
    }
    let (mut placed, mut chosen) = (Vec::new(), BTreeMap::new());
    let mut rules = Vec::new();
    for proposal in proposals {
        let outcome = if proposal.quote.len() > MAX_QUOTE_BYTES || !(0.0..=1.0).contains(&proposal.confidence) {
            Err("malformed")
        } else if proposal.kind.is_attribute() {
            attribute::ground(message, &proposal, vocabulary).map(|found| placed.push(found))
        } else if let Some(remark) = rule::locate(message, &proposal) {
            rule::ground(message, remark, &proposal).map(|assertion| rules.push((remark, assertion)))
        } else {
            sentence::locate(message, &proposal)
                .map(|found| chosen.extend(found.into_iter().map(|it| (it, proposal.clone()))))
        };
        if let Err(check) = outcome {
            *checked.rejected.entry(check.into()).or_default() += 1;
        }
    }

    let mut used: BTreeSet<_> = placed.iter().map(|&(candidate, _)| candidate).collect();
    for group in sentence::groups(message, &chosen) {
        used.extend(&group);
        match sentence::ground(message, &group, &chosen, &placed, vocabulary) {
            Ok(assertion) => placed.extend(assertion.map(|it| (group[0], it))),
            Err(check) => *checked.rejected.entry(check.into()).or_default() += 1,
        }
    }
    for (remark, assertion) in rules {
        let within =
            message.candidates.iter().enumerate().filter(|(_, it)| remark.quote.contains(&it.clause.span.start));
        used.extend(within.map(|(index, _)| index));
        placed.push((message.candidates.partition_point(|it| it.clause.span.start < remark.span.start), assertion));
    }
    // Within a clause endings come first, so that "from Python 2 to Python" cannot end what it begins.
    placed.sort_by_key(|(candidate, assertion)| (*candidate, assertion.stance == Stance::Holds));
    for (_, assertion) in placed {
        for assertion in attribute::with_consequences(assertion, message.episode(), vocabulary) {
            let is_said =
                |earlier: &Assertion| *earlier == Assertion { confidence: earlier.confidence, ..assertion.clone() };
            if !checked.assertions.iter().any(is_said) {
                checked.assertions.push(assertion);
            }
        }
    }
    checked.outcomes = outcomes(message, &used);
    checked
}

fn outcomes(message: &Message, used: &BTreeSet<usize>) -> Vec<ClauseOutcome> {
    let text = &message.episode().text;
    let clauses = message.candidates.iter().enumerate().map(|(index, candidate)| {
        let reason = match (candidate.clause.mood, candidate.footing) {
            (Mood::Question, _) => "question",
            (Mood::Unreal, _) => "hypothetical",
            (_, Footing::Unclear) => "unclear",
            _ => "not_chosen",
        };
        (candidate.clause.span.clone(), (!used.contains(&index)).then_some(reason))
    });
    let shown =
        |span: &std::ops::Range<usize>| span.start..text.floor_char_boundary(span.end.min(span.start + SHOWN_BYTES));
    let mut parts: Vec<_> =
        clauses.chain(message.other_voices.iter().map(|it| (shown(it), Some("other_voice")))).collect();
    parts.sort_by_key(|(span, _)| span.start);
    parts
        .into_iter()
        .map(|(span, passed_over)| ClauseOutcome { words: text[span].trim().to_owned(), passed_over })
        .collect()
}

#[cfg(test)]
mod tests;
