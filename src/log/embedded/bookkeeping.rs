//! Checking redb's own pages: its record of which pages are free, above all.
//!
//! redb trusts them, and if they are damaged its next commit, even the one on closing, may cut events off the file. It
//! checks them only in its single-process mode, whose lock would turn other processes away. So the file is checked here
//! in that mode without a lock, and the verdict counts only if nobody changed the file meanwhile.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use redb::backends::FileBackend;
use redb::{BackendError, Database, StorageBackend};

use super::CACHE_BYTES;
use super::errors::{InLog, distrusting};
use crate::error::{ErrorKind, IoContext, Result};

/// Passes a file that is in use or was left by a killed process, since that cannot be judged.
pub(super) fn check(path: &Path) -> Result<()> {
    let before = stamp(path).at("read", path)?;
    let file = Unlocked(FileBackend::new(File::open(path).at("open", path)?));
    let verdict = distrusting(|| {
        let mut builder = Database::builder();
        builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
        builder.open_read_only_with_backend(file).map(drop).in_log(path)
    });
    match verdict {
        Err(error) if error.kind() == ErrorKind::Damaged && stamp(path).at("read", path)? == before => Err(error),
        _ => Ok(()),
    }
}

/// The file's length and header, which every commit changes.
fn stamp(path: &Path) -> io::Result<(u64, Vec<u8>)> {
    let (file, mut header) = (File::open(path)?, Vec::new());
    (&file).take(4096).read_to_end(&mut header)?;
    Ok((file.metadata()?.len(), header))
}

/// A file that is open for reading, without its locks.
#[derive(Debug)]
struct Unlocked(FileBackend);

impl StorageBackend for Unlocked {
    fn len(&self) -> Result<u64, BackendError> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.0.read(offset, out)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.0.set_len(length)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.0.sync_data()
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        self.0.write(offset, bytes)
    }
}
