//! The log in one redb file, which any number of processes share.
//!
//! The file is only ever put in place whole, by a rename: when it is created, and when erasure rewrites it. So every
//! operation checks that the file it has open is still the one at the path, and a writer does so inside its transaction.

mod bookkeeping;
mod errors;
mod incoming;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use annals_schemas::{Event, Record, Seq};
use parking_lot::Mutex;
use redb::{
    ConcurrencyMode, Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction,
};
use same_file::Handle;

use super::{Edits, Lineage, Log, Transaction, Verdict, View, batches_after, damaged_log};
use crate::disk::{self, Lock};
use crate::error::{ErrorKind, IoContext, Result};
use errors::{Distrusted, InLog, distrusting};
pub(crate) use incoming::IncomingLog;
use tables::{EVENTS, Empty, KEYS, Tables};

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
const LINEAGE: &str = "lineage";
/// The operating system caches the file too, so redb's default of a gigabyte would only hold it twice.
const CACHE_BYTES: usize = 32 << 20;

/// Opens the file at a path. The simulation puts a faulty disk beneath it.
type Opener = Arc<dyn Fn(&redb::Builder, &Path) -> Result<Database, DatabaseError> + Send + Sync>;

pub(crate) struct EmbeddedLog {
    path: Arc<Path>,
    opener: Opener,
    open: Mutex<Option<Arc<OpenFile>>>,
}

struct OpenFile {
    database: Distrusted,
    identity: Handle,
    lineage: Lineage,
    /// Whether the rename that put the file in place is known to be durable, as it must be before a commit counts.
    is_anchored: AtomicBool,
}

impl EmbeddedLog {
    /// Touches nothing: the file is opened on first use, and created by the first write.
    pub fn new(path: &Path) -> Self {
        Self::with_opener(path, Arc::new(|builder, path| builder.open(path)))
    }

    pub fn with_opener(path: &Path, opener: Opener) -> Self {
        Self { path: path.into(), opener, open: Mutex::default() }
    }

    fn file(&self) -> Result<Option<Arc<OpenFile>>> {
        let mut open = self.open.lock();
        while let Some(identity) = self.identity()? {
            if open.as_ref().is_some_and(|file| file.identity == identity) {
                return Ok(open.clone());
            }
            *open = None;
            *open = Some(Arc::new(distrusting(|| {
                let database = (self.opener)(&builder(), &self.path).in_log(&self.path)?;
                Ok(OpenFile {
                    lineage: read_lineage(&database, &self.path)?,
                    database: database.into(),
                    identity,
                    is_anchored: false.into(),
                })
            })?));
        }
        Ok(None)
    }

    /// Starts a transaction, if there is a file. After one I/O error redb starts none until the file is reopened.
    fn begin<T>(&self, start: impl Fn(Arc<OpenFile>) -> Result<T>) -> Result<Option<T>> {
        let attempt = || self.file()?.map(|file| distrusting(|| start(file))).transpose();
        attempt().or_else(|error| {
            *self.open.lock() = None;
            if error.kind() == ErrorKind::Storage { attempt() } else { Err(error) }
        })
    }

    fn identity(&self) -> Result<Option<Handle>> {
        disk::if_present(Handle::from_path(&self.path)).at("open", &self.path)
    }

    fn create(&self, lineage: Lineage) -> Result<()> {
        let _creating = Lock::acquire(&self.sibling("lock"))?;
        if self.identity()?.is_none() {
            disk::rename(&self.stage(lineage)?.path, &self.path)?;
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
            transaction.open_table(EVENTS)?;
            transaction.open_table(KEYS)?;
            transaction.open_table(META)?.insert(LINEAGE, bytemuck::bytes_of(&lineage))?;
            transaction.commit()?;
            Ok(database.close()?)
        };
        initialise().in_log(&path).map(|()| Self::with_opener(&path, self.opener.clone()))
    }

    fn sibling(&self, extension: &str) -> PathBuf {
        self.path.with_extension(extension)
    }

