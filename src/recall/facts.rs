//! How near each of a user's facts is to a query.

use foldhash::HashMap;

use super::intent::Intent;
use super::probe::Probe;
use super::relevance::Ties;
use crate::projection::catalog::{Catalog, RowId};
use crate::projection::graph::{FactVectors, IndexedTimeline};
use crate::projection::keyword::analysis::Kind;
use crate::projection::keyword::foreign::is_foreign;

/// How many facts are weighed in full.
const NEAREST: usize = 500;

/// A fact that may bear on a query.
pub(super) struct NearFact {
    /// Among the timeline's facts.
    pub place: usize,
    /// To the query, and to what it needs.
    pub cosines: Option<[f32; 2]>,
    pub ties: Ties,
}

/// The nearest facts, ended or not, the nearest first. `rarities` are those of the query's terms.
pub(super) fn nearest(
    timeline: &IndexedTimeline,
    (query, intent, rarities): (&str, &Intent, &[f32]),
    meanings: Option<(&Probe, &FactVectors)>,
) -> Vec<NearFact> {
    let mut ties = vec![
        Ties { is_foreign: intent.is_foreign, may_be_needed: intent.looks_ahead, ..Ties::default() };
        timeline.len()
    ];
    let needed = || intent.terms.iter().zip(rarities).filter(|(term, _)| term.kind != Kind::Extra);
    let all: f32 = needed().map(|(_, rarity)| rarity).sum();
    for (term, rarity) in needed() {
        timeline.holding(&term.text).for_each(|place| ties[place].coverage += rarity / all);
    }
    timeline.naming_any_of(query).for_each(|place| ties[place].is_named = true);

    let weigh = |(place, mut ties): (usize, Ties)| {
        let cosines = meanings.and_then(|(probe, vectors)| Some(probe.cosines(vectors.get(place)?)));
        ties.closeness = cosines.zip(meanings).map(|(cosines, (probe, _))| probe.closeness(cosines));
        NearFact { place, cosines, ties }
    };
    let mut near: Vec<_> = ties.into_iter().enumerate().map(weigh).filter(|it| it.ties.strength() > 0.0).collect();
    let order =
        |a: &NearFact, b: &NearFact| b.ties.strength().total_cmp(&a.ties.strength()).then(b.place.cmp(&a.place));
    if near.len() > NEAREST {
        near.select_nth_unstable_by(NEAREST, order);
        near.truncate(NEAREST);
    }
    if meanings.is_some_and(|(probe, _)| !probe.scale.is_multilingual) {
        let illegible = near.iter_mut().filter(|it| is_foreign(&timeline.at(it.place).fact.text));
        illegible.for_each(|it| (it.cosines, it.ties.closeness) = (None, None));
    }
    near.sort_unstable_by(order);
    near
}

/// For each episode that asserts one of `facts`, the best of their cosines.
pub(super) fn by_row(facts: &[NearFact], timeline: &IndexedTimeline, catalog: &Catalog) -> HashMap<RowId, [f32; 2]> {
    let mut best = HashMap::<_, [f32; 2]>::default();
    for (place, cosines) in facts.iter().filter_map(|it| Some((it.place, it.cosines?))) {
        for row in timeline.at(place).sources.iter().rev().take(3).filter_map(|&seq| catalog.row_ever_of(seq)) {
            best.entry(row).and_modify(|best| *best = [0, 1].map(|at| best[at].max(cosines[at]))).or_insert(cosines);
        }
    }
    best
}
