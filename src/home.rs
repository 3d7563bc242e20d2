//! Telling a store from a copy of it, which has the same files and the same id.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use annals_schemas::Time;

use crate::digest::Digest;
use crate::disk::{self, FileId};
use crate::error::{IoContext, Result};

/// Where a store is. A copy shares neither its folder nor its address; a store that was moved keeps its folder, and one
/// that was put back from a backup keeps its address.
pub(crate) struct Home {
    pub path: PathBuf,
    folder: Digest,
    address: Digest,
    created: Option<SystemTime>,
    is_shared: bool,
}

impl Home {
    /// That of the store in `folder`, whose log is in that folder or else on `server`.
    pub fn of(folder: &Path, server: Option<&str>) -> Result<Self> {
        let path = disk::resolve(folder).at("find", folder)?;
        let (entry, _) = FileId::at(&path).at("find", folder)?;
        let host = hostname::get().unwrap_or_default();
        let address = server.map_or_else(|| format!("{}:{}", host.display(), path.display()), str::to_owned);
        Ok(Self {
            folder: identity(entry),
            address: Digest::of(address),
            created: entry.created.filter(|_| server.is_none()),
            is_shared: server.is_some(),
            path,
        })
    }

    /// The same place, once a copy has taken over at its old address and so has become the original.
    pub fn set_aside(self) -> Self {
        Self { folder: Digest::of(format!("{} set aside", self.folder)), created: Some(SystemTime::now()), ..self }
    }

    /// What to record with a thing, so that [`made`](Self::made) knows it again. The recipe is part of the format.
    pub fn stamp(&self) -> Vec<String> {
        vec![self.folder.to_string(), self.address.to_string()]
    }

    pub fn made(&self, stamp: &[String]) -> bool {
        self.stamp().iter().any(|part| stamp.contains(part))
    }

    /// Whether it was there at `time`. This is all that can be known of a thing that has no stamp.
    pub fn existed_at(&self, time: Time) -> bool {
        let created = self.created.and_then(|created| created.duration_since(UNIX_EPOCH).ok());
        created.is_none_or(|created| created.as_micros() as i64 <= time.unix_micros())
    }

    /// A few characters for the names of what it makes, which no copy's have.
    pub fn tag(&self) -> String {
        format!("{:.8}", if self.is_shared { self.address } else { self.folder }.to_string())
    }
}

/// What a folder keeps when it is renamed, and shares with no copy of it.
pub(crate) fn identity(folder: FileId) -> Digest {
    let created = folder.created.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Digest::of(format!("{} {}", folder.inode, created.unwrap_or_default().as_nanos()))
}
