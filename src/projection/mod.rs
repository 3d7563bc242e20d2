//! Projections: disposable functions of the log.
//!
//! Each kind supplies the [`Projection`] contract, and [`Live`] does the rest for all of them alike: catching up,
//! sharing files between processes, noticing damage, and rebuilding.

pub(crate) mod catalog;
pub(crate) mod coding;
pub(crate) mod cues;
mod files;
pub(crate) mod graph;
pub(crate) mod journal;
pub(crate) mod keyword;
mod live;
pub(crate) mod vector;

use std::path::Path;

use annals_schemas::{Record, Seq};

use crate::error::Result;
use crate::log::{Batch, Position};
pub(crate) use files::ProjectionFiles;
pub(crate) use live::Live;

/// Consecutive batches of the log.
pub(crate) type Batches<'a> = dyn Iterator<Item = Result<Batch>> + 'a;

/// State derived from the log: a folder that holds it up to a checkpoint, and a value that holds it up to the head.
///
/// The folder is shared by all processes, and is locked during every call that names it. A fault in its files is
/// reported as [`ErrorKind::Damaged`](crate::ErrorKind::Damaged).
pub(crate) trait Projection: Default + Send + Sync {
    const NAME: &str;
    /// Raised when the files' layout or meaning changes, so that old ones are rebuilt and not misread.
    const VERSION: u32;

    /// How far the folder has come; the default position if it holds nothing.
    fn checkpoint(folder: &Path) -> Result<Position>;

    /// Adds the events that follow the checkpoint, and moves it, in one durable step.
    fn extend(folder: &Path, batches: &mut Batches) -> Result<()>;

    /// Checks that the folder holds exactly what `batches`, the log up to its checkpoint, give.
    fn audit(folder: &Path, batches: &mut Batches) -> Result<()>;

    /// Takes in what the folder holds beyond the events already `applied`, checking what it reads.
    fn load(&mut self, folder: &Path, applied: Seq) -> Result<()>;

    /// Takes in the next event, in memory only.
    fn apply(&mut self, record: &Record) -> Result<()>;
}
