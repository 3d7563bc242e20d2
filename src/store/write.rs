//! What can be written to the log, and what may become of it.

use annals_schemas::{Alias, Episode, EpisodeId, Extraction, FactKind, Pin, ProjectNote, Seq, Statement, UserId};

use super::record::Draft;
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
}

/// What a write does if its key has been erased, and not written since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfForgotten {
    Write,
    Skip,
}

/// What a [`Tombstone`](annals_schemas::Tombstone) is to name.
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
    /// Whether it only makes room. Then it takes no episode that is live, and bars nothing from being imported again.
    pub is_reclaiming: bool,
}

impl NewTombstone {
    /// One that names nothing yet.
    pub fn of(user: &UserId, is_whole_user: bool) -> Self {
        let (episodes, events, kept, kept_kinds, readings, shortened, is_reclaiming) = Default::default();
        Self {
            user: user.clone(),
            is_whole_user,
            episodes,
            events,
            kept,
            kept_kinds,
            readings,
            shortened,
            is_reclaiming,
        }
    }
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
            Self::Erase(_) => None,
        };
        user.map(Owner::from)
            .into_iter()
            .chain(matches!(self, Self::Tombstone(_) | Self::Erase(_)).then_some(Owner::STORE))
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
            Self::Alias(_) | Self::Pin(_) | Self::Erase(_) => Vec::new(),
            Self::Tombstone(it) => it.episodes.iter().map(|&id| Key::id(&it.user, id)).collect(),
        }
    }

    /// Takes out what its writer marked private.
    pub(super) fn hide_private(&mut self) {
        match self {
            Self::Episode(Draft { episode, .. }, _) | Self::Update { episode, .. } => {
                private::hide(&mut episode.text);
                private::edit_fields(&mut episode.metadata, &mut private::hide);
            }
            Self::Statement(Statement { assertion: it, .. }, _) => {
                let optional = it.qualifier.iter_mut().chain(&mut it.quote).chain(&mut it.text);
                optional.chain([&mut it.subject, &mut it.object]).for_each(|text| _ = private::hide(text));
            }
            _ => {}
        }
    }

    /// Replaces the secrets in all that a caller wrote freely, and counts them. An extraction only quotes the log.
    pub(super) fn redact(&mut self) -> usize {
        match self {
            Self::Episode(Draft { episode, .. }, _) | Self::Relabel { episode, .. } | Self::Update { episode, .. } => {
                redact(&mut episode.text) + redact_fields(&mut episode.metadata)
            }
            Self::Statement(Statement { assertion, .. }, _) => {
                let in_object =
                    redact_object(&mut assertion.object, &assertion.predicate, assertion.qualifier.as_deref());
                let rest = assertion
                    .qualifier
                    .iter_mut()
                    .chain(&mut assertion.quote)
                    .chain(&mut assertion.text)
                    .chain([&mut assertion.subject]);
                in_object + rest.map(redact).sum::<usize>()
            }
            Self::Alias(Alias { name, entity, .. }) => entity.iter_mut().chain([name]).map(redact).sum(),
            // A reply can be known for a secret only beside its question.
            Self::Extraction { extraction, .. } => extraction
                .assertions
                .extract_if(.., |it| it.text.clone().is_some_and(|mut text| redact(&mut text) > 0))
                .count(),
            Self::Withdraw { .. } | Self::Pin(_) | Self::Project { .. } | Self::Tombstone(_) | Self::Erase(_) => 0,
        }
    }
}

/// What became of a [`Write`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub effect: Effect,
    /// The id under which an episode is kept.
    pub episode: Option<EpisodeId>,
    /// How many secrets were replaced.
    pub redacted: usize,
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
}

impl Outcome {
    pub(super) fn of(effect: Effect) -> Self {
        Self { effect, episode: None, redacted: 0 }
    }
}
