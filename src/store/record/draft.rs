//! An episode on its way to the log, and what it changes in the one that it turns out to be.

use std::sync::Arc;

use annals_schemas::{Descent, Embedding, Episode, Invalid, NewEpisode, Revision, Time, UserId};

use crate::clock::Clock;

/// An episode as a writer sent it.
pub(crate) struct Draft {
    /// With a default for all that was not given. Its time is as written, so that no key depends on the zone.
    pub episode: Episode,
    /// That time as it is to be stored.
    pub local_time: Time,
    pub embedding: Option<Embedding>,
    /// The file that it is imported from.
    pub source: Option<Arc<str>>,
    pub given: Given,
    pub shared_key: Option<SharedKey>,
    /// Given if the episode is to belong to `source` once it has left the file that it came from.
    pub has_left: Option<HasLeft>,
}

/// Whether the file at a path has ceased to hold an episode.
pub(crate) type HasLeft = Box<dyn Fn(&str) -> bool + Send + Sync>;

/// Which fields of a [`Draft`] its writer stated. The others are defaults or inferences, and change no stored episode.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Given {
    pub session: bool,
    pub role: bool,
    pub speaker: bool,
    pub time: bool,
    pub wing: bool,
    pub room: bool,
    /// Otherwise an episode belongs to the file that first held its text.
    pub source: bool,
    /// Whether its source cannot know if it has since been taken back, so that a withdrawal stands.
    pub only_that_it_was_said: bool,
    pub revises: Revises,
}

/// When a draft changes the episode that has its key.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Revises {
    #[default]
    Always,
    /// Its time is that of its source's last change to it. So an old copy undoes nothing, and a later one is the whole truth.
    IfLater,
    Never,
}

impl Given {
    pub fn of(new: &NewEpisode) -> Self {
        Self {
            session: new.session.is_some(),
            role: new.role.is_some(),
            speaker: new.speaker.is_some(),
            time: new.time.is_some(),
            wing: new.wing.is_some(),
            room: new.room.is_some(),
            ..Self::default()
        }
    }
}

/// A second key under which the log may have an imported episode, or another source's that only resembles it.
pub(crate) struct SharedKey {
    pub key: String,
    /// Whether it is the key that format 1 gave. Any other is derived from the words, and is taken if it is free.
    pub is_former: bool,
    /// Whether the draft may change what its file gave under this key before.
    pub may_amend: bool,
}

impl Draft {
    /// All that `new` has counts as given.
    pub fn new(new: NewEpisode, user: UserId, now: Time, clock: &Clock) -> Result<Self, Invalid> {
        let given = Given::of(&new);
        let (mut episode, embedding) = new.complete(user, now)?;
        episode.expires = episode.expires.map(|time| clock.local(time));
        let local_time = clock.local(episode.time);
        Ok(Self { episode, local_time, embedding, source: None, given, shared_key: None, has_left: None })
    }

    /// The revision that it makes by itself.
    pub(super) fn revision(&self) -> Revision {
        let Self { episode, embedding, source, .. } = self;
        let mut episode = episode.clone();
        episode.time = self.local_time;
        Revision::new(episode, embedding.clone(), source.clone())
    }

    /// `old` with the text and all else that was given.
    pub(super) fn applied_to(&self, old: &Revision) -> Revision {
        fn pick<T: Clone>(is_given: bool, new: &T, old: &T) -> T {
            if is_given { new.clone() } else { old.clone() }
        }
        let (new, given, is_rewritten) = (&self.episode, self.given, self.episode.text != old.episode.text);
        let mut episode = old.episode.clone();
        if given.revises == Revises::Never {
            return old.clone();
        }
        episode.wing = pick(given.wing, &new.wing, &episode.wing);
        episode.room = pick(given.room, &new.room, &episode.room);
        if given.revises == Revises::IfLater && self.local_time.unix_micros() <= episode.time.unix_micros() {
            return Revision { episode, ..old.clone() };
        }
        episode.text.clone_from(&new.text);
        episode.session = pick(given.session, &new.session, &episode.session);
        // A resumed session copies its parent's turns, and stamps them with its own branch and way of being run.
        let is_copy = new.session.is_some() && new.session != episode.session;
        episode.role = pick(given.role && !is_copy, &new.role, &episode.role);
        episode.speaker = pick(given.speaker, &new.speaker, &episode.speaker);
        // The same time, written again from another zone, keeps the offset that it was first given.
        let is_same_time = new.time.offset_seconds() == 0 && new.time.may_be_stored_as(episode.time);
        episode.time = pick(given.time && !is_same_time, &self.local_time, &episode.time);
        episode.expires =
            pick(new.expires.is_some() || given.revises == Revises::IfLater, &new.expires, &episode.expires);
        episode.metadata.extend(
            new.metadata.clone().into_iter().filter(|(name, _)| !is_copy || !old.episode.metadata.contains_key(name)),
        );
        let has_moved = is_rewritten || given.source || self.has_left(old);
        Revision {
            episode,
            replaces: old.replaces,
            // A vector stands for one text.
            embedding: pick(is_rewritten || self.embedding.is_some(), &self.embedding, &old.embedding),
            source: pick(self.source.is_some() && has_moved, &self.source, &old.source),
            descent: Descent {
                is_remote: old.descent.is_remote && !(is_rewritten && self.source.is_some()),
                ..old.descent.clone()
            },
        }
    }

    /// Whether `old` came from another file, which no longer holds it.
    pub(super) fn has_left(&self, old: &Revision) -> bool {
        let other = old.source.as_deref().filter(|_| old.source != self.source && !old.descent.is_remote);
        self.has_left.as_ref().zip(other).is_some_and(|(has_left, file)| has_left(file))
    }

    /// Whether it is a later version of what its own file gave under the key `shared`.
    pub(super) fn amends(&self, shared: &SharedKey, old: &Revision) -> bool {
        // A derived session changes as its opening grows, whereas each session may number its own rows.
        let is_same_place = !shared.is_former || self.episode.session == old.episode.session;
        shared.may_amend && is_same_place && self.source.is_some() && self.source == old.source
    }

    /// Whether it tells of the same words, said by the same speaker at the same time, as far as it says.
    pub(super) fn agrees_with(&self, old: &Episode) -> bool {
        let (new, given) = (&self.episode, self.given);
        new.text == old.text
            && (!given.session || new.session == old.session)
            && (!given.role || new.role == old.role)
            && (!given.speaker || new.speaker == old.speaker)
            && (!given.time || new.time.may_be_stored_as(old.time))
    }
}
