//! Hands each larger job the parts of a store that it may use.

use annals_schemas::UserId;

use crate::erasure::{Expiry, ScrubbedParts};
use crate::import::ImportTarget;
use crate::recall::Recall;
use crate::snapshot::Snapshots;
use crate::store::Store;

pub(super) fn recall<'a>(store: &'a Store, user: &'a UserId) -> Recall<'a> {
    let Store { indexes, models, embeddings, remote, settings, clock, .. } = store;
    let indexes = indexes.of(user);
    Recall { user, embeddings: embeddings.with(indexes.clone()), indexes, models, remote, settings, clock }
}

pub(super) fn import_target(store: &Store) -> ImportTarget<'_> {
    let Store { folder, log, indexes, writer, clock, progress, settings, .. } = store;
    ImportTarget { folder, log: &**log, indexes, writer, clock, progress, retention: &settings.retention }
}

pub(super) fn snapshots(store: &Store) -> Snapshots<'_> {
    let Store { folder, log, descriptor, embeddings, settings, clock, progress, .. } = store;
    Snapshots { folder, log: &**log, descriptor, embeddings, schedule: &settings.snapshots, clock, progress }
}

pub(super) fn scrubbed(store: &Store) -> ScrubbedParts<'_> {
    let Store { folder, log, indexes, embeddings, remote, clock, .. } = store;
    ScrubbedParts { folder, log: &**log, indexes, embeddings, remote, snapshots: snapshots(store), clock }
}

pub(super) fn expiry(store: &Store) -> Expiry<'_> {
    Expiry { log: &*store.log, indexes: &store.indexes, settings: &store.settings, now: store.clock.now() }
}
