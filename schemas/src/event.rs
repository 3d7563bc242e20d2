use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Assertion, Embedding, Episode, EpisodeId, ErasedKeys, Erasure, EventId, FactId, Origin, ProjectNote, Seq, Time,
    Tombstone, UserId,
};

/// The version of the event format, and of the stores and snapshots that hold events.
pub const FORMAT_VERSION: u32 = 2;

/// An event and its place in the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// Its place.
    pub seq: Seq,
    /// The event.
    pub event: Event,
}

impl Record {
    /// The event's identity.
    pub fn id(&self) -> EventId {
        self.event.id_at(self.seq)
    }

    /// The microsecond that no later event's id is before.
    pub fn clock(&self) -> i64 {
        self.event.arrival.as_ref().map_or(self.id().micros(), |arrival| arrival.clock)
    }
}

/// One entry of the log. It is never edited: a correction is a later event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// When the log took it. When it happened is in the change.
    pub recorded: Time,
    /// Its identity, unless that is made of `recorded`, its number and the end of its episode's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<EventId>,
    /// How it came, if it was written in another store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrival: Option<Arrival>,
    /// What it adds to the store.
    pub change: Change,
}

impl Event {
    /// One that was written in this store, and whose id follows from it.
    pub fn new(recorded: Time, change: Change) -> Self {
        Self { recorded, id: None, arrival: None, change }
    }

    /// Its identity, given its number.
    pub fn id_at(&self, seq: Seq) -> EventId {
        let random = self.change.episode().map_or(0, |id| id.short().0);
        self.id.unwrap_or_else(|| EventId::new(self.recorded.unix_micros(), seq, random))
    }

    /// When the store that it was written in took it.
    pub fn first_recorded(&self) -> Time {
        self.arrival.as_ref().map_or(self.recorded, |arrival| arrival.recorded)
    }
}

/// How an event came from another store.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Arrival {
    /// When the store that it was written in took it.
    pub recorded: Time,
    /// A microsecond after that of its own id, and no earlier than that of any before it in this log.
    pub clock: i64,
    /// This store's name at the sync target that it came from; none if it was imported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// The other member of a shared wing whose it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// Whether it is an episode as a file first gave it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_as_imported: bool,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What an event adds to the store. Each change concerns exactly one user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// An episode was written, updated or relabelled.
    Episode(Revision),
    /// An episode left its source.
    Withdrawal(Withdrawal),
    /// An extractor read an episode.
    Extraction(Extraction),
    /// A fact was stated, ended or retracted without an episode.
    Statement(Statement),
    /// A name was tied to an entity, or untied.
    Alias(Alias),
    /// A fact was put in every context, or taken out.
    Pin(Pin),
    /// A project was tied to a wing, or capture was turned off or on.
    Project(ProjectNote),
    /// Memories are being forgotten.
    Tombstone(Tombstone),
    /// Memories were forgotten.
    Erasure(Erasure),
}

impl Change {
    /// Whose memory changes.
    pub fn user(&self) -> &UserId {
        match self {
            Self::Episode(Revision { episode: Episode { user, .. }, .. })
            | Self::Withdrawal(Withdrawal { user, .. })
            | Self::Extraction(Extraction { user, .. })
            | Self::Statement(Statement { user, .. })
            | Self::Alias(Alias { user, .. })
            | Self::Pin(Pin { user, .. })
            | Self::Project(ProjectNote { user, .. })
            | Self::Tombstone(Tombstone { user, .. })
            | Self::Erasure(Erasure { user, .. }) => user,
        }
    }

    /// The one episode that it concerns, if there is one.
    pub fn episode(&self) -> Option<EpisodeId> {
        match self {
            Self::Episode(revision) => Some(revision.episode.id),
            Self::Withdrawal(Withdrawal { episode, .. }) | Self::Extraction(Extraction { episode, .. }) => {
                Some(*episode)
            }
            Self::Statement(_)
            | Self::Alias(_)
            | Self::Pin(_)
            | Self::Project(_)
            | Self::Tombstone(_)
            | Self::Erasure(_) => None,
        }
    }

    /// The keys that it erases, if it is a tombstone or an erasure.
    pub fn erased_keys(&self) -> Option<&ErasedKeys> {
        match self {
            Self::Tombstone(Tombstone { keys, .. }) | Self::Erasure(Erasure { keys, .. }) => Some(keys),
            _ => None,
        }
    }
}

/// An episode as it stands from this event on. A later revision keeps its id, key and place in its session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// The whole episode.
    pub episode: Episode,
    /// The revision or withdrawal that this one supersedes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Seq>,
    /// A vector that the writer supplied. It is kept here because it cannot be computed again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
    /// The file that it was imported from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// What all its revisions share, and other stores know it by.
    #[serde(default, skip_serializing_if = "is_default")]
    pub descent: Descent,
}

