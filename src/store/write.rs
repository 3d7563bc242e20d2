//! What can be written to the log, and what may become of it.

use std::sync::Arc;

use annals_schemas::item::Item;
use annals_schemas::{
    Alias, Assertion, Episode, EpisodeId, Extraction, FactKind, Notice, Pin, ProjectNote, Reason, Rewording, Seq,
    Statement, UserId,
};

use super::record::Draft;
use crate::items::{Names, names_in};
use crate::log::{Key, Owner};
use crate::redact::{private, redact, redact_fields, redact_object};
use crate::tombstone::Reading;

/// Something to be recorded, unless the log already says it.
pub(crate) enum Write {
    /// Adds an episode, or updates the one with its key, which keeps its id.
    Episode(Draft, IfForgotten),
    /// Gives the revision at `seq` other labels, if it is still the latest.
    Relabel {
        seq: Seq,
        episode: Episode,
    },
    /// The same for any change. What was read from another text goes with that text.
    Update {
        seq: Seq,
        episode: Episode,
    },
    /// Takes the episode with this key out of the results.
    Withdraw {
        user: UserId,
        key: String,
    },
    /// Records an extraction, if its source is still the latest revision and `previous` still its latest extraction.
    Extraction {
        extraction: Extraction,
        previous: Option<Seq>,
    },
    Statement(Statement, IfForgotten),
    Alias(Alias),
    Pin(Pin),
    /// Records a note, if `previous` is still its user's latest.
    Project {
        note: ProjectNote,
        previous: Option<Seq>,
    },
    /// Records a tombstone.
    Tombstone(NewTombstone),
    /// Erases keys under which nothing is stored, so that imports skip what they stand for.
    Erase(Vec<Key>),
    /// Merges what another store has with what this one has.
    Item(Item, Carrier),
    /// Records another store's notice.
    Notice {
        notice: Notice,
        via: Arc<str>,
    },
}

/// What brought an item.
#[derive(Clone, PartialEq)]
pub(crate) enum Carrier {
    /// The target at which the store has this name. Its items are taken as they are, so that all stores agree.
    Sync(Arc<str>),
    /// A file, which anyone may have edited.
    Import(IfForgotten),
}

impl Carrier {
    pub(super) fn via(&self) -> Option<&str> {
        if let Self::Sync(via) = self { Some(via) } else { None }
    }
}

/// An assertion that goes, by what links call it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Claim {
    pub episode: EpisodeId,
    pub key: String,
    pub wing: Option<String>,
}

/// What a write does if its key has been erased, and not written since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfForgotten {
    Write,
    Skip,
}

/// What a [`Tombstone`](annals_schemas::Tombstone) is to name.
#[derive(Default)]
pub(crate) struct NewTombstone {
    pub user: UserId,
    pub is_whole_user: bool,
    pub episodes: Vec<EpisodeId>,
    /// Statements, aliases, pins and extractions that go, and superseded revisions that lose their text.
    pub events: Vec<Seq>,
    /// Extractions from `episodes` that stay, with their attributes and these other kinds, but without quotes.
    pub kept: Vec<Seq>,
    pub kept_kinds: Vec<FactKind>,
    /// What other episodes are no longer to assert, however often they are read.
    pub readings: Vec<Reading>,
    /// Episodes that lose all between their first revision and a later one.
    pub shortened: Vec<(EpisodeId, Seq, Seq)>,
    pub reworded: Vec<Rewording>,
    /// Whether it only makes room. Then it takes no episode that is live, and bars nothing from being imported again.
    pub is_reclaiming: bool,
    /// What its notice says; none if other stores are not to know. The next two are for that notice alone.
    pub reason: Option<Reason>,
    pub claims: Vec<Claim>,
    /// The session that `episodes` are all there is of.
    pub session: Option<String>,
}

impl Write {
    /// Those whose events it may add. All that erase are the store's too, since they must agree on one salt.
    pub(super) fn owners(&self) -> impl Iterator<Item = Owner> + use<> {
        let user = match self {
            Self::Episode(Draft { episode, .. }, _) | Self::Relabel { episode, .. } | Self::Update { episode, .. } => {
                Some(&episode.user)
            }
            Self::Withdraw { user, .. }
            | Self::Extraction { extraction: Extraction { user, .. }, .. }
            | Self::Statement(Statement { user, .. }, _)
            | Self::Alias(Alias { user, .. })
            | Self::Pin(Pin { user, .. })
            | Self::Project { note: ProjectNote { user, .. }, .. }
            | Self::Tombstone(NewTombstone { user, .. }) => Some(user),
            Self::Item(item, _) => Some(item.user()),
            Self::Erase(_) | Self::Notice { .. } => None,
        };
        let may_erase = match self {
            Self::Item(Item::Episode(it), _) => it.life > 0,
            other => matches!(other, Self::Tombstone(_) | Self::Erase(_) | Self::Notice { .. }),
        };
        user.map(Owner::from).into_iter().chain(may_erase.then_some(Owner::STORE))
    }

    /// The keys that recording it will look up if the log has notices.
    pub(super) fn noticed_keys(&self) -> Vec<Key> {
        let (owner, names) = match self {
            Self::Episode(Draft { episode, shared_key, .. }, _) => {
                let keys = shared_key.iter().map(|shared| &shared.key).chain([&episode.key]);
                let session = episode.session.iter().map(|session| Names::default().session(session));
                let names = keys.map(|key| Names::of(key, 0).episode()).chain(session);
                (Owner::from(&episode.user).to_string(), names.collect())
            }
            Self::Item(item, _) => (Owner::from(item.user()).to_string(), names_in(item)),
            Self::Notice { notice, .. } => (notice.owner.clone(), notice.names.values().flatten().cloned().collect()),
            _ => return Vec::new(),
        };
        names.iter().map(|name| Key::noticed(&owner, name)).collect()
    }

