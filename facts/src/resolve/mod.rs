//! Makes a clause stand alone: its pronouns, the question that it answers, its dates and its speaker.

mod candidate;
pub(crate) mod dates;
mod pronouns;
mod reply;
mod sentence;
mod whom;

use annals_schemas::{Episode, Role};

use crate::gate::{self, Clause, Joint};
use candidate::Turn;
pub(crate) use candidate::{Candidate, Footing};
pub(crate) use sentence::{Sentence, introductions, speaker};
pub(crate) use whom::Whom;

/// Of an earlier turn, only this much of the end is read.
const EARLIER_BYTES: usize = 1500;

/// The clauses of `episode`, read after the turns `before` it, of which the latest is first.
pub(crate) fn candidates(episode: &Episode, clauses: Vec<Clause>, before: &[Episode]) -> Vec<Candidate> {
    let turns: Vec<_> = before
        .iter()
        .map(|earlier| {
            let text =
                &earlier.text[earlier.text.ceil_char_boundary(earlier.text.len().saturating_sub(EARLIER_BYTES))..];
            let is_own = (earlier.role, &earlier.speaker) == (episode.role, &episode.speaker);
            Turn { episode: earlier, text, clauses: gate::parse(text).clauses, is_own }
        })
        .collect();
    // The assistant reads these facts, so where it was the listener "you" still means it.
    let is_to_assistant = episode.speaker.is_none() || before.iter().any(|it| it.role == Role::Assistant);

    let mut found: Vec<Candidate> = Vec::new();
    for clause in clauses {
        let quote = clause.span.clone();
        let mut candidate = Candidate { clause, footing: Footing::Alone, quote, draws_on: Vec::new(), asked: None };
        pronouns::drop_address(&mut candidate.clause.words, before);
        if candidate.clause.words.is_empty() {
            continue;
        }
        let asker = turns.first().filter(|turn| !turn.is_own && found.iter().all(|it| it.clause.words.len() < 2));
        let is_a_reply = asker.is_some_and(|asker| reply::complete(&mut candidate, asker));
        if !is_a_reply && candidate.clause.joint != Joint::Introduction {
            pronouns::resolve(&mut candidate, &found, &turns, is_to_assistant);
        }
        found.push(candidate);
    }
    found
}

#[cfg(test)]
mod tests;