    /// Gives `false`, having done nothing, if the file was replaced while this writer waited for its turn.
    fn write_to(
        &self,
        transaction: WriteTransaction,
        file: &Arc<OpenFile>,
        work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>,
    ) -> Result<bool> {
        if self.identity()?.as_ref() != Some(&file.identity) {
            return Ok(false);
        }
        if !file.is_anchored.load(Relaxed) {
            disk::sync_folder(disk::parent(&self.path))?;
            file.is_anchored.store(true, Relaxed);
        }
        let verdict = work(&mut Tables {
            events: transaction.open_table(EVENTS).in_log(&self.path)?,
            keys: transaction.open_table(KEYS).in_log(&self.path)?,
            path: self.path.clone(),
            file: file.clone(),
        })?;
        match verdict {
            Verdict::Commit => transaction.commit().in_log(&self.path)?,
            Verdict::Discard => transaction.abort().in_log(&self.path)?,
        }
        Ok(true)
    }
}

impl Log for EmbeddedLog {
    fn read(&self) -> Result<Box<dyn View>> {
        let tables = self.begin(|file| {
            let transaction = file.database.begin_read().in_log(&self.path)?;
            let (events, keys) = (transaction.open_table(EVENTS), transaction.open_table(KEYS));
            Ok(Tables {
                events: events.in_log(&self.path)?,
                keys: keys.in_log(&self.path)?,
                path: self.path.clone(),
                file,
            })
        })?;
        Ok(match tables {
            Some(tables) => Box::new(tables),
            None => Box::new(Empty),
        })
    }

    fn write(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        loop {
            match self.begin(|file| Ok((file.database.begin_write().in_log(&self.path)?, file)))? {
                None => self.create(Lineage::random())?,
                Some((transaction, file)) => {
                    if distrusting(|| self.write_to(transaction, &file, work))? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// redb leaves what is deleted in its file, even when it compacts it, so the survivors are copied to a new one.
    fn rewrite(&self, plan: &mut dyn FnMut(&dyn View) -> Result<Edits>) -> Result<()> {
        let _staging = Lock::acquire(&self.sibling("lock"))?;
        self.write(&mut |old| {
            let mut edits = plan(old)?;
            if edits.is_empty() {
                return Ok(Verdict::Discard);
            }
            let staged = self.stage(Lineage { generation: old.lineage().generation + 1, ..old.lineage() })?;
            let copied = staged.write(&mut |new| copy(old, &mut edits, new).map(|()| Verdict::Commit));
            drop(staged);
            copied.or_else(|error| disk::remove(&self.sibling("new")).and(Err(error)))?;
            disk::rename(&self.sibling("new"), &self.path).map(|()| Verdict::Discard)
        })
    }

    fn check(&self) -> Result<()> {
        if self.identity()?.is_some() {
            bookkeeping::check(&self.path)?;
        }
        let check = || builder().set_check_integrity_on_open(true).open_read_only(&self.path).map(drop);
        distrusting(|| match self.identity()?.map(|_| check()) {
            // A process was killed, and only a writer can tidy up after it.
            Some(Err(DatabaseError::RepairAborted)) => self.file().and_then(|_| check().in_log(&self.path)),
            checked => checked.unwrap_or(Ok(())).in_log(&self.path),
        })
    }
}

fn copy(old: &dyn View, edits: &mut Edits, new: &mut dyn Transaction) -> Result<()> {
    for batch in batches_after(old, Seq::default()) {
        for Record { seq, event: Event { recorded, change } } in batch?.records {
            if let Some(change) = edits.remove(&seq).unwrap_or(Some(change)) {
                new.put(&Record { seq, event: Event { recorded, change } })?;
            }
        }
    }
    Ok(())
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

fn read_lineage(database: &Database, path: &Path) -> Result<Lineage> {
    let meta = database.begin_read().in_log(path)?.open_table(META).in_log(path)?;
    let lineage =
        meta.get(LINEAGE).in_log(path)?.and_then(|bytes| bytemuck::try_pod_read_unaligned(bytes.value()).ok());
    lineage.ok_or_else(|| damaged_log("it does not say which store it belongs to"))
}
