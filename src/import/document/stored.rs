//! What the log has of one file: its live passages, and the numbers that are free or were forgotten.

use std::collections::BTreeSet;
use std::path::Path;

use annals_schemas::{Change, Revision, UserId};

use crate::error::Result;
use crate::log::{Key, View};
use crate::store::traces::{Erased, PassageKey, whereabouts};

pub(super) struct Stored {
    /// In the order of their lines.
    pub passages: Vec<Revision>,
    /// The keys of passages that format 1 forgot, and so left no trace of their text.
    pub untraced: Vec<String>,
    /// The numbers of withdrawn passages, and then the first that was never used.
    withdrawn: Vec<u64>,
    unused: u64,
    name: String,
}

enum Slot {
    Live(Box<Revision>),
    Withdrawn,
    Forgotten,
    Unused,
}

impl Stored {
    /// Looks up the passages of the file at `path`, which keys spell as `names`, its present name first. `listed` has
    /// the keys of the known ones, which may have been elsewhere.
    pub fn of(
        log: &dyn View,
        erased: &Erased,
        user: &UserId,
        path: &Path,
        names: &[String],
        listed: &[String],
    ) -> Result<Self> {
        let slot = |key: &str| -> Result<Slot> {
            let key = Key::episode(user, key);
            let (record, erased_at) = (log.find(&key)?, erased.at(&key)?);
            Ok(match record.filter(|record| erased_at < Some(record.seq)).map(|record| record.event.change) {
                Some(Change::Episode(revision)) => Slot::Live(Box::new(revision)),
                Some(_) => Slot::Withdrawn,
                None if erased_at.is_some() => Slot::Forgotten,
                None => Slot::Unused,
            })
        };
        let name = names[0].clone();
        let mut stored = Self { passages: Vec::new(), untraced: Vec::new(), withdrawn: Vec::new(), unused: 1, name };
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
                    Slot::Withdrawn if is_present => stored.withdrawn.push(number),
                    Slot::Forgotten if erased.at(&Key::traced(user, &key))?.is_none() => stored.untraced.push(key),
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
            if let Slot::Live(it) = slot(key)? {
                stored.passages.push(*it);
            }
        }
        stored.passages.sort_by_key(|it| it.episode.metadata.get("line_start").and_then(|line| line.as_u64()));
        Ok(stored)
    }

    /// Keys for new passages. A file that comes back gets those that it had.
    pub fn free_keys(&self) -> impl Iterator<Item = String> {
        let numbers = self.withdrawn.iter().copied().chain(self.unused..);
        numbers.map(|number| PassageKey { file: &self.name, number }.to_string())
    }
}
