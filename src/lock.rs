//! Locks among a store's processes. A holder keeps touching its file, which tells one at work from one that is suspended.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::disk::{if_present, open_or_create};
use crate::error::{Error, IoContext, Result};
use crate::per_process::PerProcess;
use crate::waiting::{PATIENCE, wait_for};

const PULSE: Duration = Duration::from_millis(100);
/// How long a reader, who can do without the lock, waits for a sign of life.
const BRIEFLY: Duration = Duration::from_millis(500);

/// The files that this process holds. A thread touches them for as long as the list is not empty.
static HELD: PerProcess<Mutex<Vec<Weak<File>>>> = PerProcess::new(Mutex::default);

/// The file of a store's [`Lock`] of this name.
pub(crate) fn lock_path(store: &Path, name: &str) -> PathBuf {
    store.join("locks").join(name)
}

/// Excludes every other holder of the same path, in any process, until it is dropped or its process dies.
#[must_use]
pub(crate) struct Lock {
    /// None in a read-only folder that lacks the file: nobody has ever held it.
    file: Option<Arc<File>>,
}

impl Lock {
    /// Waits for a holder that is at work, and is [held up](Error::held_up) by one that has stopped.
    pub fn acquire(path: &Path) -> Result<Self> {
        Self::acquire_within(path, PATIENCE)
    }

    /// The same, but gives up at once on a holder that has stopped.
    pub fn acquire_to_read(path: &Path) -> Result<Self> {
        Self::acquire_within(path, BRIEFLY)
    }

    /// Gives `None` at once if the lock is held.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let lock = Self::open(path)?;
        Ok(lock.try_lock(path)?.then_some(lock))
    }

    /// Fails if the holder of a lock that could not be had has stopped.
    pub fn check_holder(path: &Path) -> Result<()> {
        let silence = || path.metadata().and_then(|it| it.modified()).ok()?.elapsed().ok();
        // One that has only just taken it has yet to touch it.
        if silence().is_some_and(|it| it > PATIENCE) { Self::acquire_to_read(path).map(drop) } else { Ok(()) }
    }

    fn acquire_within(path: &Path, patience: Duration) -> Result<Self> {
        let (lock, mut sign) = (Self::open(path)?, (None, Instant::now()));
        let has_stopped = |_| {
            let touched = path.metadata().and_then(|it| it.modified()).ok();
            if touched != sign.0 {
                sign = (touched, Instant::now());
            }
            sign.1.elapsed() > patience
        };
        let is_ours = wait_for(path.display(), || lock.try_lock(path), has_stopped)?;
        is_ours.then_some(lock).ok_or_else(|| Error::held_up(path.display()))
    }

    fn open(path: &Path) -> Result<Self> {
        let file = match open_or_create(path) {
            Err(error) if error.is_read_only() => if_present(File::open(path)).at("open", path)?,
            opened => Some(opened?),
        };
        Ok(Self { file: file.map(Arc::new) })
    }

    fn try_lock(&self, path: &Path) -> Result<bool> {
        let Some(file) = &self.file else { return Ok(true) };
        match file.try_lock() {
            Ok(()) => keep_touching(file),
            Err(TryLockError::WouldBlock) => return Ok(false),
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path, cause)),
        }
        Ok(true)
    }
}

impl Drop for Lock {
    /// Closing the file would not do, since the thread that touches it may have it open for a moment more.
    fn drop(&mut self) {
        self.file.iter().for_each(|file| drop(file.unlock()));
    }
}

fn keep_touching(file: &Arc<File>) {
    let touch = || {
        loop {
            thread::sleep(PULSE);
            let mut held = HELD.get().lock();
            held.retain(|file| file.upgrade().inspect(|file| drop(file.set_modified(SystemTime::now()))).is_some());
            if held.is_empty() {
                return;
            }
        }
    };
    let mut held = HELD.get().lock();
    if !held.is_empty() || thread::Builder::new().name("annals-locks".into()).spawn(touch).is_ok() {
        held.push(Arc::downgrade(file));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_that_has_stopped_is_given_up_on() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().lock().unwrap();
        assert!(Lock::acquire_to_read(file.path()).is_err_and(|error| error.is_held_up()));
        file.as_file().unlock().unwrap();

        let _held = Lock::acquire_to_read(file.path()).unwrap();
        assert!(Lock::try_acquire(file.path()).unwrap().is_none());
    }
}
