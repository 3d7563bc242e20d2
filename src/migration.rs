//! Moving a store to other backends.
//!
//! The store stays where it is, and in use, while a copy is made and checked. One write of the descriptor then switches
//! it. A migration that is cut short has changed nothing, and the next goes on from what it had copied.

use std::path::Path;

use annals_schemas::Seq;
use serde::Serialize;
use uuid::Uuid;

use crate::backend::{LOG_FILE, Placement};
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::log::{self, Destination, UserView, Verdict, View, Writers};
use crate::progress::Unit;
use crate::store::descriptor::{self, Descriptor};
use crate::store::remote::Remote;
use crate::store::{Store, failures};
use crate::tokens::Keeper;

/// What a migration did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Migrated {
    /// The backend that now has the log.
    pub backend: String,
    /// The one that now has the vector index.
    pub vectors: String,
    /// How many events were moved, and found the same in both logs.
    pub events: u64,
    /// How many vectors an index on a server holds.
    pub points: u64,
    /// How many episodes had no vector yet, and were embedded for it. Every other vector was reused.
    pub embedded: usize,
    /// Copies that the store no longer uses, and so no longer erases from. They are yours to delete.
    pub left_behind: Vec<String>,
}

/// Removes a folder's descriptor if it is unreadable, so that a migration writes it anew.
pub(crate) fn discard_unreadable_descriptor(folder: &Path) -> Result<()> {
    match Descriptor::read(folder) {
        Err(error) if error.kind() == ErrorKind::Damaged => disk::remove(&folder.join(descriptor::FILE)),
        read => read.map(drop),
    }
}

/// Moves the log to `backend` and the index to `vectors`. One that is not named stays with the backend that it has,
/// at the address that the environment gives. The caller keeps erasure from starting on this host.
pub(crate) fn migrate(store: &Store, backend: Option<&str>, vectors: Option<&str>) -> Result<Migrated> {
    store.log.check_unconfined("migrate the store")?;
    let old = store.descriptor.recorded()?.unwrap_or_else(|| Descriptor::of_log(store.descriptor.placement.clone()));
    let log = store.descriptor.backends.log(backend.unwrap_or(&store.descriptor.placement.backend), &store.folder)?.0;
    let vectors = store.descriptor.backends.index(vectors.unwrap_or(&old.vectors.backend), "")?.0;
    let (backend, index) = (log.backend.clone(), vectors.backend.clone());
    let mut done = Migrated { backend, vectors: index, events: 0, points: 0, embedded: 0, left_behind: Vec::new() };
    if store.log.is_empty()? {
        return Err(Error::new(ErrorKind::Invalid, format!("{} holds no memories to migrate", store.folder.display()))
            .with_hint("a new store needs none: its first command takes the backends that the settings name"));
    }

    let is_moving = log.backend != store.descriptor.placement.backend;
    let destination =
        is_moving.then(|| store.descriptor.backends.destination(&log.backend, &store.folder)).transpose()?;
    let old_remote = store.remote.at(old.vectors, &store.descriptor.placement)?;
    let new_remote = store.remote.at(vectors.clone(), &log)?;
    // What can be refused is refused first, and not after hours of embedding.
    if let Some(shared) = destination.as_ref().map_or(&*store.log, |it| it.log()).shared()
        && shared.confined_to()?.is_none()
        && !shared.confined_roles()?.is_empty()
    {
        vectors.check_confinable()?;
    }
    if let Some(remote) = &new_remote {
        remote.call(|index| index.position())?;
    }
    if let Some(destination) = &destination {
        destination.begin(&*store.log.read()?)?;
    }

    store.embeddings.divide()?;
    if is_moving {
        store.log.read()?.owners()?.into_iter().try_for_each(|owner| store.embeddings.in_passing(owner).fetch_all())?;
    }
    if let Some(remote) = &new_remote {
        done.embedded = store.embeddings.embed_all(&store.census.take()?.each(|it| it.pending_embeddings))?;
        done.points = store.remote.fill(remote)?;
    }
    match &destination {
        Some(destination) => done.events = log::across_erasures(|| move_log(store, &**destination, &log, &vectors))?,
        None => record_in_place(store, &log, &vectors)?,
    }
    if let Some(shared) = destination.as_ref().map_or(&*store.log, |it| it.log()).shared() {
        Keeper::new(&store.folder, &*store.log).share(shared)?;
    }

    let is_log_left = is_moving && store.log.shared().is_some();
    done.left_behind.extend(is_log_left.then(|| format!("the tables annals_* of {}", store.descriptor.placement)));
    let is_kept = |old: &Remote| new_remote.as_ref().is_some_and(|new| new.is(old));
    if let Some(old) = old_remote.filter(|old| !is_kept(old)) {
        // Other hosts may go on with the old log, and so with its index.
        if is_log_left || old.abandon().is_err() {
            done.left_behind.push(format!("the collection {} of {}", old.collection, old.placement));
        }
    }
    failures::clear(&store.folder)?;
    log::remove_stray_logs(&store.folder.join(LOG_FILE), log.is_embedded()).map(|()| done)
}

