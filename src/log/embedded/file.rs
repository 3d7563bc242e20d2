//! Opening the log's file: to read it, which never changes it, or to write it, which only a sound file allows.
//!
//! redb trusts its pages. If one is damaged, a commit may take live pages for free ones and overwrite or cut off events,
//! and merely closing a writable file commits.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use redb::backends::FileBackend;
use redb::{ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, StorageBackend, StorageError};

use super::errors::{GuardedDatabase, InLog, catching_panics};
use super::header::{Header, Presented};
use super::passing::Passing;
use crate::error::{ErrorKind, IoContext, Result};

/// The operating system caches the file too, so redb's default of a gigabyte would only hold it twice.
const CACHE_BYTES: usize = 32 << 20;
/// A file up to this size takes a few milliseconds to check whole.
const CHECKED_WHOLE_BYTES: u64 = 16 << 20;

/// Opens the file at a path, for writing too if asked. The simulation puts a faulty disk beneath it.
pub(crate) type Opener = Arc<dyn Fn(&Path, bool) -> io::Result<Box<dyn StorageBackend>> + Send + Sync>;

#[derive(Clone)]
pub(super) struct LogFile {
    pub path: Arc<Path>,
    pub opener: Opener,
}

impl LogFile {
    pub fn on_disk(path: &Path) -> Self {
        let open = |path: &Path, write| File::options().read(true).write(write).open(path);
        Self {
            path: path.into(),
            opener: Arc::new(move |path, write| Ok(Box::new(FileBackend::new(open(path, write)?)))),
        }
    }

    /// Another file on the same disk.
    pub fn at(&self, path: &Path) -> Self {
        Self { path: path.into(), opener: self.opener.clone() }
    }

    pub fn reader(&self) -> Result<ReadOnlyDatabase> {
        let open = self.opener.clone();
        let opener: Opener = Arc::new(move |path, write| Ok(Box::new(Passing::new(open(path, write)?))));
        Self { path: self.path.clone(), opener }.read_with(&builder())
    }

    pub fn writer(&self) -> Result<GuardedDatabase> {
        let length = self.open(false)?.len().map_err(StorageError::from).in_log(&self.path)?;
        if length <= CHECKED_WHOLE_BYTES { self.check() } else { self.check_bookkeeping() }?;
        let file = self.backend()?;
        catching_panics(|| builder().create_with_backend(file).map(GuardedDatabase::from).in_log(&self.path))
    }

    /// The file, open for writing and unchecked.
    pub fn backend(&self) -> Result<impl StorageBackend + use<>> {
        self.open(true).map(Presented::as_it_is)
    }

    /// Checks every page against its checksum.
    pub fn check(&self) -> Result<()> {
        self.read_with(builder().set_check_integrity_on_open(true))?;
        self.check_bookkeeping()
    }

    fn check_bookkeeping(&self) -> Result<()> {
        let header = self.header()?;
        let file = Presented::amended(self.open(false)?, header, header.recovered().of_bookkeeping());
        let check = || builder().set_check_integrity_on_open(true).open_read_only_with_backend(file).in_log(&self.path);
        match catching_panics(check) {
            // No reader can keep those pages from being reused. But a writer that reused them has checked them.
            Err(error) if error.kind() == ErrorKind::Damaged && self.header()? != header => Ok(()),
            checked => checked.map(drop),
        }
    }

    fn read_with(&self, builder: &redb::Builder) -> Result<ReadOnlyDatabase> {
        catching_panics(|| {
            let mut file = Presented::as_it_is(self.open(false)?);
            loop {
                match builder.open_read_only_with_backend(file) {
                    Err(DatabaseError::RepairAborted) => file = self.left_by_killed_writer()?,
                    opened => return opened.in_log(&self.path),
                }
            }
        })
    }

    fn left_by_killed_writer(&self) -> Result<Presented> {
        let (header, file) = (self.header()?, self.open(false)?);
        // So that a power cut cannot take back a commit that was shown. A read-only disk may refuse, and needs none.
        file.sync_data().ok();
        Ok(Presented::amended(file, header, header.recovered()))
    }

    fn header(&self) -> Result<Header> {
        Header::of(&*self.open(false)?).map_err(StorageError::from).in_log(&self.path)
    }

    fn open(&self, write: bool) -> Result<Box<dyn StorageBackend>> {
        (self.opener)(&self.path, write).at(if write { "write" } else { "read" }, &self.path)
    }
}

pub(super) fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}
