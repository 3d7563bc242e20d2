//! What snapshots are given of a store.

use std::path::Path;

use annals_workers::Schedule;

use crate::clock::Clock;
use crate::log::Log;
use crate::progress::Reporter;
use crate::store::{DescriptorFile, Embeddings};

/// The parts of a store that are written to snapshots, and restored from them.
pub(crate) struct Snapshots<'a> {
    pub folder: &'a Path,
    pub log: &'a dyn Log,
    pub descriptor: &'a DescriptorFile,
    pub embeddings: &'a Embeddings,
    pub schedule: &'a Schedule,
    pub clock: &'a Clock,
    pub progress: &'a Reporter,
}
