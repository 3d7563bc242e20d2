//! The messages of a session as Gemini CLI rewinds and rewrites them.
//!
//! To compress a session, it writes the messages that it keeps again, with new ids and times, and then removes all the
//! old ones. What it removes was still said, so the old ones stay and the copies go.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use crate::import::fingerprint::Fingerprint;
use crate::import::format::{Transcript, content, injected};
use crate::import::report::Skip;

struct Message {
    /// The first turn that goes if the session is rewound to it.
    first: usize,
    /// Who said what.
    words: Fingerprint,
    is_removed: bool,
}

#[derive(Default)]
pub(super) struct History {
    messages: HashMap<String, Message>,
    /// The messages since the model last replied, which may be copies, with their turns.
    unanswered: Vec<(String, Range<usize>)>,
}

impl History {
    /// Notes a message that gave `turns`.
    pub fn note(&mut self, message: &Value, turns: Range<usize>) {
        let Some(id) = message["id"].as_str().filter(|&id| !self.messages.contains_key(id)) else { return };
        let parts = content::items(&message["content"]).iter().map(|part| content::text_of(part, drop));
        let text = injected::own_words(&parts.collect::<String>()).unwrap_or_default();
        let words = Fingerprint::of([message["type"].as_str().unwrap_or_default(), text.trim()]);
        self.messages.insert(id.to_owned(), Message { first: turns.start, words, is_removed: false });
        if message["type"] == "gemini" && (message["model"].is_string() || message["content"].is_string()) {
            self.unanswered.clear();
        } else {
            self.unanswered.push((id.to_owned(), turns));
        }
    }

    /// Takes back the message `id` and all after it.
    pub fn rewind_to(&mut self, id: &str, out: &mut Transcript) {
        match self.messages.get(id) {
            Some(message) => out.take_back(message.first..out.turns(), Skip::Abandoned),
            None => out.reach_back(),
        }
    }

    /// Removes all messages but those with these `ids`.
    pub fn retain(&mut self, ids: &HashSet<&str>, out: &mut Transcript) {
        out.reach_back();
        let others: Vec<_> = self.messages.keys().filter(|id| !ids.contains(id.as_str())).cloned().collect();
        self.remove(&others.iter().map(String::as_str).collect(), out);
    }

    /// Takes back the copies of the messages with these `ids`.
    pub fn remove(&mut self, ids: &HashSet<&str>, out: &mut Transcript) {
        let mut originals = HashMap::<_, Vec<_>>::new();
        for &id in ids {
            match self.messages.get_mut(id) {
                Some(message) if message.is_removed => {}
                Some(message) => {
                    message.is_removed = true;
                    originals.entry(message.words).or_default().push(message.first);
                }
                None => out.reach_back(),
            }
        }
        originals.values_mut().for_each(|firsts| firsts.sort_unstable());
        // It is the latest messages that are kept.
        for (id, turns) in self.unanswered.drain(..).rev() {
            if let Some(copy) = self.messages.get_mut(&id).filter(|message| !message.is_removed)
                && let Some(first) = originals.get_mut(&copy.words).and_then(Vec::pop)
                && !turns.is_empty()
            {
                copy.first = first;
                out.take_back(turns, Skip::Repeated);
            }
        }
    }
}
