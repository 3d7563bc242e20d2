//! Reading past a writer that is suspended with the header locked.
//!
//! A redb reader locks the header, reads which commit is the latest, pins that by a lock on a byte of its own, and
//! unlocks. The first lock only keeps a later commit from coming between the read and the pin. So a reader may do without
//! it, if the header is still the same once the pin is held. Compaction would break that, and no log is compacted.
//!
//! Windows lets nobody read what is locked, so there a reader waits.

use std::io;
use std::ops::{Bound, RangeBounds};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redb::StorageBackend;

use super::header::{Header, Outcome, forward};

/// A writer that is running has changed or unlocked the header by then.
const GRACE: Duration = Duration::from_millis(100);
/// Where the pins begin, as redb's `docs/design.md` specifies.
const FIRST_PIN: u64 = (1 << 62) + 1024;

/// A file that is open only for reading. Whoever wraps it does the waiting.
#[derive(Debug)]
pub(super) struct Passing {
    file: Box<dyn StorageBackend>,
    /// redb lets one thread at a time ask for the header's lock.
    blocked: Mutex<Option<Blocked>>,
}

/// The header that a writer has been found to hold.
#[derive(Debug)]
struct Blocked {
    header: Header,
    since: Instant,
    /// Whether redb now believes that it has the lock.
    is_passed: bool,
}

impl Passing {
    pub fn new(file: Box<dyn StorageBackend>) -> Self {
        Self { file, blocked: Mutex::default() }
    }

    fn try_header(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        let mut blocked = self.blocked.lock();
        if self.file.try_lock_shared_range(start, end)? {
            *blocked = None;
            return Ok(true);
        }
        if cfg!(windows) {
            return Ok(false);
        }
        let header = Header::of(&*self.file)?;
        let since = blocked.as_ref().filter(|it| it.header == header).map_or_else(Instant::now, |it| it.since);
        Ok(blocked.insert(Blocked { header, since, is_passed: since.elapsed() >= GRACE }).is_passed)
    }

    /// Gives up a pin that may have come too late. The log then opens the file anew, as after any failure.
    fn check_pin(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        let passed = self.blocked.lock().as_ref().filter(|it| it.is_passed).map(|it| it.header);
        match passed {
            Some(header) if first(start) >= FIRST_PIN && Header::of(&*self.file)? != header => {
                self.file.unlock_range(start, end)?;
                Err(io::Error::other("a writer resumed as a read began").into())
            }
            _ => Ok(()),
        }
    }
}

fn first(start: Bound<u64>) -> u64 {
    if let Bound::Included(byte) | Bound::Excluded(byte) = start { byte } else { 0 }
}

fn is_header(start: Bound<u64>, end: Bound<u64>) -> bool {
    (start, end).contains(&0) && !(start, end).contains(&(size_of::<Header>() as u64))
}

impl StorageBackend for Passing {
    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        if is_header(start, end) {
            return self.try_header(start, end);
        }
        Ok(self.file.try_lock_shared_range(start, end)? && self.check_pin(start, end).map(|()| true)?)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        let was_passed = is_header(start, end)
            && self.blocked.lock().as_mut().is_some_and(|blocked| std::mem::take(&mut blocked.is_passed));
        if was_passed { Ok(()) } else { self.file.unlock_range(start, end) }
    }

    forward! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        set_len(length: u64) -> ();
        write(offset: u64, bytes: &[u8]) -> ();
        sync_data() -> ();
        close() -> ();
        try_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        query_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
    }
}
