//! The log in one redb file, which any number of processes share.
//!
//! The file is only ever put in place whole, by a rename: when it is created, and when erasure rewrites it. So every
//! operation checks that the file it has open is still the one at the path, and a writer does so inside its transaction.

mod errors;
mod file;
mod header;
mod incoming;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_schemas::Seq;
use parking_lot::Mutex;
use redb::{ReadOnlyDatabase, ReadableDatabase, WriteTransaction};
use same_file::Handle;

use super::{Edits, Lineage, Log, Transaction, Verdict, View, batches_after, edited};
use crate::disk::{self, Lock};
use crate::error::{ErrorKind, IoContext, Result};
use errors::{GuardedDatabase, InLog, catching_panics};
use file::{LogFile, builder};
pub(crate) use incoming::{IncomingLog, remove_stray_logs};
use tables::{EVENTS, Empty, KEYS, Tables};

pub(crate) struct EmbeddedLog {
    file: LogFile,
    reader: Slot<ReadOnlyDatabase>,
    writer: Slot<GuardedDatabase>,
}

type Slot<D> = Mutex<Option<Arc<Opened<D>>>>;

struct Opened<D> {
    database: D,
    identity: Handle,
    lineage: Lineage,
}

impl EmbeddedLog {
    /// Touches nothing: the file is opened on first use, and created by the first write.
    pub fn new(path: &Path) -> Self {
        Self::of(LogFile::on_disk(path))
    }

    #[cfg(test)]
    pub fn with_opener(path: &Path, opener: file::Opener) -> Self {
        Self::of(LogFile { path: path.into(), opener })
    }

    fn of(file: LogFile) -> Self {
        Self { file, reader: Mutex::default(), writer: Mutex::default() }
    }

    fn open_reader(&self) -> Result<(ReadOnlyDatabase, Lineage)> {
        // An idle writer would keep a replaced file, and what was erased from it, on the disk.
        if let Some(mut writer) = self.writer.try_lock() {
            let current = self.identity()?;
            writer.take_if(|writer| current.as_ref() != Some(&writer.identity));
        }
        let database = self.file.reader()?;
        tables::lineage(&database, &self.file.path).map(|lineage| (database, lineage))
    }

    fn open_writer(&self) -> Result<(GuardedDatabase, Lineage)> {
        let lineage = tables::lineage(&self.file.reader()?, &self.file.path)?;
        let database = self.file.writer()?;
        // The rename that put the file in place must be durable before a commit counts.
        disk::sync_folder(disk::parent(&self.real_path())).map(|()| (database, lineage))
    }

    /// Starts a transaction, if there is a file. After one I/O error redb starts none until the file is reopened.
    fn begin<D, T>(
        &self,
        slot: &Slot<D>,
        open: fn(&Self) -> Result<(D, Lineage)>,
        start: impl Fn(Arc<Opened<D>>) -> Result<T>,
    ) -> Result<Option<T>> {
        let current = || -> Result<_> {
            let mut opened = slot.lock();
            while let Some(identity) = self.identity()? {
                if opened.as_ref().is_some_and(|opened| opened.identity == identity) {
                    return Ok(opened.clone());
                }
                *opened = None;
                let (database, lineage) = open(self)?;
                *opened = Some(Arc::new(Opened { database, identity, lineage }));
            }
            Ok(None)
        };
        let attempt = || catching_panics(|| current()?.map(&start).transpose());
        attempt().or_else(|error| {
            *slot.lock() = None;
            if error.kind() == ErrorKind::Storage { attempt() } else { Err(error) }
        })
    }

    fn close(&self) {
        (*self.reader.lock(), *self.writer.lock()) = (None, None);
    }

    fn identity(&self) -> Result<Option<Handle>> {
        disk::if_present(Handle::from_path(&self.file.path)).at("open", &self.file.path)
    }

    fn create(&self, lineage: Lineage) -> Result<()> {
        let _creating = Lock::acquire(&self.file.path.with_extension("lock"))?;
        if self.identity()?.is_none() {
            disk::rename(&self.stage(lineage)?.file.path, &self.file.path)?;
        }
        Ok(())
    }

