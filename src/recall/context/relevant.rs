//! What may be recalled for a query.

use annals_schemas::UserId;
use foldhash::HashMap;

use super::exchanges::Exchanges;
use super::facts::{self, FactLine};
use super::layout::Budget;
use super::query::ContextQuery;
use super::scope::{self, Scope};
use super::working;
use crate::error::Result;
use crate::projection::graph::IndexedTimeline;
use crate::recall::search::{self, Found};
use crate::recall::{Hit, Query, Recall};

/// What the likeliest memory's relevance must be for anything to be recalled, and then any other's.
const TO_SPEAK: f32 = 0.06;
const TO_FOLLOW: f32 = 0.01;
/// With no model to tell topics apart, one shared particle would reach the usual bar.
const TO_SPEAK_BY_WORDS: f32 = 0.11;
/// Within one search, scores order episodes better than relevance does. So each point below the best costs this much more.
const FOR_A_POINT: f32 = 0.3;
/// Finding the passage of a longer text takes time, which a doubtful one is not worth.
const LONG_BYTES: usize = 1000;

/// Finds nothing if nothing is likely to be needed.
pub(super) fn find(parts: &Recall, user: &UserId, query: &ContextQuery, timeline: &IndexedTimeline) -> Result<Found> {
    let left_out = query.without_episodes.len() + query.session.as_ref().map_or(0, |_| working::TURNS);
    let limit = (Budget(query.budget).candidates() + left_out).min(Query::MAX_LIMIT);
    let asked = Query::new(&query.text).limit(limit).min_relevance(TO_FOLLOW).filter(scope::recallable(query));
    let mut found = search::find(parts, user, &Query { now: query.now, ..asked }, timeline)?;
    let mut relevances = found.results.hits.iter().map(|hit| hit.relevance).chain(found.facts.iter().map(|it| it.1));
    if !relevances.any(|relevance| relevance >= if found.is_by_words { TO_SPEAK_BY_WORDS } else { TO_SPEAK }) {
        (found.results.hits, found.facts) = Default::default();
    }
    Ok(found)
}

/// Adds `hits` to the exchanges, and gives the facts that may have lines. `near` has facts' relevance, by their places.
pub(super) fn offer(
    scope: &Scope,
    exchanges: &mut Exchanges,
    hits: Vec<Hit>,
    near: &HashMap<usize, f32>,
) -> Result<Vec<FactLine>> {
    let (basis, best) = hits.first().map(|hit| (hit.basis.clone(), hit.score)).unwrap_or_default();
    let weighed = |hit: Hit| {
        let weight = hit.relevance * (FOR_A_POINT * (hit.score - best)).exp();
        (hit.episode.text.len() < LONG_BYTES || weight >= TO_FOLLOW).then_some((hit.episode, hit.basis, weight))
    };
    exchanges.add(hits.into_iter().filter_map(weighed).collect());
    exchanges.complete(&basis)?;
    let ended = exchanges.turns.iter().flat_map(|turn| turn.excerpt.outdated.iter().map(|fact| (fact.id, turn.weight)));
    let ended = ended.filter_map(|(id, weight)| Some((scope.timeline.place_of(id)?, weight.max(TO_FOLLOW))));
    Ok(facts::bearing_on(scope, near.iter().map(|(&place, &relevance)| (place, relevance)).chain(ended), TO_FOLLOW))
}
