//! What a log files an event under, so that it is found without reading any other.

use std::fmt;

use annals_schemas::{Change, EpisodeId, Event, Revision, UserId};
use serde::{Deserialize, Serialize};

use super::Key;
use crate::digest::Digest;

/// A user, as indexes and the names of files know them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Owner(pub u64);

impl Owner {
    /// Has every tombstone and notice, and the erasures that name no user.
    pub const STORE: Self = Self(0);

    /// The one that is displayed as `name`.
    pub fn parse(name: &str) -> Option<Self> {
        u64::from_str_radix(name, 16).ok().map(Self).filter(|owner| owner.to_string() == name)
    }

    /// Each one whose outline lists the event.
    pub fn all_of(change: &Change) -> Vec<Self> {
        match change {
            Change::Erasure(it) if it.user == UserId::default() => vec![Self::STORE],
            Change::Erasure(it) if it.keys.notice.is_some() => vec![Self::STORE, (&it.user).into()],
            Change::Tombstone(it) => vec![Self::STORE, (&it.user).into()],
            change => vec![change.user().into()],
        }
    }
}

impl Key {
    /// Whose it is, unless it is the whole store's.
    pub fn owner(&self) -> Option<Owner> {
        let name = self.as_bytes().split(|&byte| byte == 0).next().filter(|name| !name.is_empty())?;
        Some(Owner(Digest::of_bytes(name).0))
    }
}

impl From<&UserId> for Owner {
    fn from(user: &UserId) -> Self {
        Self(Digest::of(user).0)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Digest(self.0).fmt(f)
    }
}

/// What an outline says of an event: enough to tell that it need not be read. Two episodes or sessions may share a mark.
///
/// From the top, it has 32 bits of the episode's mark, 15 of its session's, 15 of the session that started that one,
/// and the kind. This is part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tag(pub u64);

impl Tag {
    const OTHER: u64 = 0;
    const FIRST_REVISION: u64 = 1;
    const REPLACEMENT: u64 = 2;
    const TOMBSTONE: u64 = 3;
    const KIND: u64 = 0b11;
    const SESSION: u64 = 0xfffe_0000;
    const PARENT: u64 = 0x0001_fffc;

    pub fn of(change: &Change) -> Self {
        let rest = match change {
            Change::Episode(Revision { episode, replaces, .. }) => {
                let kind = if replaces.is_some() { Self::REPLACEMENT } else { Self::FIRST_REVISION };
                let (own, parent) = (episode.session.as_deref(), episode.metadata.get("parent_session"));
                let parent = parent.and_then(|it| it.as_str()).or(own);
                Digest::of_optional(own).0 & Self::SESSION | Digest::of_optional(parent).0 & Self::PARENT | kind
            }
            Change::Withdrawal(_) => Self::REPLACEMENT,
            Change::Tombstone(_) => Self::TOMBSTONE,
            _ => Self::OTHER,
        };
        Self(u64::from(change.episode().map_or(0, Self::mark_of)) << 32 | rest)
    }

    pub fn mark_of(episode: EpisodeId) -> u32 {
        episode.short().0
    }

    /// That of the event's episode.
    pub fn mark(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// What tells whether a revision may be in `session`, or in one that it started.
    pub fn in_session(session: &str) -> impl Fn(Self) -> bool + use<> {
        let mark = Digest::of(session).0;
        move |tag| [Self::SESSION, Self::PARENT].iter().any(|bits| (tag.0 ^ mark) & bits == 0)
    }

    pub fn is_first_revision(self) -> bool {
        self.0 & Self::KIND == Self::FIRST_REVISION
    }

    /// Whether it is a later revision or a withdrawal.
    pub fn is_replacement(self) -> bool {
        self.0 & Self::KIND == Self::REPLACEMENT
    }

    pub fn is_tombstone(self) -> bool {
        self.0 & Self::KIND == Self::TOMBSTONE
    }
}

/// All that one event is filed under.
pub(crate) struct Entry {
    pub keys: Vec<Key>,
    pub owners: Vec<Owner>,
    pub tag: Tag,
}

impl Entry {
    pub fn of(event: &Event) -> Self {
        let change = &event.change;
        Self { keys: Key::all_of(event), owners: Owner::all_of(change), tag: Tag::of(change) }
    }
}
