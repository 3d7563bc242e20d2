//! redb's failures as ours.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::log::damaged_log;

/// Runs `work`, which uses redb. redb trusts its pages, and may panic on one that is damaged.
pub(super) fn distrusting<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(damaged_log("a page of its file makes no sense")))
}

pub(super) trait InLog<T> {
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
