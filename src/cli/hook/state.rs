//! What one run of the hook leaves for the next: small files of ids, paths and times, any of which may be lost.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, iter};

use annals::{Context, ContextQuery, EpisodeId, FactId, Memory, Time, UserId};
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::client::Client;
use crate::cli::files::{self, Durability};

/// As long as Claude Code keeps a transcript by default.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);
/// The most ids of each kind that a session is known to hold. What it was given earlier may be given again.
const MAX_HELD: usize = 400;
/// How many of a folder's latest sessions a new one looks in on.
const EARLIER_SESSIONS: usize = 4;

/// What a session has in its context window, and so need not be told.
#[derive(Default, Serialize, Deserialize)]
pub struct Held {
    episodes: Vec<EpisodeId>,
    facts: Vec<FactId>,
    /// When it was last compacted, and so lost its own earlier turns.
    compacted: Option<Time>,
}

impl Held {
    pub fn after_compaction() -> Self {
        Self { compacted: Some(Time::now()), ..Self::default() }
    }

    pub fn compacted(&self) -> Option<Time> {
        self.compacted
    }

    pub fn leave_out_of(&self, query: ContextQuery) -> ContextQuery {
        query.without_episodes(self.episodes.iter().copied()).without_facts(self.facts.iter().copied())
    }

    pub fn add(&mut self, context: &Context) {
        self.episodes.extend(context.episodes.iter().map(|excerpt| excerpt.episode.id));
        self.facts.extend(context.facts.iter().map(|fact| fact.id));
        self.episodes.drain(..self.episodes.len().saturating_sub(MAX_HELD));
        self.facts.drain(..self.facts.len().saturating_sub(MAX_HELD));
    }
}

/// One user's sessions that the hook has seen.
pub struct Sessions {
    folder: PathBuf,
    user: UserId,
}

impl Sessions {
    /// They are kept where forgetting reaches them, since a fact's id is derived from its words.
    pub fn new(memory: &Memory, user: UserId) -> Self {
        Self { folder: memory.scratch_folder().join("sessions"), user }
    }

    pub fn get(&self, session: &str) -> Option<Held> {
        load(&self.path_of(session))
    }

    pub fn put(&self, session: &str, held: &Held) -> Result<()> {
        save(&self.path_of(session), held)
    }

    /// Notes that `transcript` is the latest of a client's in `folder`, and gives those that came before it.
    pub fn begin(&self, client: Client, folder: &str, transcript: &Path) -> Result<Vec<PathBuf>> {
        let list = self.path_of(&format!("{}\n{folder}", client.name()));
        let earlier: Vec<PathBuf> = load(&list).unwrap_or_default();
        let others = earlier.iter().map(PathBuf::as_path).filter(|&other| other != transcript);
        save(&list, &iter::once(transcript).chain(others).take(EARLIER_SESSIONS).collect::<Vec<_>>())?;
        Ok(earlier)
    }

    /// Drops every user's sessions that have long been silent. One that cannot be dropped now can be next time.
    pub fn prune(&self) {
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = file.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                fs::remove_file(file.path()).ok();
            }
        }
    }

    fn path_of(&self, session: &str) -> PathBuf {
        self.folder.join(format!("{:.32}", blake3::hash(format!("{}/{session}", self.user).as_bytes()).to_hex()))
    }
}

/// A file that is missing or torn says nothing.
pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    files::replace(path, &serde_json::to_vec(value)?, Durability::Disposable)
}
