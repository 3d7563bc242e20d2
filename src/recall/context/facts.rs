//! The facts that may get a line of their own. Most need none, since their episodes say it in the speaker's words.

use std::cmp::Reverse;
use std::iter::successors;

use annals_schemas::{Fact, FactKind};
use foldhash::HashMap;

use super::quoting;
use super::scope::Scope;

/// What a fact's line is worth if its episode can be shown too, and it tells of no change.
const BESIDE_ITS_EPISODE: f32 = 0.3;

pub(super) struct FactLine {
    /// Among the timeline's facts.
    pub place: usize,
    pub relevance: f32,
    pub line: String,
}

/// The current facts among the `near` ones, and those that have replaced the others, the most relevant first.
pub(super) fn bearing_on(scope: &Scope, near: impl Iterator<Item = (usize, f32)>, least: f32) -> Vec<FactLine> {
    let mut relevances = HashMap::<_, f32>::default();
    for (place, relevance) in near.filter(|&(_, relevance)| relevance >= least) {
        let best = relevances.entry(latest_of(scope, place)).or_default();
        *best = best.max(relevance);
    }
    let mut lines = lines(scope, relevances, |place, has_replaced| {
        let edge = scope.timeline.at(place);
        match scope.rows_of(edge).any(|row| scope.episodes.admits(row)) {
            true if !has_replaced && !scope.is_from_coding(edge) && !scope.query.is_for_coding => {
                edge.fact.kind.is_attribute().then_some(BESIDE_ITS_EPISODE)
            }
            _ => Some(1.0),
        }
    });
    lines.retain(|line| line.relevance >= least);
    lines.sort_by(|a, b| b.relevance.total_cmp(&a.relevance).then(b.place.cmp(&a.place)));
    lines
}

/// Up to `limit` current facts for a brief: instructions, then attributes and decisions, and among each the best attested.
pub(super) fn foremost(scope: &Scope, limit: usize) -> Vec<FactLine> {
    let count = scope.timeline.len();
    // What is learned while coding, or would be told to a coding agent, is in a brief only if it stands.
    let is_wanted = |edge| scope.admits(edge) && !scope.is_from_coding(edge) && !scope.query.is_for_coding;
    let mut places: Vec<_> = (0..count).rev().filter(|&place| is_wanted(scope.timeline.at(place))).collect();
    places.sort_by_key(|&place| {
        let Fact { kind, wing, evidence, .. } = &scope.timeline.at(place).fact;
        let rank = match kind {
            FactKind::Instruction => 0,
            FactKind::Attribute | FactKind::Decision => 1,
            _ => 2,
        };
        (rank, scope.query.only_wing().is_some() && wing.is_none(), Reverse(evidence.len()))
    });
    let relevances = places.into_iter().zip(0..limit).map(|(place, rank)| (place, 1.0 / (rank as f32 + 2.0).sqrt()));
    let mut lines = lines(scope, relevances.collect(), |_, _| Some(1.0));
    lines.sort_by(|a, b| b.relevance.total_cmp(&a.relevance));
    lines
}

/// The fact that has taken the place of this one so far, or else itself.
pub(super) fn latest_of(scope: &Scope, place: usize) -> usize {
    let at = |place| &scope.timeline.at(place).fact;
    let next = |&place: &usize| scope.timeline.place_of(at(place).ended_by.as_ref()?.replaced_by?);
    successors(Some(place), next).take_while(|&it| at(it).valid_from <= scope.present).last().unwrap_or(place)
}

/// `share` is given a fact's place and whether it replaced another, and says how much of its relevance its line has.
fn lines(scope: &Scope, relevances: HashMap<usize, f32>, share: impl Fn(usize, bool) -> Option<f32>) -> Vec<FactLine> {
    if relevances.is_empty() {
        return Vec::new();
    }
    let successor = |fact: &Fact| scope.timeline.place_of(fact.ended_by.as_ref()?.replaced_by?);
    let replaced: HashMap<_, _> = scope.timeline.facts().filter_map(|fact| Some((successor(fact)?, fact))).collect();
    let line = |(place, relevance): (usize, f32)| {
        let (edge, replaced) = (scope.timeline.at(place), replaced.get(&place).copied());
        let share = share(place, replaced.is_some()).filter(|_| scope.admits(edge) && !scope.is_held(edge))?;
        Some(FactLine { place, relevance: relevance * share, line: quoting::fact(&edge.fact, replaced) })
    };
    relevances.into_iter().filter_map(line).collect()
}
