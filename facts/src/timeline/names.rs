//! When two spellings name one thing: by normalisation, by an alias or because someone said so, never by similarity.

use std::collections::BTreeMap;
use std::iter;

use annals_schemas::name::normal;
use foldhash::{HashMap, HashSet};

use crate::pseudonyms::pseudonyms_in;

/// The words of a text, less the punctuation around them. `C++` and `Node.js` are one word each, and not `C` or `Node`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_punctuation = |c| ",.;:!?'\"`“”‘()[]".contains(c);
    text.split_whitespace().map(move |word| word.trim_matches(is_punctuation)).filter(|word| !word.is_empty())
}

/// Whether one normal name is the other, or lies in it as whole words.
pub fn overlap(a: &str, b: &str) -> bool {
    let within = |part: &str, whole: &str| {
        whole.contains(part) && {
            let (part, whole): (Vec<_>, Vec<_>) = (words(part).collect(), words(whole).collect());
            !part.is_empty() && whole.windows(part.len()).any(|window| window == part)
        }
    };
    a == b || within(a, b) || within(b, a)
}

/// One user's aliases, by their normal names.
#[derive(Clone, Default)]
pub(super) struct Aliases {
    links: HashMap<String, Link>,
    /// The names whose alias a person has undone.
    undone: HashSet<String>,
}

#[derive(Clone)]
struct Link {
    name: String,
    entity: String,
}

impl Aliases {
    /// Makes `name` stand for `entity`, or for itself again. An alias that would close a circle has no effect.
    pub fn set(&mut self, name: String, entity: Option<String>) {
        match entity {
            Some(entity) if self.leads_to(&entity, &name) => {}
            Some(entity) => drop(self.links.insert(normal(&name), Link { name, entity })),
            None => {
                self.links.remove(&normal(&name));
                self.undone.insert(normal(&name));
            }
        }
    }

    /// Makes "user's sister" stand for the name that she was introduced by, if that was always the same, and a person
    /// has not ruled otherwise.
    pub fn add_implied<'a>(&mut self, introductions: impl Iterator<Item = (&'a String, &'a String)>) {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for (relation, name) in introductions {
            names.entry(normal(relation)).or_default().push((relation, name));
        }
        for (key, mut given) in names {
            // A pseudonym may be of the same person, and so casts no doubt on a name.
            let is_a_name = |(_, name): &(_, &String)| pseudonyms_in(name).next().is_none();
            if given.iter().any(is_a_name) {
                given.retain(is_a_name);
            }
            given.sort_unstable();
            let (relation, name) = given[0];
            let is_agreed = given.iter().all(|(_, other)| self.key(other) == self.key(name));
            if is_agreed && !self.links.contains_key(&key) && !self.undone.contains(&key) {
                self.set(relation.clone(), Some(name.clone()));
            }
        }
    }

    /// Whether `name` is `other`, or stands for it.
    pub fn leads_to(&self, name: &str, other: &str) -> bool {
        let other = normal(other);
        self.chain(name).any(|step| normal(step) == other)
    }

    /// What `name` stands for in the end.
    pub fn resolve<'a>(&'a self, name: &'a str) -> &'a str {
        if self.links.is_empty() { name } else { self.chain(name).last().unwrap_or(name) }
    }

    /// What every name of one entity has in common.
    pub fn key(&self, name: &str) -> String {
        normal(self.resolve(name))
    }

    /// Each alias and what it was tied to, as they were written, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.links.values().map(|link| (&*link.name, &*link.entity))
    }

    fn chain<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        iter::successors(Some(name), |name| self.links.get(&normal(name)).map(|link| &*link.entity))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_overlap_in_whole_words() {
        for (a, b) in [("civic", "honda civic"), ("chicago, illinois", "chicago"), ("?", "?")] {
            assert!(overlap(a, b), "{a} / {b}");
        }
        for (a, b) in
            [("room 101", "room 102"), ("c", "c++"), ("vim", "neovim"), ("acme", "acme's github"), (".", "a.")]
        {
            assert!(!overlap(a, b), "{a} / {b}");
        }
    }

    #[test]
    fn aliases_chain_but_never_circle() {
        let mut aliases = Aliases::default();
        for (name, entity) in [("NYC", "Big Apple"), ("the big apple", "New York"), ("New York", "nyc")] {
            aliases.set(name.into(), Some(entity.into()));
        }
        assert_eq!(["nyc", "New York"].map(|name| aliases.resolve(name)), ["New York"; 2]);
        aliases.set("BIG APPLE".into(), None);
        assert_eq!(aliases.resolve("nyc"), "Big Apple");
    }
}
