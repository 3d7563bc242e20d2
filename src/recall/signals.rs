//! The scoring function: a weighted sum of named signals.
//!
//! Each signal is scaled to the user's best match, so the weights hold for any size of store and any embedding model.

use foldhash::HashMap;
use serde::Serialize;

use super::intent::Intent;
use super::keyword::Matches;
use super::meaning::Cosines;
use super::pool::Pool;
use crate::projection::catalog::{RowId, Shelf};
use crate::projection::keyword::analysis::Kind;

/// What a term counts for in each of a turn's [neighbours](Evidence::neighbours), beside one in the turn itself.
const NEIGHBOUR_WEIGHTS: [f32; 4] = [0.5, 0.7, 0.4, 0.2];
/// A text is no likelier to hold an answer for being longer than this.
const AMPLE_BYTES: u32 = 300;
/// How far the conclusion of some work may score below the best turn of that work.
const OUTCOME_GAP: f32 = 0.5;

/// One signal's part in a hit's score, which is the sum of each `value` times its `weight`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// The signal's name, such as `keyword` or `date`.
    pub signal: &'static str,
    /// How strongly it holds of this hit.
    pub value: f32,
    /// What it counts for.
    pub weight: f32,
}

impl Contribution {
    pub(super) fn new(signal: &'static str, weight: f32, value: f32) -> Self {
        Self { signal, value, weight }
    }

    /// What it adds to the score.
    pub fn points(&self) -> f32 {
        self.value * self.weight
    }
}

/// All that is known of one query and one user's episodes.
pub(super) struct Evidence<'a> {
    pub shelf: Shelf<'a>,
    pub intent: &'a Intent,
    pub matches: &'a Matches,
    pub cosines: &'a Cosines,
    /// The episodes that the fact graph leads to, and in how many hops.
    pub leads: HashMap<RowId, u8>,
}

impl Evidence<'_> {
    /// A cheap score that decides which episodes are scored in full; none if nothing ties the row to the query.
    #[inline]
    pub fn first_impression(&self, row: RowId) -> Option<f32> {
        let periods = &self.intent.periods;
        let date = if periods.is_empty() { 0.0 } else { periods.nearness(self.shelf.rows[row as usize].time) };
        let named = self.matches.relative(row) + date;
        (named > 0.0 || self.cosines.cosine(row).is_some()).then(|| named + self.cosines.relative(row))
    }

    /// The two turns of a row's session before it and the two after, in the order said.
    pub fn neighbours(&self, row: RowId) -> [Option<RowId>; 4] {
        let (before, after) = self.shelf.around(row);
        [before.iter().nth_back(1), before.last(), after.first(), after.get(1)].map(Option::<&_>::copied)
    }
}

pub(super) struct Scorer<'a> {
    evidence: &'a Evidence<'a>,
    /// For each session, the meaning of its nearest turn in the pool.
    session_meanings: HashMap<u32, f32>,
    rows: Vec<RowId>,
    /// What the conclusions of matching work gain. A fix seldom repeats the words of its error, but belongs beside it.
    outcomes: HashMap<RowId, f32>,
}

impl<'a> Scorer<'a> {
    pub fn new(evidence: &'a Evidence<'a>, Pool { rows, outcomes }: Pool) -> Self {
        let mut session_meanings = HashMap::default();
        for &row in &rows {
            if let Some(session) = evidence.shelf.rows[row as usize].session {
                let best: &mut f32 = session_meanings.entry(session).or_insert(-1.0);
                *best = best.max(evidence.cosines.relative(row));
            }
        }
        let mut scorer = Self { evidence, session_meanings, rows, outcomes: HashMap::default() };
        for (row, outcome) in outcomes {
            let gain = scorer.own_score(row) - OUTCOME_GAP - scorer.own_score(outcome);
            let best = scorer.outcomes.entry(outcome).or_default();
            *best = best.max(gain);
        }
        scorer
    }

    pub fn scores(&self) -> impl Iterator<Item = (RowId, f32)> {
        self.rows.iter().map(|&row| (row, self.own_score(row) + self.outcome(row).points()))
    }

    pub fn explain(&self, row: RowId) -> Vec<Contribution> {
        self.signals(row).into_iter().chain([self.outcome(row)]).collect()
    }

    fn outcome(&self, row: RowId) -> Contribution {
        Contribution::new("outcome", 1.0, self.outcomes.get(&row).copied().unwrap_or(0.0))
    }

    /// `benches/recall/fit.py` fits the weights, except those of `exact` and `graph`, which its data does not exercise.
    fn signals(&self, id: RowId) -> [Contribution; 17] {
        let Evidence { shelf, intent, matches, cosines, leads } = self.evidence;
        let row = &shelf.rows[id as usize];
        let neighbours @ [own_last, previous, next, _] = self.evidence.neighbours(id);

        let (keyword, meaning) = (matches.relative(id), cosines.relative(id));
        let weighted = neighbours.into_iter().zip(NEIGHBOUR_WEIGHTS).filter_map(|(row, weight)| row.zip(Some(weight)));
        let nearby_keyword = matches.together(weighted.chain([(id, 1.0)]));
        // A note outside any conversation is its own surroundings, so that it competes with turns on equal terms.
        let nearby_meaning = [own_last, next].map(|row| row.map_or(meaning, |row| cosines.relative(row)));
        let (session_keyword, session_meaning) =
            row.session.map_or((keyword, meaning), |it| (matches.of_session(it), self.session_meanings[&it]));
        let question = previous.filter(|&row| shelf.rows[row as usize].cues.asks());
        let reply = question.map_or(0.0, |row| matches.relative(row) + cosines.relative(row).max(0.0));

        // Who spoke, and how, counts only as far as the episode matches: it orders matches, and cannot bury one.
        let fit = nearby_keyword.max(meaning).clamp(0.0, 1.0);
        let fit_if = |holds: bool| if holds { fit } else { 0.0 };
        let signal = Contribution::new;
        [
            signal("keyword", 0.7, keyword),
            signal("meaning", 1.2, meaning),
            signal("exact", 4.0, matches.coverage(id, &[Kind::Literal]).powi(2)),
            signal("nearby_keyword", 2.2, nearby_keyword),
            signal("nearby_meaning", 1.0, f32::midpoint(nearby_meaning[0], nearby_meaning[1])),
            signal("reply", 0.8, reply),
            signal("session_keyword", 1.6, session_keyword),
            signal("session_meaning", 1.85, session_meaning),
            signal("date", 4.3, intent.periods.nearness(row.time)),
            signal("graph", 1.0, leads.get(&id).map_or(0.0, |&hops| f32::from(hops).recip())),
            signal("speaker", 1.3, fit_if(intent.speaker == Some(row.speaker))),
            signal("role", 2.0, fit_if(intent.side.is_some_and(|side| side.includes(row.role)))),
            signal("personal", 1.35, fit * row.cues.personal()),
            signal("opening", 0.9, fit_if(previous.is_none())),
            signal("dated", 0.4, fit_if(row.cues.is_dated())),
            signal("when", 1.9, fit_if(row.cues.is_dated() && intent.asks_when)),
            signal("length", 0.45, (row.bytes.min(AMPLE_BYTES) as f32 / AMPLE_BYTES as f32).ln()),
        ]
    }

    fn own_score(&self, row: RowId) -> f32 {
        self.signals(row).iter().map(Contribution::points).sum()
    }
}
