//! Where the server works, and so which wings a call reaches.

use std::env;
use std::path::{Path, PathBuf};

use annals::{Episode, Fact, Filter, Result, UserMemory};

use crate::cli::hook::project_folder;

/// As a tool's `wing`, or as `--wing`, this is every wing.
pub(super) const EVERY_WING: &str = "*";
/// Clients that start a server in their project's folder, by a word of the name that they give.
const CODING_CLIENTS: [&str; 2] = ["codex", "gemini"];

/// What a server's surroundings say of its project. The default says that it has none.
#[derive(Clone, Default)]
pub(super) struct Place {
    /// The project's folder, as Claude Code names it.
    named: Option<PathBuf>,
    working: Option<PathBuf>,
}

/// The project that a call is made in.
pub(super) struct Project {
    pub wing: String,
    /// Whether it is a coding agent's, as against a wing that was only named.
    pub is_coding: bool,
    pub is_captured: bool,
    pub branch: Option<String>,
}

impl Place {
    pub fn here() -> Self {
        let is_a_project = |folder: &PathBuf| Some(folder) != dirs::home_dir().as_ref();
        match project_folder() {
            Some(named) => Self { named: Some(named.into()).filter(is_a_project), working: None },
            None => Self { named: None, working: env::current_dir().ok().filter(is_a_project) },
        }
    }

    /// The project here, or else the `wing` that was named. It is asked for each call, since wings are renamed and
    /// capture is turned off while a server runs.
    pub async fn project(&self, user: &UserMemory, wing: Option<String>, client: &str) -> Result<Option<Project>> {
        let is_coding = CODING_CLIENTS.iter().any(|name| client.to_lowercase().contains(name));
        let found = match (&self.named, &self.working) {
            (Some(folder), _) => user.project(folder).await?,
            (None, Some(folder)) if is_coding => user.project(folder).await?,
            (None, Some(folder)) => known_repository(user, folder).await?,
            (None, None) => None,
        };
        let (is_coding, is_captured) = (found.is_some(), found.as_ref().is_none_or(|it| it.is_captured));
        let branch = found.as_ref().and_then(|it| it.branch.clone());
        Ok(wing.or(found.map(|it| it.wing)).map(|wing| Project { wing, is_coding, is_captured, branch }))
    }
}

/// Any program may happen to start in a repository, so that counts only if it has a wing, or must not get one.
async fn known_repository(user: &UserMemory, folder: &Path) -> Result<Option<annals::Project>> {
    let is_a_repository = folder.ancestors().any(|it| it.join(".git").exists());
    if !is_a_repository || user.wings().await?.iter().all(|wing| wing.name.is_none()) {
        return Ok(None);
    }
    let Some(project) = user.project(folder).await? else { return Ok(None) };
    Ok((!project.is_captured || user.wing(&project.wing).await.is_ok()).then_some(project))
}

/// The one wing that a call keeps to, if it does.
pub(super) struct Reach(Option<String>);

impl Reach {
    /// The wing that was `asked` for, or else the project's.
    pub fn of(asked: Option<String>, project: Option<&Project>) -> Self {
        Self(asked.or_else(|| Some(project?.wing.clone())).filter(|wing| wing.trim() != EVERY_WING))
    }

    pub fn wing(&self) -> Option<String> {
        self.0.clone()
    }

    pub fn filter(&self) -> Filter {
        self.wing().map(Filter::wing).unwrap_or_default()
    }

    /// The episodes of other wings, if there are any that it does not reach.
    pub fn beyond(&self) -> Option<Filter> {
        Some(!Filter::any([Filter::wing(self.wing()?), Filter::no_wing()]))
    }

    /// Whether it may show an episode that is asked for by its id. One in no wing is no other project's.
    pub fn has_episode(&self, episode: &Episode) -> bool {
        episode.wing.is_none() || self.0.as_deref().is_none_or(|wing| episode.is_in_wing(wing))
    }

    /// The same for a fact. One that is pinned is in every context.
    pub fn has_fact(&self, fact: &Fact) -> bool {
        fact.wing.is_none() || fact.pinned == Some(true) || self.owns(fact)
    }

    /// Whether a fact is its wing's own, or it keeps to none. Any other may have been read in another project's words.
    pub fn owns(&self, fact: &Fact) -> bool {
        self.0.as_deref().is_none_or(|wing| fact.is_in_wing(wing))
    }
}
