//! The log in one redb file, which any number of processes share.
//!
//! The file is only ever put in place whole, by a rename: when it is created, and when erasure rewrites it. So every
//! operation checks that the file it has open is still the one at the path, and a writer does so inside its transaction.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_schemas::Seq;
use parking_lot::Mutex;
use redb::{ConcurrencyMode, Database, ReadableDatabase, ReadableTable, Table, TableDefinition};
use same_file::Handle;

use super::{Key, Lineage, Log, Transaction, Verdict, View, Visitor, damaged_log};
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, IoContext, Result};

const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
const KEYS: TableDefinition<&[u8], u64> = TableDefinition::new("keys");
const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
const LINEAGE: &str = "lineage";
/// The operating system caches the file too, so redb's default of a gigabyte would only hold it twice.
const CACHE_BYTES: usize = 32 << 20;

pub(crate) struct EmbeddedLog {
    path: Arc<Path>,
    open: Mutex<Option<Arc<OpenFile>>>,
}

struct OpenFile {
    database: Database,
    identity: Handle,
    lineage: Lineage,
}

impl EmbeddedLog {
    /// Touches nothing: the file is opened on first use, and created by the first write.
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), open: Mutex::default() }
    }

    fn file(&self) -> Result<Option<Arc<OpenFile>>> {
        let mut open = self.open.lock();
        while let Some(identity) = self.identity()? {
            if open.as_ref().is_some_and(|file| file.identity == identity) {
                return Ok(open.clone());
            }
            *open = None;
            let database = builder().open(&self.path).in_log(&self.path)?;
            let lineage = read_lineage(&database, &self.path)?;
            *open = Some(Arc::new(OpenFile { database, identity, lineage }));
        }
        Ok(None)
    }

    fn identity(&self) -> Result<Option<Handle>> {
        disk::if_present(Handle::from_path(&self.path)).at("open", &self.path)
    }

    fn create(&self) -> Result<()> {
        let _creating = Lock::acquire(&self.sibling("lock"))?;
        if self.identity()?.is_none() {
            let lineage = Lineage { store: uuid::Uuid::new_v4().into_bytes(), generation: 0 };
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
        initialise().in_log(&path).map(|()| Self::new(&path))
    }

    fn sibling(&self, extension: &str) -> PathBuf {
        self.path.with_extension(extension)
    }

    /// Gives `false`, having done nothing, if the file was replaced while this writer waited for its turn.
    fn write_to(&self, file: &OpenFile, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<bool> {
        let transaction = file.database.begin_write().in_log(&self.path)?;
        if self.identity()?.as_ref() != Some(&file.identity) {
            return Ok(false);
        }
        let verdict = work(&mut Tables {
            events: transaction.open_table(EVENTS).in_log(&self.path)?,
            keys: transaction.open_table(KEYS).in_log(&self.path)?,
            lineage: file.lineage,
            path: self.path.clone(),
            _file: None,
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
        let Some(file) = self.file()? else { return Ok(Box::new(Empty)) };
        let transaction = file.database.begin_read().in_log(&self.path).inspect_err(|_| *self.open.lock() = None)?;
        Ok(Box::new(Tables {
            events: transaction.open_table(EVENTS).in_log(&self.path)?,
            keys: transaction.open_table(KEYS).in_log(&self.path)?,
            lineage: file.lineage,
            path: self.path.clone(),
            _file: Some(file),
        }))
    }

    fn write(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        loop {
            let Some(file) = self.file()? else {
                self.create()?;
                continue;
            };
            match self.write_to(&file, work) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => {
                    // After one I/O error redb refuses all work until it is reopened.
                    if error.kind() == ErrorKind::Storage {
                        *self.open.lock() = None;
                    }
                    return Err(error);
                }
            }
        }
    }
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

/// The tables of a read or a write transaction.
struct Tables<Events, Keys> {
    events: Events,
    keys: Keys,
    lineage: Lineage,
    path: Arc<Path>,
    /// Keeps the database open under a reader.
    _file: Option<Arc<OpenFile>>,
}

impl<Events, Keys> View for Tables<Events, Keys>
where
    Events: ReadableTable<u64, &'static [u8]>,
    Keys: ReadableTable<&'static [u8], u64>,
{
    fn lineage(&self) -> Lineage {
        self.lineage
    }

    fn last(&self) -> Result<Seq> {
        Ok(Seq(self.events.last().in_log(&self.path)?.map_or(0, |(seq, _)| seq.value())))
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        for entry in self.events.range(first.0..).in_log(&self.path)? {
            let (seq, bytes) = entry.in_log(&self.path)?;
            if !visit(Seq(seq.value()), bytes.value())? {
                break;
            }
        }
        Ok(())
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        Ok(self.keys.get(key.as_bytes()).in_log(&self.path)?.map(|seq| Seq(seq.value())))
    }
}

impl Transaction for Tables<Table<'_, u64, &'static [u8]>, Table<'_, &'static [u8], u64>> {
    fn store(&mut self, seq: Seq, bytes: &[u8], keys: &[Key]) -> Result<()> {
        self.events.insert(seq.0, bytes).in_log(&self.path)?;
        keys.iter().try_for_each(|key| self.keys.insert(key.as_bytes(), seq.0).map(drop).in_log(&self.path))
    }
}

/// The log of a store that nothing has been written to.
struct Empty;

impl View for Empty {
    fn lineage(&self) -> Lineage {
        Lineage::default()
    }

    fn last(&self) -> Result<Seq> {
        Ok(Seq::default())
    }

    fn scan(&self, _: Seq, _: &mut Visitor) -> Result<()> {
        Ok(())
    }

    fn seq_of(&self, _: &Key) -> Result<Option<Seq>> {
        Ok(None)
    }
}

/// Sorts redb's errors into ours.
trait InLog<T> {
    fn in_log(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<redb::Error>> InLog<T> for Result<T, E> {
    fn in_log(self, path: &Path) -> Result<T> {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};
        self.map_err(|error| match error.into() {
            redb::Error::Io(cause) if matches!(cause.kind(), InvalidData | UnexpectedEof) => damaged_log(cause),
            redb::Error::Io(cause) => Error::io("use the log", path, &cause),
            cause @ (redb::Error::Corrupted(_) | redb::Error::TableDoesNotExist(_)) => damaged_log(cause),
            cause => Error::new(ErrorKind::Storage, format!("cannot use the log {}: {cause}", path.display())),
        })
    }
}
