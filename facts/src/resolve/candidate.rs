//! A clause as it is resolved, and the earlier turns that it is resolved from.

use std::ops::Range;

use annals_schemas::{Episode, EpisodeId};

use crate::gate::Clause;

/// A clause, still in the first person, with what it points at put in where that is plain.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub clause: Clause,
    pub footing: Footing,
    /// The clause, and before it any of the message that it has taken words from.
    pub quote: Range<usize>,
    /// The earlier turns that it has taken words from.
    pub draws_on: Vec<EpisodeId>,
    /// The question that it answers, if the two could not be made one statement.
    pub asked: Option<String>,
}

/// What a reader needs to understand a candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Footing {
    Alone,
    /// This earlier candidate, with which it must be kept.
    LeansOn(usize),
    /// Something that could not be found.
    Unclear,
}

impl Candidate {
    /// What a model is given to judge it by.
    pub fn text(&self) -> String {
        self.asked.iter().map(|question| format!("{question}? ")).chain([self.clause.text()]).collect()
    }

    pub(super) fn take_from(&mut self, source: &Self) {
        self.quote.start = self.quote.start.min(source.quote.start);
        source.draws_on.iter().for_each(|&episode| self.draw_on(episode));
    }

    pub(super) fn draw_on(&mut self, episode: EpisodeId) {
        if !self.draws_on.contains(&episode) {
            self.draws_on.push(episode);
        }
    }
}

/// The end of an earlier turn.
pub(super) struct Turn<'a> {
    pub episode: &'a Episode,
    pub text: &'a str,
    pub clauses: Vec<Clause>,
    /// Whether the same person said it.
    pub is_own: bool,
}