    /// Starts an empty log beside this one. The caller holds the lock file.
    fn stage(&self, lineage: Lineage) -> Result<Self> {
        let path = self.sibling("new");
        disk::remove(&path)?;
        disk::open_or_create(&path)?;
        let initialise = || -> Result<(), redb::Error> {
            let database = builder().create(&path)?;
            let transaction = database.begin_write()?;
            tables::create(&transaction, lineage)?;
            transaction.commit()?;
            Ok(database.close()?)
        };
        initialise().in_log(&path).map(|()| Self::of(LogFile { path: path.into(), ..self.file.clone() }))
    }

    /// Where the file really is. It may be a link to another disk, and then that file is the one to replace.
    fn real_path(&self) -> PathBuf {
        fs::canonicalize(&self.file.path).unwrap_or_else(|_| self.file.path.to_path_buf())
    }

    fn sibling(&self, extension: &str) -> PathBuf {
        self.real_path().with_extension(extension)
    }

    /// Gives `false`, having done nothing, if the file has been replaced since this writer opened it.
    fn write_to(
        &self,
        transaction: WriteTransaction,
        writer: &Opened<GuardedDatabase>,
        work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>,
    ) -> Result<bool> {
        if self.identity()?.as_ref() != Some(&writer.identity)
            || disk::unshare(writer.identity.as_file(), &self.file.path)?
        {
            return Ok(false);
        }
        let verdict = work(&mut Tables {
            events: transaction.open_table(EVENTS).in_log(&self.file.path)?,
            keys: transaction.open_table(KEYS).in_log(&self.file.path)?,
            path: self.file.path.clone(),
            lineage: writer.lineage,
        })?;
        match verdict {
            Verdict::Commit => transaction.commit().in_log(&self.file.path)?,
            Verdict::Discard => transaction.abort().in_log(&self.file.path)?,
        }
        Ok(true)
    }
}

impl Log for EmbeddedLog {
    fn read(&self) -> Result<Box<dyn View>> {
        let tables = self.begin(&self.reader, Self::open_reader, |reader| {
            let (transaction, path) = (reader.database.begin_read().in_log(&self.file.path)?, self.file.path.clone());
            let (events, keys) = (transaction.open_table(EVENTS), transaction.open_table(KEYS));
            Ok(Tables { events: events.in_log(&path)?, keys: keys.in_log(&path)?, path, lineage: reader.lineage })
        })?;
        Ok(match tables {
            Some(tables) => Box::new(tables),
            None => Box::new(Empty),
        })
    }

    fn write(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        loop {
            let start = |writer: Arc<Opened<GuardedDatabase>>| {
                Ok((writer.database.begin_write().in_log(&self.file.path)?, writer))
            };
            match self.begin(&self.writer, Self::open_writer, start)? {
                None => self.create(Lineage::random())?,
                Some((transaction, writer)) => {
                    if catching_panics(|| self.write_to(transaction, &writer, work))? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// redb leaves what is deleted in its file, even when it compacts it, so the survivors are copied to a new one.
    fn rewrite(&self, plan: &mut dyn FnMut(&dyn View) -> Result<Edits>) -> Result<()> {
        let _staging = Lock::acquire(&self.file.path.with_extension("lock"))?;
        self.write(&mut |old| {
            let mut edits = plan(old)?;
            if edits.is_empty() {
                return Ok(Verdict::Discard);
            }
            let staged = self.stage(Lineage { generation: old.lineage().generation + 1, ..old.lineage() })?;
            let copied = staged.write(&mut |new| copy(old, &mut edits, new).map(|()| Verdict::Commit));
            drop(staged);
            copied.or_else(|error| disk::remove(&self.sibling("new")).and(Err(error)))?;
            disk::remove(&self.sibling(disk::UNSHARED))?;
            disk::rename(&self.sibling("new"), &self.real_path()).map(|()| Verdict::Discard)
        })
    }

    fn check(&self) -> Result<()> {
        if self.identity()?.is_some() { self.file.check() } else { Ok(()) }
    }
}

fn copy(old: &dyn View, edits: &mut Edits, new: &mut dyn Transaction) -> Result<()> {
    for batch in batches_after(old, Seq::default()) {
        batch?
            .records
            .into_iter()
            .filter_map(|record| edited(record, edits))
            .try_for_each(|record| new.put(&record))?;
    }
    Ok(())
}
