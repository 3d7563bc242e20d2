//! What one record of a conversation hands on to the next.

use std::collections::VecDeque;

use annals_schemas::Time;
use annals_schemas::limits::check_name;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edits;
use crate::import::fingerprint::Fingerprint;
use crate::import::project::Workplace;

/// It is saved between imports, so it is small, and holds nothing that was said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::import) struct Thread {
    pub(super) session: Option<String>,
    /// The session that started this one, if a subagent has a session of its own.
    pub(super) parent_session: Option<String>,
    pub(super) checkout: Checkout,
    /// The latest time seen.
    pub(super) time: Option<Time>,
    /// Stands for all the turns so far that had no id.
    pub(super) chain: Fingerprint,
    /// The ids of calls whose results will not be a tool's own output.
    pub(super) awaited: VecDeque<(Fingerprint, Awaited)>,
    pub(super) is_subagent: bool,
    /// Whether another agent, not a person, plays the user.
    pub(super) is_delegated: bool,
    /// Whether a program does.
    pub(super) is_scripted: bool,
    /// Messages of which the format's second copy may still come.
    pub(super) unpaired: VecDeque<Fingerprint>,
    /// The record that the next one follows from, unless something is taken back.
    pub(super) tip: Option<Fingerprint>,
    pub(super) replay: Option<Replay>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Awaited {
    /// What Annals recalls, which is no new memory.
    Memories,
    /// What the user replies to the agent's question.
    Answers,
}

/// A fork's copy of the session that it came from, while that is being read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Replay {
    /// That session, if the copy is known to be the whole of it and nothing else.
    pub original: Option<Box<Thread>>,
    /// Whether the turns have ids that tell when they were first taken.
    pub is_dated: bool,
}

/// Where a session works.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checkout {
    root: Option<String>,
    /// The folder that it is in just now.
    cwd: String,
    /// The URL of its repository's remote, without credentials.
    remote: Option<String>,
    branch: Option<String>,
}

impl Checkout {
    /// Notes the working folder. A step into a folder of the project is not a move to another project.
    pub fn work_in(&mut self, cwd: &str) {
        let inner = self.root.as_deref().and_then(|root| cwd.strip_prefix(root));
        if !inner.is_some_and(|inner| inner.is_empty() || inner.starts_with(['/', '\\'])) {
            self.root = Some(cwd.to_owned());
        }
        self.step_into(cwd);
    }

    /// Notes the folder from which relative paths are meant, which says nothing of the project.
    pub fn step_into(&mut self, cwd: &str) {
        cwd.clone_into(&mut self.cwd);
    }

    /// Notes the branch, if the record tells. A detached head is on none.
    pub fn switch_to(&mut self, branch: &Value) {
        if let Some(branch) = branch.as_str().map(str::trim) {
            let is_branch = branch != "HEAD" && check_name("branch", branch).is_ok();
            self.branch = is_branch.then(|| branch.to_owned());
        }
    }

    pub fn cloned_from(&mut self, url: &Value) {
        self.remote = url.as_str().map(|url| match url.split_once("://") {
            Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit_once('@').map_or(rest, |(_, place)| place)),
            None => url.to_owned(),
        });
    }

    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    pub fn workplace(&self) -> Option<Workplace> {
        self.root.clone().map(|folder| Workplace { folder, remote: self.remote.clone() })
    }

    /// Whether it is in another folder than its workplace's.
    pub fn has_strayed(&self) -> bool {
        self.root.as_ref().is_some_and(|root| *root != self.cwd)
    }

    pub fn files_edited_by(&self, tool: &str, input: &Value) -> Vec<String> {
        edits::files(tool, input, &self.cwd, self.root.as_deref().unwrap_or_default(), self.branch())
    }
}
