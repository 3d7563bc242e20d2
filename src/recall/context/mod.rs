//! Context for a prompt: the standing part, working memory, current facts, earlier coding work and
//! relevant exchanges, within a budget.

mod asides;
mod brief;
mod excerpt;
mod exchanges;
mod facts;
mod fixes;
mod layout;
mod nearness;
mod precedents;
mod query;
mod quoting;
mod recollection;
mod relevant;
mod remarks;
mod scope;
mod sections;
mod selection;
mod sentence;
mod sifting;
mod standing;
mod turn;
mod unread;
mod work;
mod working;

use std::mem::take;
use std::time::Instant;

use foldhash::HashMap;

use super::associations::Associations;
use super::search::{Found, milliseconds_since};
use crate::error::Result;
use crate::recall::Recall;
pub use excerpt::Excerpt;
use exchanges::Exchanges;
use layout::Budget;
use precedents::Precedents;
pub use query::ContextQuery;
use scope::Scope;
pub use sections::Context;
use sections::Sections;
use selection::Selection;

pub(crate) fn context(parts: &Recall, query: &ContextQuery) -> Result<Context> {
    let (started, budget, timeline) = (Instant::now(), Budget(query.budget), parts.indexes.timeline()?);
    query.filter.validate()?;
    let sightings = fixes::sightings(parts, query, &timeline)?;
    let is_searched = !query.is_brief() && !query.is_an_error;
    let mut found = if is_searched { relevant::find(parts, query, &timeline)? } else { Found::default() };
    let (near, notices) = (HashMap::from_iter(take(&mut found.facts)), take(&mut found.results.notices));
    let record = parts.models.recorded()?.filter(|_| query.has_standing && timeline.facts().next().is_some());
    let vectors = record.as_ref().map(|record| parts.embeddings.of_facts(&timeline, record)).transpose()?;
    let catalog = parts.indexes.catalog()?;
    let scope = Scope::new(query, (&timeline, &*catalog, &*parts.indexes.keywords()?), parts.clock.now())?;

    let model = record.as_ref().and_then(Associations::of).zip(vectors.as_deref());
    let standing = standing::within(budget, &scope, parts.user, model);
    let mut exchanges = Exchanges::new(parts, &scope, &near, budget.for_a_passage());
    let (working, working_cost) = working::latest(&scope, &mut exchanges, (budget.room() - standing.cost) / 2)?;
    let room = budget.room() - standing.cost - working_cost;
    let mut work = Vec::from_iter(fixes::latest(&sightings, &exchanges)?);
    let Precedents { given, read } = precedents::recall(&found.coding, &exchanges)?;
    work.extend(if query.is_brief() { brief::latest_work(&exchanges)? } else { given });
    let has_work = work.iter().any(|it| !it.is_a_pointer);
    let room = room - recollection::settle(&mut work, &mut exchanges, room);
    let mut lines = if query.is_brief() {
        brief::offer(&scope, &mut exchanges)?
    } else {
        relevant::offer(&scope, &mut exchanges, found, &near, &read, has_work)?
    };
    lines.retain(|line| !standing.places.contains(&line.place));
    lines.truncate(budget.candidates());
    let (facts, turns) = Selection::within(room, &exchanges.turns, &lines).chosen();

    let context = Sections { standing: standing.places, working, facts, work, turns }.into_context(&scope, &near);
    let notices = notices.into_iter().chain(standing.notice).collect();
    Ok(Context { notices, took_ms: milliseconds_since(started), ..context })
}
