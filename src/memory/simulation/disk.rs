//! A disk for the log that fails on cue, and that keeps only what was synced when the power goes.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};
use same_file::Handle;

use crate::log::{EmbeddedLog, Sizes};

/// A write is torn only between sectors.
const SECTOR: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    /// One call fails.
    Error,
    /// Every call fails until the process is gone. What it wrote stays in the system's cache.
    Kill,
    /// Every call fails until all processes are gone, and then any part of what was not synced is lost.
    PowerCut,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Disk(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    files: Vec<Cached>,
    /// The fault to come, and how many calls come before it.
    armed: Option<(Fault, usize)>,
    struck: Option<Fault>,
    calls: usize,
}

/// A real file, which stands for the system's cache, and what of it has reached the disk.
#[derive(Debug)]
struct Cached {
    file: Handle,
    synced: Vec<u8>,
    unsynced: Vec<Change>,
}

#[derive(Debug)]
enum Change {
    Length(usize),
    Bytes(usize, Vec<u8>),
}

impl Change {
    fn apply(self, contents: &mut Vec<u8>) {
        match self {
            Self::Length(length) => contents.resize(length, 0),
            Self::Bytes(at, bytes) => {
                contents.resize(contents.len().max(at + bytes.len()), 0);
                contents[at..][..bytes.len()].copy_from_slice(&bytes);
            }
        }
    }
}

impl Disk {
    pub fn log(&self, path: &Path, sizes: Sizes) -> EmbeddedLog {
        let disk = self.clone();
        EmbeddedLog::with_opener(path, Arc::new(move |path, _| Ok(Box::new(disk.open(path)?))), sizes)
    }

    pub fn arm(&self, fault: Option<(Fault, usize)>) {
        let mut state = self.0.lock();
        (state.armed, state.calls) = (fault, 0);
    }

    /// How many calls there have been since it was armed.
    pub fn calls(&self) -> usize {
        self.0.lock().calls
    }

    /// Has a fault strike between two calls.
    pub fn strike(&self, fault: Fault) {
        self.0.lock().struck = Some(fault);
    }

    /// Calls off the fault, unless it has struck.
    pub fn struck(&self) -> Option<Fault> {
        let mut state = self.0.lock();
        state.armed = None;
        state.struck
    }

    /// Makes the disk work again. The processes that the fault ended must have been dropped.
    pub fn revive(&self, random: &mut Rng) {
        let mut state = self.0.lock();
        if state.struck.take() == Some(Fault::PowerCut) {
            for Cached { file, mut synced, unsynced } in state.files.drain(..) {
                let survives = [0.0, 0.5, 0.9][random.usize(..3)];
                unsynced.into_iter().filter(|_| random.f64() < survives).for_each(|change| change.apply(&mut synced));
                file.as_file().set_len(synced.len() as u64).unwrap();
                file.as_file().write_all_at(&synced, 0).unwrap();
            }
        }
    }

    fn open(&self, path: &Path) -> io::Result<Backend> {
        let open = || File::options().read(true).write(true).open(path);
        let (file, files) = (Handle::from_file(open()?)?, &mut self.0.lock().files);
        let index = files.iter().position(|cached| cached.file == file).unwrap_or(files.len());
        if index == files.len() {
            files.push(Cached { file, synced: std::fs::read(path)?, unsynced: Vec::new() });
        }
        Ok(Backend { real: FileBackend::new(open()?), disk: self.clone(), index })
    }
}

#[derive(Debug)]
struct Backend {
    real: FileBackend,
    disk: Disk,
    index: usize,
}

type Outcome<T = ()> = Result<T, BackendError>;

impl Backend {
    /// Does `work`, unless this is the call that fails.
    fn call(&self, work: impl FnOnce(&mut Cached) -> Outcome) -> Outcome {
        let state = &mut *self.disk.0.lock();
        let due = state.armed.take_if(|(_, after)| *after == state.calls);
        state.calls += 1;
        state.struck = state.struck.or(due.map(|(fault, _)| fault));
        if due.is_some() || state.struck.is_some_and(|fault| fault != Fault::Error) {
            return Err(io::Error::other("a simulated fault").into());
        }
        work(&mut state.files[self.index])
    }
}

/// Locks are the real file's.
macro_rules! forward {
    ($($name:ident -> $output:ty),*) => {$(
        fn $name(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<$output> {
            self.real.$name(start, end)
        }
    )*};
}

impl StorageBackend for Backend {
    fn len(&self) -> Outcome<u64> {
        self.real.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.call(|_| self.real.read(offset, out))
    }

    fn set_len(&self, length: u64) -> Outcome {
        self.call(|cached| {
            cached.unsynced.push(Change::Length(length as usize));
            self.real.set_len(length)
        })
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome {
        self.call(|cached| {
            let sectors = (offset as usize..).step_by(SECTOR).zip(bytes.chunks(SECTOR));
            cached.unsynced.extend(sectors.map(|(at, bytes)| Change::Bytes(at, bytes.to_vec())));
            self.real.write(offset, bytes)
        })
    }

    fn sync_data(&self) -> Outcome {
        self.call(|Cached { synced, unsynced, .. }| {
            unsynced.drain(..).for_each(|change| change.apply(synced));
            Ok(())
        })
    }

    fn close(&self) -> Outcome {
        self.real.close()
    }

    forward!(try_lock_range -> bool, try_lock_shared_range -> bool, query_lock_range -> bool);
    forward!(lock_range -> (), lock_shared_range -> (), unlock_range -> ());
}
