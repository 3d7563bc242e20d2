//! `store.json`: what a folder's files mean. It is read before anything else is opened.

use std::path::Path;

use annals_schemas::FORMAT_VERSION;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::projection::vector::{EmbeddingFile, Quantized};

const FILE: &str = "store.json";
/// Runs of one model on different CPUs agree far better than this, and different models far worse.
const SAME_MODEL_COSINE: f32 = 0.99;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub format: u32,
    /// The model behind the store's vectors, from the first time that any were made.
    pub embedding: Option<ModelRecord>,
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

    pub fn file(&self, store: &Path) -> EmbeddingFile {
        EmbeddingFile::new(store, self.digest())
    }
}

impl Descriptor {
    /// The store's descriptor, or that of a new store if there is none.
    pub fn read(store: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let path = store.join(FILE);
        let Some(json) = disk::read_if_present(&path)? else {
            return Ok(Self { format: FORMAT_VERSION, embedding: None });
        };
        let unreadable = |cause| {
            Error::damaged(format!("{} is unreadable: {cause}", path.display()))
                .with_hint("delete it and run `annals rebuild`; the memories themselves are in the log")
        };
        match serde_json::from_slice(&json).map_err(unreadable)? {
            Version { format: FORMAT_VERSION } => serde_json::from_slice(&json).map_err(unreadable),
            Version { format } => Err(Error::new(
                ErrorKind::Incompatible,
                format!("{} has format version {format}, and this version reads {FORMAT_VERSION}", store.display()),
            )
            .with_hint("upgrade Annals")),
        }
    }

    /// Writes the descriptor if there is none.
    pub fn create(store: &Path) -> Result<()> {
        if store.join(FILE).exists() { Ok(()) } else { Self::update(store, |_| ()) }
    }

    pub fn update<T>(store: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = Lock::acquire(&store.join("locks").join("descriptor"))?;
        let mut descriptor = Self::read(store)?;
        let result = change(&mut descriptor);
        disk::replace(&store.join(FILE), &serde_json::to_vec(&descriptor).map_err(Error::damaged)?)?;
        Ok(result)
    }
}
