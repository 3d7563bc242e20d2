//! An episode that may be shown, cut into sentences so that a tight budget shows only those that matter.

use std::ops::Range;

use super::excerpt::Excerpt;
use super::quoting::{self, cost};
use super::sentence::{self, Quote, Sentence};
use crate::projection::catalog::RowId;
use crate::recall::hit::Basis;
use crate::recall::passage::{Passage, Sought};

/// A text this short is never cut.
const WHOLE_BYTES: usize = 80;
const ELLIPSIS: &str = "…";

pub(super) struct Turn {
    pub row: RowId,
    /// With no passage yet.
    pub excerpt: Excerpt,
    /// What it is worth for its own sake, which is about its relevance.
    pub weight: f32,
    /// The other turns without which it is not shown.
    pub needs: Vec<usize>,
    /// Never empty.
    pub sentences: Vec<Sentence>,
    /// The sentences that are shown if any are.
    pub core: Range<usize>,
    /// Whether the episode has text before the sentences, and after.
    pub is_cut: [bool; 2],
}

/// What a turn is shown for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// Its own match to the query.
    Match,
    /// What it says last, to which the next turn replies.
    Question,
    /// What it says first, in reply.
    Answer,
    /// Being one of the latest in the conversation that is going on.
    Latest,
}

impl Part {
    /// The stretch of `text`, of at most `bytes`, that a turn is shown for.
    pub fn passage<'a>(self, text: &'a str, sought: &Sought, focus: Range<usize>, bytes: usize) -> Passage<'a> {
        match self {
            Self::Match | Self::Latest if text.len() > bytes => sought.passage(text, focus, bytes),
            Self::Question => Sought::default().passage(text, text.len().saturating_sub(bytes)..text.len(), bytes),
            _ => Sought::default().passage(text, 0..0, bytes),
        }
    }
}

impl Turn {
    /// `text` is what may be shown of the excerpt's episode, unless all may, and `most` what its passage may cost.
    pub fn new(
        row: RowId,
        (excerpt, text): (Excerpt, Option<&str>),
        (basis, part): (&Basis, Part),
        quotes: &[Quote],
        most: usize,
    ) -> Self {
        let text = text.unwrap_or(&excerpt.episode.text);
        let nearest = quotes.iter().find(|&&(_, share)| share >= 1.0);
        let focus = nearest.and_then(|(quote, _)| text.find(quote).map(|start| start..start + quote.len()));
        let focus = focus.or_else(|| (text == excerpt.episode.text).then(|| basis.focus.clone())).unwrap_or_default();
        let Passage { text: window, is_cut_before, is_cut_after, .. } =
            quoting::fit(most, |bytes| part.passage(text, &basis.sought, focus.clone(), bytes));
        let may_be_cut = window.len() > WHOLE_BYTES || part == Part::Question;
        let sentences = sentence::split(window, may_be_cut, &basis.sought, quotes);
        let best =
            (0..sentences.len()).rev().max_by(|&a, &b| sentences[a].worth.total_cmp(&sentences[b].worth)).unwrap_or(0);
        let core = match part {
            Part::Match | Part::Latest => best..best + 1,
            Part::Question => sentences.iter().rposition(Sentence::asks).map_or(best..best + 1, |at| at..at + 1),
            Part::Answer => 0..best + 1,
        };
        Self { row, weight: 0.0, needs: Vec::new(), sentences, core, is_cut: [is_cut_before, is_cut_after], excerpt }
    }

    /// Whether what is most wanted of it is a question.
    pub fn asks(&self) -> bool {
        self.sentences[self.core.end - 1].asks()
    }

    /// Which sentences are its core.
    pub fn only_core(&self) -> Vec<bool> {
        (0..self.sentences.len()).map(|at| self.core.contains(&at)).collect()
    }

    /// That of the passage of the `shown` sentences.
    pub fn cost(&self, shown: &[bool]) -> usize {
        self.pieces(shown).map(|piece| piece.map_or(cost(ELLIPSIS), |sentence| sentence.cost)).sum()
    }

    /// The most that one more sentence adds to that.
    pub fn cost_of_adding(&self, at: usize, shown: &[bool]) -> usize {
        let before = at.checked_sub(1).map_or(self.is_cut[0], |it| !shown[it]);
        let after = shown.get(at + 1).map_or(self.is_cut[1], |is_shown| !is_shown);
        (self.sentences[at].cost + (usize::from(before) + usize::from(after)) * cost(ELLIPSIS))
            .saturating_sub(cost(ELLIPSIS))
    }

    pub fn showing(&self, shown: &[bool]) -> Excerpt {
        let passage: String = self.pieces(shown).map(|piece| piece.map_or(ELLIPSIS, |it| &it.text)).collect();
        Excerpt { passage, ..self.excerpt.clone() }
    }

    /// The `shown` sentences, with none for each stretch that is left out.
    fn pieces(&self, shown: &[bool]) -> impl Iterator<Item = Option<&Sentence>> {
        let [before, after] = self.is_cut.map(|is_cut| is_cut.then_some(None));
        let sentences = self.sentences.iter().zip(shown).map(|(sentence, is_shown)| is_shown.then_some(sentence));
        let mut is_in_a_gap = false;
        let pieces = before.into_iter().chain(sentences).chain(after);
        pieces.filter(move |piece| !(std::mem::replace(&mut is_in_a_gap, piece.is_none()) && piece.is_none()))
    }
}
