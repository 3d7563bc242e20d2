//! Memories as they travel between stores, by sync or in a full export.
//!
//! An item stands alone: it names no sequence number, and waits for no other item. So items may come in any order, and twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::is_default;
use crate::{
    Alias, Assertion, Changed, Embedding, Episode, EpisodeId, EventId, Extraction, Invalid, Pin, ProjectNote, Record,
    Statement, Time, UserId,
};

/// One thing that a user's memory holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item {
    /// An episode as it stands, with what was read in it.
    Episode(Box<EpisodeItem>),
    /// What retention kept of an episode.
    Kept(Single<Extraction>),
    /// A fact that was stated, ended or retracted.
    Statement(Single<Box<Statement>>),
    /// A name tied to an entity, or untied.
    Alias(Single<Alias>),
    /// A fact put in every context, or taken out.
    Pin(Single<Pin>),
    /// The wing of the repository that has some remote.
    Project(Single<ProjectNote>),
}

impl Item {
    /// Whose it is.
    pub fn user(&self) -> &UserId {
        match self {
            Self::Episode(it) => &it.version.episode.user,
            Self::Kept(it) => &it.change.user,
            Self::Statement(it) => &it.change.user,
            Self::Alias(it) => &it.change.user,
            Self::Pin(it) => &it.change.user,
            Self::Project(it) => &it.change.user,
        }
    }

    /// Makes it another user's.
    pub fn give_to(&mut self, user: &UserId) {
        match self {
            Self::Episode(it) => it.versions_mut().for_each(|version| version.episode.user.clone_from(user)),
            Self::Kept(it) => it.change.user.clone_from(user),
            Self::Statement(it) => it.change.user.clone_from(user),
            Self::Alias(it) => it.change.user.clone_from(user),
            Self::Pin(it) => it.change.user.clone_from(user),
            Self::Project(it) => it.change.user.clone_from(user),
        }
    }

    /// Checks it against the [`limits`](crate::limits).
    pub fn validate(&self) -> Result<(), Invalid> {
        match self {
            Self::Episode(it) => {
                let own = &it.version.episode;
                let earlier = it.reading.as_ref().and_then(|reading| reading.of.as_ref()).map(|of| &of.episode);
                if earlier.is_some_and(|of| (of.id, &of.user, &of.key) != (own.id, &own.user, &own.key)) {
                    return Err(Invalid::new("reading", "it is of another episode"));
                }
                earlier.into_iter().chain([own]).try_for_each(Episode::validate)?;
                it.reading.iter().flat_map(|reading| &reading.assertions).try_for_each(Assertion::validate)
            }
            Self::Kept(it) => it.change.assertions.iter().try_for_each(Assertion::validate),
            Self::Statement(it) => it.change.assertion.validate(),
            Self::Alias(_) | Self::Pin(_) | Self::Project(_) => Ok(()),
        }
    }
}

/// An event, as the store that it was written in knows it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    /// Its identity.
    pub id: EventId,
    /// When that store took it.
    pub recorded: Time,
}

impl From<&Record> for Written {
    fn from(record: &Record) -> Self {
        Self { id: record.id(), recorded: record.event.first_recorded() }
    }
}

/// An item that is one event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Single<T> {
    /// What it says.
    #[serde(flatten)]
    pub change: T,
    /// The event.
    pub event: Written,
    /// The other member of a shared wing whose it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
}

/// An episode as it stands. Two items with one user and key are one episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EpisodeItem {
    /// Its latest revision.
    #[serde(flatten)]
    pub version: Version,
    /// The event that has since withdrawn it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Written>,
    /// The extraction that counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
    /// See [`Descent`](crate::Descent), as for the next two.
    pub born: EventId,
    /// How often its key had been forgotten.
    #[serde(default, skip_serializing_if = "is_default")]
    pub life: u32,
    /// Its other ids, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_ids: Vec<EpisodeId>,
}

impl EpisodeItem {
    /// Its latest revision, and any other that was read.
    pub fn versions_mut(&mut self) -> impl Iterator<Item = &mut Version> {
        [&mut self.version].into_iter().chain(self.reading.as_mut().and_then(|reading| reading.of.as_mut()))
    }
}

/// One revision of an episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    /// The episode.
    #[serde(flatten)]
    pub episode: Episode,
    /// The file that it was imported from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// Whether it is as that file first gave it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_as_imported: bool,
    /// When each of its parts was last set, if it has been revised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Changed>,
    /// A vector that its writer supplied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
    /// The event.
    pub event: Written,
}

/// An [`Extraction`] within its episode's item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the fields are an extraction's")]
pub struct Reading {
    pub extractor: String,
    pub assertions: Vec<Assertion>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rejected: BTreeMap<String, u32>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub passed_over: BTreeMap<String, u32>,
    /// The revision that was read, unless that is the latest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<Version>,
    pub source_id: EventId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_read: Option<EventId>,
    pub event: Written,
}
