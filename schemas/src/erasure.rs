use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Assertion, EpisodeId, FactKind, Seq, UserId};

/// Hides what is to be forgotten, until a scrub removes it from the log and leaves an [`Erasure`] in this event's place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tombstone {
    /// Whose memories go.
    pub user: UserId,
    /// Whether the user's name goes too.
    pub is_whole_user: bool,
    /// Episodes, each with its latest revision or withdrawal. All their revisions and extractions go.
    pub episodes: Vec<(EpisodeId, Seq)>,
    /// Statements, aliases and extractions that go, and superseded revisions that lose their text.
    pub events: Vec<Seq>,
    /// The exceptions: extractions from those episodes that stay, with only the parts of their attributes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Seq>,
    /// The kinds that stay in those extractions with their text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_kinds: Vec<FactKind>,
    /// Other episodes, whose extractions lose each assertion that has its hash among the keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited: Vec<EpisodeId>,
    /// Episodes that stay, each with its first revision and a later one. The revisions and withdrawals between those two
    /// go, and the later then replaces the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shortened: Vec<(EpisodeId, Seq, Seq)>,
    /// Kept extractions that are pseudonymised.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reworded: Vec<Rewording>,
    /// The keys of all that goes.
    pub keys: ErasedKeys,
}

/// What a kept extraction is to assert instead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rewording {
    /// The extraction.
    pub extraction: Seq,
    /// Each assertion, after a hash of the one whose place it takes. If that has been forgotten meanwhile, it goes too.
    pub assertions: Vec<(String, Assertion)>,
}

/// All that is left of what was forgotten.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Erasure {
    /// Whose memories went; the default user, if it was all of them.
    pub user: UserId,
    /// Their keys.
    pub keys: ErasedKeys,
}

/// Keyed hashes of erased keys, by which importing and consolidation know what not to bring back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErasedKeys {
    /// Random, and the same throughout a log, so that hashes cannot be compared between stores.
    pub salt: String,
    /// One for each key, of the key and its user.
    pub hashes: Vec<String>,
    /// What other stores are to erase too. Without one, the erasure is this store's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<Notice>,
}

/// Names what was forgotten, by hashes that are the same in every store. It wins over what it names, whichever came first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// The hash of the user's name.
    pub owner: String,
    /// Why it went.
    pub reason: Reason,
    /// The names, by the hash of each wing that their thing was ever in. Those of no wing are under an empty one.
    pub names: BTreeMap<String, Vec<ItemName>>,
    /// In the store that wrote it, the extractions that outlive their episodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Seq>,
}

/// Why something was forgotten. A request takes more than age does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Retention no longer keeps it.
    Age,
    /// Someone asked.
    Request,
}

/// What a [`Notice`] calls one thing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ItemName(pub String);
