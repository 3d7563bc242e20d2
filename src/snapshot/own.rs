//! The store's own snapshots: those that its schedule takes, and whatever else is in its `snapshots` folder.

use std::fs;

use annals_schemas::{LogPosition, Manifest};
use annals_workers::{Archived, Schedule};

use super::place::{self, Folder, Place};
use super::take::take_to;
use super::{SnapshotOptions, manifest};
use crate::disk::Lock;
use crate::error::{ErrorKind, Result};
use crate::store::Store;

const LOCK: &str = "snapshots";

/// The scheduled snapshots of one store, in a place that may hold other things too.
///
/// Their names are `annals-STORE-GENERATION-SEQ`, so they sort in the order taken, whatever the clock did.
pub(crate) struct Own<'a> {
    store: &'a Store,
    place: Box<dyn Place>,
    prefix: String,
}

impl<'a> Own<'a> {
    pub fn of(store: &'a Store) -> Result<Self> {
        let head = LogPosition::from(store.log.read()?.head()?);
        let place = place::named(&store.settings.snapshots.target, &store.path)?;
        Ok(Self { store, place, prefix: format!("annals-{:.8}-", head.store) })
    }

    /// Oldest first. One whose manifest makes no sense is left out, and left alone.
    pub fn list(&self) -> Result<Vec<Archived>> {
        let mut found = Vec::new();
        for name in self.names()?.into_iter().filter(|name| !name.starts_with('.')) {
            match manifest::read_if_present(&*self.place.join(&name)) {
                Ok(manifest) => found.extend(manifest.map(|Manifest { taken, .. }| Archived { name, taken })),
                Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
                Err(error) => tracing::warn!("passing over a scheduled snapshot: {error}"),
            }
        }
        Ok(found)
    }

    /// Takes a snapshot, unless there is one of the log as it stands, or another process has gone past `newest`.
    pub fn add(&self, newest: Option<&Archived>) -> Result<()> {
        if self.store.is_empty()? {
            return Ok(());
        }
        let Some(_turn) = Lock::try_acquire(&self.store.lock_path(LOCK))? else { return Ok(()) };
        if self.list()?.last() == newest { self.take().map(drop) } else { Ok(()) }
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let Some(_turn) = Lock::try_acquire(&self.store.lock_path(LOCK))? else { return Ok(()) };
        self.place.join(name).remove()
    }

    /// Makes sure that there is a snapshot of the log as it stands, and gives its name. The caller holds the lock, so
    /// whatever is unfinished was left by a process that died.
    fn take(&self) -> Result<String> {
        let LogPosition { generation, seq, .. } = self.store.log.read()?.head()?.into();
        let (wanted, mut is_there) = (format!("{}{generation:04}-{:012}", self.prefix, seq.0), false);
        for name in self.names()? {
            let snapshot = self.place.join(&name);
            if name.starts_with('.') || snapshot.open(manifest::FILE)?.is_none() {
                snapshot.remove()?;
            } else {
                is_there |= name == wanted;
            }
        }
        if !is_there {
            take_to(self.store, &*self.place.join(&wanted), &SnapshotOptions::default())?;
        }
        Ok(wanted)
    }

    /// The names of this store's snapshots, unfinished ones too.
    fn names(&self) -> Result<Vec<String>> {
        let mut names = self.place.names()?;
        names.retain(|name| name.trim_start_matches('.').starts_with(&self.prefix));
        Ok(names)
    }
}

/// Replaces all of the store's own snapshots, if it has any, by one full snapshot of the log as it stands.
pub(crate) fn replace_own(store: &Store) -> Result<()> {
    let _turn = Lock::acquire(&store.lock_path(LOCK))?;
    let (own, inside) = (Own::of(store)?, Folder(store.path.join(Schedule::default().target)));
    let mut others = inside.names()?;
    if others.is_empty() && own.names()?.is_empty() {
        return Ok(());
    }
    let kept = own.take()?;
    own.names()?.iter().filter(|&name| *name != kept).try_for_each(|name| own.place.join(name).remove())?;
    if let Ok(kept) = fs::canonicalize(store.path.join(&store.settings.snapshots.target).join(kept)) {
        others.retain(|name| !fs::canonicalize(inside.0.join(name)).is_ok_and(|path| kept.starts_with(path)));
    }
    others.iter().try_for_each(|name| inside.join(name).remove())
}
