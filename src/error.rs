use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;

use annals_schemas::Invalid;
use annals_workers::{BoxError, with_causes};

/// The result of an operation on a store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed, and often what to do about it.
///
/// Its message stands alone. Any [`source`](std::error::Error::source) is for programs, and says no more.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    obstacle: Option<Obstacle>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What stood in the way, where the engine has a way round it.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Obstacle {
    Erasure,
    AnotherProcess,
}

/// The kinds of failure that a caller may treat differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, a setting or an input was refused.
    Invalid,
    /// The user has no such episode or fact.
    NotFound,
    /// The store or snapshot has a format that this version cannot read.
    Incompatible,
    /// The embedding model is not the one that made the store's vectors.
    ModelMismatch,
    /// A model could not be downloaded, loaded or reached.
    Model,
    /// Stored data failed a check.
    Damaged,
    /// The disk or the operating system refused.
    Storage,
    /// The store records another backend, or another address for it, than the settings name.
    BackendMismatch,
    /// A backend's server cannot be used for now, or another process holds the store. The same call may succeed later.
    Unavailable,
    /// A background worker ended in failure.
    Worker,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), hint: None, obstacle: None, source: None }
    }

    /// One that says what `source` and its own sources say.
    pub(crate) fn caused_by(kind: ErrorKind, source: impl Into<BoxError>) -> Self {
        let source = source.into();
        Self::new(kind, with_causes(&*source)).with_source(source)
    }

    pub(crate) fn with_source(self, source: impl Into<BoxError>) -> Self {
        Self { source: Some(source.into().into()), ..self }
    }

    /// The log was rewritten under a view that cannot outlive that. A new view will do.
    pub(crate) fn outdated() -> Self {
        let error = Self::new(ErrorKind::Unavailable, "some memories were erased while the log was being read");
        Self { obstacle: Some(Obstacle::Erasure), ..error.with_hint("try again") }
    }

    pub(crate) fn is_outdated(&self) -> bool {
        self.obstacle == Some(Obstacle::Erasure)
    }

    /// Another process has kept `what` for too long.
    pub(crate) fn held_up(what: impl fmt::Display) -> Self {
        let error = Self::new(ErrorKind::Unavailable, format!("another process holds {what}, and does not let go"));
        let hint = "it may be suspended, as by Ctrl-Z: resume it or end it, and try again";
        Self { obstacle: Some(Obstacle::AnotherProcess), ..error.with_hint(hint) }
    }

    pub(crate) fn is_held_up(&self) -> bool {
        self.obstacle == Some(Obstacle::AnotherProcess)
    }

    pub(crate) fn damaged(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    /// A failure of `doing` something, such as "write", to `path`.
    pub(crate) fn io(doing: &str, path: &Path, cause: io::Error) -> Self {
        let error = Self::new(ErrorKind::Storage, format!("cannot {doing} {}: {cause}", path.display()));
        let error = error.with_source(cause);
        if error.is_out_of_room() {
            error.with_hint("make room and try again; nothing that was acknowledged is lost")
        } else if error.is_read_only() {
            error.with_hint("check the permissions; a store must be writable for anything but reading")
        } else {
            error
        }
    }

    /// Whether the disk takes no writes, or another process keeps them out, which need not stop a read.
    pub(crate) fn is_unwritable(&self) -> bool {
        self.is_out_of_room() || self.is_read_only() || self.is_held_up()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.io_kind(), Some(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem))
    }

    fn io_kind(&self) -> Option<io::ErrorKind> {
        Some(self.source.as_ref()?.downcast_ref::<io::Error>()?.kind())
    }

    fn is_out_of_room(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self.io_kind(), Some(StorageFull | QuotaExceeded | FileTooLarge))
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do next, where that is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The message and the hint as one line, for a notice or a log.
    pub(crate) fn explain(&self) -> String {
        self.hint.as_ref().map_or_else(|| self.message.clone(), |hint| format!("{}; {hint}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::caused_by(ErrorKind::Invalid, invalid)
    }
}

/// Names the file in an I/O error.
pub(crate) trait IoContext<T> {
    /// The message reads "cannot DOING PATH: cause".
    fn at(self, doing: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, doing: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(doing, path, cause))
    }
}
