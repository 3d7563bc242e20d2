use annals::{Fact, FactKind, FactQuery, Filter, Invalid, Result, UserMemory};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::EndTime;

const DEFAULT_HOPS: usize = 2;

// Which facts count.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Scope {
    /// Only this project's facts
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    pub wing: Option<String>,
    /// Only facts that were read in episodes of this agent
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    agent: Option<String>,
    /// Only facts that were read in episodes of this run
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    run: Option<String>,
    /// What was true then; a plain date means its end
    #[arg(long, value_name = "TIME")]
    as_of: Option<EndTime>,
    /// What was believed then, leaving out what was learned later
    #[arg(long, value_name = "TIME")]
    known_at: Option<EndTime>,
    /// Only this kind, or any of several: attribute, state, event, plan, instruction or decision
    #[arg(long, value_delimiter = ',')]
    #[serde(default)]
    kind: Vec<FactKind>,
    /// Facts that have ended, too
    #[arg(long)]
    #[serde(default)]
    history: bool,
}

impl Scope {
    fn about(self, entity: Option<String>) -> FactQuery {
        let mut query = FactQuery::default();
        (query.about, query.wing, query.kinds, query.history) = (entity, self.wing, self.kind, self.history);
        (query.as_of, query.known_at) = (self.as_of.map(|end| end.0), self.known_at.map(|end| end.0));
        self.agent.map(Filter::agent).into_iter().chain(self.run.map(Filter::run)).fold(query, FactQuery::filter)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct FactList {
    /// In the order in which they began or, for a path, from its start to its end.
    pub facts: Vec<Fact>,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Facts {
    /// Only facts that name this person, place or thing
    #[arg(long, value_name = "ENTITY")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    about: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
}

impl Facts {
    pub async fn find(self, user: &UserMemory) -> Result<FactList> {
        Ok(FactList { facts: user.facts(self.scope.about(self.about)).await? })
    }
}

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Graph {
    /// Where to start [default: the whole graph]
    #[serde(default, deserialize_with = "super::unless_blank")]
    entity: Option<String>,
    /// How many facts away to go [default: 2]
    #[arg(long, value_name = "N", requires = "entity")]
    hops: Option<usize>,
    /// Find a shortest path to this entity
    #[arg(long, value_name = "ENTITY", requires = "entity", conflicts_with = "hops")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    pub to: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
}

impl Graph {
    /// None if a path is asked for, and there is none.
    pub async fn find(self, user: &UserMemory) -> Result<Option<Vec<Fact>>> {
        match (self.entity, self.to, self.hops) {
            (Some(from), Some(to), None) => user.path(from, to, self.scope.about(None)).await,
            (_, Some(_), _) => Err(Invalid::new("to", "it needs `entity`, and cannot go with `hops`").into()),
            (entity, None, hops) => {
                user.facts(self.scope.about(entity).hops(hops.unwrap_or(DEFAULT_HOPS))).await.map(Some)
            }
        }
    }
}
