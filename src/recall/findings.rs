//! What the indexes found for one query.

use annals_schemas::Role;
use foldhash::HashMap;

use super::exchange::{conclusion, question};
use super::intent::Intent;
use super::keyword::Matches;
use super::meaning::{Cosines, Legible};
use super::probe::Probe;
use super::relevance::Ties;
use crate::projection::catalog::{Catalog, RowId};
use crate::projection::keyword::analysis::Kind;
use crate::projection::vector::Comparer;

/// A turn of a conversation is likelier to say something as it nears this length.
const TELLING_BYTES: f32 = 160.0;

/// All that is known of one query and one user's episodes.
pub(super) struct Findings<'a> {
    pub catalog: &'a Catalog,
    pub intent: &'a Intent,
    pub matches: &'a Matches,
    pub cosines: &'a Cosines<'a>,
    /// The episodes that the fact graph leads to, and in how many hops.
    pub leads: HashMap<RowId, u8>,
    /// The episodes behind the nearest facts, with those facts' best cosines to the query and to what it needs.
    pub facts: HashMap<RowId, [f32; 2]>,
    /// None for a search without a model.
    pub directions: Option<Directions<'a>>,
}

/// What compares single episodes with more than the query itself.
pub(super) struct Directions<'a> {
    pub probe: &'a Probe,
    pub legible: Legible<'a>,
    pub need: Comparer<'a>,
    /// With what the user's episodes have in common.
    pub centre: Comparer<'a>,
}

impl Findings<'_> {
    /// A cheap score for each row from `first` on, which decides whether it is scored in full; NaN if nothing ties it
    /// to the query. Each loop is plain enough to be vectorised.
    pub fn first_impressions(&self, first: usize, scores: &mut [f32]) {
        by_words_and_dates(self.catalog, self.intent, self.matches, first, scores);
        match self.cosines.from(first) {
            [] => scores.iter_mut().for_each(|score| *score = self.with_meaning(*score, f32::NAN)),
            known => {
                scores.iter_mut().zip(known).for_each(|(score, &cosine)| *score = self.with_meaning(*score, cosine))
            }
        }
    }

    /// The same for one row, whose cosine is given.
    pub fn first_impression(&self, row: RowId, cosine: f32) -> f32 {
        let mut score = [0.0];
        by_words_and_dates(self.catalog, self.intent, self.matches, row as usize, &mut score);
        self.with_meaning(score[0], cosine)
    }

    #[inline]
    fn with_meaning(&self, score: f32, cosine: f32) -> f32 {
        let if_named = if score > 0.0 { score } else { f32::NAN };
        if cosine.is_nan() { if_named } else { score + self.cosines.relative_of(cosine) }
    }

    /// A row's cosine to what the query needs.
    pub fn need(&self, row: RowId) -> Option<f32> {
        self.directions.as_ref().and_then(|it| it.legible.cosine(it.need, row))
    }

    /// A row's cosine to what all the user's episodes have in common.
    pub fn commonness(&self, row: RowId) -> Option<f32> {
        self.directions.as_ref().and_then(|it| it.legible.cosine(it.centre, row))
    }

    /// Whether the fact graph leads to a row. A speaker's name leads to all that they ever said of themselves, which
    /// is no sign of the topic.
    pub fn is_led_to(&self, row: RowId) -> bool {
        let is_by_speaker = self.intent.speaker == Some(self.catalog.rows[row as usize].speaker);
        self.leads.get(&row).is_some_and(|&hops| hops > 1 || !is_by_speaker)
    }

    /// A row's own, or those of its facts or of the question that it answers, whichever are stronger.
    pub fn ties(&self, row: RowId) -> Ties {
        let turns = || [row].into_iter().chain(question(self.catalog, row));
        let own = turns().filter_map(|row| Some([self.cosines.cosine(row)?, self.need(row)?]));
        let cosines = own.chain(self.facts.get(&row).copied()).reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        let turn = &self.catalog.rows[row as usize];
        let timeliness = self.intent.periods.nearness(turn.time);
        let has_the_name = self.intent.has_names && self.matches.coverage(row, &[Kind::Literal]) > 0.5;
        Ties {
            closeness: cosines.zip(self.directions.as_ref()).map(|(cosines, it)| it.probe.closeness(cosines)),
            coverage: turns().map(|row| self.matches.coverage(row, &[Kind::Word, Kind::Literal])).fold(0.0, f32::max),
            is_named: self.is_led_to(row),
            is_foreign: self.intent.is_foreign,
            may_be_needed: self.intent.looks_ahead,
            is_second_hand: !matches!(turn.role, Role::User | Role::Document) && !self.intent.wants_agent(),
            brevity: turn
                .session
                .map_or(0.0, |_| (TELLING_BYTES / (turn.bytes as f32).clamp(10.0, TELLING_BYTES)).ln()),
            timeliness,
            is_sure: if self.intent.is_only_about_time { timeliness >= 1.0 } else { has_the_name },
        }
    }

    /// How near a row is to the query, on the model's scale.
    pub fn closeness(&self, row: RowId) -> Option<f32> {
        Some(self.directions.as_ref()?.probe.scale.closeness(self.cosines.cosine(row)?))
    }

    /// Whether a turn of a coding session could be worth quoting by itself. For a task, that is only what the user told
    /// the agent, as against asked of it.
    pub fn may_be_quoted(&self, row: RowId) -> bool {
        let turn = &self.catalog.rows[row as usize];
        let tells = || !turn.cues.asks() && conclusion(self.catalog, row).is_none_or(|it| !it.follows_work);
        match turn.role {
            _ if self.intent.is_routine() => false,
            Role::User => self.intent.is_a_lookup || turn.cues.is_a_rule() || tells(),
            Role::Assistant => self.intent.is_a_lookup,
            _ => self.intent.is_a_lookup && self.ties(row).is_sure,
        }
    }

    pub fn session_of(&self, row: RowId) -> Option<u32> {
        self.catalog.rows[row as usize].session
    }

    /// The two turns of a row's session before it and the two after, in the order said.
    pub fn neighbours(&self, row: RowId) -> [Option<RowId>; 4] {
        let (before, after) = self.catalog.around(row);
        [before.iter().nth_back(1), before.last(), after.first(), after.get(1)].map(Option::<&_>::copied)
    }
}

/// The part of the [first impressions](Findings::first_impressions) that needs no vectors.
pub(super) fn by_words_and_dates(
    catalog: &Catalog,
    intent: &Intent,
    matches: &Matches,
    first: usize,
    scores: &mut [f32],
) {
    matches.relatives(first, scores);
    if let Some(reach) = intent.periods.reach() {
        let near = scores.iter_mut().zip(&catalog.times[first..]).filter(|(_, time)| reach.contains(time));
        near.for_each(|(score, &time)| *score += intent.periods.nearness(time));
    }
}
