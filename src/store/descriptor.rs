//! `store.json`: what a folder's files mean, and where the rest of the store is. It is read before anything else.
//!
//! With a shared log, the file says only where that is. What the hosts must agree on is kept beside the log.

use std::path::{Path, PathBuf};

use annals_schemas::{FORMAT_VERSION, LogPosition};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::backend::{LOG_FILE, Placement};
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::lock::{Lock, lock_path};
use crate::log::{Owner, Shared};
use crate::projection::vector::{EmbeddingFile, Quantized};

pub(crate) const FILE: &str = "store.json";
/// Runs of one model on different CPUs agree far better than this, and different models far worse.
const SAME_MODEL_COSINE: f32 = 0.99;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub format: u32,
    #[serde(default)]
    pub log: Placement,
    /// Which store a shared log was found to hold, so that a database that is emptied or replaced is noticed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Uuid>,
    /// The user whom the role was confined to that this folder was filled under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined_to: Option<Owner>,
    #[serde(default, skip_serializing_if = "Placement::is_embedded")]
    pub vectors: Placement,
    /// The model behind the store's vectors, from the first time that any were made.
    pub embedding: Option<ModelRecord>,
    /// The [stamp](Home::stamp) of the store that this was written for, which a copy of the store does not match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub home: Vec<String>,
    /// Where that store was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home_path: Option<String>,
    /// The id of the store that this one was restored from, whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored_from: Option<String>,
    /// Where scheduled snapshots have gone, so that forgetting finds them whatever the settings now say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshot_targets: Vec<UsedTarget>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct UsedTarget {
    pub target: PathBuf,
    /// The stamp of the store that used it.
    pub home: Vec<String>,
    /// The folder's [identity](crate::home::identity), and its newest snapshot. Either tells it from another at its
    /// path, such as a bare mount point.
    pub folder: Option<u64>,
    pub newest: String,
    /// The latest erasure that its snapshots have been cleared of.
    pub erased_through: Option<LogPosition>,
}

/// An embedding model, known by what it does: a name can be reused for other weights, and weights can be renamed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelRecord {
    pub name: String,
    /// The model's vector for a fixed text.
    pub probe: Vec<i8>,
}

impl ModelRecord {
    pub fn is_same_model(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|record| Quantized::from_values(record.probe.clone()));
        self.probe.len() == other.probe.len() && ours.cosine(theirs.values(), theirs.scale()) >= SAME_MODEL_COSINE
    }

    pub fn digest(&self) -> Digest {
        Digest::of_bytes(bytemuck::cast_slice(&self.probe))
    }

    pub fn dimensions(&self) -> usize {
        self.probe.len()
    }

    pub fn file(&self, store: &Path, owner: Owner) -> EmbeddingFile {
        EmbeddingFile::new(store, self.digest(), owner)
    }
}

impl Descriptor {
    /// That of a store which has only its log.
    pub fn of_log(log: Placement) -> Self {
        Self {
            format: FORMAT_VERSION,
            log,
            id: None,
            confined_to: None,
            vectors: Placement::default(),
            embedding: None,
            home: Vec::new(),
            home_path: None,
            restored_from: None,
            snapshot_targets: Vec::new(),
        }
    }

    /// Whether the store that is at `home` is a copy of the one that this was written for.
    pub fn is_copied_to(&self, home: &Home) -> bool {
        !self.home.is_empty() && !home.made(&self.home)
    }

    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        disk::read_if_present(&path)?.map(|json| Self::parse(&json, &path.display())).transpose()
    }

    /// Replaces the folder's file by what `revise` makes of it.
    pub fn revise(folder: &Path, revise: impl FnOnce(Option<Self>) -> Result<Self>) -> Result<()> {
        let _lock = Lock::acquire(&lock_path(folder, "descriptor"))?;
        disk::replace(&folder.join(FILE), revise(Self::read(folder)?)?.to_json()?.as_bytes())
    }

    pub fn read_shared(shared: &dyn Shared) -> Result<Option<Self>> {
        Self::parse_shared(shared.record()?.as_deref())
    }

    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(Error::damaged)
    }

    pub fn parse_shared(json: Option<&str>) -> Result<Option<Self>> {
        json.map(|json| Self::parse(json.as_bytes(), &"the record in the database")).transpose()
    }

    fn parse(json: &[u8], place: &dyn std::fmt::Display) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let unreadable = |cause| {
            Error::damaged(format!("{place}, which records the store's backends, is unreadable: {cause}")).with_hint(
                "`annals migrate`, with the store's --backend and --vectors, writes it anew; the memories are in the log",
            )
        };
        match serde_json::from_slice(json).map_err(unreadable)? {
            Version { format: 1..=FORMAT_VERSION } => serde_json::from_slice(json).map_err(unreadable),
            Version { format } => Err(Error::new(
                ErrorKind::Incompatible,
                format!("{place} has format version {format}, and this version reads up to {FORMAT_VERSION}"),
            )
            .with_hint("upgrade Annals")),
        }
    }
}

/// Whether a folder has a log, or records where one is.
pub(crate) fn is_store(folder: &Path) -> bool {
    [FILE, LOG_FILE].iter().any(|file| folder.join(file).exists())
}

/// A part of a store, and the flag that says where it is.
type Part = (&'static str, &'static str);
pub(super) const LOG: Part = ("log", "--backend");
pub(super) const VECTORS: Part = ("vector index", "--vectors");

pub(super) fn mismatch((part, flag): Part, recorded: &Placement, named: &dyn std::fmt::Display) -> Error {
    let named = named.to_string();
    let backend = named.split(' ').next().unwrap_or_default();
    Error::new(ErrorKind::BackendMismatch, format!("backend mismatch: this store's {part} is {recorded}, not {named}"))
        .with_hint(format!(
            "`annals migrate {flag} {backend}` moves it there; to use it where it is, change the setting"
        ))
}
