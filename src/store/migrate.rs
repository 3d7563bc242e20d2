//! Moving a store to other backends.
//!
//! The store stays where it is, and in use, while a copy is made and checked. One write of the descriptor then switches
//! it. A migration that is cut short has changed nothing, and the next goes on from what it had copied.

use std::path::Path;

use annals_schemas::Seq;
use serde::Serialize;
use uuid::Uuid;

use super::descriptor::{self, Descriptor};
use super::remote::{Feeder, Remote};
use super::{Store, failures};
use crate::backend::{LOG_FILE, Placement};
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::log::{self, Destination, IncomingLog, Verdict, View};
use crate::progress::Unit;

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

impl Store {
    /// Removes a folder's descriptor if it is unreadable, so that a migration writes it anew.
    pub fn discard_unreadable_descriptor(folder: &Path) -> Result<()> {
        match Descriptor::read(folder) {
            Err(error) if error.kind() == ErrorKind::Damaged => disk::remove(&folder.join(descriptor::FILE)),
            read => read.map(drop),
        }
    }

    /// Moves the log to `backend` and the index to `vectors`. One that is not named stays with the backend that it has,
    /// at the address that the environment gives. The caller keeps erasure from starting on this host.
    pub fn migrate(&self, backend: Option<&str>, vectors: Option<&str>) -> Result<Migrated> {
        let old = self.recorded_descriptor()?.unwrap_or_else(|| Descriptor::of_log(self.placement.clone()));
        let log = self.backends.log(backend.unwrap_or(&self.placement.backend), &self.path)?.0;
        let vectors = self.backends.index(vectors.unwrap_or(&old.vectors.backend), "")?.0;
        let (backend, index) = (log.backend.clone(), vectors.backend.clone());
        let mut done = Migrated { backend, vectors: index, events: 0, points: 0, embedded: 0, left_behind: Vec::new() };
        if self.is_empty()? {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("{} holds no memories to migrate", self.path.display()),
            )
            .with_hint("a new store needs none: its first command takes the backends that the settings name"));
        }

        let is_moving = log.backend != self.placement.backend;
        let destination = is_moving.then(|| self.backends.destination(&log.backend, &self.path)).transpose()?;
        let old_remote = self.remote_at(old.vectors, &self.placement)?;
        let new_remote = self.remote_at(vectors.clone(), &log)?;
        // What can be refused is refused first, and not after hours of embedding.
        if let Some(remote) = &new_remote {
            remote.call(|index| index.position())?;
        }
        if let Some(destination) = &destination {
            destination.begin(&*self.log.read()?)?;
        }

        self.fetch_embeddings()?;
        if let Some(remote) = &new_remote {
            done.embedded = self.embed_all()?;
            done.points = self.fill(remote)?;
        }
        match &destination {
            Some(destination) => done.events = log::across_erasures(|| self.move_log(&**destination, &log, &vectors))?,
            None => self.record_in_place(&log, &vectors)?,
        }

        let is_log_left = is_moving && self.log.shared().is_some();
        done.left_behind.extend(is_log_left.then(|| format!("the tables annals_* of {}", self.placement)));
        let is_kept = |old: &Remote| new_remote.as_ref().is_some_and(|new| new.is(old));
        if let Some(old) = old_remote.filter(|old| !is_kept(old)) {
            // Other hosts may go on with the old log, and so with its index.
            if is_log_left || old.call(|index| index.reset(1)).is_err() {
                done.left_behind.push(format!("the collection {} of {}", old.collection, old.placement));
            }
        }
        failures::clear(&self.path)?;
        remove_stray_logs(&self.path, &log).map(|()| done)
    }

    /// Removes any log file that a migration has left, finished or not.
    pub fn remove_stray_logs(&self) -> Result<()> {
        remove_stray_logs(&self.path, &self.placement)
    }

    /// Gives how many points the index then holds.
    fn fill(&self, remote: &Remote) -> Result<u64> {
        let fill = |from_nothing: bool| {
            if let Some(mut feeder) = Feeder::in_turn(self, remote)? {
                if from_nothing {
                    feeder.reset()?;
                }
                feeder.finish()?;
            }
            self.verify_remote(remote)
        };
        fill(false).or_else(|error| if error.kind() == ErrorKind::Damaged { fill(true) } else { Err(error) })?;
        Ok(self.remote_extent(remote)?.points)
    }

    /// Gives how many events the log has.
    fn move_log(&self, destination: &dyn Destination, log: &Placement, vectors: &Placement) -> Result<u64> {
        let view = self.log.read()?;
        let (lineage, copied) = (view.lineage(), view.last()?);
        destination.begin(&*view)?;
        self.copy_events(&*view, destination)?;
        let count = log::compare(&*view, &*destination.log().read()?, Seq::default())?;
        drop(view);

        let embedding = self.descriptor()?.embedding;
        if let Some((shared, model)) = destination.log().shared().zip(embedding.as_ref()) {
            model.file(&self.path).for_each_batch(|entries| shared.add_embeddings(model.digest(), entries, lineage))?;
        }
        let home = Home::of(&self.path, log.target.as_deref())?.stamp();
        let snapshot_targets = self.descriptor()?.snapshot_targets;
        let new = Descriptor {
            vectors: vectors.clone(),
            embedding,
            home,
            snapshot_targets,
            ..Descriptor::of_log(log.clone())
        };

        // Writers wait from here, and then find that the store has moved.
        let mut late = 0;
        self.log.write(&mut |source| {
            if source.lineage() != lineage {
                return Err(Error::outdated());
            }
            self.copy_events(source, destination)?;
            late = log::compare(source, &*destination.log().read()?, copied)?;
            let local = match destination.log().shared() {
                Some(shared) => {
                    shared.revise_record(&mut |_| new.to_json())?;
                    Descriptor { id: Some(Uuid::from_bytes(lineage.store)), ..Descriptor::of_log(log.clone()) }
                }
                None => new.clone(),
            };
            destination.publish()?;
            Descriptor::revise(&self.path, |_| Ok(local)).map(|()| Verdict::Discard)
        })?;
        Ok(count + late)
    }

    fn copy_events(&self, source: &dyn View, destination: &dyn Destination) -> Result<()> {
        let last = source.last()?.0;
        log::copy(source, destination.log(), |seq| self.progress.report("copying the log", Unit::Events, seq.0, last))
    }

    /// Records another index, or a new address of the same log.
    fn record_in_place(&self, log: &Placement, vectors: &Placement) -> Result<()> {
        self.update_descriptor(|descriptor| (descriptor.log, descriptor.vectors) = (log.clone(), vectors.clone()))?;
        Descriptor::revise(&self.path, |local| {
            Ok(Descriptor { log: log.clone(), ..local.unwrap_or_else(|| Descriptor::of_log(log.clone())) })
        })
    }
}

fn remove_stray_logs(folder: &Path, log: &Placement) -> Result<()> {
    IncomingLog::new(&folder.join(LOG_FILE)).discard()?;
    if log.is_embedded() { Ok(()) } else { disk::remove(&folder.join(LOG_FILE)) }
}
