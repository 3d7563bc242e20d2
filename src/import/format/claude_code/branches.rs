//! Finds the turns that were rewound or edited away. Nothing marks them: each record names its parent, and a later
//! prompt goes on from where an earlier one did.
//!
//! Parallel calls, retries and hooks branch too, and take nothing back. So only the tree of prompts counts, and each
//! other record belongs to the prompt that it descends from.

use std::collections::HashMap;

use serde_json::Value;

use crate::import::fingerprint::Fingerprint;
use crate::import::format::Transcript;
use crate::import::report::Skip;

/// Where a record stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Place {
    /// Before the first prompt that this reading has seen.
    #[default]
    Opening,
    /// Under the prompt with this number.
    Prompt(usize),
    /// Under nothing, as the first prompt of a session is.
    Top,
    /// Somewhere in the part of the file that an earlier import read.
    Unread,
}

#[derive(Default)]
pub(super) struct Branches {
    places: HashMap<Fingerprint, Place>,
    /// What each prompt follows.
    prompts: Vec<Place>,
    /// Each record's place, after the number of its first turn.
    records: Vec<(usize, Place)>,
    latest: Place,
}

impl Branches {
    /// Notes a record, before its turns are added.
    pub fn note(&mut self, record: &Value, is_prompt: bool, out: &mut Transcript) {
        let [id, parent] = ["uuid", "parentUuid"].map(|field| record[field].as_str().map(|id| Fingerprint::of([id])));
        let Some(id) = id else { return self.records.push((out.turns(), self.latest)) };
        // A compaction writes some records again.
        let place = self.places.get(&id).copied().unwrap_or_else(|| {
            let is_unread = out.is_resumed && parent != out.thread.tip;
            let follows = match parent {
                Some(parent) => {
                    *self.places.entry(parent).or_insert(if is_unread { Place::Unread } else { self.latest })
                }
                None if is_prompt && record.get("parentUuid").is_some() => Place::Top,
                None => self.latest,
            };
            if !is_prompt {
                return follows;
            }
            if matches!(follows, Place::Unread | Place::Top) {
                out.reach_back();
            }
            self.latest = Place::Prompt(self.prompts.len());
            self.prompts.push(follows);
            self.latest
        });
        self.places.insert(id, place);
        self.records.push((out.turns(), place));
        out.thread.tip = (place == self.latest).then_some(id);
    }

    /// Takes back each prompt that a later one replaced, with all that followed from it.
    ///
    /// A branch that went on after another had begun was not replaced: the session is open in two terminals.
    pub fn take_back(&self, out: &mut Transcript) {
        let mut last_under: Vec<_> = (0..self.prompts.len()).collect();
        let (mut is_gone, mut last_sibling) = (vec![false; self.prompts.len()], HashMap::new());
        for (prompt, &follows) in self.prompts.iter().enumerate().rev() {
            is_gone[prompt] = *last_sibling.entry(follows).or_insert(prompt) > last_under[prompt];
            if let Place::Prompt(parent) = follows {
                last_under[parent] = last_under[parent].max(last_under[prompt]);
            }
        }
        for (prompt, &follows) in self.prompts.iter().enumerate() {
            is_gone[prompt] |= matches!(follows, Place::Prompt(parent) if is_gone[parent]);
        }
        let ends = self.records.iter().skip(1).map(|&(first, _)| first).chain([out.turns()]);
        for (&(first, place), end) in self.records.iter().zip(ends) {
            if matches!(place, Place::Prompt(prompt) if is_gone[prompt]) {
                out.take_back(first..end, Skip::Abandoned);
            }
        }
    }
}
