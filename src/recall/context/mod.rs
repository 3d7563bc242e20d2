//! Context for a prompt: the standing part, working memory, current facts and relevant exchanges, within a budget.

mod brief;
mod excerpt;
mod exchanges;
mod facts;
mod layout;
mod query;
mod quoting;
mod relevant;
mod scope;
mod sections;
mod selection;
mod sentence;
mod standing;
mod turn;
mod working;

use std::time::Instant;

use annals_schemas::UserId;
use foldhash::HashMap;

use super::associations::Associations;
use super::search::{Found, milliseconds_since};
use crate::error::Result;
use crate::recall::Recall;
pub use excerpt::Excerpt;
use exchanges::Exchanges;
use layout::Budget;
pub use query::ContextQuery;
use scope::Scope;
pub use sections::Context;
use sections::Sections;
use selection::Selection;

pub(crate) fn context(parts: &Recall, user: &UserId, query: &ContextQuery) -> Result<Context> {
    let (started, budget, timeline) = (Instant::now(), Budget(query.budget), parts.indexes.timeline(user)?);
    query.filter.validate()?;
    let Found { results, facts, .. } =
        if query.is_brief() { Found::default() } else { relevant::find(parts, user, query, &timeline)? };
    let near = HashMap::from_iter(facts);
    let record = parts.models.recorded()?.filter(|_| query.has_standing && timeline.facts().next().is_some());
    let vectors = record.as_ref().map(|record| parts.embeddings.of_facts(&timeline, record)).transpose()?;
    let catalog = parts.indexes.catalog()?;
    let scope =
        Scope::new(query, user, (&timeline, catalog.of_user(user), &*parts.indexes.keywords()?), parts.clock.now())?;

    let model = record.as_ref().and_then(Associations::of).zip(vectors.as_deref());
    let standing = standing::within(budget, &scope, user, model);
    let mut exchanges = Exchanges::new(parts, user, &scope, &near, budget.for_a_passage());
    let (working, working_cost) = working::latest(&scope, &mut exchanges, (budget.room() - standing.cost) / 2)?;
    let mut lines = if query.is_brief() {
        brief::offer(&scope, &mut exchanges)?
    } else {
        relevant::offer(&scope, &mut exchanges, results.hits, &near)?
    };
    lines.retain(|line| !standing.places.contains(&line.place));
    lines.truncate(budget.candidates());
    let (facts, turns) =
        Selection::within(budget.room() - standing.cost - working_cost, &exchanges.turns, &lines).chosen();

    let context = Sections { standing: standing.places, working, facts, turns }.into_context(&scope, &near);
    let notices = results.notices.into_iter().chain(standing.notice).collect();
    Ok(Context { notices, took_ms: milliseconds_since(started), ..context })
}
