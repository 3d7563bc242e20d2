//! A snapshot's `manifest.json`, and the positions in the log that it names.

use std::fmt::Display;
use std::io::{self, Read, Write};

use annals_schemas::{FORMAT_VERSION, LogPosition, Manifest};
use serde::Deserialize;
use uuid::Uuid;

use super::location::{Draft, Location, MANIFEST};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::log::{Lineage, Position};

/// Ten times the manifest of a model with the longest vectors.
const MAX_BYTES: u64 = 1 << 20;
const DAMAGE_HINT: &str = "use another copy or another snapshot";

impl From<Position> for LogPosition {
    fn from(position: Position) -> Self {
        let store = Uuid::from_bytes(position.lineage.store).to_string();
        Self::new(store, position.lineage.generation, position.seq(), position.checksum())
    }
}

/// None if it names no store.
pub(super) fn position(LogPosition { store, generation, seq, checksum, .. }: &LogPosition) -> Option<Position> {
    let lineage = Lineage { store: Uuid::parse_str(store).ok()?.into_bytes(), generation: *generation };
    Some(Position::new(lineage, *seq, *checksum))
}

pub(super) fn write(draft: &mut dyn Draft, manifest: &Manifest) -> Result<()> {
    let mut file = draft.create(MANIFEST)?;
    let json = serde_json::to_vec_pretty(manifest).map_err(io::Error::from);
    json.and_then(|json| file.write_all(&json)).at("write the snapshot's", MANIFEST.as_ref())
}

pub(super) fn read(location: &dyn Location) -> Result<Manifest> {
    read_if_present(location)?.ok_or_else(|| {
        Error::new(ErrorKind::Invalid, format!("{location} is not a snapshot: it has no {MANIFEST}"))
            .with_hint("name the folder of one snapshot")
    })
}

pub(super) fn read_if_present(location: &dyn Location) -> Result<Option<Manifest>> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }

    let Some(file) = location.open(MANIFEST)? else { return Ok(None) };
    let (path, mut bytes) = (location.join(MANIFEST).to_string(), Vec::new());
    file.take(MAX_BYTES).read_to_end(&mut bytes).at("read", path.as_ref())?;
    let (json, ..) = encoding_rs::UTF_8.decode(&bytes);
    let unreadable = |cause| damaged(&path, cause);
    match serde_json::from_str(&json).map_err(unreadable)? {
        Version { version: 1..=FORMAT_VERSION } => serde_json::from_str(&json).map(Some).map_err(unreadable),
        Version { version } => Err(Error::new(
            ErrorKind::Incompatible,
            format!("{location} has format version {version}, and this version reads up to {FORMAT_VERSION}"),
        )
        .with_hint("upgrade Annals")),
    }
}

/// The error for a snapshot, or a file of one, that fails a check.
pub(super) fn damaged(what: impl Display, cause: impl Display) -> Error {
    Error::damaged(format!("{what} is damaged: {cause}")).with_hint(DAMAGE_HINT)
}

/// Whether it is a snapshot that `error` finds damaged, and not the log.
pub(super) fn is_damage(error: &Error) -> bool {
    error.hint() == Some(DAMAGE_HINT)
}
