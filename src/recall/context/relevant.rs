//! What may be recalled for a query.

use foldhash::HashMap;

use super::exchanges::Exchanges;
use super::facts::{self, FactLine};
use super::layout::Budget;
use super::query::ContextQuery;
use super::scope::{self, Scope};
use super::{asides, remarks, unread, working};
use crate::error::Result;
use crate::projection::coding::is_coding;
use crate::projection::graph::IndexedTimeline;
use crate::recall::rank::Purpose;
use crate::recall::search::{self, Found};
use crate::recall::{Hit, Query, Recall};
use crate::sessions::Task;

/// What the likeliest memory's relevance must be for anything to be recalled, and then any other's.
const TO_SPEAK: f32 = 0.06;
const TO_FOLLOW: f32 = 0.01;
/// With no model to tell topics apart, one shared particle would reach the usual bar.
const TO_SPEAK_BY_WORDS: f32 = 0.11;
/// Within one search, scores order episodes better than relevance does. So each point below the best costs this much more.
const FOR_A_POINT: f32 = 0.3;
/// Finding the passage of a longer text takes time, which a doubtful one is not worth.
const LONG_BYTES: usize = 1000;

/// How many facts are given to a coding prompt, or from coding sessions.
const CODING_FACTS: usize = 2;

pub(super) fn find(parts: &Recall, query: &ContextQuery, timeline: &IndexedTimeline) -> Result<Found> {
    let left_out = query.without_episodes.len() + query.session.as_ref().map_or(0, |_| working::TURNS);
    let limit = (Budget(query.budget).candidates() + left_out).min(Query::MAX_LIMIT);
    let asked = Query::new(&query.text).limit(limit).min_relevance(TO_FOLLOW).filter(scope::recallable(query));
    let mut found = search::find(parts, &Query { now: query.now, ..asked }, timeline, Purpose::Context)?;
    if !query.is_for_coding && !found.is_by_words {
        unread::raise_the_vital(parts, &mut found.results.hits, TO_SPEAK)?;
    }
    Ok(found)
}

/// Adds what was found to the exchanges, and gives the facts that may have lines. `near` has facts' relevance, by their
/// places. `work` is the earlier coding work that was found, and `has_work` says whether any is told in full.
pub(super) fn offer(
    scope: &Scope,
    exchanges: &mut Exchanges,
    Found { results, coding, is_by_words, .. }: Found,
    near: &HashMap<usize, f32>,
    work: &[Task],
    has_work: bool,
) -> Result<Vec<FactLine>> {
    let (of_coding, mut hits): (Vec<_>, Vec<_>) = results.hits.into_iter().partition(|hit| is_coding(&hit.episode));
    hits.retain(|_| !(scope.query.is_for_coding && coding.is_routine));
    let is_strict =
        |&(place, _): &(usize, f32)| scope.query.is_for_coding || scope.is_from_coding(scope.timeline.at(place));
    let (mut strict, mut facts): (Vec<_>, Vec<_>) = near.iter().map(|(&place, &it)| (place, it)).partition(is_strict);
    let mut relevances = hits.iter().map(|hit| hit.relevance).chain(facts.iter().map(|it| it.1));
    if !relevances.any(|relevance| relevance >= if is_by_words { TO_SPEAK_BY_WORDS } else { TO_SPEAK }) {
        (hits, facts) = Default::default();
    }
    strict.retain(|&(place, relevance)| remarks::fact_bears(&coding, scope, place, relevance));
    let mut of_strict = facts::bearing_on(scope, strict.into_iter().map(|(place, it)| (place, it.max(TO_SPEAK))), 0.0);
    of_strict.retain(|it| !scope.rows_of(scope.timeline.at(it.place)).any(|row| exchanges.is_shown(row)));
    let mut said = Vec::new();
    for line in of_strict.extract_if(.., |it| asides::is_one(scope, scope.timeline.at(it.place))) {
        said.extend(
            asides::turn(line.place, &coding, work, exchanges)?.map(|(turn, basis)| (turn, basis, line.relevance)),
        );
    }
    of_strict.truncate(CODING_FACTS);
    said.truncate(CODING_FACTS - of_strict.len());

    let (basis, best) = hits.first().map(|hit| (hit.basis.clone(), hit.score)).unwrap_or_default();
    let weighed = |hit: Hit| {
        let weight = hit.relevance * (FOR_A_POINT * (hit.score - best)).exp();
        (hit.episode.text.len() < LONG_BYTES || weight >= TO_FOLLOW).then_some((hit.episode, hit.basis, weight))
    };
    let remarks = remarks::choose(&coding, scope, of_coding, work, has_work || !hits.is_empty());
    let basis = remarks.first().filter(|_| hits.is_empty()).map_or(basis, |hit| hit.basis.clone());
    let remarks = remarks.into_iter().map(|hit| (hit.episode, hit.basis, hit.relevance.max(TO_SPEAK)));
    exchanges.add(hits.into_iter().filter_map(weighed).chain(remarks).chain(said).collect());
    exchanges.complete(&basis)?;
    let ended = exchanges.turns.iter().flat_map(|turn| turn.excerpt.outdated.iter().map(|fact| (fact.id, turn.weight)));
    let ended = ended.filter_map(|(id, weight)| Some((scope.timeline.place_of(id)?, weight.max(TO_FOLLOW))));
    let mut lines = facts::bearing_on(scope, facts.into_iter().chain(ended), TO_FOLLOW);
    of_strict.retain(|it| lines.iter().all(|line| line.place != it.place));
    lines.splice(..0, of_strict);
    Ok(lines)
}
