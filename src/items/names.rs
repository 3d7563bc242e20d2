//! What notices call things, and what they take of an item. The recipes are part of the store's format.

use annals_facts::pseudonyms::pseudonyms_in;
use annals_facts::timeline::{claim_key, restates};
use annals_schemas::item::{EpisodeItem, Item, Single, Version};
use annals_schemas::{Assertion, EpisodeId, EventId, ItemName, Metadata, name};

use crate::digest::Digest;
use crate::error::Result;
use crate::tombstone::{ERASED_TEXT, Reading};

/// What the key of another member's episode or statement begins with, so that it is never taken for one's own.
const MEMBER_KEY: &str = "@member:";

/// The field of the metadata that names the other member whose episode it is.
pub(crate) const MEMBER: &str = "member";

/// The key under which a store keeps what another `member` of a shared wing has under `key`. A name has no colon.
pub(crate) fn member_key(member: &str, key: &str) -> String {
    format!("{MEMBER_KEY}{}:{key}", name::normal(member))
}

/// The other member whose key this is, and the key as they have it.
pub(crate) fn member_of(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix(MEMBER_KEY)?.split_once(':')
}

/// What a notice files names under.
pub(crate) fn wing_hash(wing: Option<&str>) -> String {
    wing.map(|wing| Digest::of_name(wing).to_string()).unwrap_or_default()
}

/// Tells whether a notice has a name.
pub(crate) type IsNamed<'a> = dyn FnMut(ItemName) -> Result<bool> + 'a;

/// The names of one episode or statement, and of its parts. Another member's are bound to them, so that their notices
/// reach nothing else.
#[derive(Clone, Copy, Default)]
pub(crate) struct Names<'a> {
    pub member: Option<&'a str>,
    pub key: &'a str,
    pub life: u32,
}

impl<'a> Names<'a> {
    pub fn of(key: &'a str, life: u32) -> Self {
        let (member, key) = member_of(key).map_or((None, key), |(member, key)| (Some(member), key));
        Self { member, key, life }
    }

    /// Those of a thing that has no key.
    pub fn by(member: Option<&'a str>) -> Self {
        Self { member, ..Self::default() }
    }

    /// Those of this life and of each before it, which goes with it.
    pub fn lives(self) -> impl Iterator<Item = Self> + Clone {
        (0..=self.life).map(move |life| Self { life, ..self })
    }

    pub fn episode(self) -> ItemName {
        self.name(format_args!("episode\0{}\0{}", self.life, self.key))
    }

    pub fn statement(self) -> ItemName {
        self.name(format_args!("statement\0{}\0{}", self.life, self.key))
    }

    /// Stands for every turn that is imported into a session.
    pub fn session(self, session: &str) -> ItemName {
        self.name(format_args!("session\0{}\0{session}", self.life))
    }

    /// Stands for what draws on an episode, or was kept of it.
    pub fn id(self, id: EpisodeId) -> ItemName {
        self.name(format_args!("id\0{}\0{id}", self.life))
    }

    pub fn event(self, id: EventId) -> ItemName {
        self.name(format_args!("event\0{id}"))
    }

    /// Stands for an assertion in any store's reading of this episode.
    pub fn reading(self, reading: &Reading) -> ItemName {
        self.name(format_args!("reading\0{}\0{}\0{}", self.life, self.key, reading.claim))
    }

    /// Stands for the assertion that has this [`claim_key`], however it is worded for other members.
    pub fn claim(self, key: &str) -> ItemName {
        self.name(format_args!("claim\0{key}"))
    }

    /// Says that all of the user was to go.
    pub fn user() -> ItemName {
        Self::default().name(format_args!("user"))
    }

    /// What a store calls the thing that its member calls `name`.
    pub fn bind(self, name: ItemName) -> ItemName {
        match self.member {
            Some(member) => hash(&format!("member\0{}\0{}", name::normal(member), name.0)),
            None => name,
        }
    }

    fn name(self, parts: std::fmt::Arguments) -> ItemName {
        self.bind(hash(&parts.to_string()))
    }

    /// Whether the episode goes whole, given its latest revision's session if that is as it was imported.
    pub fn take_episode(self, imported_into: Option<&str>, is_named: &mut IsNamed) -> Result<bool> {
        Ok(is_named(self.episode())? || imported_into.map_or(Ok(false), |session| is_named(self.session(session)))?)
    }

