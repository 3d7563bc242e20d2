//! What the readers share: keys, times, sessions and labels for the turns of a conversation.

use std::ops::Range;

use annals_schemas::item::Item;
use annals_schemas::{NewEpisode, Role, Time};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::backlog::{Backlog, TurnName};
use super::thread::Thread;
use super::{Format, injected};
use crate::import::fingerprint::Fingerprint;
use crate::import::found::{Found, Naming, Upload};
use crate::import::recalled;
use crate::import::report::{Skip, Tally};
use crate::store::Given;

/// How many turns wait for a later neighbour's time before they take their file's.
const MAX_UNDATED: usize = 1000;

/// Collects the episodes of one file.
pub(in crate::import) struct Transcript {
    pub thread: Thread,
    pub tally: Tally,
    /// What a full export gives in the place of turns.
    pub items: Vec<Item>,
    /// The documents that the latest record held.
    pub uploads: Vec<Upload>,
    /// The line of the record being read.
    pub line: u64,
    /// Whether the file's earlier part was left to an earlier import.
    pub is_resumed: bool,
    /// Whether a record may take back turns of that part, so that the file must be read from its start.
    pub reaches_back: bool,
    format: Format,
    /// The time of turns that have no dated neighbour: when the file was last written.
    modified: Time,
    /// The source's id for the message being read.
    message: Option<String>,
    backlog: Backlog,
    /// How many of the latest turns have no time yet.
    undated: usize,
    is_leaving_out: bool,
}

/// Something that was said, with its key.
pub(super) struct Turn {
    pub key: String,
    pub role: Role,
    pub text: String,
}

impl Transcript {
    pub fn new(format: Format, modified: Time, thread: Thread, tally: Tally) -> Self {
        let (line, is_resumed, reaches_back, message, undated, is_leaving_out) = Default::default();
        let backlog = Backlog::new(format.is_an_agents());
        Self {
            thread,
            tally,
            items: Vec::new(),
            uploads: Vec::new(),
            line,
            is_resumed,
            reaches_back,
            format,
            modified,
            message,
            backlog,
            undated,
            is_leaving_out,
        }
    }

    /// Takes the turns that need be held no longer, leaving at least the last `held_back`. Of one that was taken
    /// back, it gives the reason.
    pub fn release(&mut self, held_back: usize) -> Vec<Result<Found, Skip>> {
        if self.undated > MAX_UNDATED {
            self.date_the_undated(self.modified);
        }
        self.backlog.release(held_back.max(self.undated), false)
    }

    /// Takes all that is left.
    pub fn finish(&mut self) -> Vec<Result<Found, Skip>> {
        self.date_the_undated(self.modified);
        self.backlog.release(0, true)
    }

    /// The turns that are to be withdrawn if they are stored, and whether this very import may have written some.
    pub fn unwanted(&mut self) -> (Vec<TurnName>, bool) {
        (self.backlog.unwanted(), self.backlog.has_written_in_vain)
    }

    /// How many turns there have been, which is the number of the next.
    pub fn turns(&self) -> usize {
        self.backlog.len()
    }

    /// Whether every turn so far has its time.
    pub fn is_dated(&self) -> bool {
        self.undated == 0
    }

