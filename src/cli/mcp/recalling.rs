//! The tools that find what was said and done.

use std::cmp::Reverse;

use annals::{ContextQuery, FactQuery, Filter, Listing, Mode, Query, Role, SessionQuery, Status};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use serde_json::json;
use tokio::time::timeout;

use super::arguments;
use super::call::{Call, MAX_LISTED, PATIENCE, UNDER_WAY, promptly};
use super::reply::{self, PASSAGE_BYTES, Reply};
use crate::cli::hook;
use crate::cli::output::count;

const MAX_HITS: usize = 25;
const MAX_TURNS: usize = 10;
const MAX_BUDGET: usize = 6000;
const MAX_SESSIONS: usize = 10;
/// Bytes shown of an episode that is being read.
const PAGE_BYTES: usize = 8000;

#[tool_router(router = recalling, vis = "pub")]
impl Call {
    #[tool(
        description = "Find earlier messages, tool output, notes and project files, by meaning and by exact words. \
            Gives the best passages with their ids; `read` shows more of one.",
        annotations(read_only_hint = true)
    )]
    async fn search(&self, Parameters(search): Parameters<arguments::Search>) -> Reply {
        let roles = search.role.iter().flat_map(|roles| roles.split([',', '|'])).map(role_named);
        let roles = roles.collect::<Result<Vec<_>, _>>()?;
        let filters = [
            Some(self.reach(search.wing.clone()).filter()),
            search.room.map(Filter::room),
            search.session.map(Filter::session),
            (!roles.is_empty()).then(|| Filter::roles(roles)),
            search.since.map(Filter::since),
            search.until.map(|end| Filter::until(end.0)),
            search.filter,
        ];
        let filter = filters.into_iter().flatten().fold(Filter::default(), Filter::and);
        let limit = search.limit.unwrap_or(8).min(MAX_HITS);
        let Some(text) = search.query.filter(|text| !text.trim().is_empty()) else {
            return self.list(search.cursor.into_iter().fold(Listing::new(filter).limit(limit), Listing::cursor)).await;
        };
        let query = Query::new(text).limit(limit).filter(filter);
        let results = match timeout(PATIENCE, self.user.search(query.clone())).await {
            Ok(results) => results?,
            Err(_) => {
                let mut results = promptly(self.user.search(query.mode(Mode::Keyword))).await?;
                results.notices.push(format!("searched by keyword only: {UNDER_WAY}"));
                results
            }
        };
        let hits = results.hits.iter();
        let hits = hits.map(|hit| reply::episode(&self.user, &hit.episode, &hit.passage(PASSAGE_BYTES).to_string()));
        Ok(reply::with_notices(reply::block(hits), "No hits.", self.fitting(search.wing, results.notices).await))
    }

    #[tool(
        description = "Get the current facts and earlier episodes that bear on a task, within a token budget, with \
            outdated ones marked. Call it when you start, unless the conversation already has a <memory> block.",
        annotations(read_only_hint = true)
    )]
    async fn context(&self, Parameters(context): Parameters<arguments::Context>) -> Reply {
        let budget = context.budget.unwrap_or(ContextQuery::DEFAULT_BUDGET).min(MAX_BUDGET);
        let query = ContextQuery::new(context.query.unwrap_or_default())
            .budget(budget)
            .filter(context.filter.unwrap_or_default());
        let query = self.reach(context.wing.clone()).wing().into_iter().fold(query, ContextQuery::wing);
        let query = match &self.project {
            Some(project) if project.is_coding => project.branch.iter().fold(query.for_coding(), ContextQuery::branch),
            _ => query,
        };
        let found = promptly(self.user.context(query)).await?;
        let notices = self.fitting(context.wing, found.notices).await;
        Ok(reply::with_notices(found.text, "Nothing relevant is stored.", notices))
    }

    #[tool(
        description = "Read an episode in full among the turns around it, to see what led to a hit and what came of it.",
        annotations(read_only_hint = true)
    )]
    async fn read(&self, Parameters(read): Parameters<arguments::Read>) -> Reply {
        let turns = read.turns.unwrap_or(if read.offset.is_some() { 0 } else { 3 }).min(MAX_TURNS);
        let id = promptly(self.user.episode_behind(read.id.parse()?)).await?;
        let reach = self.reach(read.wing);
        promptly(self.episode(&reach, id)).await?;
        let episodes = promptly(self.user.around(id, turns)).await?;
        Ok(reply::block(episodes.iter().filter(|episode| reach.has_episode(episode)).map(|episode| {
            if episode.id != id {
                return reply::neighbour(episode, PASSAGE_BYTES);
            }
            let start = episode.text.floor_char_boundary(read.offset.unwrap_or(0));
            let end = episode.text.floor_char_boundary(start + PAGE_BYTES);
            let mut page = reply::episode(&self.user, episode, &episode.text[start..end]);
            page["next_offset"] = (end < episode.text.len()).then_some(end).into();
            page
        })))
    }

    #[tool(
        description = "List earlier sessions, latest first: what was asked and done, files, commits and what was left \
            open.",
        annotations(read_only_hint = true)
    )]
    async fn sessions(&self, Parameters(asked): Parameters<arguments::Sessions>) -> Reply {
        let is_one = asked.session.is_some();
        let query = SessionQuery::new().limit(asked.limit.unwrap_or(5).min(MAX_SESSIONS));
        let query = self.reach(asked.wing).wing().into_iter().fold(query, SessionQuery::wing);
        let query = asked.session.into_iter().fold(query, SessionQuery::session);
        let query = asked.branch.into_iter().fold(query, SessionQuery::branch);
        let query = asked.file.into_iter().fold(query, SessionQuery::file);
        let query = asked.since.into_iter().fold(query, SessionQuery::since);
        let query = asked.until.into_iter().fold(query, |query, end| query.until(end.0));
        let page = promptly(self.user.sessions(asked.cursor.into_iter().fold(query, SessionQuery::cursor))).await?;
        let digests = page.sessions.iter().map(|digest| reply::session(&self.user, digest, is_one));
        let more = page.next.map(|next| format!("for earlier ones, give cursor {}", json!(next)));
        Ok(reply::with_notices(reply::block(digests), "No sessions.", more))
    }

    #[tool(
        description = "Count what is remembered, list the wings (projects and people), and show any backlog or fault.",
        annotations(read_only_hint = true)
    )]
    async fn status(&self, Parameters(status): Parameters<arguments::Status>) -> Reply {
        let only = self.reach(status.wing).wing();
        let mut wings = promptly(self.user.wings()).await?;
        if let Some(name) = &only {
            wings = Vec::from_iter(self.user.wing(name).await.ok());
        }
        let facts = promptly(self.user.facts(only.iter().fold(FactQuery::default(), FactQuery::wing))).await?.len();
        let episodes: usize = wings.iter().map(|wing| wing.episodes).sum();
        wings.retain(|wing| wing.name.is_some());
        wings.sort_by_key(|wing| Reverse(wing.episodes));
        let totals = json!({"user": self.user.id(), "episodes": episodes, "facts": facts, "wings": wings.len()});
        let largest = wings.iter().take(MAX_LISTED).map(|wing| json!({"wing": wing.name, "episodes": wing.episodes}));

        let is_off = self.check_capture().is_err();
        let mut notices = Vec::from_iter(is_off.then(|| "capture is off for this project".to_owned()));
        if let Some(store) = &self.store {
            let Status { pending_embeddings, consolidation, .. } = promptly(store.status()).await?;
            if let pending @ 1.. = pending_embeddings {
                notices.push(format!("indexing is under way: {} found only by keyword", count(pending, "episode")));
            }
            if let backlog @ 1.. = consolidation.backlog {
                notices.push(format!("{} yet to be read for facts", count(backlog, "episode")));
                notices.extend(
                    consolidation.last_error.map(|error| format!("reading for facts last failed with: {error}")),
                );
            }
            // Its cause may name another project's files.
            notices.extend(hook::Health::of(store.folder()).last_failure.map(|failure| match only {
                Some(_) => "a hook has failed; `annals status` says why".to_owned(),
                None => failure.to_string(),
            }));
        }
        Ok(reply::with_notices(reply::block([totals].into_iter().chain(largest)), "", notices))
    }
}

impl Call {
    /// A new project has no wing yet, which is no mistake to be mended with another project's name.
    async fn fitting(&self, asked: Option<String>, notices: Vec<String>) -> Vec<String> {
        match self.wing().filter(|_| asked.is_none() && !notices.is_empty()) {
            Some(own) if self.user.wing(&own).await.is_err() => Vec::new(),
            _ => notices,
        }
    }

    async fn list(&self, listing: Listing) -> Reply {
        let page = promptly(self.user.list(listing)).await?;
        let shown =
            page.episodes.iter().map(|it| reply::episode(&self.user, it, &reply::clipped(&it.text, PASSAGE_BYTES)));
        let more = page.next.map(|next| format!("for earlier ones, give cursor {next}"));
        Ok(reply::with_notices(reply::block(shown), "No episodes.", more))
    }
}

/// A role by its own name, or by what other APIs call it.
fn role_named(name: &str) -> annals::Result<Role> {
    Ok(match name.trim().to_lowercase().as_str() {
        "human" | "me" => Role::User,
        "ai" | "agent" | "bot" | "model" => Role::Assistant,
        "function" | "tool_result" => Role::Tool,
        "doc" | "file" => Role::Document,
        _ => name.parse()?,
    })
}
