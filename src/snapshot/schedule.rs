//! The snapshots that a store keeps for itself: those of its schedule, and any others of it in its `snapshots` folder.

use std::path::Path;

use annals_schemas::LogPosition;
use annals_workers::{Archived, Schedule};

use super::Snapshots;
use super::archive::{Archive, LOCK, Owner};
use super::location;
use super::survivors::Request;
use super::take::{SnapshotOptions, take_to};
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::log::Key;
use crate::store::UsedTarget;

/// The scheduled snapshots, oldest first. One from the future was taken under a wrong clock, and counts as old.
pub(crate) fn list(store: &Snapshots) -> Result<Vec<Archived>> {
    if store.log.is_empty()? {
        return Ok(Vec::new());
    }
    let (scheduled, now) = (with_archive(store, &store.schedule.target, |it| it.scheduled())?, store.clock.now());
    let mut found: Vec<_> = scheduled.into_iter().map(|(name, it)| Archived { name, taken: it.taken }).collect();
    found.sort_by_key(|it| (it.taken.unix_micros() <= now.unix_micros(), it.taken.unix_micros()));
    Ok(found)
}

/// Takes a scheduled snapshot, unless there is one of the log as it stands, or another process has gone past `newest`.
pub(crate) fn add(store: &Snapshots, newest: Option<&Archived>) -> Result<()> {
    in_turn(store, |archive| {
        let head = LogPosition::from(store.log.read()?.head()?);
        if list(store)?.last() != newest || archive.scheduled()?.iter().any(|(_, it)| it.position == head) {
            return Ok(());
        }
        archive.tidy(false)?;
        take_to(store, &*archive.place_for(&head)?, &SnapshotOptions::default())?;
        let (home, target) = (store.descriptor.home()?, &store.schedule.target);
        let is_noted = |used: &UsedTarget| used.target == *target && home.made(&used.home);
        if *target != Schedule::default().target && !store.descriptor.read()?.snapshot_targets.iter().any(is_noted) {
            let used = UsedTarget { target: target.clone(), home: home.stamp() };
            store.descriptor.update(|descriptor| descriptor.snapshot_targets.push(used.clone()))?;
        }
        Ok(())
    })
}

pub(crate) fn remove(store: &Snapshots, name: &str) -> Result<()> {
    in_turn(store, |archive| archive.location.join(name).remove())
}

/// Clears any scheduled snapshot that a scrub has missed, as when its disk was not mounted or it was put back since.
pub(crate) fn catch_up(store: &Snapshots) -> Result<()> {
    in_turn(store, |archive| match store.log.read()?.seq_of(&Key::tombstone())? {
        Some(_) => Ok(()),
        None => archive.erase(false, None),
    })
}

/// Takes what was forgotten out of all the store's own snapshots. A place that fails spares none of the others.
pub(crate) fn erase(store: &Snapshots, request: Option<Request>) -> Result<()> {
    let _turn = Lock::acquire(&disk::lock_path(store.folder, LOCK))?;
    let (home, inside, current) = (store.descriptor.home()?, Schedule::default().target, &store.schedule.target);
    let mut used = store.descriptor.read()?.snapshot_targets;
    used.retain(|used| home.made(&used.home));

    let mut outcome = if store.folder.join(&inside).is_file() {
        Ok(())
    } else {
        with_archive(store, &inside, |it| it.erase(true, request))
    };
    if *current != inside && used.iter().all(|used| used.target != *current) {
        outcome = outcome.and(with_archive(store, current, |it| it.erase(false, request)));
    }
    used.iter().map(|used| erase_in_used(store, used, request)).fold(outcome, Result::and)
}

/// The schedule has written to this target, so if it is gone then its snapshots are out of reach, not deleted.
fn erase_in_used(store: &Snapshots, used: &UsedTarget, request: Option<Request>) -> Result<()> {
    with_archive(store, &used.target, |archive| {
        if !location::is_url(&used.target) && !store.folder.join(&used.target).exists() {
            let message = format!("the folder {}, which holds scheduled snapshots, is missing", archive.location);
            return Err(
                Error::new(ErrorKind::Storage, message).with_hint("put it back or, if it was deleted, create it empty")
            );
        }
        archive.erase(false, request)?;
        if used.target != store.schedule.target && archive.scheduled()?.is_empty() {
            store.descriptor.update(|descriptor| descriptor.snapshot_targets.retain(|other| other != used))?;
        }
        Ok(())
    })
}

/// Runs `work` on the schedule's archive, unless the store is empty or another process is at work there.
fn in_turn(store: &Snapshots, work: impl FnOnce(&Archive) -> Result<()>) -> Result<()> {
    let turn = if store.log.is_empty()? { None } else { Lock::try_acquire(&disk::lock_path(store.folder, LOCK))? };
    turn.map_or(Ok(()), |_turn| with_archive(store, &store.schedule.target, work))
}

fn with_archive<T>(store: &Snapshots, target: &Path, work: impl FnOnce(&Archive) -> Result<T>) -> Result<T> {
    let (folder, log, home) = (store.folder, store.log, store.descriptor.home()?);
    work(&Archive::at(target, Owner { folder, log, is_copy: store.descriptor.read()?.is_copied_to(&home), home })?)
}
