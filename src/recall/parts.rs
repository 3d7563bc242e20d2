//! What search and context are given of a store.

use std::sync::Arc;

use annals_schemas::UserId;

use crate::clock::Clock;
use crate::settings::Settings;
use crate::store::{Models, RemoteIndex, UserEmbeddings, UserIndexes};

/// The parts of a store that search and context use, for one user. They write nothing to the log.
pub(crate) struct Recall<'a> {
    pub user: &'a UserId,
    pub indexes: Arc<UserIndexes>,
    pub models: &'a Models,
    pub embeddings: UserEmbeddings<'a>,
    pub remote: &'a RemoteIndex,
    pub settings: &'a Settings,
    pub clock: &'a Clock,
}
