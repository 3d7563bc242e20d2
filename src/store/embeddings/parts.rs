//! What all users' embedding shares.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::digest::Digest;
use crate::log::{Log, Owner};
use crate::progress::Reporter;
use crate::projection::vector::Chunk;
use crate::store::descriptor_file::DescriptorFile;
use crate::store::indexes::Indexes;
use crate::store::models::Models;

pub(crate) struct Embeddings {
    pub(in crate::store) folder: PathBuf,
    pub(in crate::store) log: Arc<dyn Log>,
    pub(in crate::store) descriptor: Arc<DescriptorFile>,
    pub(in crate::store) indexes: Arc<Indexes>,
    pub(in crate::store) models: Arc<Models>,
    pub(in crate::store) progress: Reporter,
    pub(in crate::store) is_hurried: bool,
    /// Each user's long text that this process has begun.
    pub(in crate::store) unfinished: Mutex<HashMap<Owner, Unfinished>>,
}

/// A long text, and the vectors of its first pieces. Only a whole text's are stored.
pub(in crate::store) struct Unfinished {
    /// The digests of the model and of the content.
    pub of: (Digest, Digest),
    pub reached: usize,
    pub chunks: Vec<Chunk>,
}
