//! The tools that list facts, and say why they are believed.

use annals::{Evidence, Explanation, FactKind, FactQuery, Id};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use serde_json::json;

use super::arguments;
use super::call::{Call, MAX_LISTED, listed, promptly};
use super::reply::{self, PASSAGE_BYTES, Reply};
use crate::cli::output::count;

/// The most evidence for one fact.
const MAX_EVIDENCE: usize = 5;

#[tool_router(router = explaining, vis = "pub")]
impl Call {
    #[tool(
        description = "List what is true now, or was at a date, about the user, people and projects. Each fact has its \
            dates and the words that it rests on.",
        annotations(read_only_hint = true)
    )]
    async fn facts(&self, Parameters(facts): Parameters<arguments::Facts>) -> Reply {
        let mut query = FactQuery::default();
        let reach = self.reach(facts.wing.clone());
        // What is known of the person is listed in a project only when it is asked about.
        let is_about_someone = facts.about.is_some();
        (query.about, query.wing, query.as_of) =
            (facts.about, facts.wing.and(reach.wing()), facts.as_of.map(|end| end.0));
        for kind in facts.kind.iter().flat_map(|kinds| kinds.split([',', '|'])) {
            query = query.kind(kind.parse().map_err(annals::Error::from)?);
        }
        query.history = facts.history.unwrap_or(false);
        let mut facts = promptly(self.user.facts(query)).await?;
        facts.retain(|fact| {
            let is_general = fact.kind == FactKind::Instruction || fact.pinned == Some(true);
            reach.owns(fact) || reach.has_fact(fact) && (is_about_someone || is_general)
        });
        let (older, latest) = facts.split_at(facts.len().saturating_sub(MAX_LISTED));
        let cut = (!older.is_empty())
            .then(|| format!("{} left out; narrow with `about` or `kind`", count(older.len(), "older fact")));
        Ok(reply::with_notices(reply::block(latest.iter().map(|fact| listed(&reach, fact))), "No facts.", cut))
    }

    #[tool(
        description = "Show why a fact is believed: who said it and when, what it replaced, and what ended it.",
        annotations(read_only_hint = true)
    )]
    async fn why(&self, Parameters(why): Parameters<arguments::Why>) -> Reply {
        let (id, reach) = (promptly(self.user.resolve(why.id.parse()?)).await?, self.reach(why.wing));
        if let Id::Episode(id) = id {
            let episode = promptly(self.episode(&reach, id)).await?;
            let facts = promptly(self.user.facts(FactQuery::default().read_in(id).history())).await?;
            let said = reply::episode(&self.user, &episode, &reply::clipped(&episode.text, PASSAGE_BYTES));
            let facts = facts.iter().filter(|it| reach.has_fact(it)).take(MAX_LISTED).map(|it| listed(&reach, it));
            return Ok(reply::block([said].into_iter().chain(facts)));
        }
        let Explanation { fact, replaced, replaced_by, episodes, .. } = promptly(self.explain(&reach, id)).await?;
        let cite = |shows, evidence: &Evidence| {
            let is_within = episodes.iter().any(|it| Some(it.id) == evidence.episode && reach.has_episode(it));
            reply::evidence(&self.user, shows, evidence, is_within || reach.owns(&fact))
        };
        let (older, latest) = fact.evidence.split_at(fact.evidence.len().saturating_sub(MAX_EVIDENCE));
        let replaced = replaced.iter().filter(|it| reach.has_fact(it)).take(MAX_EVIDENCE);
        let replaced_by = replaced_by.iter().filter(|it| reach.has_fact(it));
        let lines = [listed(&reach, &fact)]
            .into_iter()
            .chain(latest.iter().map(|evidence| cite("asserted_by", evidence)))
            .chain(replaced.map(|it| json!({"replaced": it.to_string(), "id": it.id})))
            .chain(fact.ended_by.iter().map(|ending| cite("ended_by", &ending.evidence)))
            .chain(replaced_by.map(|it| json!({"replaced_by": it.to_string(), "id": it.id})));
        let cut = (!older.is_empty()).then(|| format!("{} left out", count(older.len(), "earlier assertion")));
        Ok(reply::with_notices(reply::block(lines), "", cut))
    }
}
