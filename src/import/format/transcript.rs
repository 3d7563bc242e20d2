//! What the readers share: keys, times, sessions and wings for the turns of a conversation.

use std::collections::VecDeque;

use annals_schemas::limits::check_name;
use annals_schemas::{NewEpisode, Role, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{Format, content, edits, injected};
use crate::import::fingerprint::Fingerprint;
use crate::import::found::{Found, Naming};
use crate::import::project::Workplace;
use crate::import::recalled;
use crate::import::report::{Skip, Tally};
use crate::store::Given;

/// How many turns wait for a later neighbour's time before they take their file's.
const MAX_UNDATED: usize = 1000;
/// How many calls to Annals may await their results at once.
const MAX_OPEN_RECALLS: usize = 64;

/// All that one record hands on to the next. It is saved between imports, so it holds nothing that was said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::import) struct Thread {
    pub(super) session: Option<String>,
    /// The folder that the session works in.
    project: Option<String>,
    /// The folder that it is in just now.
    cwd: String,
    /// The URL of its repository's remote, without credentials.
    remote: Option<String>,
    branch: Option<String>,
    /// The latest time seen.
    time: Option<Time>,
    /// Stands for all the turns so far that had no id.
    pub(super) chain: Fingerprint,
    /// The ids of calls to Annals, whose results are not new memories.
    recalls: VecDeque<Fingerprint>,
    /// Whether another agent, not a person, plays the user.
    pub(super) is_delegated: bool,
    /// Messages of which the format's second copy may still come.
    pub(super) unpaired: VecDeque<Fingerprint>,
}

/// Collects the episodes of one file.
pub(in crate::import) struct Transcript {
    pub thread: Thread,
    pub tally: Tally,
    /// The line of the record being read.
    pub line: u64,
    format: Format,
    /// The time of turns that have no dated neighbour: when the file was last written.
    modified: Time,
    /// The source's id for the message being read.
    message: Option<String>,
    found: Vec<Found>,
    /// How many of the last in `found` have no time yet.
    undated: usize,
}

impl Transcript {
    pub fn new(format: Format, modified: Time, thread: Thread, tally: Tally) -> Self {
        Self { thread, tally, line: 0, format, modified, message: None, found: Vec::new(), undated: 0 }
    }

    /// Takes the episodes that are complete, leaving at least the last `held_back`.
    pub fn release(&mut self, held_back: usize) -> Vec<Found> {
        if self.undated > MAX_UNDATED {
            self.date_the_undated(self.modified);
        }
        self.found.drain(..self.found.len() - held_back.max(self.undated)).collect()
    }

    /// Takes all that is left at the end of the file.
    pub fn finish(&mut self) -> Vec<Found> {
        self.date_the_undated(self.modified);
        self.release(0)
    }

    /// How many episodes have yet to be released.
    pub fn waiting(&self) -> usize {
        self.found.len()
    }

    /// The last `count` episodes, for a reader that holds them back.
    pub(super) fn latest(&mut self, count: usize) -> impl Iterator<Item = &mut NewEpisode> {
        self.found.iter_mut().rev().take(count).map(|found| &mut found.episode)
    }

    /// Begins another conversation, which owes nothing to the one before.
    pub(super) fn begin(&mut self, session: Option<&str>, time: &Value) {
        self.date_the_undated(self.modified);
        let chain = Fingerprint::of([session.unwrap_or_default()]);
        self.thread = Thread { session: session.map(str::to_owned), chain, ..Thread::default() };
        self.next_message(None, time);
    }

    /// Notes the working folder. A step into a folder of the project is not a move to another project.
    pub(super) fn work_in(&mut self, cwd: &str) {
        let inner = self.thread.project.as_deref().and_then(|project| cwd.strip_prefix(project));
        if !inner.is_some_and(|inner| inner.is_empty() || inner.starts_with(['/', '\\'])) {
            self.thread.project = Some(cwd.to_owned());
        }
        self.step_into(cwd);
    }

    /// Notes the folder from which relative paths are meant, which says nothing of the project.
    pub(super) fn step_into(&mut self, cwd: &str) {
        cwd.clone_into(&mut self.thread.cwd);
    }

    /// Notes the branch that is checked out, if the record tells. A detached head is on none.
    pub(super) fn check_out(&mut self, branch: &Value) {
        if let Some(branch) = branch.as_str().map(str::trim) {
            let is_branch = branch != "HEAD" && check_name("branch", branch).is_ok();
            self.thread.branch = is_branch.then(|| branch.to_owned());
        }
    }