    /// The keys that recording it will look up.
    pub(super) fn keys(&self) -> Vec<Key> {
        match self {
            Self::Episode(Draft { episode, shared_key, source, .. }, _) => {
                let keys = shared_key.iter().map(|shared| &shared.key).chain([&episode.key]);
                let of_row = Key::row(episode).into_iter().chain(Key::place(episode, source.as_deref()));
                keys.map(|key| Key::episode(&episode.user, key)).chain(of_row).collect()
            }
            Self::Relabel { episode, .. } | Self::Update { episode, .. } => vec![Key::id(&episode.user, episode.id)],
            Self::Withdraw { user, key } => vec![Key::episode(user, key)],
            Self::Extraction { extraction: Extraction { user, episode, source, .. }, .. } => {
                vec![Key::id(user, *episode), Key::extraction(user, *source)]
            }
            Self::Statement(it, _) => it.key.iter().map(|key| Key::statement(&it.user, key)).collect(),
            Self::Project { note, .. } => vec![Key::project_notes(&note.user)],
            Self::Item(Item::Episode(it), _) => {
                let Episode { user, key, id, .. } = &it.version.episode;
                vec![Key::episode(user, key), Key::id(user, *id)]
            }
            Self::Alias(_) | Self::Pin(_) | Self::Erase(_) | Self::Item(..) | Self::Notice { .. } => Vec::new(),
            Self::Tombstone(it) => it.episodes.iter().map(|&id| Key::id(&it.user, id)).collect(),
        }
    }

    /// Takes out what its writer marked private.
    pub(super) fn hide_private(&mut self) {
        fn in_episode(episode: &mut Episode) {
            private::hide(&mut episode.text);
            private::edit_fields(&mut episode.metadata, &mut private::hide);
        }
        fn in_assertion(it: &mut Assertion) {
            let optional = it.qualifier.iter_mut().chain(&mut it.quote).chain(&mut it.text);
            optional.chain([&mut it.subject, &mut it.object]).for_each(|text| _ = private::hide(text));
        }
        match self {
            Self::Episode(Draft { episode, .. }, _) | Self::Update { episode, .. } => in_episode(episode),
            Self::Statement(it, _) => in_assertion(&mut it.assertion),
            Self::Item(Item::Episode(it), Carrier::Import(_)) => {
                it.versions_mut().for_each(|it| in_episode(&mut it.episode))
            }
            Self::Item(Item::Statement(it), Carrier::Import(_)) => in_assertion(&mut it.change.assertion),
            _ => {}
        }
    }

    /// Replaces the secrets in all that a caller wrote freely, and counts them. An extraction only quotes the log.
    pub(super) fn redact(&mut self) -> usize {
        match self {
            Self::Episode(Draft { episode, .. }, _) | Self::Relabel { episode, .. } | Self::Update { episode, .. } => {
                redact_episode(episode)
            }
            Self::Statement(it, _) => redact_assertion(&mut it.assertion),
            Self::Alias(alias) => redact_alias(alias),
            // A reply can be known for a secret only beside its question.
            Self::Extraction { extraction, .. } => extraction
                .assertions
                .extract_if(.., |it| it.text.clone().is_some_and(|mut text| redact(&mut text) > 0))
                .count(),
            Self::Item(item, Carrier::Import(_)) => match item {
                Item::Episode(it) => {
                    let read = it.reading.iter_mut().flat_map(|reading| &mut reading.assertions);
                    read.map(redact_assertion).sum::<usize>()
                        + it.versions_mut().map(|it| redact_episode(&mut it.episode)).sum::<usize>()
                }
                Item::Kept(it) => it.change.assertions.iter_mut().map(redact_assertion).sum(),
                Item::Statement(it) => redact_assertion(&mut it.change.assertion),
                Item::Alias(it) => redact_alias(&mut it.change),
                Item::Pin(_) | Item::Project(_) => 0,
            },
            Self::Withdraw { .. }
            | Self::Pin(_)
            | Self::Project { .. }
            | Self::Tombstone(_)
            | Self::Erase(_)
            | Self::Item(_, Carrier::Sync(_))
            | Self::Notice { .. } => 0,
        }
    }
}

fn redact_episode(episode: &mut Episode) -> usize {
    redact(&mut episode.text) + redact_fields(&mut episode.metadata)
}

fn redact_assertion(it: &mut Assertion) -> usize {
    let in_object = redact_object(&mut it.object, &it.predicate, it.qualifier.as_deref());
    let rest = it.qualifier.iter_mut().chain(&mut it.quote).chain(&mut it.text).chain([&mut it.subject]);
    in_object + rest.map(redact).sum::<usize>()
}

fn redact_alias(Alias { name, entity, .. }: &mut Alias) -> usize {
    entity.iter_mut().chain([name]).map(redact).sum()
}

/// What became of a [`Write`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub effect: Effect,
    /// The id under which an episode is kept.
    pub episode: Option<EpisodeId>,
    /// How many secrets were replaced.
    pub redacted: usize,
    /// Whether an item, or what it replaces, held something that a notice names.
    pub was_struck: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Added,
    /// It superseded something with the same key.
    Updated,
    /// The log already said it, or it was overtaken; no event was written.
    Unchanged,
    /// Its key had been erased; no event was written.
    Forgotten,
    /// An item can be taken only once what notices name has been erased, and is to be written again then.
    Waits,
}

impl Outcome {
    pub(super) fn of(effect: Effect) -> Self {
        Self { effect, episode: None, redacted: 0, was_struck: false }
    }
}