/// Gives how many events the log has.
fn move_log(store: &Store, destination: &dyn Destination, log: &Placement, vectors: &Placement) -> Result<u64> {
    store.descriptor.prepare_to_write()?;
    let view = store.log.read()?;
    let (lineage, copied) = (view.lineage(), view.last()?);
    destination.begin(&*view)?;
    copy_events(store, &*view, destination)?;
    let count = log::compare(&*view, &*destination.log().read()?, Seq::default())?;
    drop(view);

    let embedding = store.descriptor.read()?.embedding;
    if let Some((shared, model)) = destination.log().shared().zip(embedding.as_ref()) {
        for owner in store.embeddings.owners()? {
            let own = UserView::of(store.log.read()?, owner)?.lineage();
            let add = |entries: &_| shared.add_embeddings(model.digest(), owner, entries, own);
            model.file(&store.folder, owner).for_each_batch(add)?;
        }
    }
    let home = Home::of(&store.folder, log.target.as_deref())?.stamp();
    let Descriptor { snapshot_targets, restored_from, .. } = store.descriptor.read()?;
    let new = Descriptor {
        vectors: vectors.clone(),
        embedding,
        home,
        snapshot_targets,
        restored_from,
        ..Descriptor::of_log(log.clone())
    };

    let tokens = Keeper::new(&store.folder, &*store.log);
    let _no_new_tokens = tokens.hold()?;
    tokens.carry(destination.log().shared())?;

    // Writers wait from here, and then find that the store has moved.
    let mut late = 0;
    store.log.write(Writers::All, &mut |source| {
        if source.lineage() != lineage {
            return Err(Error::outdated());
        }
        copy_events(store, source, destination)?;
        late = log::compare(source, &*destination.log().read()?, copied)?;
        let local = match destination.log().shared() {
            Some(shared) => {
                shared.revise_record(&mut |_| new.to_json())?;
                Descriptor { id: Some(Uuid::from_bytes(lineage.store)), ..Descriptor::of_log(log.clone()) }
            }
            None => new.clone(),
        };
        destination.publish()?;
        Descriptor::revise(&store.folder, |_| Ok(local)).map(|()| Verdict::Discard)
    })?;
    Ok(count + late)
}

fn copy_events(store: &Store, source: &dyn View, destination: &dyn Destination) -> Result<()> {
    let last = source.last()?.0;
    log::copy(source, destination.log(), |seq| store.progress.report("copying the log", Unit::Events, seq.0, last))
}

/// Records another index, or a new address of the same log.
fn record_in_place(store: &Store, log: &Placement, vectors: &Placement) -> Result<()> {
    let home =
        (*log != store.descriptor.placement).then(|| Home::of(&store.folder, log.target.as_deref())).transpose()?;
    store.descriptor.update(|descriptor| {
        (descriptor.log, descriptor.vectors) = (log.clone(), vectors.clone());
        home.iter().for_each(|home| descriptor.home = home.stamp());
    })?;
    Descriptor::revise(&store.folder, |local| {
        Ok(Descriptor { log: log.clone(), ..local.unwrap_or_else(|| Descriptor::of_log(log.clone())) })
    })
}
