//! What erasure is given of a store.

use std::path::Path;

use crate::clock::Clock;
use crate::log::Log;
use crate::snapshot::Snapshots;
use crate::store::{Embeddings, Indexes, RemoteIndex};

/// The folder for a program's own files that are derived from memories.
pub(crate) const SCRATCH_FOLDER: &str = "annals-scratch";

/// The parts of a store that a scrub clears: all that hold a memory, or anything derived from one.
pub(crate) struct ScrubbedParts<'a> {
    pub folder: &'a Path,
    pub log: &'a dyn Log,
    pub indexes: &'a Indexes,
    pub embeddings: &'a Embeddings,
    pub remote: &'a RemoteIndex,
    pub snapshots: Snapshots<'a>,
    pub clock: &'a Clock,
}
