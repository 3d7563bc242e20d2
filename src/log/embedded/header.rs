//! The header of a redb file, and a way to show redb another one without changing the file.
//!
//! redb offers neither a read of a file that a killed writer left, nor a check of its bookkeeping alone. Both come from
//! opening the file read-only under an amended header. The layout is that of redb's file format 3, which its
//! `docs/design.md` specifies.

use std::io;
use std::ops::{Bound, Range};

use redb::{BackendError, StorageBackend};

use crate::waiting::{PATIENCE, wait_for};

const FLAGS: usize = 9;
const SECOND_SLOT_IS_CURRENT: u8 = 1;
const IS_OPEN_FOR_WRITING: u8 = 2;
const COMMIT_IS_UNFLUSHED: u8 = 8;
const SLOTS: [Range<usize>; 2] = [64..192, 192..320];
// Within a slot, which describes one commit.
const HAS_DATA: usize = 1;
const HAS_BOOKKEEPING: usize = 2;
const DATA_ROOT: usize = 8;
const BOOKKEEPING_ROOT: Range<usize> = 40..72;
const CHECKSUM: usize = 112;
/// `ERROR_LOCK_VIOLATION`. On Windows, a writer's lock on the header keeps out those who did not ask for it too.
const IS_LOCKED: i32 = 33;

pub(super) type Outcome<T = ()> = Result<T, BackendError>;

/// Every commit changes it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Header([u8; 320]);

impl Header {
    pub fn of(file: &dyn StorageBackend) -> Outcome<Self> {
        let mut bytes = [0; _];
        let read = || match file.read(0, &mut bytes) {
            Err(BackendError::Io(error)) if cfg!(windows) && error.raw_os_error() == Some(IS_LOCKED) => Ok(false),
            read => read.map(|()| true),
        };
        patiently(read).map(|()| Self(bytes))
    }

    /// As the next writer's recovery will leave it. A commit is durable before the header names it, so there is nothing
    /// else to recover.
    pub fn recovered(mut self) -> Self {
        self.0[FLAGS] &= !(IS_OPEN_FOR_WRITING | COMMIT_IS_UNFLUSHED);
        self
    }

    /// With redb's own tables, which say what pages are free, in the place of ours.
    pub fn of_bookkeeping(mut self) -> Self {
        let current = usize::from(self.0[FLAGS] & SECOND_SLOT_IS_CURRENT);
        let slot = &mut self.0[SLOTS[current].clone()];
        slot[HAS_DATA] = slot[HAS_BOOKKEEPING];
        slot.copy_within(BOOKKEEPING_ROOT, DATA_ROOT);
        let (commit, checksum) = slot.split_at_mut(CHECKSUM);
        checksum.copy_from_slice(&xxhash_rust::xxh3::xxh3_128(commit).to_le_bytes());
        self
    }
}

/// A file as redb is to see it.
#[derive(Debug)]
pub(super) struct Presented {
    file: Box<dyn StorageBackend>,
    /// For as long as the file has the first header, it seems to have the second.
    amendment: Option<(Header, Header)>,
}

impl Presented {
    pub fn as_it_is(file: Box<dyn StorageBackend>) -> Self {
        Self { file, amendment: None }
    }

    pub fn amended(file: Box<dyn StorageBackend>, real: Header, shown: Header) -> Self {
        Self { file, amendment: Some((real, shown)) }
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Outcome<$output> {
            self.file.$name($($argument),*)
        }
    )*};
}
pub(super) use forward;

impl StorageBackend for Presented {
    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.file.read(offset, out)?;
        if let (0, Some((real, shown)), Some(header)) = (offset, &self.amendment, out.first_chunk_mut())
            && *header == real.0
        {
            *header = shown.0;
        }
        Ok(())
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        patiently(|| self.file.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        patiently(|| self.file.try_lock_shared_range(start, end))
    }

    forward! {
        len() -> u64;
        set_len(length: u64) -> ();
        write(offset: u64, bytes: &[u8]) -> ();
        sync_data() -> ();
        close() -> ();
        try_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        try_lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        query_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        unlock_range(start: Bound<u64>, end: Bound<u64>) -> ();
    }
}

/// redb itself would wait for ever, and in silence, for a process that is suspended in a commit.
fn patiently(lock: impl FnMut() -> Outcome<bool>) -> Outcome {
    let is_locked = wait_for("the log", lock, |waited| waited > PATIENCE)?;
    if is_locked { Ok(()) } else { Err(io::Error::from(io::ErrorKind::TimedOut).into()) }
}
