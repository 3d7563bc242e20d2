//! What stores should hold once they have exchanged everything, in the plainest terms. It knows no clock.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::EpisodeId;

/// A user, and an episode's key.
pub(super) type Key = (&'static str, String);

/// For each key, how many of its lives are known to have been forgotten.
pub(super) type Ended = BTreeMap<Key, usize>;

struct Write {
    key: Key,
    life: usize,
    mark: String,
    /// The marks of the texts that its writer had seen, and so meant to replace.
    saw: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Model {
    writes: Vec<Write>,
    pub ended: Ended,
    /// Every id that a store has shown for each life of a key.
    ids: BTreeMap<(Key, usize), BTreeSet<EpisodeId>>,
}

impl Model {
    /// The life in which the text with this mark was written.
    pub fn life_of(&self, mark: &str) -> usize {
        self.writes.iter().find(|write| write.mark == mark).expect("a store shows only what was written").life
    }

    pub fn write(&mut self, key: &Key, life: usize, mark: &str, saw: BTreeSet<String>) {
        self.writes.push(Write { key: key.clone(), life, mark: mark.to_owned(), saw });
    }

    pub fn note_id(&mut self, key: &Key, life: usize, id: EpisodeId) {
        self.ids.entry((key.clone(), life)).or_default().insert(id);
    }

    /// For each key that is to be there, the marks that its text may have: those of the writes that no other replaced.
    pub fn episodes(&self) -> BTreeMap<&Key, BTreeSet<&str>> {
        let mut episodes = BTreeMap::<_, BTreeSet<_>>::new();
        for write in self.writes.iter().filter(|write| self.is_alive(&write.key, write.life)) {
            if !self.writes.iter().any(|later| later.saw.contains(&write.mark)) {
                episodes.entry(&write.key).or_default().insert(&*write.mark);
            }
        }
        episodes
    }

    /// The ids that are to resolve, each with its key.
    pub fn ids(&self) -> impl Iterator<Item = (&Key, EpisodeId)> {
        let alive = self.ids.iter().filter(|((key, life), _)| self.is_alive(key, *life));
        alive.flat_map(|((key, _), ids)| ids.iter().map(move |&id| (key, id)))
    }

    /// The marks that no file may hold.
    pub fn forgotten_marks(&self) -> Vec<String> {
        self.writes.iter().filter(|it| !self.is_alive(&it.key, it.life)).map(|it| it.mark.clone()).collect()
    }

    fn is_alive(&self, key: &Key, life: usize) -> bool {
        life >= self.ended.get(key).copied().unwrap_or_default()
    }
}
