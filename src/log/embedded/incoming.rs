//! A log file that is filled beside the place where it will be used.

use std::path::{Path, PathBuf};

use super::EmbeddedLog;
use crate::disk;
use crate::error::Result;
use crate::log::{Destination, Log, View};

pub(crate) struct IncomingLog {
    log: EmbeddedLog,
    home: PathBuf,
}

impl IncomingLog {
    /// A log that will be published as the file `home`.
    pub fn new(home: &Path) -> Self {
        Self { log: EmbeddedLog::new(&home.with_file_name("incoming.redb")), home: home.to_owned() }
    }

    /// Removes whatever has been copied.
    pub fn discard(&self) -> Result<()> {
        self.log.close();
        disk::remove(&self.log.file.path)
    }
}

impl Destination for IncomingLog {
    fn log(&self) -> &dyn Log {
        &self.log
    }

    fn begin(&self, source: &dyn View) -> Result<()> {
        let copied = self.log.read().and_then(|view| view.head()).ok();
        if !copied.filter(|head| head.lineage == source.lineage()).map_or(Ok(false), |head| source.holds(&head))? {
            self.discard()?;
        }
        self.log.create(source.lineage())
    }

    fn publish(&self) -> Result<()> {
        self.log.close();
        disk::rename(&self.log.file.path, &self.home)
    }
}

/// Removes any log file that a migration has left, finished or not: the one at `home` too, unless it `is_in_use`.
pub(crate) fn remove_stray_logs(home: &Path, is_in_use: bool) -> Result<()> {
    IncomingLog::new(home).discard()?;
    if is_in_use { Ok(()) } else { disk::remove(home) }
}
