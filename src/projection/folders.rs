//! Where each user's derived files are in a store's folder.

use std::path::{Path, PathBuf};

use annals_schemas::Seq;

use crate::disk;
use crate::error::Result;
use crate::log::{Owner, Position};

pub(crate) const PROJECTIONS: &str = "projections";
pub(crate) const CHECKPOINTS: &str = "checkpoints";

pub(super) fn projections(store: &Path, owner: Owner) -> PathBuf {
    store.join(PROJECTIONS).join(owner.to_string())
}

pub(super) fn checkpoints(store: &Path, owner: Owner) -> PathBuf {
    store.join(CHECKPOINTS).join(owner.to_string())
}

/// The users for whom a projection has been committed here.
pub(crate) fn owners(store: &Path) -> Result<Vec<Owner>> {
    Ok(disk::names(&store.join(CHECKPOINTS))?.iter().filter_map(|name| Owner::parse(name)).collect())
}

/// Whether there are any such, or format 1 has committed one.
pub(crate) fn has_checkpoints(store: &Path) -> Result<bool> {
    Ok(disk::names(&store.join(CHECKPOINTS))?.iter().any(|name| Owner::parse(name).is_some() || is_projection(name)))
}

/// The last event that any projection has committed.
pub(crate) fn furthest(store: &Path) -> Result<Seq> {
    let mut furthest = Seq::default();
    for folder in owners(store)?.into_iter().map(|owner| checkpoints(store, owner)).chain([store.join(CHECKPOINTS)]) {
        for name in disk::names(&folder)?.into_iter().filter(|name| is_projection(name)) {
            furthest = furthest.max(committed(&folder.join(name))?.seq());
        }
    }
    Ok(furthest)
}

/// What a copy of a checkpoint says; the default if it is missing or makes no sense.
pub(super) fn committed(copy: &Path) -> Result<Position> {
    Ok(disk::read_if_present(copy)?.and_then(|bytes| bytemuck::try_pod_read_unaligned(&bytes).ok()).unwrap_or_default())
}

/// Removes the projections of format 1, which were of all users at once.
pub(crate) fn remove_undivided(store: &Path) -> Result<()> {
    [CHECKPOINTS, PROJECTIONS].iter().try_for_each(|folder| disk::remove_ours(&store.join(folder), is_projection))
}

/// Removes a user's folders, if nothing is left in them.
pub(crate) fn remove_if_empty(store: &Path, owner: Owner) {
    [projections, checkpoints].iter().for_each(|folder| drop(std::fs::remove_dir(folder(store, owner))));
}

/// The projection whose folder, of any version and at any stage, has this name.
pub(super) fn kind_of(name: &str) -> Option<&str> {
    let (stem, stage) = name.split_once('.').unwrap_or((name, "old"));
    let (kind, version) = stem.split_once('-')?;
    (version.parse::<u8>().is_ok() && ["old", "rebuild", "repair"].contains(&stage)).then_some(kind)
}

fn is_projection(name: &str) -> bool {
    kind_of(name).is_some_and(|kind| ["catalog", "keyword", "vector", "graph"].contains(&kind))
}
