//! The tools, as one caller sees them.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use annals::{
    ContextQuery, FactQuery, Filter, Listing, Memory, Mentions, Mode, NewEpisode, NewFact, Query, Role, Selection,
    Status, Time, UserMemory,
};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use serde_json::json;
use tokio::time::timeout;

use super::arguments::{self, Correction, Kind};
use super::reply::{self, Refusal, Reply};
use crate::hook;
use crate::output::count;

/// How long a read waits for an index that is being built or a model that is being downloaded. A write always waits.
const PATIENCE: Duration = Duration::from_secs(3);
const UNDER_WAY: &str = "indexing is under way, or a model is being downloaded";

const MAX_HITS: usize = 25;
const MAX_TURNS: usize = 10;
const MAX_BUDGET: usize = 6000;
/// The most facts or wings in a list, and the most evidence for one fact.
const MAX_LISTED: usize = 50;
const MAX_EVIDENCE: usize = 5;
/// Bytes shown of a hit or a neighbouring turn, and of an episode that is being read.
const PASSAGE_BYTES: usize = 500;
const PAGE_BYTES: usize = 8000;

pub(super) static TOOLS: LazyLock<ToolRouter<Caller>> = LazyLock::new(|| {
    let mut tools = Caller::tool_router();
    for tool in tools.map.values_mut().map(|route| &mut route.attr) {
        arguments::simplify(Arc::make_mut(&mut tool.input_schema));
        tool.annotations.get_or_insert_default().open_world_hint = Some(false);
    }
    tools
});

/// Whom a call is for.
#[derive(Clone)]
pub struct Caller {
    /// The only memories that the tools reach.
    pub user: UserMemory,
    /// The wing of notes that name none.
    pub wing: Option<String>,
    /// The whole store, if the caller may know how it is doing.
    pub store: Option<Memory>,
}

