//! One call of a tool: whom it is for, where it is made, and what it may therefore reach.

use std::time::Duration;

use annals::{Episode, EpisodeId, Explanation, Fact, Id, Memory, UserMemory};
use serde_json::Value;
use tokio::time::timeout;

use super::place::{Project, Reach};
use super::reply::{self, Refusal};

/// How long a read waits for an index that is being built or a model that is being downloaded. A write always waits.
pub const PATIENCE: Duration = Duration::from_secs(3);
pub const UNDER_WAY: &str = "indexing is under way, or a model is being downloaded";

/// The most facts or wings in a list.
pub const MAX_LISTED: usize = 50;

pub struct Call {
    /// The only memories that the tools reach.
    pub user: UserMemory,
    /// The whole store, if the caller may know how it is doing.
    pub store: Option<Memory>,
    pub project: Option<Project>,
}

impl Call {
    /// What it reaches, if this `wing` was asked for.
    pub fn reach(&self, wing: Option<String>) -> Reach {
        Reach::of(wing, self.project.as_ref())
    }

    /// The project's wing.
    pub fn wing(&self) -> Option<String> {
        self.reach(None).wing()
    }

    /// Refuses to store anything from a project whose capture is off, whichever wing it is meant for.
    pub fn check_capture(&self) -> Result<(), Refusal> {
        match &self.project {
            Some(project) if !project.is_captured => {
                Err(Refusal("nothing was saved, since the user has turned capture off for this project".to_owned()))
            }
            _ => Ok(()),
        }
    }

    pub async fn episode(&self, reach: &Reach, id: EpisodeId) -> Result<Episode, Refusal> {
        Some(self.user.episode(id).await?).filter(|it| reach.has_episode(it)).ok_or_else(out_of_reach)
    }

    pub async fn explain(&self, reach: &Reach, id: Id) -> Result<Explanation, Refusal> {
        let explanation = self.user.why(self.user.fact_id(id).await?).await?;
        Some(explanation).filter(|it| reach.has_fact(&it.fact)).ok_or_else(out_of_reach)
    }
}

/// A fact as a list shows it.
pub fn listed(reach: &Reach, fact: &Fact) -> Value {
    let quote = fact.evidence.iter().rev().find_map(|evidence| evidence.quote.as_deref());
    reply::fact(fact, quote.filter(|_| reach.owns(fact)))
}

pub fn out_of_reach() -> Refusal {
    Refusal(r#"that is another project's; give wing "*" only if the user asks for it"#.to_owned())
}

/// A read's result, unless it is too long in coming. What it was waiting for goes on.
pub async fn promptly<T, E>(read: impl Future<Output = Result<T, E>>) -> Result<T, Refusal>
where
    Refusal: From<E>,
{
    Ok(timeout(PATIENCE, read).await.map_err(|_| Refusal(format!("{UNDER_WAY}; try again shortly")))??)
}
