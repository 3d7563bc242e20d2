//! `store.json`: what a folder's files mean, and where the rest of the store is. It is read before anything else.
//!
//! With a shared log, the file says only where that is. What the hosts must agree on is kept beside the log.

use std::path::{Path, PathBuf};

use annals_schemas::FORMAT_VERSION;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Store;
use crate::backend::{LOG_FILE, Placement};
use crate::digest::Digest;
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::log::{Shared, Verdict};
use crate::projection::vector::{EmbeddingFile, Quantized};

pub(super) const FILE: &str = "store.json";
/// Files that a store would replace or delete, if they were in its folder before it.
const RESERVED_NAMES: [&str; 3] = ["backends.json", "consolidation.json", "incoming.redb"];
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
    #[serde(default, skip_serializing_if = "Placement::is_embedded")]
    pub vectors: Placement,
    /// The model behind the store's vectors, from the first time that any were made.
    pub embedding: Option<ModelRecord>,
    /// The [stamp](Home::stamp) of the store that first wrote this, which a copy of the store does not match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub home: Vec<String>,
    /// Where scheduled snapshots have gone, so that forgetting finds them whatever the settings now say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshot_targets: Vec<UsedTarget>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct UsedTarget {
    pub target: PathBuf,
    /// The stamp of the store that used it.
    pub home: Vec<String>,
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

    pub fn file(&self, store: &Path) -> EmbeddingFile {
        EmbeddingFile::new(store, self.digest())
    }
}

impl Descriptor {
    /// That of a store which has only its log.
    pub(super) fn of_log(log: Placement) -> Self {
        Self {
            format: FORMAT_VERSION,
            log,
            id: None,
            vectors: Placement::default(),
            embedding: None,
            home: Vec::new(),
            snapshot_targets: Vec::new(),
        }
    }

    /// Whether the store that is at `home` is a copy of the one that this was written for.
    pub fn is_copied_to(&self, home: &Home) -> bool {
        !self.home.is_empty() && !home.made(&self.home)
    }

    pub(super) fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        disk::read_if_present(&path)?.map(|json| Self::parse(&json, &path.display())).transpose()
    }

    /// Replaces the folder's file by what `revise` makes of it.
    pub(super) fn revise(folder: &Path, revise: impl FnOnce(Option<Self>) -> Result<Self>) -> Result<()> {
        let _lock = Lock::acquire(&folder.join("locks").join("descriptor"))?;
        disk::replace(&folder.join(FILE), revise(Self::read(folder)?)?.to_json()?.as_bytes())
    }

    pub(super) fn read_shared(shared: &dyn Shared) -> Result<Option<Self>> {
        Self::parse_shared(shared.record()?.as_deref())
    }

    pub(super) fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(Error::damaged)
    }

    fn parse_shared(json: Option<&str>) -> Result<Option<Self>> {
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

impl Store {
    /// What the store records or, if it is new, what it would.
    pub fn descriptor(&self) -> Result<Descriptor> {
        self.recorded_descriptor()?.map_or_else(|| self.new_descriptor(), Ok)
    }

    pub fn home(&self) -> Result<Home> {
        Home::of(&self.path, self.placement.target.as_deref())
    }

    /// Makes the descriptor say the current format, as it must before any event is written.
    pub fn record_descriptor(&self) -> Result<()> {
        match self.recorded_descriptor()? {
            Some(Descriptor { format: FORMAT_VERSION, .. }) => Ok(()),
            _ => self.check_vectors(&self.update_descriptor(|it| it.format = FORMAT_VERSION)?.vectors),
        }
    }

    /// Gives the descriptor as `change` leaves it.
    pub fn update_descriptor(&self, mut change: impl FnMut(&mut Descriptor)) -> Result<Descriptor> {
        self.create()?;
        let home = self.home()?;
        let mut updated = Descriptor::of_log(self.placement.clone());
        let mut revise = |recorded: Option<Descriptor>| -> Result<Descriptor> {
            updated = recorded.map_or_else(|| self.new_descriptor(), Ok)?;
            if updated.home.is_empty() {
                updated.home = home.stamp();
            }
            change(&mut updated);
            Ok(updated.clone())
        };
        match self.log.shared() {
            Some(shared) => shared.revise_record(&mut |json| revise(Descriptor::parse_shared(json)?)?.to_json())?,
            None => Descriptor::revise(&self.path, revise)?,
        }
        Ok(updated)
    }

    pub(super) fn recorded_descriptor(&self) -> Result<Option<Descriptor>> {
        self.log.shared().map_or_else(|| Descriptor::read(&self.path), Descriptor::read_shared)
    }

    /// Makes the folder and its log, if need be. They come first, so that a descriptor without a log tells of a loss.
    fn create(&self) -> Result<()> {
        if self.log.shared().is_some() {
            return disk::create_folder(&self.path);
        }
        if self.path.join(LOG_FILE).exists() {
            return Ok(());
        }
        self.log.read()?;
        // Checked in this order, since another process may be creating the store too.
        match RESERVED_NAMES.iter().map(|name| self.path.join(name)).find(|path| path.exists()) {
            Some(taken) if !Self::is_in(&self.path) => {
                let message = format!("cannot create a store here, as it would overwrite {}", taken.display());
                Err(Error::new(ErrorKind::Invalid, message).with_hint("name a folder of its own with --store"))
            }
            _ => self.log.write(&mut |_| Ok(Verdict::Discard)),
        }
    }

    fn new_descriptor(&self) -> Result<Descriptor> {
        let vectors = self.settings.vectors.as_deref().map(|name| self.backends.index(name, "")).transpose()?;
        Ok(Descriptor { vectors: vectors.unwrap_or_default().0, ..Descriptor::of_log(self.placement.clone()) })
    }
}
