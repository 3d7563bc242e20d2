//! Forgetting. It cannot select by an import's path, since no request may name the server's files.

use annals::{EpisodeId, Forgotten, ForgottenFact, Id, Invalid, Mentions, Selection, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::caller::Caller;
use super::episodes::only;
use super::error::{Error, Result};

const SELECTORS: &str = "`id`, `episodes`, `session`, `wing`, `agent` or `run`, `before`, `fact` and `all`";

/// Takes one of `id`, `episodes`, `session`, `wing`, `before`, `fact` and `all`, or else `agent`, `run` or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"session": "move", "dry_run": true}))]
pub struct Forget {
    /// An episode or a fact
    id: Option<Id>,
    /// These episodes
    episodes: Option<Vec<Id>>,
    /// A conversation
    session: Option<String>,
    /// A wing, with its project's facts
    wing: Option<String>,
    /// All of an agent's
    agent: Option<String>,
    /// All of a run's
    run: Option<String>,
    /// All that was said before a time
    before: Option<Time>,
    /// A fact, even a retracted one
    fact: Option<Id>,
    /// With `fact`, the episodes that hold its words too
    #[serde(default)]
    with_episodes: bool,
    /// Everything of the user's. It revokes their tokens, this one included
    #[serde(default)]
    all: bool,
    /// Only count what would go
    #[serde(default)]
    dry_run: bool,
}

/// What was forgotten, or would be.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Forgotten")]
pub struct Outcome {
    #[serde(flatten)]
    forgotten: Forgotten,
    /// For a fact, the episodes that stay and hold its words.
    #[serde(skip_serializing_if = "Option::is_none")]
    still_in: Option<Vec<EpisodeId>>,
}

pub async fn forget(user: Caller, request: Forget) -> Result<Outcome> {
    let Forget { id, episodes, session, wing, agent, run, before, fact, with_episodes, all, dry_run } = request;
    let (episodes, fact) = match id {
        None => (episodes, fact),
        Some(_) if episodes.is_some() || fact.is_some() => return Err(not_one()),
        Some(id) => match user.resolve(id).await? {
            id @ Id::Fact(_) => (None, Some(id)),
            id => (Some(vec![id]), None),
        },
    };
    let named = user.episode_ids(episodes.iter().flatten().copied()).await?;
    let given = [
        episodes.map(|_| Selection::Episodes(named)),
        session.map(Selection::Session),
        wing.map(Selection::Wing),
        Selection::of_agent_and_run(agent, run),
        before.map(Selection::Before),
        all.then_some(Selection::All),
    ];
    match fact {
        Some(id) if given.iter().all(Option::is_none) => {
            let id = user.fact_id(id).await?;
            let mentions = if with_episodes { Mentions::Forget } else { Mentions::Keep };
            let ForgottenFact { forgotten, still_in, .. } = if dry_run {
                user.preview_forget_fact(id, mentions).await
            } else {
                user.forget_fact(id, mentions).await
            }?;
            Ok(Outcome { forgotten, still_in: Some(still_in) })
        }
        Some(_) => Err(not_one()),
        None if with_episodes => Err(Invalid::new("with_episodes", "it needs `fact`").into()),
        None => {
            let selection = only(given, SELECTORS)?;
            let forgotten = if dry_run { user.preview_forget(selection).await } else { user.forget(selection).await }?;
            Ok(Outcome { forgotten, still_in: None })
        }
    }
}

fn not_one() -> Error {
    Invalid::new("request", format!("give exactly one of {SELECTORS}")).into()
}
