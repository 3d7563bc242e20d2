//! A remark to a coding agent that is kept as an instruction or a decision.

use annals_schemas::{Assertion, FactKind};

use super::quote::Refusal;
use crate::remark::Remark;
use crate::resolve::Sentence;
use crate::{Message, Proposal};

/// The remark that a proposal of a rule quotes whole.
pub(super) fn locate<'a>(message: &'a Message, proposal: &Proposal) -> Option<&'a Remark> {
    let is_a_rule = matches!(proposal.kind, FactKind::Instruction | FactKind::Decision);
    message.remarks.iter().find(|it| is_a_rule && message.words_of_remark(it) == proposal.quote)
}

pub(super) fn ground(message: &Message, remark: &Remark, proposal: &Proposal) -> Result<Assertion, Refusal> {
    let episode = message.episode();
    let Sentence { text, subject, predicate, object, entities, .. } = Sentence::of_rule(&remark.words, episode);
    let assertion = Assertion {
        kind: proposal.kind,
        text: Some(remark.topic.iter().fold(text, |text, (_, topic)| format!("{text} (in reply to “{topic}”)"))),
        wing: episode.wing.clone(),
        quote: Some(episode.text[remark.quote.clone()].to_owned()),
        confidence: proposal.confidence,
        entities,
        draws_on: remark.topic.iter().map(|&(turn, _)| turn).collect(),
        ..Assertion::new(subject, predicate, object, episode.time)
    };
    assertion.validate().map(|()| assertion).map_err(|_| "malformed")
}