    /// Reads a record that was recovered from a damaged line. No later key rests on it, since 0.1.0 lost such records.
    pub fn aside<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let Thread { session, chain, unpaired, .. } = self.thread.clone();
        let read = read(self);
        if session == self.thread.session {
            (self.thread.chain, self.thread.unpaired) = (chain, unpaired);
        }
        read
    }

    /// Reads messages that are no part of the conversation, only to learn their keys. The caller counts them.
    pub(super) fn leaving_out(&mut self, read: impl FnOnce(&mut Self)) {
        let (tally, was_leaving_out) = (self.tally.clone(), std::mem::replace(&mut self.is_leaving_out, true));
        read(self);
        (self.tally, self.is_leaving_out) = (tally, was_leaving_out);
    }

    /// Takes back this session's `turns`, which may have been stored already.
    pub(super) fn take_back(&mut self, turns: Range<usize>, reason: Skip) {
        self.backlog.take_back(turns, reason, |session| *session == self.thread.session);
    }

    /// Takes back turns of another file, which may have been read a moment ago.
    pub(super) fn take_back_elsewhere(&mut self, names: Vec<TurnName>) {
        self.backlog.has_written_in_vain |= !names.is_empty();
        names.into_iter().for_each(|name| self.backlog.leave_out(name));
    }

    /// Notes that a record refers to one that this reading has not seen.
    pub(super) fn reach_back(&mut self) {
        self.reaches_back = self.is_resumed;
    }

    /// The last `count` episodes, for a reader that holds them back.
    pub(super) fn latest(&mut self, count: usize) -> impl Iterator<Item = &mut NewEpisode> {
        self.backlog.latest().take(count).map(|found| &mut found.episode)
    }

    /// Begins another conversation, which owes nothing to the one before.
    pub(super) fn begin(&mut self, session: Option<&str>, time: &Value) {
        self.date_the_undated(self.modified);
        self.thread = Thread { session: session.map(str::to_owned), chain: first_link(session), ..Thread::default() };
        self.next_message(None, time);
    }

    /// Whether nothing without an id has been said since the conversation began.
    pub(super) fn is_at_beginning(&self) -> bool {
        self.thread.chain == first_link(self.thread.session.as_deref())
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
        let turn = self.name(part, role, text)?;
        self.keep(turn)
    }

    /// Gives a turn its key. Later keys may rest on its role and text as they are here, so this must stay as it was
    /// released. Whatever else is to be made of a turn is done [afterwards](Self::keep).
    pub(super) fn name(&mut self, part: usize, role: Role, text: String) -> Option<Turn> {
        if text.trim().is_empty() {
            self.skip(Skip::Empty);
            return None;
        }
        let text = match role {
            Role::Assistant | Role::Document => text,
            _ => injected::FOR_KEYS.strip(text, |reason| self.skip(reason))?,
        };
        let role = match role {
            Role::User if injected::is_shell_output(&text) => Role::Tool,
            Role::User if self.thread.is_delegated => Role::System,
            role => role,
        };
        Some(Turn { key: self.key(part, role, &text), role, text })
    }

    /// Adds what is worth remembering of a turn.
    pub(super) fn keep(&mut self, turn: Turn) -> Option<&mut NewEpisode> {
        self.keep_found(turn).map(|found| &mut found.episode)
    }

    /// The same, for a reader that has its own say in what a turn changes.
    pub(super) fn keep_found(&mut self, Turn { key, role, text }: Turn) -> Option<&mut Found> {
        let Some(text) = self.worth_keeping(role, text).filter(|_| !self.is_leaving_out) else {
            self.leave_out(key);
            return None;
        };
        let Thread { session, parent_session, checkout, time, is_subagent, is_scripted, .. } = &self.thread;
        let is_a_programs = role == Role::User && (*is_scripted || injected::is_handover(&text));
        let mut episode = NewEpisode::new(text).key(key).role(if is_a_programs { Role::System } else { role });
        let labels = [
            ("source", Some(self.format.as_str().into())),
            ("branch", checkout.branch().map(Value::from)),
            ("subagent", is_subagent.then_some(true.into())),
            ("parent_session", parent_session.as_deref().map(Value::from)),
        ];
        episode.metadata.extend(labels.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        (episode.session, episode.time) = (session.clone(), *time);
        self.undated += usize::from(time.is_none());

        let (workplace, has_strayed) = (checkout.workplace(), checkout.has_strayed());
        let mut found = Found { workplace, has_strayed, ..Found::from(episode) };
        // A tool's transcript is copied with new sessions and times, as when it is resumed, and nobody mends one.
        if self.format == Format::Messages {
            found.given = Given { session: true, speaker: true, time: time.is_some(), ..Given::default() };
            found.naming = Naming::Derived;
        } else {
            // Codex takes turns back in another file than the one that has them.
            found.given = Given { role: true, only_that_it_was_said: self.format == Format::Codex, ..Given::default() };
        }
        self.add(found);
        self.backlog.latest().next()
    }

    pub(super) fn leave_out(&mut self, key: String) {
        self.backlog.leave_out(TurnName { key, session: self.thread.session.clone() });
    }

    /// Gives a conversation's title to the turns from the one numbered `first`.
    pub(super) fn entitle(&mut self, first: usize, title: &Value) {
        if title.as_str().is_some_and(|title| !title.is_empty()) {
            for episode in self.latest(self.turns() - first) {
                episode.metadata.insert("title".to_owned(), title.clone());
            }
        }
    }

    /// Adds an episode just as it is.
    pub(super) fn add(&mut self, found: Found) {
        self.backlog.push(Found { line: Some(self.line), ..found });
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

    fn worth_keeping(&mut self, role: Role, text: String) -> Option<String> {
        let mut text = match role {
            Role::User | Role::System if self.format.is_an_agents() => {
                injected::ALL.strip(text, |reason| self.skip(reason))?
            }
            Role::Assistant if self.format.is_an_agents() && injected::is_stock_reply(&text) => {
                self.skip(Skip::Acknowledgement);
                return None;
            }
            _ => text,
        };
        if !recalled::is_in(&text) {
            return Some(text);
        }
        // A tool's output may be any part of what Annals printed, so all of it goes. Of a message, only those lines do.
        self.skip(Skip::Recalled);
        recalled::blank_out(&mut text);
        Some(text.trim().to_owned()).filter(|rest| role != Role::Tool && !rest.is_empty())
    }

    fn date_the_undated(&mut self, time: Time) {
        let undated = std::mem::take(&mut self.undated);
        self.latest(undated).for_each(|episode| episode.time = Some(time));
    }
}

fn first_link(session: Option<&str>) -> Fingerprint {
    Fingerprint::of([session.unwrap_or_default()])
}