impl Revision {
    /// The first of an episode.
    pub fn new(episode: Episode, embedding: Option<Embedding>, source: Option<Arc<str>>) -> Self {
        Self { episode, replaces: None, embedding, source, descent: Descent::default() }
    }
}

/// Where an episode comes from. It is empty unless the episode has been revised, was in another store, or was once forgotten.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Descent {
    /// How often its key had been forgotten when it was written. A [`Notice`](crate::Notice) takes no later life.
    #[serde(skip_serializing_if = "is_default")]
    pub life: u32,
    /// The first event of it in any store, by which episodes are in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub born: Option<EventId>,
    /// The ids that it had in other stores that wrote its key too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub former_ids: Vec<EpisodeId>,
    /// Whether its source is a file on another machine, which this one cannot see move or go.
    #[serde(skip_serializing_if = "is_default")]
    pub is_remote: bool,
    /// When each of its parts was last set, if it has been revised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Changed>,
}

/// The events that last set the parts of an episode, which two stores may change apart. All zeros stands for an import.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changed {
    /// Its text, with who said that, when and in which session.
    pub words: EventId,
    /// Its wing.
    pub wing: EventId,
    /// Its room.
    pub room: EventId,
    /// Its metadata.
    pub metadata: EventId,
    /// Its expiry.
    pub expires: EventId,
}

/// Takes an episode out of every result, as when its file is deleted. Writing its key again brings it back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Withdrawal {
    /// Whose episode it is.
    pub user: UserId,
    /// The episode.
    pub episode: EpisodeId,
    /// The episode's key.
    pub key: String,
    /// The episode's last revision.
    pub replaces: Seq,
}

/// All that an extractor found in one episode, even if that is nothing. It supersedes that episode's earlier ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Extraction {
    /// Whose episode it is.
    pub user: UserId,
    /// The episode.
    pub episode: EpisodeId,
    /// The revision that was read.
    pub source: Seq,
    /// Its id. Among assertions of one valid time, a later one was said later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_id: Option<EventId>,
    /// The first of the extractions that it supersedes in an unbroken line, if those asserted something.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_read: Option<EventId>,
    /// When the episode was said.
    pub said: Time,
    /// The extractor's identity, with its model.
    pub extractor: String,
    /// What passed the checks, in the order it was said.
    pub assertions: Vec<Assertion>,
    /// How many proposals each check refused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rejected: BTreeMap<String, u32>,
    /// How many clauses gave no fact, by the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub passed_over: BTreeMap<String, u32>,
    /// Whether retention has erased the episode, and kept these assertions without their quotes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_kept: bool,
    /// Whether the names and details in those have been replaced by pseudonyms.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pseudonymised: bool,
}

impl Extraction {
    /// What `extractor` found in the revision of `episode` that is at `source`.
    pub fn new(source: Seq, episode: &Episode, extractor: String, assertions: Vec<Assertion>) -> Self {
        Self {
            user: episode.user.clone(),
            episode: episode.id,
            source,
            source_id: None,
            first_read: None,
            said: episode.time,
            extractor,
            assertions,
            rejected: BTreeMap::new(),
            passed_over: BTreeMap::new(),
            is_kept: false,
            is_pseudonymised: false,
        }
    }

    /// Where the revision that was read stands among all stores' events. Format 1 does not say, but its episode's id tells nearly.
    pub fn source_id(&self, recorded: Time) -> EventId {
        let micros = self.episode.micros().min(recorded.unix_micros());
        self.source_id.unwrap_or_else(|| EventId::new(micros, self.source, self.episode.short().0))
    }
}

/// An assertion that rests on a person's word or another tool's graph.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    /// Whose fact it is.
    pub user: UserId,
    /// The claim.
    pub assertion: Assertion,
    /// Who stands behind it.
    pub origin: Origin,
    /// The source's own id for it, which makes the write idempotent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The file that it was imported from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// As for an [episode](Descent::life).
    #[serde(default, skip_serializing_if = "is_default")]
    pub life: u32,
    /// The claims that it only says are right, as links name them. A notice that names them all takes it too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirms: Vec<String>,
}

impl Statement {
    /// One with no key and no source.
    pub fn new(user: UserId, assertion: Assertion, origin: Origin) -> Self {
        Self { user, assertion, origin, key: None, source: None, life: 0, confirms: Vec::new() }
    }
}

/// Makes one name stand for another entity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alias {
    /// Whose graph it is.
    pub user: UserId,
    /// The other name.
    pub name: String,
    /// The entity that it names from now on; none undoes the alias.
    pub entity: Option<String>,
}

/// A person's word on whether a fact stands in every context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    /// Whose fact it is.
    pub user: UserId,
    /// The fact.
    pub fact: FactId,
    /// Whether it stands.
    pub is_pinned: bool,
}
