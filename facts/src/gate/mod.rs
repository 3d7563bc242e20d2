//! Cuts a message into clauses, and says of each whether it is asserted, intended, asked or supposed.
//!
//! The rules know English. A sentence in another language is one clause.

mod clause;
mod cutting;
mod mood;
mod padding;
mod sentences;
mod voice;

use std::ops::Range;

pub(crate) use clause::{Clause, Joint, Mood};

/// Of a longer message, the first and the last half of this many sentences are read.
const MAX_SENTENCES: usize = 200;
/// A longer run of words without a break is data, not speech.
const MAX_SENTENCE_BYTES: usize = 2000;
const MAX_CLAUSE_BYTES: usize = 600;

/// What the gate makes of a message.
#[derive(Debug, Default)]
pub(crate) struct Parsed {
    pub clauses: Vec<Clause>,
    /// The stretches that are pasted, quoted or made up.
    pub other_voices: Vec<Range<usize>>,
    /// How many sentences and clauses the limits left out.
    pub unread: usize,
}

/// The sentences of `text` that are in its speaker's own voice.
pub(crate) fn own_sentences(text: &str) -> Vec<Range<usize>> {
    voice::own_words(text).into_iter().flat_map(|passage| sentences::of(text, passage)).collect()
}

pub(crate) fn parse(text: &str) -> Parsed {
    let own = voice::own_words(text);
    let mut sentences: Vec<_> = own.iter().flat_map(|passage| sentences::of(text, passage.clone())).collect();
    let all = sentences.len();
    sentences.retain(|sentence| sentence.len() <= MAX_SENTENCE_BYTES);
    if sentences.len() > MAX_SENTENCES {
        sentences.drain(MAX_SENTENCES / 2..sentences.len() - MAX_SENTENCES / 2);
    }
    let mut unread = all - sentences.len();
    let mut clauses: Vec<_> = sentences.into_iter().flat_map(|sentence| cutting::clauses(text, sentence)).collect();
    unread += clauses.extract_if(.., |clause| clause.span.len() > MAX_CLAUSE_BYTES).count();

    let starts = own.iter().map(|passage| passage.start).chain([text.len()]);
    let gaps = [0].into_iter().chain(own.iter().map(|passage| passage.end)).zip(starts).map(|(from, to)| from..to);
    Parsed { clauses, other_voices: gaps.filter(|gap| !text[gap.clone()].trim().is_empty()).collect(), unread }
}

#[cfg(test)]
mod tests;
