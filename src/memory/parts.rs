//! Hands each larger job the parts of a store that it may use.

use annals_schemas::UserId;

use crate::erasure::{Expiries, Retaining, ScrubbedParts};
use crate::import::ImportTarget;
use crate::pseudonyms::{KeyFile, PseudonymiserParts};
use crate::recall::Recall;
use crate::snapshot::Snapshots;
use crate::store::Store;
use crate::sync::{Membership, SyncKey, SyncParts};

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

pub(super) fn retaining(store: &Store) -> Retaining<'_> {
    let Store { folder, log, indexes, settings, clock, .. } = store;
    let is_shared = |user: &UserId| Ok(Membership::all(folder)?.iter().any(|it| it.follows_retention_of(user)));
    let (now, pseudonymiser) = (clock.now(), pseudonymiser(store));
    Retaining { log: &**log, indexes, settings, now, is_shared: Box::new(is_shared), pseudonymiser }
}

pub(super) fn pseudonymiser(store: &Store) -> PseudonymiserParts<'_> {
    let Store { folder, log, settings, models, progress, .. } = store;
    let key = KeyFile::of(folder, &**log, settings);
    PseudonymiserParts { key, hub: &models.hub, model: &settings.pseudonyms.model, progress }
}

pub(super) fn sync<'a>(store: &'a Store, keys: &'a [SyncKey]) -> SyncParts<'a> {
    let Store { descriptor, writer, models, progress, .. } = store;
    SyncParts { store: scrubbed(store), descriptor, writer, models, progress, keys }
}

/// For a user who is being served, and whose indexes stay open.
pub(super) fn expiries(store: &Store) -> Expiries<'_> {
    Expiries { log: &*store.log, indexes: Box::new(|owner| store.indexes.of(owner)), now: store.clock.now() }
}

/// For a pass over all users.
pub(super) fn all_expiries(store: &Store) -> Expiries<'_> {
    Expiries { indexes: Box::new(|owner| store.indexes.in_passing(owner)), ..expiries(store) }
}
