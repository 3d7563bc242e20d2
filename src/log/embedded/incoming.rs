//! A log file that is filled beside the place where it will be used.

use std::path::{Path, PathBuf};

use super::file::LogFile;
use super::tables::History;
use super::{EmbeddedLog, Sizes};
use crate::disk;
use crate::error::Result;
use crate::log::{Destination, Log, StoreView};

pub(crate) struct IncomingLog {
    log: EmbeddedLog,
    home: PathBuf,
}

impl IncomingLog {
    /// A log that will be published as the file `home`.
    pub fn new(home: &Path) -> Self {
        // One rename publishes it, so it is archived only afterwards.
        let (file, sizes) = (home.with_file_name("incoming.redb"), Sizes { file: u64::MAX, ..Sizes::USUAL });
        Self { log: EmbeddedLog::of(LogFile::on_disk(&file), sizes), home: home.to_owned() }
    }

    /// Removes whatever has been copied.
    pub fn discard(&self) -> Result<()> {
        self.log.file.close();
        disk::remove(self.log.file.path())
    }
}

impl Destination for IncomingLog {
    fn log(&self) -> &dyn Log {
        &self.log
    }

    fn begin(&self, source: &dyn StoreView) -> Result<()> {
        let copied = self.log.read().and_then(|view| view.head()).ok();
        if !copied.filter(|head| head.lineage == source.lineage()).map_or(Ok(false), |head| source.holds(&head))? {
            self.discard()?;
        }
        self.log.create(&History::of(source)?)
    }

    fn publish(&self) -> Result<()> {
        self.log.file.close();
        disk::rename(self.log.file.path(), &self.home)
    }
}

/// Removes any log file that a migration has left, finished or not: the one at `home` too, unless it `is_in_use`.
pub(crate) fn remove_stray_logs(home: &Path, is_in_use: bool) -> Result<()> {
    IncomingLog::new(home).discard()?;
    if is_in_use { Ok(()) } else { EmbeddedLog::new(home).archive.discard().and_then(|()| disk::remove(home)) }
}
