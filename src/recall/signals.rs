//! The scoring function: a weighted sum of named signals.
//!
//! Each signal is scaled to the user's best match, so the weights hold for any size of store and any embedding model.

use annals_schemas::Role;
use foldhash::HashMap;

use super::contribution::Contribution;
use super::exchange::are_two_voices;
use super::findings::Findings;
use super::pool::{Pool, order};
use super::votes;
use crate::projection::catalog::RowId;
use crate::projection::keyword::analysis::Kind;

/// What a term counts for in each of a turn's [neighbours](Findings::neighbours), beside one in the turn itself.
const NEIGHBOUR_WEIGHTS: [f32; 4] = [0.5, 0.7, 0.4, 0.2];
/// A turn this short leans on the one before it.
const SHORT_BYTES: u32 = 200;
/// What the date counts for, beside its usual weight, when a query names nothing else.
const DATE_ALONE: f32 = 5.0;
/// About the cosine of an episode to the centre of all, so that one with no vector neither gains nor loses.
const USUAL_COMMONNESS: f32 = 0.45;
/// Beyond so many better turns of its session, a turn loses no more.
const LARGEST_CROWD: u8 = 7;
/// How far what came of a turn may score below that turn.
const OUTCOME_GAP: f32 = 0.5;

pub(super) struct Scorer<'a> {
    findings: &'a Findings<'a>,
    /// For each session, the meaning of its nearest turn in the pool.
    session_meanings: HashMap<u32, f32>,
    /// The pool's rows, with their scores.
    scores: HashMap<RowId, f32>,
    /// What the outcomes of matching turns gain, and from which. A fix seldom repeats the words of its error, but
    /// belongs beside it.
    outcomes: HashMap<RowId, (f32, RowId)>,
    /// For a query that gathers, how many turns of each row's session score higher.
    crowds: HashMap<RowId, u8>,
    /// The coding turns that match best, and what the first of each session gains by the match of the whole.
    pub votes: Vec<(RowId, f32)>,
    works: HashMap<RowId, f32>,
}

impl<'a> Scorer<'a> {
    pub fn new(findings: &'a Findings<'a>, Pool { rows, outcomes }: Pool) -> Self {
        let session_of = |row| findings.session_of(row);
        let mut session_meanings = HashMap::default();
        for (row, session) in rows.iter().filter_map(|&row| Some((row, session_of(row)?))) {
            let best: &mut f32 = session_meanings.entry(session).or_insert(-1.0);
            *best = best.max(findings.cosines.relative(row));
        }
        let ((scores, gains, crowds, works), votes) = (Default::default(), votes::cast(findings, rows.iter().copied()));
        let mut scorer = Self { findings, session_meanings, scores, outcomes: gains, crowds, votes, works };
        scorer.scores =
            rows.iter().map(|&row| (row, scorer.signals(row).iter().map(Contribution::points).sum())).collect();
        for (row, outcome) in outcomes {
            let gain = scorer.scores[&row] - OUTCOME_GAP - scorer.scores[&outcome];
            if gain > scorer.outcomes.get(&outcome).map_or(0.0, |&(gain, _)| gain) {
                scorer.outcomes.insert(outcome, (gain, row));
            }
        }
        if findings.intent.gathers {
            let (mut ranking, mut counts) = (Vec::from_iter(scorer.scores()), HashMap::<_, u8>::default());
            ranking.sort_unstable_by(order);
            for (row, session) in ranking.into_iter().filter_map(|(row, _)| Some((row, session_of(row)?))) {
                let count = counts.entry(session).or_default();
                scorer.crowds.insert(row, *count);
                *count = LARGEST_CROWD.min(*count + 1);
            }
        }
        // One turn that holds all of a name, such as an error's, needs no more evidence.
        let has_it_all =
            |row| findings.intent.has_names && findings.matches.coverage(row, &[Kind::Word, Kind::Literal]) > 0.99;
        if !scorer.votes.iter().any(|&(row, _)| has_it_all(row)) {
            scorer.works = votes::gains(findings, &scorer.votes, |row| scorer.score(row));
        }
        scorer
    }

    /// In no order.
    pub fn scores(&self) -> impl Iterator<Item = (RowId, f32)> {
        self.scores.keys().map(|&row| (row, self.score(row)))
    }

    pub fn score(&self, row: RowId) -> f32 {
        self.among_others(row).iter().fold(self.scores[&row], |score, signal| score + signal.points())
    }

    pub fn explain(&self, row: RowId) -> Vec<Contribution> {
        self.signals(row).into_iter().chain(self.among_others(row)).collect()
    }

    /// The row whose match gives `row` its score: itself, or the one that it is the outcome of.
    pub fn cause(&self, row: RowId) -> RowId {
        self.outcomes.get(&row).map_or(row, |&(_, cause)| cause)
    }

