//! A large log's older events: a folder of small [volumes](Volume), and one index to them.
//!
//! Erasure replaces only the volumes that it touches. The index holds no text and no name, so it is edited in place, and
//! its commit is what puts new volumes in the place of old.

mod reading;
mod writing;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use redb::{ReadTransaction, TableDefinition};

use super::errors::InLog;
use super::file::LogFile;
use super::shared_file::SharedFile;
use super::tables::{self, META};
use super::volume::Volume;
use crate::disk;
use crate::error::Result;
pub(super) use reading::Archived;

const INDEX: &str = "index.redb";
/// Each event under the [hash](crate::log::Key::filed) of each of its keys.
const KEYS: TableDefinition<(u128, u64), ()> = TableDefinition::new("keys");
/// Each volume's id, by the number of its last event.
const VOLUMES: TableDefinition<u64, u64> = TableDefinition::new("volumes");
/// With more than so many open, all are closed.
const OPEN_VOLUMES: usize = 2048;

pub(super) struct Archive {
    folder: PathBuf,
    index: SharedFile,
    /// The log's generation, and volumes that have been read in it.
    open: Mutex<(u64, HashMap<u64, Arc<Volume>>)>,
}

impl Archive {
    /// That of the log in `file`. It touches nothing.
    pub fn beside(file: &LogFile) -> Self {
        let folder = disk::canonical(&file.path).with_extension("archive");
        Self { index: SharedFile::new(file.at(&folder.join(INDEX)), vet), folder, open: Mutex::default() }
    }

    /// Checks every page against its checksum.
    pub fn check(self: &Arc<Self>) -> Result<()> {
        self.index.check()?;
        let Some(archived) = self.read()? else { return Ok(()) };
        archived.ids()?.into_iter().try_for_each(|id| Volume::open(&self.path_of(id))?.map_or(Ok(()), |it| it.check()))
    }

    /// The volumes' files: those that the index lists or, if it cannot be read, all that are there.
    pub fn files(self: &Arc<Self>) -> Result<Vec<PathBuf>> {
        let listed = self.read().ok().flatten().and_then(|archived| archived.ids().ok());
        Ok(listed.map_or_else(|| self.ids_on_disk(), Ok)?.into_iter().map(|id| self.path_of(id)).collect())
    }

    /// Deletes it, index first. The caller keeps other writers out.
    pub fn discard(&self) -> Result<()> {
        if !self.folder.is_dir() {
            return Ok(());
        }
        self.index.close();
        disk::remove(self.index.path())?;
        self.remove_all_but(&[])?;
        std::fs::remove_dir(&self.folder).ok();
        Ok(())
    }

    /// Deletes the volumes that have been replaced, and whatever a kill has left.
    fn remove_all_but(&self, kept: &[u64]) -> Result<()> {
        let kept = foldhash::HashSet::from_iter(kept);
        self.open.lock().1.retain(|id, _| kept.contains(id));
        let mut strays = self.ids_on_disk()?.into_iter().filter(|id| !kept.contains(id));
        strays.try_for_each(|id| disk::remove(&self.path_of(id)))?;
        ["new", disk::UNSHARED].iter().try_for_each(|stage| disk::remove(&self.index.path().with_extension(stage)))?;
        disk::sync_folder(&self.folder)
    }

    fn volume(&self, id: u64) -> Result<Option<Arc<Volume>>> {
        if let Some(volume) = self.open.lock().1.get(&id) {
            return Ok(Some(volume.clone()));
        }
        let Some(volume) = Volume::open(&self.path_of(id))?.map(Arc::new) else { return Ok(None) };
        let open = &mut self.open.lock().1;
        if open.len() >= OPEN_VOLUMES {
            open.clear();
        }
        open.insert(id, volume.clone());
        Ok(Some(volume))
    }

    fn path_of(&self, id: u64) -> PathBuf {
        self.folder.join(name_of(id))
    }

    fn ids_on_disk(&self) -> Result<Vec<u64>> {
        let id = |name: String| u64::from_str_radix(name.get(..16)?, 16).ok().filter(|&id| name_of(id) == name);
        Ok(disk::names(&self.folder)?.into_iter().filter_map(id).collect())
    }
}

fn name_of(id: u64) -> String {
    format!("{id:016x}.redb")
}

fn vet(transaction: &ReadTransaction, path: &Path) -> Result<()> {
    tables::lineage(&transaction.open_table(META).in_log(path)?, path).map(drop)
}