    /// The places of the assertions that go, of those that were read in `episode`.
    pub fn take_assertions(self, episode: EpisodeId, all: &[Assertion], is_named: &mut IsNamed) -> Result<Vec<usize>> {
        let has_barred_words = !all.is_empty() && is_named(self.reading(&Reading::of_any_word(episode)))?;
        let mut named = Vec::new();
        for assertion in all {
            let words = has_barred_words.then(|| Reading::of_each_word(episode, assertion)).into_iter().flatten();
            let readings = words.chain([Reading::of(episode, assertion)]).map(|reading| self.reading(&reading));
            let turns = assertion.draws_on.iter().map(|&turn| self.id(turn));
            let in_outline = has_pseudonym(assertion).then(|| outline_key(episode, assertion));
            let keys = in_outline.into_iter().chain([claim_key(episode, assertion)]);
            let mut names = readings.chain(turns).chain(keys.map(|key| self.claim(&key)));
            if names.try_fold(false, |found, name| is_named(name).map(|is_it| found || is_it))? {
                named.push(assertion);
            }
        }
        let goes = |it: &Assertion| named.iter().any(|&gone| gone == it || restates(it, gone));
        Ok((0..all.len()).filter(|&place| goes(&all[place])).collect())
    }
}

/// Stands for an assertion by what pseudonyms leave of it, so that a store that has its words can still name it.
pub(crate) fn outline_key(episode: EpisodeId, Assertion { kind, predicate, time, .. }: &Assertion) -> String {
    format!("{episode} {kind} {predicate} {}", time.unix_micros())
}

pub(crate) fn has_pseudonym(assertion: &Assertion) -> bool {
    pseudonyms_in(&assertion.sentence()).next().is_some()
}

fn hash(text: &str) -> ItemName {
    ItemName(blake3::hash(text.as_bytes()).to_hex()[..24].to_owned())
}

/// How much of an item was forgotten.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Struck {
    #[default]
    Nothing,
    Part,
    All,
}

/// Takes out of `item` the parts that notices name.
pub(crate) fn strike(item: &mut Item, is_named: &mut IsNamed) -> Result<Struck> {
    fn event<T>(it: &Single<T>) -> ItemName {
        Names::by(it.member.as_deref()).event(it.event.id)
    }
    let is_gone = match item {
        Item::Episode(it) => return strike_episode(it, is_named),
        Item::Kept(Single { change: kept, member, .. }) => {
            let key = kept.episode.to_string();
            let names = Names { key: &key, ..Names::by(member.as_deref()) };
            let struck = remove(names.take_assertions(kept.episode, &kept.assertions, is_named)?, &mut kept.assertions);
            return Ok(if is_named(names.id(kept.episode))? || kept.assertions.is_empty() {
                Struck::All
            } else {
                struck
            });
        }
        Item::Statement(it) => {
            let of_key = it.change.key.as_deref().map(|key| Names::of(key, it.change.life).statement());
            let mut confirmed = it.change.confirms.iter().map(|key| Names::by(it.member.as_deref()).claim(key));
            let is_needless =
                confirmed.try_fold(!it.change.confirms.is_empty(), |all, name| is_named(name).map(|it| all & it))?;
            is_needless || is_named(event(it))? || of_key.map_or(Ok(false), is_named)?
        }
        Item::Alias(it) => is_named(event(it))?,
        Item::Pin(it) => is_named(event(it))?,
        Item::Project(it) => is_named(event(it))?,
    };
    Ok(if is_gone { Struck::All } else { Struck::Nothing })
}

fn strike_episode(item: &mut EpisodeItem, is_named: &mut IsNamed) -> Result<Struck> {
    let EpisodeItem { version, withdrawn, reading, life, .. } = item;
    let Version { episode, embedding, is_as_imported, event, .. } = version;
    let names = Names::of(&episode.key, *life);
    let imported_into = episode.session.as_deref().filter(|_| *is_as_imported && withdrawn.is_none());
    if names.take_episode(imported_into, is_named)? {
        return Ok(Struck::All);
    }
    // A text is named once it has been replaced or withdrawn, so a live one that is named is out of date.
    if episode.text != ERASED_TEXT && is_named(names.event(event.id))? {
        (episode.text, episode.metadata, *embedding) = (ERASED_TEXT.to_owned(), Metadata::new(), None);
        return Ok(if withdrawn.is_some() { Struck::Part } else { Struck::All });
    }
    let Some(read) = reading else { return Ok(Struck::Nothing) };
    if read.of.as_ref().map_or(Ok(false), |of| is_named(names.event(of.event.id)))? {
        *reading = None;
        return Ok(Struck::Part);
    }
    Ok(remove(names.take_assertions(episode.id, &read.assertions, is_named)?, &mut read.assertions))
}

fn remove(places: Vec<usize>, assertions: &mut Vec<Assertion>) -> Struck {
    places.iter().rev().for_each(|&place| drop(assertions.remove(place)));
    if places.is_empty() { Struck::Nothing } else { Struck::Part }
}

/// Names of which a notice must have one to take anything of `item`.
pub(crate) fn names_in(item: &Item) -> Vec<ItemName> {
    let mut names = Vec::new();
    let mut note = |name| {
        names.push(name);
        Ok(false)
    };
    // It fails only if `note` does.
    strike(&mut item.clone(), &mut note).ok();
    names
}
