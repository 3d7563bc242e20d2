//! `backends.json`: how often each server has failed this host's processes. Losing it loses only the counts.

use std::collections::BTreeMap;
use std::path::Path;

use annals_schemas::Time;
use serde::{Deserialize, Serialize};

use super::descriptor;
use crate::disk;
use crate::error::{Error, Result};
use crate::lock::{Lock, lock_path};

const FILE: &str = "backends.json";
pub(crate) const LOG: &str = "log";
pub(crate) const VECTORS: &str = "vectors";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Failures {
    pub count: u64,
    pub last: Option<(String, Time)>,
}

pub(crate) fn of(folder: &Path, part: &str) -> Result<Failures> {
    Ok(read(folder)?.remove(part).unwrap_or_default())
}

/// Counts a failure, if there is a store in the folder.
pub(super) fn note(folder: &Path, part: &str, error: &Error) {
    let count = || {
        let _lock = Lock::acquire(&lock_path(folder, "failures"))?;
        let mut all = read(folder)?;
        let failures = all.entry(part.to_owned()).or_default();
        *failures = Failures { count: failures.count + 1, last: Some((error.to_string(), Time::now())) };
        disk::replace(&folder.join(FILE), &serde_json::to_vec(&all).map_err(Error::damaged)?)
    };
    if folder.join(descriptor::FILE).exists()
        && let Err(error) = count()
    {
        tracing::debug!("a backend's failure was not counted: {error}");
    }
}

pub(crate) fn clear(folder: &Path) -> Result<()> {
    disk::remove(&folder.join(FILE))
}

fn read(folder: &Path) -> Result<BTreeMap<String, Failures>> {
    let json = disk::read_if_present(&folder.join(FILE))?;
    Ok(json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default())
}
