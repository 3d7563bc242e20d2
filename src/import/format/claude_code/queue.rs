//! What is typed while the agent works. It waits in a queue, and is either dequeued, to be recorded as a prompt, or
//! removed, to be read in mid-turn. Then only some versions record it again, as an attachment.

use std::collections::VecDeque;
use std::ops::Range;

use annals_schemas::{Role, Time};
use serde::Deserialize;
use serde_json::Value;

use crate::import::fingerprint::Fingerprint;
use crate::import::format::{Transcript, content, injected};
use crate::import::report::Skip;

/// It is begun afresh with each prompt.
#[derive(Default)]
pub(super) struct Queue {
    /// What the user typed, without the harness's own notices.
    waiting: VecDeque<String>,
    /// The turns that were made of removed messages.
    removed: VecDeque<Range<usize>>,
    /// How many attachments have come before their messages' removal.
    attached: usize,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.removed.is_empty() && self.attached == 0
    }

    pub fn read(&mut self, record: &Value, out: &mut Transcript) {
        let typed = typed(&record["content"]);
        let operation = record["operation"].as_str().unwrap_or_default();
        let left = match (operation, typed) {
            ("enqueue", typed) => {
                self.waiting.extend(typed);
                None
            }
            (_, Some(typed)) => {
                self.waiting.iter().position(|it| *it == typed).and_then(|place| self.waiting.remove(place));
                Some(typed)
            }
            (_, None) => self.waiting.pop_front_if(|_| record["content"].is_null()),
        };
        let is_read = operation == "remove" && record["reason"].as_str().is_none_or(|it| it.starts_with("absorbed"));
        match left.filter(|_| is_read) {
            None => out.skip(Skip::Bookkeeping),
            Some(_) if self.attached > 0 => {
                self.attached -= 1;
                out.skip(Skip::Repeated);
            }
            Some(text) => {
                let time = Time::deserialize(&record["timestamp"]).map(|time| time.unix_micros().to_le_bytes());
                let id = Fingerprint::of([&text]).then(time);
                out.next_message(Some(&format!("queued-{id}")), &record["timestamp"]);
                (out.thread.is_subagent, out.thread.is_delegated) = (false, false);
                let first = out.turns();
                out.say(0, Role::User, text);
                self.removed.push_back(first..out.turns());
            }
        }
    }

    /// Notes the attachment of a queued message, which stands in place of the queue's own record.
    pub fn note_attachment(&mut self, prompt: &Value, out: &mut Transcript) {
        if typed(prompt).is_some() {
            match self.removed.pop_front() {
                Some(turns) => out.take_back(turns, Skip::Repeated),
                None => self.attached += 1,
            }
        }
    }
}

fn typed(message: &Value) -> Option<String> {
    injected::own_words(&content::text_of(message, drop))
}
