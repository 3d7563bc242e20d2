//! Picking out some of a user's episodes.

use std::path::{self, Path, PathBuf};

use annals_schemas::{Assertion, Episode, EpisodeId, Origin, Revision, Statement, Time, UserId, name};
use foldhash::HashSet;
use serde_json::Value;

use crate::clock::Clock;
use crate::disk;
use crate::error::{Error, ErrorKind};

/// Some of one user's episodes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// These very episodes. It is an error if the user lacks one.
    Episodes(Vec<EpisodeId>),
    /// Those of a conversation.
    Session(String),
    /// Those filed under a project or person, however its name is spelled.
    Wing(String),
    /// Those of an [agent](crate::NewEpisode::agent).
    Agent(String),
    /// Those of a [run](crate::NewEpisode::run).
    Run {
        /// Its name.
        run: String,
        /// The agent whose run it is, if others have runs of that name.
        agent: Option<String>,
    },
    /// Those imported from a file or folder, which need not exist any more.
    Import(PathBuf),
    /// Those said before a time.
    Before(Time),
    /// Every one.
    All,
}

impl Selection {
    /// Those of an agent, of a run, or of that agent's run; none if neither is named.
    pub fn of_agent_and_run(agent: Option<String>, run: Option<String>) -> Option<Self> {
        match run {
            Some(run) => Some(Self::Run { run, agent }),
            None => agent.map(Self::Agent),
        }
    }

    /// With its time read in the users' zone.
    pub(crate) fn in_zone(self, clock: &Clock) -> Self {
        if let Self::Before(time) = self { Self::Before(clock.local(time)) } else { self }
    }

    /// The test of whether a revision is selected.
    pub(crate) fn matcher(&self) -> Box<dyn Fn(&Revision) -> bool + '_> {
        match self {
            Self::Episodes(ids) => {
                let ids: HashSet<_> = ids.iter().collect();
                Box::new(move |it| it.descent.former_ids.iter().chain([&it.episode.id]).any(|id| ids.contains(id)))
            }
            Self::Session(name) => Box::new(move |it| is_of_session(&it.episode, name)),
            Self::Wing(name) => Box::new(move |it| is_in_wing(it.episode.wing.as_deref(), name)),
            Self::Agent(agent) => Box::new(move |it| has(&it.episode, Episode::AGENT, agent)),
            Self::Run { run, agent } => Box::new(move |it| {
                has(&it.episode, Episode::RUN, run) && agent.iter().all(|agent| has(&it.episode, Episode::AGENT, agent))
            }),
            Self::Import(path) => {
                let root = as_imported(path);
                Box::new(move |it| is_under(it.source.as_deref(), &root))
            }
            Self::Before(time) => Box::new(|it| it.episode.time.unix_micros() < time.unix_micros()),
            Self::All => Box::new(|_| true),
        }
    }

    /// Whether a fact that was stated or imported goes with the selected episodes.
    pub(crate) fn covers_statement(&self, Statement { assertion, origin, source, .. }: &Statement) -> bool {
        match self {
            Self::Import(path) => source.is_some() && is_under(source.as_deref(), &as_imported(path)),
            Self::Before(_) if *origin != Origin::Kept => false,
            _ => self.covers_kept(assertion, assertion.time),
        }
    }

    /// The same for an assertion that has outlived the episode in which it was `said`.
    pub(crate) fn covers_kept(&self, assertion: &Assertion, said: Time) -> bool {
        match self {
            Self::Episodes(_) | Self::Session(_) | Self::Agent(_) | Self::Run { .. } | Self::Import(_) => false,
            Self::Wing(name) => is_in_wing(assertion.wing.as_deref(), name),
            Self::Before(time) => said.unix_micros() < time.unix_micros(),
            Self::All => true,
        }
    }
}

/// A path as an import would have recorded it.
fn as_imported(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    disk::canonical(&path).to_string_lossy().into_owned().into()
}

/// A subagent may have a session of its own, which names the one that started it.
fn is_of_session(Episode { session, metadata, .. }: &Episode, name: &str) -> bool {
    session.as_deref() == Some(name) || metadata.get("parent_session").is_some_and(|parent| parent == name)
}

/// Whether a field of the metadata is `name`, in any form that a filter would take for it.
fn has(episode: &Episode, field: &str, name: &str) -> bool {
    fn is(value: &Value, name: &str) -> bool {
        match value {
            Value::String(text) => text == name,
            Value::Array(items) => items.iter().any(|item| is(item, name)),
            other => serde_json::from_str::<Value>(name).is_ok_and(|named| named == *other),
        }
    }
    episode.metadata.get(field).is_some_and(|value| is(value, name))
}

fn is_in_wing(own: Option<&str>, wing: &str) -> bool {
    own.is_some_and(|own| name::same(own, wing))
}

fn is_under(source: Option<&str>, root: &Path) -> bool {
    source.is_some_and(|source| Path::new(source).starts_with(root))
}

pub(crate) fn no_episode(user: &UserId, id: EpisodeId) -> Error {
    Error::new(ErrorKind::NotFound, format!("user {user} has no episode {id}"))
}
