//! What a folder and a bucket both offer.

use std::fmt::Display;
use std::fs::File;
use std::io::Seek;

use super::file_patch::FilePatch;
use crate::error::{Error, ErrorKind, IoContext, Result};

pub(crate) const MANIFEST: &str = "manifest.json";

/// The files of a snapshot. Without the first, the others are not one.
pub(crate) const FILES: [&str; 5] =
    [MANIFEST, "events.parquet", "episodes.parquet", "embeddings.parquet", "facts.parquet"];

/// A folder, or what stands for one in a bucket. It need not exist.
pub(crate) trait Location: Display {
    fn join(&self, name: &str) -> Box<dyn Location>;

    /// The files and folders directly in it, sorted.
    fn names(&self) -> Result<Vec<String>>;

    /// One of its files, or a copy of it, to be read from the start.
    fn open(&self, name: &str) -> Result<Option<File>>;

    /// Begins to fill it, if there is nothing there.
    fn draft(&self) -> Result<Box<dyn Draft>>;

    /// Gives one of its files other contents, durably and in one step.
    fn replace(&self, name: &str, contents: File) -> Result<()>;

    /// Changes part of one of its files, durably. If that is cut short, it is to be done again.
    fn patch(&self, name: &str, patch: &FilePatch) -> Result<()> {
        let Some(mut copy) = self.open(name)? else { return Ok(()) };
        patch.apply(&copy).and_then(|()| copy.rewind()).at("write a copy of", name.as_ref())?;
        self.replace(name, copy)
    }

    /// Removes the [`FILES`] in it, in their order, and nothing else.
    fn remove(&self) -> Result<()>;
}

/// A snapshot's files, which nobody else sees yet. Dropping it discards them.
pub(crate) trait Draft {
    /// Adds an empty file, open for reading and writing. The last to be added is the last to appear.
    fn create(&mut self, name: &str) -> Result<File>;

    /// Makes the files durable, and puts them in their place.
    fn publish(self: Box<Self>) -> Result<()>;
}

pub(super) fn occupied(location: &dyn Location) -> Error {
    Error::new(ErrorKind::Invalid, format!("cannot write a snapshot to {location}: something is already there"))
        .with_hint("name a folder that is new or empty")
}
