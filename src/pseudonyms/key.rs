//! The file that holds the key of a store's pseudonyms. The key is in no event, so no snapshot or sync target has it.

use std::fs;
use std::path::{Path, PathBuf};

use annals_schemas::{Change, Record, Seq};

use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{self, Log};
use crate::settings::Settings;

/// In the store's folder, unless the settings name another.
pub(crate) const KEY_FILE: &str = "pseudonyms.key";

pub(crate) struct KeyFile<'a> {
    log: &'a dyn Log,
    path: PathBuf,
    lock: PathBuf,
    /// Whether no other place or host is meant to have the key.
    is_the_stores_own: bool,
}

impl<'a> KeyFile<'a> {
    pub fn of(folder: &Path, log: &'a dyn Log, settings: &Settings) -> Self {
        let named = settings.pseudonyms.key_file.as_deref();
        Self {
            log,
            path: folder.join(named.unwrap_or(Path::new(KEY_FILE))),
            lock: lock_path(folder, "pseudonyms"),
            is_the_stores_own: named.is_none() && log.shared().is_none(),
        }
    }

    pub fn read(&self) -> Result<[u8; 32]> {
        let text = disk::read_if_present(&self.path)?.ok_or_else(|| {
            self.invalid("is not there").with_hint(
                "put it there, or make one with `annals pseudonyms new-key`; all hosts of a store need the same",
            )
        })?;
        let key = blake3::Hash::from_hex(encoding_rs::UTF_8.decode(&text).0.trim());
        key.map(Into::into).map_err(|_| {
            self.invalid("is not 64 hexadecimal digits").with_hint("copy the whole file again, or delete it")
        })
    }

    pub fn read_or_create(&self) -> Result<[u8; 32]> {
        if self.is_to_be_made()? {
            self.create_if_missing()?;
        }
        self.read()
    }

    /// Fails as [`Self::read_or_create`] would, and writes nothing.
    pub fn check(&self) -> Result<()> {
        if self.is_to_be_made()? { Ok(()) } else { self.read().map(drop) }
    }

    /// Where a key may only be unmounted, left behind or with another host, a new one would quietly change every pseudonym.
    fn is_to_be_made(&self) -> Result<bool> {
        if !self.is_the_stores_own || self.path.exists() {
            return Ok(false);
        }
        let was_used = |record: &Record| match &record.event.change {
            Change::Extraction(it) => it.is_pseudonymised,
            Change::Tombstone(it) => !it.reworded.is_empty(),
            _ => false,
        };
        log::across_erasures(|| {
            for batch in log::batches_after(&*self.log.read()?, Seq::default()) {
                if batch?.records.iter().any(was_used) {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    pub fn create(&self) -> Result<PathBuf> {
        let hint = "to have other pseudonyms from now on, first run `annals pseudonyms destroy-key`";
        let is_new = self.create_if_missing()?;
        self.read()?;
        is_new.then(|| self.path.clone()).ok_or_else(|| self.invalid("is already there").with_hint(hint))
    }

    /// Deletes the file itself, and not just a link to it. It must hold a key, so that a wrong setting costs no other file.
    pub fn destroy(&self) -> Result<PathBuf> {
        if !self.path.exists() {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no key at {}", self.path.display())));
        }
        self.read()?;
        let file = disk::resolve(&self.path).at("find", &self.path)?;
        fs::remove_file(&file).at("remove", &file)?;
        disk::sync_folder(disk::parent(&file)).map(|()| file)
    }

    fn create_if_missing(&self) -> Result<bool> {
        let (_turn, mut key) = (Lock::acquire(&self.lock)?, [0; 32]);
        if self.path.exists() {
            return Ok(false);
        }
        getrandom::fill(&mut key).map_err(|cause| Error::caused_by(ErrorKind::Storage, cause))?;
        disk::replace(&self.path, format!("{}\n", blake3::Hash::from(key)).as_bytes()).map(|()| true)
    }

    fn invalid(&self, why: &str) -> Error {
        Error::new(ErrorKind::Invalid, format!("the key for pseudonyms, {}, {why}", self.path.display()))
    }
}
