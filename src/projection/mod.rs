//! Projections: disposable functions of one user's events.
//!
//! Each kind supplies the [`Projection`] contract, and [`Live`] does the rest for all of them alike: catching up,
//! sharing files between processes, noticing damage, and rebuilding.

pub(crate) mod catalog;
pub(crate) mod coding;
pub(crate) mod cues;
mod files;
pub(crate) mod folders;
pub(crate) mod graph;
pub(crate) mod journal;
pub(crate) mod keyword;
mod live;
mod seq_map;
pub(crate) mod vector;

use std::path::Path;

use annals_schemas::{Record, Seq};

use crate::error::Result;
use crate::log::{Batch, Position};
pub(crate) use files::ProjectionFiles;
pub(crate) use live::{Live, TAIL_BYTES};

/// Consecutive batches of the log.
pub(crate) type Batches<'a> = dyn Iterator<Item = Result<Batch>> + 'a;

/// What an erasure has done to the events up to a checkpoint.
pub(crate) struct Patch {
    /// Those that it removed or replaced, in order.
    pub edited: Vec<Seq>,
    /// What the replaced ones have become, in order.
    pub replacements: Vec<Record>,
    /// What the checkpoint is now.
    pub checkpoint: Position,
}

/// State derived from the log: a folder that holds it up to a checkpoint, and a value that holds it up to the head.
///
/// The folder is shared by all processes, and is locked during every call that changes it. A fault in its files is
/// reported as [`ErrorKind::Damaged`](crate::ErrorKind::Damaged).
pub(crate) trait Projection: Default + Send + Sync {
    const NAME: &str;
    /// Raised when the files' layout or meaning changes, so that old ones are rebuilt and not misread.
    const VERSION: u32;

    /// How far the folder has come; the default position if it holds nothing.
    fn checkpoint(folder: &Path) -> Result<Position>;

    /// Adds the events that follow the checkpoint, and moves it, in one durable step.
    fn extend(folder: &Path, batches: &mut Batches) -> Result<()>;

    /// Fills the new folder `to` with what `from` holds, as an erasure has left it.
    fn patch(from: &Path, to: &Path, patch: &Patch) -> Result<()>;

    /// Checks that the folder holds exactly what `batches`, the log up to its checkpoint, give.
    fn audit(folder: &Path, batches: &mut Batches) -> Result<()>;

    /// Takes in what the folder holds beyond the events already `applied`, checking what it reads, and gives its
    /// checkpoint. If another process changes the folder meanwhile, that may look like damage.
    fn load(&mut self, folder: &Path, applied: Seq) -> Result<Position>;

    /// Takes in the next event, in memory only.
    fn apply(&mut self, record: &Record) -> Result<()>;

    /// Makes it ready to answer, after any number of calls to [`apply`](Self::apply).
    fn settle(&mut self) {}

    /// About how much memory it takes, without the files that it maps.
    fn bytes(&self) -> usize;
}
