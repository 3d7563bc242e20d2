//! The store's own snapshots: those that its schedule takes, and whatever else is in its `snapshots` folder.

use std::fs;
use std::path::{Path, PathBuf};

use annals_schemas::{LogPosition, Manifest};
use annals_workers::{Archived, Schedule};

use super::{SnapshotOptions, manifest, take};
use crate::disk::{self, Lock};
use crate::error::{IoContext, Result};
use crate::store::Store;

const LOCK: &str = "snapshots";

/// The scheduled snapshots of one store, in a folder that may hold other things too.
///
/// Their names are `annals-STORE-GENERATION-SEQ`, so they sort in the order taken, whatever the clock did.
pub(crate) struct Own<'a> {
    store: &'a Store,
    folder: PathBuf,
    prefix: String,
}

impl<'a> Own<'a> {
    pub fn of(store: &'a Store) -> Result<Self> {
        let head = LogPosition::from(store.log.read()?.head()?);
        let prefix = format!("annals-{:.8}-", head.store);
        Ok(Self { store, folder: store.path.join(&store.settings.snapshots.target), prefix })
    }

    /// Oldest first. One that cannot be read is left out, and left alone.
    pub fn list(&self) -> Result<Vec<Archived>> {
        let read = |name: String| match manifest::read(&self.folder.join(&name)) {
            Ok(Manifest { taken, .. }) => Some(Archived { name, taken }),
            Err(error) => {
                tracing::warn!("passing over a scheduled snapshot: {error}");
                None
            }
        };
        Ok(names_in(&self.folder)?.into_iter().filter(|name| name.starts_with(&self.prefix)).filter_map(read).collect())
    }

    /// Takes a snapshot, unless there is one of the log as it stands, or another process has gone past `newest`.
    pub fn add(&self, newest: Option<&Archived>) -> Result<()> {
        if self.store.is_empty()? {
            return Ok(());
        }
        let Some(_turn) = Lock::try_acquire(&self.store.lock_path(LOCK))? else { return Ok(()) };
        if self.list()?.last() == newest {
            self.sweep(|name| name.starts_with('.'))?;
            self.take()?;
        }
        Ok(())
    }

    /// It is renamed first, so that no half of it is ever taken for a snapshot.
    pub fn remove(&self, name: &str) -> Result<()> {
        let Some(_turn) = Lock::try_acquire(&self.store.lock_path(LOCK))? else { return Ok(()) };
        let (path, doomed) = (self.folder.join(name), self.folder.join(format!(".{name}.old")));
        disk::if_present(fs::rename(&path, &doomed)).at("remove", &path)?;
        disk::remove(&doomed)
    }

    /// Makes sure that there is a snapshot of the log as it stands, and gives its name.
    fn take(&self) -> Result<String> {
        let LogPosition { generation, seq, .. } = self.store.log.read()?.head()?.into();
        let name = format!("{}{generation:04}-{:012}", self.prefix, seq.0);
        if !self.folder.join(&name).exists() {
            take(self.store, &self.folder.join(&name), &SnapshotOptions::default())?;
        }
        Ok(name)
    }

    /// The names of this store's snapshots, with what killed processes left of others.
    fn names(&self) -> Result<Vec<String>> {
        let mut names = names_in(&self.folder)?;
        names.retain(|name| name.trim_start_matches('.').starts_with(&self.prefix));
        Ok(names)
    }

    fn sweep(&self, goes: impl Fn(&str) -> bool) -> Result<()> {
        self.names()?.iter().filter(|name| goes(name)).try_for_each(|name| disk::remove(&self.folder.join(name)))
    }
}

/// Replaces all of the store's own snapshots, if it has any, by one full snapshot of the log as it stands.
pub(crate) fn replace_own(store: &Store) -> Result<()> {
    let _turn = Lock::acquire(&store.lock_path(LOCK))?;
    let (own, inside) = (Own::of(store)?, store.path.join(Schedule::default().target));
    let others = names_in(&inside)?;
    if others.is_empty() && own.names()?.is_empty() {
        return Ok(());
    }
    let kept = own.take()?;
    own.sweep(|name| name != kept)?;
    let kept = fs::canonicalize(own.folder.join(kept)).at("find", &own.folder)?;
    let holds_kept = |path: &PathBuf| fs::canonicalize(path).is_ok_and(|path| kept.starts_with(path));
    others
        .iter()
        .map(|name| inside.join(name))
        .filter(|path| !holds_kept(path))
        .try_for_each(|path| disk::remove(&path))
}

/// What a folder holds, sorted; nothing if it is not there.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = disk::if_present(fs::read_dir(folder)).at("list", folder)?.into_iter().flatten();
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>().at("list", folder)?;
    names.sort_unstable();
    Ok(names)
}
