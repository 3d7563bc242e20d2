//! The snapshots that a store keeps for itself: those of its schedule, and any others of it in its own folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use annals_schemas::{LogPosition, Manifest};
use annals_workers::{Archived, Schedule};

use super::Snapshots;
use super::archive::{Archive, LOCK, Owner};
use super::location;
use super::survivors::Request;
use super::take::{SnapshotOptions, take_to};
use crate::disk::{self, FileId};
use crate::error::{Error, ErrorKind, Result};
use crate::home;
use crate::lock::{Lock, lock_path};
use crate::log::Key;
use crate::projection::folders::{CHECKPOINTS, PROJECTIONS};
use crate::projection::vector::EMBEDDINGS;
use crate::store::UsedTarget;

/// How many folders deep in the store a snapshot is looked for.
const SEARCH_DEPTH: usize = 5;
/// Folders that grow with the number of users, and are not looked in.
const DERIVED: [&str; 7] = [CHECKPOINTS, EMBEDDINGS, PROJECTIONS, "locks", "log.archive", "sync", "tokens"];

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
        let newest = archive.name_for(&head)?;
        let Manifest { erased_through, home, .. } =
            take_to(store, &*archive.location.join(&newest), &SnapshotOptions::default())?;
        let (target, names) = (store.schedule.target.clone(), archive.location.names()?);
        if with_archive(store, &target, |archive| Ok(archive.is_inside))? {
            return Ok(());
        }
        let used = UsedTarget { folder: folder_at(store, &target), target, home, newest, erased_through };
        let known: Vec<_> = used_targets(store)?
            .into_iter()
            .filter(|it| it.target == used.target && is_present(store, it, &names))
            .collect();
        revise_targets(store, |all| {
            all.retain(|it| !known.contains(it));
            all.push(UsedTarget {
                erased_through: known.first().unwrap_or(&used).erased_through.clone(),
                ..used.clone()
            });
        })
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
    let _turn = Lock::acquire(&lock_path(store.folder, LOCK))?;
    let (used, current, inside) = (used_targets(store)?, &store.schedule.target, folders_inside(store.folder));
    let mut outcomes: Vec<_> =
        inside.iter().map(|folder| with_archive(store, folder, |it| it.erase(true, request))).collect();
    if !inside.contains(&store.folder.join(current)) && used.iter().all(|used| used.target != *current) {
        outcomes.push(with_archive(store, current, |it| it.erase(false, request)));
    }
    outcomes.extend(used.iter().map(|used| erase_in_used(store, used, request)));
    outcomes.into_iter().collect()
}

/// The store's `snapshots` folder, and any other folder of the store's that holds a snapshot.
fn folders_inside(store: &Path) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::from([store.join(Schedule::default().target)]);
    let is_derived = |it: &ignore::DirEntry| it.depth() == 1 && DERIVED.iter().any(|name| it.file_name() == *name);
    let mut walk = ignore::WalkBuilder::new(store);
    let entries =
        walk.standard_filters(false).max_depth(Some(SEARCH_DEPTH + 1)).filter_entry(move |it| !is_derived(it)).build();
    let is_a_table =
        |it: &ignore::DirEntry| ["events.parquet", "facts.parquet"].iter().any(|name| it.file_name() == *name);
    for table in entries.flatten().filter(|entry| entry.depth() > 1 && is_a_table(entry)) {
        let snapshot = disk::parent(table.path());
        folders.insert(disk::parent(snapshot).to_owned());
        if table.file_name() == "events.parquet"
            && !snapshot.join(location::MANIFEST).exists()
            && !snapshot.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        {
            tracing::warn!(
                "{} looks like part of a snapshot, and may hold what was forgotten; it has no manifest to say whose it is",
                snapshot.display()
            );
        }
    }
    folders
}

/// The schedule has written to this folder, so if it is not there then its snapshots are out of reach, not deleted.
fn erase_in_used(store: &Snapshots, used: &UsedTarget, request: Option<Request>) -> Result<()> {
    let erased_through = store.log.read()?.last_erasure()?.map(Into::into);
    with_archive(store, &used.target, |archive| {
        if !is_present(store, used, &archive.location.names()?) {
            let message = format!("the folder {}, which holds scheduled snapshots, is missing", archive.location);
            let hint =
                "mount it or put it back; if its snapshots were deleted, take it out of snapshot_targets in store.json";
            return if used.erased_through == erased_through {
                Ok(())
            } else {
                Err(Error::new(ErrorKind::Storage, message).with_hint(hint))
            };
        }
        archive.erase(false, request)?;
        let is_needed = !archive.scheduled()?.is_empty();
        revise_targets(store, |all| {
            all.retain(|it| it != used);
            all.extend(is_needed.then(|| UsedTarget { erased_through: erased_through.clone(), ..used.clone() }));
        })
    })
}

/// Those that this store has used, and not one that it is a copy of.
fn used_targets(store: &Snapshots) -> Result<Vec<UsedTarget>> {
    let home = store.descriptor.home()?;
    Ok(store.descriptor.read()?.snapshot_targets.into_iter().filter(|used| home.made(&used.home)).collect())
}

fn revise_targets(store: &Snapshots, revise: impl Fn(&mut Vec<UsedTarget>)) -> Result<()> {
    store.descriptor.update(|descriptor| revise(&mut descriptor.snapshot_targets)).map(drop)
}

/// Whether what is now at a target's path, and holds `names`, is the place that was used. A bucket always is.
fn is_present(store: &Snapshots, used: &UsedTarget, names: &[String]) -> bool {
    folder_at(store, &used.target) == used.folder || names.contains(&used.newest)
}

fn folder_at(store: &Snapshots, target: &Path) -> Option<u64> {
    FileId::at(&store.folder.join(target)).ok().map(|(folder, _)| home::identity(folder).0)
}

/// Runs `work` on the schedule's archive, unless the store is empty or another process is at work there.
fn in_turn(store: &Snapshots, work: impl FnOnce(&Archive) -> Result<()>) -> Result<()> {
    let turn = if store.log.is_empty()? { None } else { Lock::try_acquire(&lock_path(store.folder, LOCK))? };
    turn.map_or(Ok(()), |_turn| with_archive(store, &store.schedule.target, work))
}

fn with_archive<T>(store: &Snapshots, target: &Path, work: impl FnOnce(&Archive) -> Result<T>) -> Result<T> {
    store.log.check_unconfined("keep the store's snapshots")?;
    let (folder, log, home) = (store.folder, store.log, store.descriptor.home()?);
    let descriptor = store.descriptor.read()?;
    let (is_copy, restored_from) = (descriptor.is_copied_to(&home), descriptor.restored_from);
    work(&Archive::at(target, Owner { folder, log, home, is_copy, restored_from })?)
}
