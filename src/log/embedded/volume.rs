//! A few megabytes of consecutive events, in a redb file that never changes.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use annals_schemas::Seq;
use memmap2::Mmap;
use redb::backends::InMemoryBackend;
use redb::{BackendError, Builder, CompactionMode, ReadOnlyTable, ReadableDatabase, StorageBackend, StorageError};

use super::errors::{InLog, catching_panics};
use super::file::LogFile;
use super::header::{Outcome, forward};
use super::tables::EVENTS;
use crate::disk;
use crate::error::{IoContext, Result};

/// Encoded events, in order.
pub(super) type Events = Vec<(Seq, Vec<u8>)>;

/// It is read through a map, so any number can be open without a lock or a file descriptor.
pub(super) struct Volume {
    pub events: ReadOnlyTable<u64, &'static [u8]>,
    pub path: Arc<Path>,
}

impl Volume {
    /// None if there is no such file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some(file) = Mapped::of(path)? else { return Ok(None) };
        catching_panics(|| {
            let database = builder().open_read_only_with_backend(file).in_log(path)?;
            let events = database.begin_read().in_log(path)?.open_table(EVENTS).in_log(path)?;
            Ok(Some(Self { events, path: path.into() }))
        })
    }

    /// Checks every page against its checksum.
    pub fn check(&self) -> Result<()> {
        let Some(file) = Mapped::of(&self.path)? else { return Ok(()) };
        let open = || builder().set_check_integrity_on_open(true).open_read_only_with_backend(file).in_log(&self.path);
        catching_panics(open).map(drop)
    }

    /// Its contents are durable on return, and its name once its folder is synced.
    pub fn write(file: &LogFile, events: &Events) -> Result<()> {
        let image = image_of(events).in_log(&file.path)?;
        disk::open_or_create(&file.path)?;
        let backend = file.backend()?;
        let written = backend.write(0, &image).and_then(|()| backend.sync_data()).and_then(|()| backend.close());
        written.map_err(StorageError::from).in_log(&file.path)
    }
}

/// The file is made in memory, where compacting it costs no syncs.
fn image_of(events: &Events) -> Result<Vec<u8>, redb::Error> {
    let memory = Arc::new(InMemoryBackend::new());
    let mut database = Builder::new().create_with_backend(InMemory { file: memory.clone() })?;
    let transaction = database.begin_write()?;
    let mut table = transaction.open_table(EVENTS)?;
    events.iter().try_for_each(|(seq, bytes)| table.insert(seq.0, &bytes[..]).map(drop))?;
    drop(table);
    transaction.commit()?;
    database.compact(CompactionMode::default())?;
    database.close()?;
    let mut image = vec![0; memory.len().map_err(StorageError::from)? as usize];
    memory.read(0, &mut image).map_err(StorageError::from)?;
    Ok(image)
}

/// The system's cache holds the pages already.
fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(0);
    builder
}

/// Memory that outlives the database in it.
#[derive(Debug)]
struct InMemory {
    file: Arc<InMemoryBackend>,
}

impl StorageBackend for InMemory {
    forward! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        set_len(length: u64) -> ();
        write(offset: u64, bytes: &[u8]) -> ();
        sync_data() -> ();
    }
}

#[derive(Debug)]
struct Mapped(Mmap);

impl Mapped {
    fn of(path: &Path) -> Result<Option<Self>> {
        disk::if_present(File::open(path).and_then(|file| annals_infer::map_file(&file)).map(Self)).at("read", path)
    }
}

impl StorageBackend for Mapped {
    fn len(&self) -> Outcome<u64> {
        Ok(self.0.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        Ok(io::Read::read_exact(&mut self.0.get(offset as usize..).unwrap_or_default(), out)?)
    }

    fn set_len(&self, _: u64) -> Outcome {
        Err(BackendError::Unsupported)
    }

    fn sync_data(&self) -> Outcome {
        Ok(())
    }

    fn write(&self, _: u64, _: &[u8]) -> Outcome {
        Err(BackendError::Unsupported)
    }
}
