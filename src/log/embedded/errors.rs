//! redb's failures as ours.

use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use redb::Database;

use crate::error::{Error, ErrorKind, Result};
use crate::log::damaged_log;

/// Runs `work`, which uses redb. redb trusts its pages, and may panic on one that is damaged.
pub(crate) fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(damaged_log("a page of its file makes no sense")))
}

/// A database that is closed with the same guard against panics, since closing reads its pages too.
pub(super) struct GuardedDatabase(Option<Database>);

impl From<Database> for GuardedDatabase {
    fn from(database: Database) -> Self {
        Self(Some(database))
    }
}

impl Deref for GuardedDatabase {
    type Target = Database;

    fn deref(&self) -> &Database {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl Drop for GuardedDatabase {
    fn drop(&mut self) {
        let close = || {
            self.0 = None;
            Ok(())
        };
        if let Err(damage) = catching_panics(close) {
            tracing::warn!("{}", damage.explain());
        }
    }
}

pub(super) trait InLog<T> {
    fn in_log(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<redb::Error>> InLog<T> for Result<T, E> {
    fn in_log(self, path: &Path) -> Result<T> {
        use std::io::ErrorKind::{InvalidData, TimedOut, UnexpectedEof};
        self.map_err(|error| match error.into() {
            redb::Error::Io(cause) if matches!(cause.kind(), InvalidData | UnexpectedEof) => {
                damaged_log(&cause).with_source(cause)
            }
            redb::Error::Io(cause) if cause.kind() == TimedOut => Error::held_up(path.display()),
            redb::Error::Io(cause) => Error::io("use the log", path, cause),
            cause @ (redb::Error::Corrupted(_)
            | redb::Error::TableDoesNotExist(_)
            | redb::Error::TableIsMultimap(_)
            | redb::Error::TableTypeMismatch(_)
            | redb::Error::TypeDefinitionChanged(_)) => damaged_log(&cause).with_source(cause),
            cause => Error::new(ErrorKind::Storage, format!("cannot use the log {}: {cause}", path.display()))
                .with_source(cause),
        })
    }
}
