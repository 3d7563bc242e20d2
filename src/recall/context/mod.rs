//! Context for a prompt: working memory, current facts and relevant episodes, within a budget of tokens.

mod brief;
mod excerpt;
mod facts;
mod layout;
mod query;
mod quoting;

use std::time::Instant;

use annals_schemas::{Episode, Fact, UserId};
use foldhash::HashSet;
use serde::Serialize;

use super::filter::Filter;
use super::hit::Basis;
use super::query::Query;
use super::rank::{milliseconds_since, search};
use crate::digest::Digest;
use crate::error::Result;
use crate::recall::Recall;
use crate::store::Selection;
pub use excerpt::Excerpt;
use facts::Beliefs;
use layout::Section;
pub use query::ContextQuery;

/// The most turns of working memory.
const WORKING_TURNS: usize = 20;

/// What to put before a prompt, as text and as the memories that the text shows.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Context {
    /// A `<memory>` block in which all stored text is quoted; empty if there is nothing to say.
    pub text: String,
    /// An estimate of the text's tokens, which errs on the high side for prose.
    pub tokens: usize,
    /// The session's latest turns, in the order said.
    pub working: Vec<Excerpt>,
    /// Facts that hold now, the most relevant first.
    pub facts: Vec<Fact>,
    /// Earlier episodes, the best first, except that none stands above what made it outdated.
    pub episodes: Vec<Excerpt>,
    /// Each reason why the episodes may be worse than they could be.
    pub notices: Vec<String>,
    /// How long it took, with the embedding of the query.
    pub took_ms: f64,
}

pub(crate) fn context(parts: &Recall, user: &UserId, query: &ContextQuery) -> Result<Context> {
    let (started, mut notices) = (Instant::now(), Vec::new());
    let timeline = parts.indexes.timeline(user)?;
    let beliefs = Beliefs::new(&timeline, parts.clock.now(), query);
    let excerpt = |(episode, basis): (Episode, Basis)| Excerpt {
        passage: quoting::fit(layout::passage_tokens(query.budget), |bytes| basis.passage(&episode, bytes).to_string()),
        outdated: beliefs.outdated(episode.id),
        episode: in_zone(episode, parts),
    };

    let is_wanted = |(episode, _): &(Episode, Basis)| !query.without_episodes.contains(&episode.id);
    let working: Vec<_> = latest_turns(parts, user, query)?.into_iter().filter(is_wanted).map(excerpt).collect();
    let working = Section::new("This conversation so far", working, quoting::episode);
    let mut working = working.within(layout::working_tokens(query.budget));

    let most = layout::most_items(query.budget);
    let found = recall(parts, user, query, 2 * most + working.items().count(), &mut notices)?;
    let (found, left_out): (Vec<_>, Vec<_>) = found.into_iter().partition(is_wanted);
    let known = working.items().map(|it| &it.episode).chain(left_out.iter().map(|(episode, _)| episode));
    let mut seen: HashSet<_> = known.map(|episode| gist(&episode.text)).collect();
    let fresh = found.into_iter().filter(|(episode, _)| seen.insert(gist(&episode.text)));
    let episodes: Vec<_> = fresh.take(most).map(excerpt).collect();

    let facts = Section::new("Current facts", beliefs.bearing_on(&episodes, 2 * most), quoting::fact);
    let episodes = Section::new("Said earlier", episodes, quoting::episode);
    let (facts, mut episodes) = layout::share(query.budget, &working, facts, episodes);
    working.reverse();
    episodes.put_after(|excerpt| beliefs.replacements(excerpt), |excerpt| excerpt.episode.id);

    let text = layout::block([working.text(), facts.text(), episodes.text()]);
    Ok(Context {
        tokens: quoting::tokens(&text),
        text,
        working: working.into_items(),
        facts: facts.into_items(),
        episodes: episodes.into_items(),
        notices,
        took_ms: milliseconds_since(started),
    })
}

/// The latest first.
fn latest_turns(parts: &Recall, user: &UserId, query: &ContextQuery) -> Result<Vec<(Episode, Basis)>> {
    let Some(session) = &query.session else { return Ok(Vec::new()) };
    let turns = parts.indexes.select(user, &Selection::Session(session.clone()))?;
    Ok(parts.indexes.episodes(user, turns.into_iter().rev().take(WORKING_TURNS))?.into_iter().map(unsought).collect())
}

/// Up to `limit` episodes besides those left out by id, the best first.
fn recall(
    parts: &Recall,
    user: &UserId,
    query: &ContextQuery,
    limit: usize,
    notices: &mut Vec<String>,
) -> Result<Vec<(Episode, Basis)>> {
    let limit = (limit + query.without_episodes.len()).min(Query::MAX_LIMIT);
    let filter =
        Filter { wing: query.wing.clone(), without_session: query.without_session.clone(), ..Filter::default() };
    if query.is_brief() {
        let latest = brief::latest(&filter.for_rows(parts.indexes.catalog()?.of_user(user)), limit);
        return Ok(parts.indexes.episodes(user, latest)?.into_iter().map(unsought).collect());
    }
    let results =
        search(parts, user, &Query { limit, filter, now: query.now, only_relevant: true, ..Query::new(&query.text) })?;
    notices.extend(results.notices);
    Ok(results.hits.into_iter().map(|hit| (hit.episode, hit.basis)).collect())
}

/// One that was recorded in UTC is still quoted under the user's date.
fn in_zone(mut episode: Episode, parts: &Recall) -> Episode {
    episode.time = parts.clock.local(episode.time);
    episode
}

fn unsought<S>((_, episode): (S, Episode)) -> (Episode, Basis) {
    (episode, Basis::default())
}

/// What texts share if they differ only in case and spacing.
fn gist(text: &str) -> Digest {
    Digest::of(text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase())
}
