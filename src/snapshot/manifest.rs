//! A snapshot's `manifest.json`, and the positions in the log that it names.

use std::path::Path;

use annals_schemas::{FORMAT_VERSION, LogPosition, Manifest};
use serde::Deserialize;
use uuid::Uuid;

use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::log::Position;

const FILE: &str = "manifest.json";

impl From<Position> for LogPosition {
    fn from(position: Position) -> Self {
        let store = Uuid::from_bytes(position.lineage.store).to_string();
        Self { store, generation: position.lineage.generation, seq: position.seq(), checksum: position.checksum() }
    }
}

pub(super) fn write(folder: &Path, manifest: &Manifest) -> Result<()> {
    let json = serde_json::to_vec_pretty(manifest).map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
    disk::replace(&folder.join(FILE), &json)
}

pub(super) fn read(folder: &Path) -> Result<Manifest> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }

    let path = folder.join(FILE);
    if !path.is_file() {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("{} is not a snapshot: it has no {FILE}", folder.display()),
        )
        .with_hint("name the folder of one snapshot"));
    }
    let bytes = disk::read_if_present(&path)?.unwrap_or_default();
    let (json, ..) = encoding_rs::UTF_8.decode(&bytes);
    let unreadable = |cause| damaged(&path, cause);
    match serde_json::from_str(&json).map_err(unreadable)? {
        Version { version: FORMAT_VERSION } => serde_json::from_str(&json).map_err(unreadable),
        Version { version } => Err(Error::new(
            ErrorKind::Incompatible,
            format!("{} has format version {version}, and this version reads {FORMAT_VERSION}", folder.display()),
        )
        .with_hint("upgrade Annals")),
    }
}

/// The error for a snapshot's file that fails a check.
pub(super) fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::damaged(format!("{} is damaged: {cause}", path.display())).with_hint("use another copy or another snapshot")
}