    /// The signals that depend on how other rows score.
    fn among_others(&self, row: RowId) -> [Contribution; 3] {
        let signal = Contribution::new;
        [
            signal("outcome", 1.0, self.outcomes.get(&row).map_or(0.0, |&(gain, _)| gain)),
            signal("spread", 0.45, self.crowds.get(&row).map_or(0.0, |&crowd| -f32::from(crowd).ln_1p())),
            signal("work", 1.0, self.works.get(&row).copied().unwrap_or_default()),
        ]
    }

    /// `benches/recall/fit.py` fits the weights.
    fn signals(&self, id: RowId) -> [Contribution; 24] {
        let Findings { catalog, intent, matches, cosines, facts, directions, .. } = self.findings;
        let at = |row: RowId| &catalog.rows[row as usize];
        let (row, neighbours @ [own_last, previous, next, _]) = (at(id), self.findings.neighbours(id));
        let (keyword, meaning) = (matches.relative(id), cosines.relative(id));
        let (own_need, unrelated) =
            (self.findings.need(id), directions.as_ref().map_or(0.0, |it| it.probe.scale.unrelated));
        let need = own_need.map_or(0.0, |cosine| cosines.scaled(cosine - unrelated));
        // One clause of a turn may be nearer than the whole.
        let gain = |cosine: f32, own: Option<f32>| cosines.scaled(cosine - own.unwrap_or(unrelated)).max(0.0);
        let fact = facts
            .get(&id)
            .map_or(0.0, |&[to_query, to_need]| gain(to_query, cosines.cosine(id)).midpoint(gain(to_need, own_need)));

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
        let wants_agent = intent.wants_agent();
        let is_reply_to = |&before: &RowId| match (at(before).role, row.role) {
            (Role::User, Role::User) => at(before).cues.asks(),
            (Role::User, Role::Assistant) => wants_agent,
            (Role::Assistant, Role::User) => at(before).cues.asks() && row.bytes < SHORT_BYTES,
            _ => false,
        };
        let goes_on_from = |&before: &RowId| row.role == Role::User && !are_two_voices(at(before), row);
        let of_turn = |row: Option<RowId>| row.map_or(0.0, |it| matches.relative(it) + cosines.relative(it).max(0.0));
        // Without a model, keywords alone say whether the session is the right one.
        let topic = if cosines.cosine(id).is_some() { session_meaning.max(0.0) } else { session_keyword };
        let date = intent.periods.nearness(row.time);

        // Who spoke, and how, counts only as far as the episode matches: it orders matches, and cannot bury one.
        let fit = keyword_with_neighbours.max(meaning).clamp(0.0, 1.0);
        let only_if = |holds: bool, value: f32| if holds { value } else { 0.0 };
        let is_first_hand = !wants_agent && matches!(row.role, Role::User | Role::Document);
        let signal = Contribution::new;
        [
            signal("keyword", 1.0, keyword),
            signal("meaning", 0.9, meaning),
            signal("need", 1.5, need),
            signal("fact", 2.2, fact),
            signal("distinct", 1.0, self.findings.commonness(id).map_or(0.0, |cosine| USUAL_COMMONNESS - cosine)),
            signal("exact", 4.0, matches.coverage(id, &[Kind::Literal]).powi(2)),
            signal("first_mention", 1.9, matches.introduced(id)),
            signal("nearby_keyword", 0.95, keyword_with_neighbours - keyword),
            signal("nearby_meaning", 0.9, f32::midpoint(nearby_meaning[0], nearby_meaning[1])),
            signal("reply", 1.2, of_turn(previous.filter(is_reply_to))),
            signal("continuation", 1.1, of_turn(previous.filter(goes_on_from))),
            signal("session_keyword", 0.7, if intent.is_a_task { session_keyword / 2.0 } else { session_keyword }),
            signal("session_meaning", 1.45, session_meaning),
            signal("one_session", 1.2, only_if(!intent.gathers, session_keyword.midpoint(session_meaning))),
            signal(
                "opening",
                1.25,
                only_if(previous.is_none() && !wants_agent, if intent.gathers { topic } else { topic / 3.0 }),
            ),
            signal("date", 3.7, if intent.is_only_about_time && date >= 1.0 { DATE_ALONE } else { date }),
            signal("graph", 0.75, only_if(self.findings.is_led_to(id), 1.0)),
            signal("speaker", 1.5, only_if(intent.speaker == Some(row.speaker), fit.sqrt())),
            signal("role", 1.7, only_if(intent.side.is_some_and(|side| side.includes(row.role)), (4.0 * fit).min(1.0))),
            signal("first_hand", 0.5, only_if(is_first_hand, fit.sqrt())),
            signal("personal", 1.2, only_if(!wants_agent, fit * row.cues.personal())),
            signal("rule", 0.9, only_if(intent.is_a_task && row.role == Role::User && row.cues.is_a_rule(), fit)),
            signal("dated", 0.75, only_if(row.cues.is_dated(), fit)),
            signal("answer_kind", 1.9, only_if(intent.is_answered_by(row.cues), fit)),
        ]
    }
}