#[tool_router]
impl Caller {
    #[tool(
        description = "Save something for later sessions: a decision and its reason, a fix, a preference, or a diary \
            entry when a session ends. Secrets are redacted.",
        annotations(destructive_hint = false, idempotent_hint = true)
    )]
    async fn remember(&self, Parameters(note): Parameters<arguments::Remember>) -> Reply {
        let role = if note.kind == Kind::Quote { Role::User } else { Role::Assistant };
        let mut new = NewEpisode::new(note.text).role(role).metadata("source", "mcp");
        new.wing = note.wing.or_else(|| self.wing.clone());
        new.room = note.room.or_else(|| (note.kind == Kind::Diary).then(|| "diary".to_owned()));
        // A call that is retried adds nothing, and the same words on another day are news.
        let today = self.user.local_time(Time::now()).date().to_string();
        let identity = json!([today, role, new.wing, new.room, new.text]).to_string();
        let added = self.user.add(new.key(format!("mcp:{:.32}", blake3::hash(identity.as_bytes()).to_hex()))).await?;
        let verb = if added.duplicate { "Already had" } else { "Remembered" };
        Ok(match added.redacted {
            0 => format!("{verb} {}.", added.id),
            secrets => format!("{verb} {}, without {}.", added.id, count(secrets, "secret")),
        })
    }

    #[tool(
        description = "Find earlier messages, tool output, notes and project files, by meaning and by exact words. \
            Gives the best passages with their ids; `read` shows more of one.",
        annotations(read_only_hint = true)
    )]
    async fn search(&self, Parameters(search): Parameters<arguments::Search>) -> Reply {
        let roles = search.role.iter().flat_map(|roles| roles.split([',', '|'])).map(role_named);
        let roles = roles.collect::<Result<Vec<_>, _>>()?;
        let filters = [
            search.wing.map(Filter::wing),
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
        Ok(reply::with_notices(reply::block(hits), "No hits.", results.notices))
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
        let context = promptly(self.user.context(context.wing.into_iter().fold(query, ContextQuery::wing))).await?;
        Ok(reply::with_notices(context.text, "Nothing relevant is stored.", context.notices))
    }

    #[tool(
        description = "Read an episode in full among the turns around it, to see what led to a hit and what came of it.",
        annotations(read_only_hint = true)
    )]
    async fn read(&self, Parameters(read): Parameters<arguments::Read>) -> Reply {
        let turns = read.turns.unwrap_or(if read.offset.is_some() { 0 } else { 3 }).min(MAX_TURNS);
        let id = promptly(self.user.episode_behind(read.id.parse()?)).await?;
        let episodes = promptly(self.user.around(id, turns)).await?;
        Ok(reply::block(episodes.iter().map(|episode| {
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
        description = "List what is true now, or was at a date, about the user, people and projects. Each fact has its \
            dates and the words that it rests on.",
        annotations(read_only_hint = true)
    )]
    async fn facts(&self, Parameters(facts): Parameters<arguments::Facts>) -> Reply {
        let mut query = FactQuery::default();
        (query.about, query.wing, query.as_of) = (facts.about, facts.wing, facts.as_of.map(|end| end.0));
        for kind in facts.kind.iter().flat_map(|kinds| kinds.split([',', '|'])) {
            query = query.kind(kind.parse().map_err(annals::Error::from)?);
        }
        query.history = facts.history.unwrap_or(false);
        let facts = promptly(self.user.facts(query)).await?;
        let (older, latest) = facts.split_at(facts.len().saturating_sub(MAX_LISTED));
        let cut = (!older.is_empty())
            .then(|| format!("{} left out; narrow with `about` or `kind`", count(older.len(), "older fact")));
        Ok(reply::with_notices(reply::block(latest.iter().map(reply::fact)), "No facts.", cut))
    }

    #[tool(
        description = "Show why a fact is believed: who said it and when, what it replaced, and what ended it.",
        annotations(read_only_hint = true)
    )]
    async fn why(&self, Parameters(why): Parameters<arguments::Why>) -> Reply {
        let id = promptly(self.user.resolve(why.id.parse()?)).await?;
        if let annals::Id::Episode(id) = id {
            let episode = promptly(self.user.episode(id)).await?;
            let facts = promptly(self.user.facts(FactQuery::default().read_in(id).history())).await?;
            let said = reply::episode(&self.user, &episode, &reply::clipped(&episode.text, PASSAGE_BYTES));
            return Ok(reply::block([said].into_iter().chain(facts.iter().take(MAX_LISTED).map(reply::fact))));
        }
        let explanation = promptly(self.user.why(self.user.fact_id(id).await?)).await?;
        let fact = &explanation.fact;
        let (older, latest) = fact.evidence.split_at(fact.evidence.len().saturating_sub(MAX_EVIDENCE));
        let lines = [reply::fact(fact)]
            .into_iter()
            .chain(latest.iter().map(|evidence| reply::evidence(&self.user, "asserted_by", evidence)))
            .chain(
                explanation
                    .replaced
                    .iter()
                    .take(MAX_EVIDENCE)
                    .map(|it| json!({"replaced": it.to_string(), "id": it.id})),
            )
            .chain(fact.ended_by.iter().map(|ending| reply::evidence(&self.user, "ended_by", &ending.evidence)))
            .chain(explanation.replaced_by.iter().map(|it| json!({"replaced_by": it.to_string(), "id": it.id})));
        let cut = (!older.is_empty()).then(|| format!("{} left out", count(older.len(), "earlier assertion")));
        Ok(reply::with_notices(reply::block(lines), "", cut))
    }

    #[tool(
        description = "Record a fact that the user has stated or confirmed, never a guess. A value that it replaces \
            stays as history.",
        annotations(destructive_hint = false)
    )]
    async fn add_fact(&self, Parameters(fact): Parameters<arguments::AddFact>) -> Reply {
        let mut new = NewFact::new(fact.subject, fact.predicate, fact.object);
        (new.qualifier, new.wing, new.time, new.replaces) = (fact.qualifier, fact.wing, fact.since, fact.replaces);
        new.until = fact.until.map(|end| end.0);
        Ok(reply::block([reply::fact(&self.user.add_fact(new).await?)]))
    }

    #[tool(
        description = "End or retract a fact that the user says is outdated or wrong. Retracting it restores what it \
            had replaced. Pin or unpin one when the user asks.",
        annotations(destructive_hint = true)
    )]
    async fn correct_fact(&self, Parameters(correction): Parameters<arguments::CorrectFact>) -> Reply {
        let id = self.user.fact_id(correction.id.parse()?).await?;
        let (verb, fact) = match (correction.action, correction.value) {
            (Correction::Pin, _) => ("Pinned", self.user.pin_fact(id, true).await?),
            (Correction::Unpin, _) => ("Unpinned", self.user.pin_fact(id, false).await?),
            (action, Some(value)) => {
                let mut right = annals::Correction::new(value);
                (right.time, right.never_true) = (correction.time, matches!(action, Correction::Retract));
                ("Corrected to", self.user.correct_fact(id, right).await?)
            }
            (Correction::End, None) => ("Ended", self.user.end_fact(id, correction.time).await?),
            (Correction::Retract, None) => ("Retracted", self.user.retract_fact(id).await?),
        };
        Ok(format!("{verb}:\n{}", reply::block([reply::fact(&fact)])))
    }

    #[tool(
        description = "Erase a fact, or episodes or a conversation with the facts that rest on them alone. Only when the \
            user asks: it cannot be undone.",
        annotations(destructive_hint = true)
    )]
    async fn forget(&self, Parameters(forget): Parameters<arguments::Forget>) -> Reply {
        let (user, dry_run) = (&self.user, forget.dry_run.unwrap_or(false));
        let erase = async |selection| {
            let forgotten = if dry_run { user.preview_forget(selection).await } else { user.forget(selection).await };
            forgotten.map(|forgotten| (forgotten, Vec::new()))
        };
        // A context's short ids do not say which kind they are, so each goes by what it names.
        let mut ids = Vec::new();
        for id in forget.episodes.iter().flatten().chain(&forget.fact) {
            ids.push(user.resolve(id.parse()?).await?);
        }
        let (forgotten, still_in) = match (&ids[..], forget.session) {
            ([], Some(session)) => erase(Selection::Session(session)).await?,
            (&[annals::Id::Fact(id)], None) => {
                let keep = Mentions::Keep;
                let fact =
                    if dry_run { user.preview_forget_fact(id, keep).await } else { user.forget_fact(id, keep).await }?;
                (fact.forgotten, fact.still_in)
            }
            ([_, ..], None) => erase(Selection::Episodes(user.episode_ids(ids).await?)).await?,
            _ => return Err(Refusal("give either `episodes`, `session` or `fact`".to_owned())),
        };
        let verb = if dry_run { "Would forget" } else { "Forgot" };
        let done = format!("{verb} {} and {}.", count(forgotten.episodes, "episode"), count(forgotten.facts, "fact"));
        let offer = (!still_in.is_empty()).then(|| {
            let (holders, listed) =
                (count(still_in.len(), "episode"), json!(still_in[..still_in.len().min(MAX_LISTED)]));
            format!("its words are still in {holders}; ask the user whether to forget those too: {listed}")
        });
        Ok(reply::with_notices(String::new(), &done, offer))
    }

    #[tool(
        description = "Count what is remembered, list the wings (projects and people), and show any backlog or fault.",
        annotations(read_only_hint = true)
    )]
    async fn status(&self) -> Reply {
        let mut wings = promptly(self.user.wings()).await?;
        let facts = promptly(self.user.facts(FactQuery::default())).await?.len();
        let episodes: usize = wings.iter().map(|wing| wing.episodes).sum();
        wings.retain(|wing| wing.name.is_some());
        wings.sort_by_key(|wing| Reverse(wing.episodes));
        let totals = json!({"user": self.user.id(), "episodes": episodes, "facts": facts, "wings": wings.len()});
        let largest = wings.iter().take(MAX_LISTED).map(|wing| json!({"wing": wing.name, "episodes": wing.episodes}));

        let mut notices = Vec::new();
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
            notices.extend(hook::Health::of(store.folder()).last_failure.map(|failure| failure.to_string()));
        }
        Ok(reply::with_notices(reply::block([totals].into_iter().chain(largest)), "", notices))
    }
}

impl Caller {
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

/// A read's result, unless it is too long in coming. What it was waiting for goes on.
async fn promptly<T>(read: impl Future<Output = annals::Result<T>>) -> Result<T, Refusal> {
    Ok(timeout(PATIENCE, read).await.map_err(|_| Refusal(format!("{UNDER_WAY}; try again shortly")))??)
}
