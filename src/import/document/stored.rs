//! What the log has of one file: its passages, and the numbers that are free or were forgotten.

use std::collections::BTreeSet;
use std::path::Path;

use annals_schemas::{Change, Revision, UserId};

use crate::error::Result;
use crate::log::{Key, View};
use crate::store::traces::{Erased, PassageKey, sentences, whereabouts};

pub(super) struct Stored {
    /// The live ones, and the withdrawn ones that are coming back, in the order of their lines or pages.
    pub passages: Vec<Revision>,
    /// The keys of passages that format 1 forgot, and so left no trace of their text.
    pub untraced: Vec<String>,
    /// The first number that was never used.
    unused: u64,
    name: String,
}

enum Slot {
    Live(Box<Revision>),
    Withdrawn(Box<Revision>),
    /// Or reclaimed. Either way its number is not used again.
    Forgotten,
    Unused,
}

impl Stored {
    /// Looks up the passages of the file at `path`, which holds `text` and which keys spell as `names`, its present
    /// name first. `listed` has the keys of the known ones, which may have been elsewhere.
    pub fn of(
        log: &dyn View,
        erased: &Erased,
        user: &UserId,
        path: &Path,
        text: &str,
        names: &[String],
        listed: &[String],
    ) -> Result<Self> {
        let slot = |key: &str| -> Result<Slot> {
            let key = Key::episode(user, key);
            let (record, erased_at) = (log.find(&key)?, erased.at(&key)?);
            Ok(match record.filter(|record| erased_at < Some(record.seq)).map(|record| record.event.change) {
                Some(Change::Episode(revision)) => Slot::Live(Box::new(revision)),
                Some(Change::Withdrawal(gone)) if let Some(last) = log.revision(gone.replaces)? => {
                    Slot::Withdrawn(Box::new(last))
                }
                Some(_) => Slot::Forgotten,
                None if erased_at.is_some() => Slot::Forgotten,
                None => Slot::Unused,
            })
        };
        let name = names[0].clone();
        let mut stored = Self { passages: Vec::new(), untraced: Vec::new(), unused: 1, name };
        let mut withdrawn = Vec::new();
        let mut listed: BTreeSet<_> = listed.iter().map(String::as_str).collect();
        log.expect_keys(&mut listed.iter().map(|key| Key::episode(user, key)))?;
        // The known files may be behind another import, and do not say what is forgotten, so the numbers are tried too.
        for (file, is_present) in names.iter().map(|file| (file, *file == names[0])) {
            for number in 1.. {
                let key = PassageKey { file, number }.to_string();
                let is_listed = listed.remove(key.as_str());
                match slot(&key)? {
                    Slot::Live(it) if is_listed || whereabouts(&it).is_some_and(|(file, _)| file == path) => {
                        stored.passages.push(*it);
                    }
                    Slot::Withdrawn(it) => withdrawn.push(*it),
                    Slot::Forgotten if !erased.has_any([Key::traced(user, &key), Key::reclaimed(user, &key)])? => {
                        stored.untraced.push(key)
                    }
                    Slot::Unused => break,
                    _ => {}
                }
                stored.unused += u64::from(is_present);
            }
        }
        // An export has only live passages, so a store that was filled from one has gaps in its numbers.
        for key in listed {
            if let Some(it) = PassageKey::parse(key).filter(|it| it.file == stored.name) {
                stored.unused = stored.unused.max(it.number + 1);
            }
            match slot(key)? {
                Slot::Live(it) => stored.passages.push(*it),
                Slot::Withdrawn(it) => withdrawn.push(*it),
                Slot::Forgotten | Slot::Unused => {}
            }
        }
        // They return with their file, or one by one with their text, unless that may have been forgotten meanwhile.
        let is_live = |old: &str| stored.passages.iter().any(|it| it.episode.text.contains(old));
        let is_back = |old: &str| stored.passages.is_empty() || text.contains(old) && !is_live(old);
        withdrawn.retain(|it| stored.untraced.is_empty() && is_back(&it.episode.text));
        for it in withdrawn {
            let traces = |(_, sentence)| names.iter().map(move |file| Key::sentence(user, file, sentence));
            if !erased.has_any(sentences(&it.episode.text).flat_map(traces))? {
                stored.passages.push(it);
            }
        }
        stored.passages.sort_by_key(|it| ["line_start", "page"].map(|place| it.episode.metadata.get(place)?.as_u64()));
        Ok(stored)
    }

    /// Keys for new passages.
    pub fn free_keys(&self) -> impl Iterator<Item = String> {
        (self.unused..).map(|number| PassageKey { file: &self.name, number }.to_string())
    }
}
