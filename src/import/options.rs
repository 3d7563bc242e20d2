use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use annals_schemas::UserId;

use super::Format;

/// Something to import. Any path converts into one.
#[non_exhaustive]
pub enum ImportSource {
    /// A file, a zipped export, or a folder to walk.
    Path(PathBuf),
    /// JSON in any of the formats, such as standard input.
    Stream(Box<dyn Read + Send>),
}

impl<P: AsRef<Path>> From<P> for ImportSource {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

impl fmt::Debug for ImportSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.fmt(f),
            Self::Stream(_) => f.write_str("Stream"),
        }
    }
}

/// How to import.
///
/// The user, wing and room apply wherever a source does not state its own, as an episode or a palace's drawer may.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ImportOptions {
    pub(super) user: UserId,
    pub(super) wing: Option<String>,
    pub(super) room: Option<String>,
    pub(super) format: Option<Format>,
    pub(super) instalment: Option<u64>,
    pub(super) is_dry_run: bool,
    pub(super) is_forced: bool,
    pub(super) lists_skipped: bool,
}

impl ImportOptions {
    /// Says whose memories these are.
    pub fn user(self, user: UserId) -> Self {
        Self { user, ..self }
    }

    /// Files them under this wing instead of their project's name.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(wing.into()), ..self }
    }

    /// Files them under this room.
    pub fn room(self, room: impl Into<String>) -> Self {
        Self { room: Some(room.into()), ..self }
    }

    /// Reads each file as this format and, in a folder, takes only files of it. By default the content tells.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Reads every file whole, and brings back even what was forgotten.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Stops after about this many bytes, between two files or two lines of a transcript, for a caller that cannot wait.
    /// The next import goes on from there. Each file that is left counts as [`Skip::Postponed`](super::Skip::Postponed).
    pub fn instalment(self, bytes: u64) -> Self {
        Self { instalment: Some(bytes), ..self }
    }

    /// Names every file that gave nothing in [`skipped_files`](super::ImportReport::skipped_files).
    pub fn list_skipped(self, lists_skipped: bool) -> Self {
        Self { lists_skipped, ..self }
    }

    /// Reports what would be written, and writes nothing.
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }
}
