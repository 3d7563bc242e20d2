//! The scoring function: a weighted sum of named signals.
//!
//! Each signal is scaled to the user's best match, so the weights hold for any size of store and any embedding model.

use annals_schemas::Role;
use foldhash::HashMap;
use serde::Serialize;

use super::findings::Findings;
use super::intent::Side;
use super::pool::Pool;
use crate::projection::catalog::RowId;
use crate::projection::keyword::analysis::Kind;

/// What a term counts for in each of a turn's [neighbours](Findings::neighbours), beside one in the turn itself.
const NEIGHBOUR_WEIGHTS: [f32; 4] = [0.5, 0.7, 0.4, 0.2];
/// Past the first of these lengths, a text is ever less likely to be something that a person said of themselves.
const WORDY_BYTES: [u32; 2] = [500, 2000];
/// How far the conclusion of some work may score below the best turn of that work.
const OUTCOME_GAP: f32 = 0.5;

/// One signal's part in a hit's score, which is the sum of each `value` times its `weight`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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

pub(super) struct Scorer<'a> {
    findings: &'a Findings<'a>,
    /// For each session, the meaning of its nearest turn in the pool.
    session_meanings: HashMap<u32, f32>,
    rows: Vec<RowId>,
    /// What the conclusions of matching work gain. A fix seldom repeats the words of its error, but belongs beside it.
    outcomes: HashMap<RowId, f32>,
}

impl<'a> Scorer<'a> {
    pub fn new(findings: &'a Findings<'a>, Pool { rows, outcomes }: Pool) -> Self {
        let mut session_meanings = HashMap::default();
        for &row in &rows {
            if let Some(session) = findings.catalog.rows[row as usize].session {
                let best: &mut f32 = session_meanings.entry(session).or_insert(-1.0);
                *best = best.max(findings.cosines.relative(row));
            }
        }
        let mut scorer = Self { findings, session_meanings, rows, outcomes: HashMap::default() };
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
        let Findings { catalog, intent, matches, cosines, leads } = self.findings;
        let at = |row: RowId| &catalog.rows[row as usize];
        let (row, neighbours @ [own_last, previous, next, _]) = (at(id), self.findings.neighbours(id));
        let (keyword, meaning) = (matches.relative(id), cosines.relative(id));

        // An agent touches on so much that its words say little about the turns around them.
        let lends = |&row: &RowId| at(row).role != Role::Assistant;
        let lent =
            neighbours.into_iter().zip(NEIGHBOUR_WEIGHTS).filter_map(|(row, it)| row.filter(lends).zip(Some(it)));
        let keyword_with_neighbours = matches.together(lent.chain([(id, 1.0)]));
        // A note outside any conversation is its own surroundings, so that it competes with turns on equal terms.
        let nearby_meaning = [own_last, next].map(|row| row.map_or(meaning, |row| cosines.relative(row)));
        let (session_keyword, session_meaning) =
            row.session.map_or((keyword, meaning), |it| (matches.of_session(it), self.session_meanings[&it]));

        // An agent replies to everything, so its replies stand out only when they are what is asked for.
        let wants_agent = intent.side == Some(Side::Agent);
        let is_reply_to = |&before: &RowId| match (at(before).role, row.role) {
            (Role::User, Role::User) => at(before).cues.asks(),
            (Role::User, Role::Assistant) => wants_agent,
            _ => false,
        };
        let reply = previous.filter(is_reply_to).map_or(0.0, |it| matches.relative(it) + cosines.relative(it).max(0.0));
        // Without a model, keywords alone say whether the session is the right one.
        let topic = if cosines.cosine(id).is_some() { session_meaning.max(0.0) } else { session_keyword };
        let [short, long] = WORDY_BYTES;
        let may_be_wordy = intent.side == Some(Side::User) && row.role != Role::Document;

        // A speaker's name leads to all that they ever said of themselves, which is no sign of the topic.
        let is_by_speaker = intent.speaker == Some(row.speaker);
        let is_led_to = leads.get(&id).is_some_and(|&hops| hops > 1 || !is_by_speaker);

        // Who spoke, and how, counts only as far as the episode matches: it orders matches, and cannot bury one.
        let fit = keyword_with_neighbours.max(meaning).clamp(0.0, 1.0);
        let only_if = |holds: bool, value: f32| if holds { value } else { 0.0 };
        let signal = Contribution::new;
        [
            signal("keyword", 2.7, keyword),
            signal("meaning", 1.15, meaning),
            signal("exact", 4.0, matches.coverage(id, &[Kind::Literal]).powi(2)),
            signal("nearby_keyword", 1.95, keyword_with_neighbours - keyword),
            signal("nearby_meaning", 1.15, f32::midpoint(nearby_meaning[0], nearby_meaning[1])),
            signal("reply", 1.15, reply),
            signal("session_keyword", 1.4, session_keyword),
            signal("session_meaning", 1.6, session_meaning),
            signal("date", 3.75, intent.periods.nearness(row.time)),
            signal("graph", 1.5, only_if(is_led_to, 1.0)),
            signal("speaker", 1.25, only_if(is_by_speaker, fit)),
            signal("role", 1.0, only_if(intent.side.is_some_and(|side| side.includes(row.role)), fit.sqrt())),
            signal("personal", 1.3, only_if(!wants_agent, fit * row.cues.personal())),
            signal("opening", 1.45, only_if(previous.is_none() && !wants_agent, topic)),
            signal("dated", 0.7, only_if(row.cues.is_dated(), fit)),
            signal("answer_kind", 1.8, only_if(intent.is_answered_by(row.cues), fit)),
            signal("wordy", 2.7, only_if(may_be_wordy, (short as f32 / row.bytes.clamp(short, long) as f32).ln())),
        ]
    }

    fn own_score(&self, row: RowId) -> f32 {
        self.signals(row).iter().map(Contribution::points).sum()
    }
}
