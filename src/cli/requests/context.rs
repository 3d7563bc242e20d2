use annals::{ContextQuery, EpisodeId, FactId, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filters::Filters;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Context {
    /// The prompt, or any text; without one, the opening brief
    #[arg(skip)]
    pub query: Option<String>,
    /// Add this conversation's latest turns
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    session: Option<String>,
    /// The most tokens [default: 1500]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Leave out the standing part: instructions, what is dangerous to forget, and pinned facts
    #[arg(long)]
    #[serde(default)]
    without_standing: bool,
    /// The prompt is a coding agent's: personal facts are given only if they bear on it
    #[arg(long)]
    #[serde(default)]
    coding: bool,
    /// The git branch that the agent is on; earlier work on it comes first
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    branch: Option<String>,
    /// Recall nothing from this conversation
    #[arg(long, value_name = "SESSION")]
    without_session: Option<String>,
    /// Leave out these episodes, such as those of an earlier context in the same prompt
    #[arg(skip)]
    without_episodes: Option<Vec<EpisodeId>>,
    /// Leave out these facts
    #[arg(skip)]
    without_facts: Option<Vec<FactId>>,
    /// When the query is asked: it anchors "last week", and never filters [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
    #[command(flatten)]
    #[serde(flatten)]
    filters: Filters,
}

impl From<Context> for ContextQuery {
    fn from(request: Context) -> Self {
        let mut query = Self::new(request.query.unwrap_or_default()).filter(request.filters.with(None));
        query = request.budget.into_iter().fold(query, Self::budget);
        query = request.session.into_iter().fold(query, Self::session);
        query = if request.without_standing { query.without_standing() } else { query };
        query = if request.coding { query.for_coding() } else { query };
        query = request.branch.into_iter().fold(query, Self::branch);
        query = request.without_session.into_iter().fold(query, Self::without_session);
        query = request.without_episodes.into_iter().fold(query, Self::without_episodes);
        query = request.without_facts.into_iter().fold(query, Self::without_facts);
        request.now.into_iter().fold(query, Self::now)
    }
}