    /// Notes the URL of the repository's remote, if the record tells.
    pub(super) fn cloned_from(&mut self, url: &Value) {
        self.thread.remote = url.as_str().map(|url| match url.split_once("://") {
            Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit_once('@').map_or(rest, |(_, place)| place)),
            None => url.to_owned(),
        });
    }

    /// Whether a working folder has been noted.
    pub(super) fn has_project(&self) -> bool {
        self.thread.project.is_some()
    }

    /// Moves on to a message. Without a readable time, it keeps that of the message before.
    pub(super) fn next_message(&mut self, id: Option<&str>, time: &Value) {
        self.message = id.map(str::to_owned);
        if let Ok(time) = Time::deserialize(time) {
            self.thread.time = Some(time);
            self.date_the_undated(time);
        }
    }

    pub(super) fn skip(&mut self, reason: Skip) {
        self.tally.skip(reason, 1);
    }

    /// Adds the text that is `part` of the message, without what a harness or Annals put into it.
    pub(super) fn say(&mut self, part: usize, role: Role, text: String) -> Option<&mut NewEpisode> {
        if text.trim().is_empty() {
            self.skip(Skip::Empty);
            return None;
        }
        let text = match role {
            Role::Assistant | Role::Document => text,
            _ => injected::strip(text, |reason| self.skip(reason))?,
        };
        let role = match role {
            Role::User if injected::is_shell_output(&text) => Role::Tool,
            Role::User if self.thread.is_delegated => Role::System,
            role => role,
        };
        // The key comes first: those of later turns may rest on this one as it was written.
        let key = self.key(part, role, &text);
        let text = self.without_recalled(role, text)?;
        let mut episode = NewEpisode::new(text).key(key).role(role).metadata("source", self.format.as_str());
        episode.session.clone_from(&self.thread.session);
        episode.time = self.thread.time;
        self.undated += usize::from(episode.time.is_none());
        episode.metadata.extend(self.thread.branch.as_deref().map(|branch| ("branch".to_owned(), branch.into())));
        let remote = self.thread.remote.clone();
        let workplace = self.thread.project.clone().map(|folder| Workplace { folder, remote });
        let mut found = Found { workplace, ..Found::from(episode) };
        // A tool's transcript is copied with new sessions and times, as when it is resumed, and nobody mends one.
        if self.format == Format::Messages {
            let time = found.episode.time.is_some();
            found.given = Given { session: true, speaker: true, time, ..Given::default() };
            found.naming = Naming::Derived;
        }
        self.add(found);
        self.latest(1).next()
    }

    /// Adds a tool call, as its name and then its arguments, one a line.
    pub(super) fn call(&mut self, part: usize, call_id: Option<&str>, name: &str, input: &Value) {
        if injected::is_call_to_annals(name, input) {
            if self.thread.recalls.len() == MAX_OPEN_RECALLS {
                self.thread.recalls.pop_front();
            }
            self.thread.recalls.push_back(Fingerprint::of(call_id));
            return self.skip(Skip::Recalled);
        }
        let text = format!("{name}\n{}", content::spell_out(input)).trim_end().to_owned();
        let files = edits::files(name, input, &self.thread.cwd, self.thread.project.as_deref().unwrap_or_default());
        if let Some(episode) = self.say(part, Role::Tool, text) {
            episode.metadata.insert("tool".to_owned(), name.into());
            episode.metadata.extend(call_id.map(call_label));
            episode.metadata.extend((!files.is_empty()).then(|| ("files".to_owned(), files.into())));
        }
    }

    /// Adds what a tool returned.
    pub(super) fn result(&mut self, part: usize, call_id: Option<&str>, output: &Value, is_error: bool) {
        let call = Fingerprint::of(call_id);
        if let Some(place) = self.thread.recalls.iter().position(|&recall| recall == call) {
            self.thread.recalls.remove(place);
            return self.skip(Skip::Recalled);
        }
        let text = content::text_of(output, |reason| self.skip(reason));
        if let Some(episode) = self.say(part, Role::Tool, text) {
            episode.metadata.extend(call_id.map(call_label));
            episode.metadata.extend(is_error.then(|| ("error".to_owned(), true.into())));
        }
    }

    /// Gives a conversation's title to the episodes that came after the first `before` of those waiting.
    pub(super) fn entitle(&mut self, before: usize, title: &Value) {
        if title.as_str().is_some_and(|title| !title.is_empty()) {
            for found in &mut self.found[before..] {
                found.episode.metadata.insert("title".to_owned(), title.clone());
            }
        }
    }

    /// Adds an episode just as it is.
    pub(super) fn add(&mut self, found: Found) {
        self.found.push(Found { line: Some(self.line), ..found });
    }

    /// A UUID names a message wherever it is copied to, as when a session is resumed. Other ids hold only within their
    /// session. A message without one is named by the conversation up to it.
    fn key(&mut self, part: usize, role: Role, text: &str) -> String {
        let format = self.format;
        let message = match &self.message {
            Some(id) if Uuid::try_parse(id).is_ok() => format!("{format}:{id}"),
            Some(id) => format!("{format}:{}:{id}", self.thread.session.as_deref().unwrap_or_default()),
            None => {
                self.thread.chain = self.thread.chain.then([role.as_str(), text]);
                return format!("{format}:{}", self.thread.chain);
            }
        };
        if part == 0 { message } else { format!("{message}#{part}") }
    }

    /// A tool's output may be any part of what Annals printed, so all of it goes. Of a message, only those lines do.
    fn without_recalled(&mut self, role: Role, mut text: String) -> Option<String> {
        if !recalled::is_in(&text) {
            return Some(text);
        }
        self.skip(Skip::Recalled);
        recalled::blank_out(&mut text);
        Some(text.trim().to_owned()).filter(|rest| role != Role::Tool && !rest.is_empty())
    }

    fn date_the_undated(&mut self, time: Time) {
        let undated = std::mem::take(&mut self.undated);
        self.latest(undated).for_each(|episode| episode.time = Some(time));
    }
}

/// The metadata by which a call and its result are paired, since calls that run at once return in any order.
fn call_label(call_id: &str) -> (String, Value) {
    ("call".to_owned(), format!("{:.6}", Fingerprint::of([call_id]).to_string()).into())
}
