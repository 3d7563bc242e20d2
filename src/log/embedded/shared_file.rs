//! A redb file that any number of processes have open.
//!
//! The file is only ever put in place whole, by a rename. So every transaction checks that the file it has open is still
//! the one at the path, and a writer does so once it has the file to itself.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use redb::{ReadOnlyDatabase, ReadTransaction, ReadableDatabase, WriteTransaction};
use same_file::Handle;

use super::errors::{GuardedDatabase, InLog, catching_panics};
use super::file::{LogFile, builder};
use crate::disk;
use crate::error::{ErrorKind, IoContext, Result};
use crate::log::Verdict;

/// Checks that a file is what it should be, before it is first read or written.
type Vet = fn(&ReadTransaction, &Path) -> Result<()>;

pub(super) struct SharedFile {
    pub file: LogFile,
    vet: Vet,
    reader: Slot<ReadOnlyDatabase>,
    writer: Slot<GuardedDatabase>,
}

type Slot<D> = Mutex<Option<Arc<Opened<D>>>>;

struct Opened<D> {
    database: D,
    identity: Handle,
}

impl SharedFile {
    /// Touches nothing: the file is opened on first use.
    pub fn new(file: LogFile, vet: Vet) -> Self {
        Self { file, vet, reader: Mutex::default(), writer: Mutex::default() }
    }

    pub fn path(&self) -> &Arc<Path> {
        &self.file.path
    }

    /// Makes a new file at `path` with what `fill` writes, to be renamed. The caller keeps others from doing the same.
    pub fn stage(&self, path: &Path, fill: impl FnOnce(&WriteTransaction) -> Result<()>) -> Result<()> {
        disk::remove(path)?;
        disk::open_or_create(path)?;
        let staged = catching_panics(|| {
            let database = builder().create_with_backend(self.file.at(path).backend()?).in_log(path)?;
            let transaction = database.begin_write().in_log(path)?;
            fill(&transaction)?;
            transaction.commit().in_log(path)?;
            database.close().in_log(path)
        });
        staged.or_else(|error| disk::remove(path).and(Err(error)))
    }

    /// None if there is no file.
    pub fn read(&self) -> Result<Option<ReadTransaction>> {
        self.begin(&self.reader, Self::open_reader, |reader| reader.database.begin_read().in_log(self.path()))
    }

    /// Runs `work` alone among all writers, and says whether there was a file to run it on.
    pub fn write(&self, work: impl FnOnce(&WriteTransaction) -> Result<Verdict>) -> Result<bool> {
        let path = self.path();
        let start = |writer: Arc<Opened<GuardedDatabase>>| Ok((writer.database.begin_write().in_log(path)?, writer));
        while let Some((transaction, writer)) = self.begin(&self.writer, Self::open_writer, start)? {
            if self.identity()?.as_ref() != Some(&writer.identity) || disk::unshare(writer.identity.as_file(), path)? {
                catching_panics(|| transaction.abort().in_log(path))?;
                continue;
            }
            return catching_panics(|| match work(&transaction)? {
                Verdict::Commit => transaction.commit().in_log(path),
                Verdict::Discard => transaction.abort().in_log(path),
            })
            .map(|()| true);
        }
        Ok(false)
    }

    /// Checks every page against its checksum.
    pub fn check(&self) -> Result<()> {
        if self.exists()? { self.file.check() } else { Ok(()) }
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.identity()?.is_some())
    }

    pub fn close(&self) {
        (*self.reader.lock(), *self.writer.lock()) = (None, None);
    }

    fn open_reader(&self) -> Result<ReadOnlyDatabase> {
        // An idle writer would keep a replaced file, and what was erased from it, on the disk.
        if let Some(mut writer) = self.writer.try_lock() {
            let current = self.identity()?;
            writer.take_if(|writer| current.as_ref() != Some(&writer.identity));
        }
        self.vetted()
    }

    fn open_writer(&self) -> Result<GuardedDatabase> {
        self.vetted()?;
        let database = self.file.writer()?;
        // The rename that put the file in place must be durable before a commit counts.
        disk::sync_folder(disk::parent(&disk::canonical(self.path()))).map(|()| database)
    }

    fn vetted(&self) -> Result<ReadOnlyDatabase> {
        let database = self.file.reader()?;
        (self.vet)(&database.begin_read().in_log(self.path())?, self.path()).map(|()| database)
    }

    /// Starts a transaction, if there is a file. After one I/O error redb starts none until the file is reopened.
    fn begin<D, T>(
        &self,
        slot: &Slot<D>,
        open: fn(&Self) -> Result<D>,
        start: impl Fn(Arc<Opened<D>>) -> Result<T>,
    ) -> Result<Option<T>> {
        let current = || -> Result<_> {
            let mut opened = slot.lock();
            while let Some(identity) = self.identity()? {
                if opened.as_ref().is_some_and(|opened| opened.identity == identity) {
                    return Ok(opened.clone());
                }
                *opened = None;
                *opened = Some(Arc::new(Opened { database: open(self)?, identity }));
            }
            Ok(None)
        };
        let attempt = || catching_panics(|| current()?.map(&start).transpose());
        attempt().or_else(|error| {
            *slot.lock() = None;
            if error.kind() == ErrorKind::Storage { attempt() } else { Err(error) }
        })
    }

    fn identity(&self) -> Result<Option<Handle>> {
        disk::if_present(Handle::from_path(self.path())).at("open", self.path())
    }
}
