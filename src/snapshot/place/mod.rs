//! Where snapshots are kept.

mod folder;
#[cfg(feature = "s3")]
mod s3;

use std::fmt::Display;
use std::fs::File;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
pub(super) use folder::Folder;

pub(super) const MANIFEST: &str = "manifest.json";
/// The files of a snapshot. Without the first, the others are not one.
pub(super) const FILES: [&str; 5] =
    [MANIFEST, "events.parquet", "episodes.parquet", "embeddings.parquet", "facts.parquet"];

/// A folder, or what stands for one in a bucket. It need not exist.
pub(super) trait Place: Display {
    fn join(&self, name: &str) -> Box<dyn Place>;

    /// The files and folders directly in it, sorted.
    fn names(&self) -> Result<Vec<String>>;

    /// One of its files, or a copy of it, to be read from the start.
    fn open(&self, name: &str) -> Result<Option<File>>;

    /// Begins to fill it, if there is nothing there.
    fn draft(&self) -> Result<Box<dyn Draft>>;

    /// Gives one of its files other contents, durably and in one step.
    fn replace(&self, name: &str, contents: File) -> Result<()>;

    /// Removes the [`FILES`] in it, in their order, and nothing else.
    fn remove(&self) -> Result<()>;
}

/// A snapshot's files, which nobody else sees yet. Dropping it discards them.
pub(super) trait Draft {
    /// Adds an empty file, open for reading and writing. The last to be added is the last to appear.
    fn create(&mut self, name: &str) -> Result<File>;

    /// Makes the files durable, and puts them in their place.
    fn publish(self: Box<Self>) -> Result<()>;
}

/// The snapshot that an entry of this name is a draft of, if it is one.
pub(super) fn drafted(name: &str) -> Option<&str> {
    Some(name.strip_prefix('.')?.rsplit_once(folder::DRAFT_INFIX)?.0)
}

pub(super) fn is_url(name: &Path) -> bool {
    name.to_str().is_some_and(|name| name.contains("://"))
}

/// The place that an `s3://` URL or a path names. A relative path starts at `origin`.
pub(super) fn named(name: &Path, origin: &Path) -> Result<Box<dyn Place>> {
    // A URL is never repeated in an error until it is known to hold no password.
    match name.to_str().and_then(|name| name.split_once("://")) {
        None => Ok(Box::new(Folder(origin.join(name)))),
        #[cfg(feature = "s3")]
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("s3") => Ok(Box::new(s3::Prefix::connect(path)?)),
        Some((scheme, _)) => {
            let s3 = if cfg!(feature = "s3") { "" } else { " in a build with the `s3` feature" };
            Err(Error::new(ErrorKind::Invalid, format!("snapshots cannot be kept at a URL that begins {scheme}://"))
                .with_hint(format!("name a folder, or s3://BUCKET/PATH{s3}")))
        }
    }
}

fn occupied(place: &dyn Place) -> Error {
    Error::new(ErrorKind::Invalid, format!("cannot write a snapshot to {place}: something is already there"))
        .with_hint("name a folder that is new or empty")
}
