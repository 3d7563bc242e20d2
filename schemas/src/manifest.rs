use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{FORMAT_VERSION, Seq, Time, UserId};

/// What a snapshot holds: its `manifest.json`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the format.
    pub version: u32,
    /// When it was taken.
    pub taken: Time,
    /// The one user that it holds; none if it holds them all.
    pub user: Option<UserId>,
    /// Where the snapshot that it continues ends; none if it is a full one.
    pub base: Option<LogPosition>,
    /// Where it ends.
    pub position: LogPosition,
    /// The store's embedding model, if it has embedded anything.
    pub embedding_model: Option<EmbeddingModel>,
    /// Digests of where the store was, by which it tells its own snapshots from those of a copy of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub home: Vec<String>,
    /// The store's latest erasure, as of when the snapshot was taken or last cleared of what had been forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased_through: Option<LogPosition>,
    /// Whether it holds only facts, under pseudonyms. Such a one is for analysis, and cannot be restored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pseudonymised: bool,
    /// Each table by name. Its file is `NAME.parquet`.
    pub tables: BTreeMap<String, TableFile>,
}

impl Manifest {
    /// The manifest of a full snapshot in the current format, as yet without tables.
    #[doc(hidden)]
    pub fn new(taken: Time, position: LogPosition) -> Self {
        let (version, tables) = (FORMAT_VERSION, BTreeMap::new());
        Self {
            version,
            taken,
            user: None,
            base: None,
            position,
            embedding_model: None,
            home: Vec::new(),
            erased_through: None,
            is_pseudonymised: false,
            tables,
        }
    }
}

/// A point in one store's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LogPosition {
    /// The store's id.
    pub store: String,
    /// How many times erasure has rewritten the log.
    pub generation: u64,
    /// The last event.
    pub seq: Seq,
    /// That event's checksum.
    pub checksum: u64,
}

impl LogPosition {
    #[doc(hidden)]
    pub fn new(store: String, generation: u64, seq: Seq, checksum: u64) -> Self {
        Self { store, generation, seq, checksum }
    }
}

/// The model that made a snapshot's embeddings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EmbeddingModel {
    /// Its hub id or folder.
    pub name: String,
    /// Its vector for a fixed text, by which a store tells it from other models.
    pub probe: Vec<i8>,
}

impl EmbeddingModel {
    #[doc(hidden)]
    pub fn new(name: String, probe: Vec<i8>) -> Self {
        Self { name, probe }
    }
}

/// One Parquet file of a snapshot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TableFile {
    /// How many rows it has.
    pub rows: u64,
    /// Its length.
    pub bytes: u64,
    /// Its BLAKE3 hash, in hexadecimal.
    pub blake3: String,
}

impl TableFile {
    #[doc(hidden)]
    pub fn new(rows: u64, bytes: u64, blake3: String) -> Self {
        Self { rows, bytes, blake3 }
    }
}
