//! What search and context are given of a store.

use crate::clock::Clock;
use crate::settings::Settings;
use crate::store::{Embeddings, Indexes, Models, RemoteIndex};

/// The parts of a store that search and context use. They write nothing to the log.
pub(crate) struct Recall<'a> {
    pub indexes: &'a Indexes,
    pub models: &'a Models,
    pub embeddings: &'a Embeddings,
    pub remote: &'a RemoteIndex,
    pub settings: &'a Settings,
    pub clock: &'a Clock,
}
