//! Holding a process to the log that a store records.
//!
//! That is checked at every use, since another process may migrate the store, and an operator may move it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use parking_lot::Mutex;
use uuid::Uuid;

use super::descriptor::{self, Descriptor, LOG, mismatch};
use super::failures;
use crate::backend::{Backends, LOG_FILE, Placement};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Edits, Lineage, Log, Owner, Shared, StoreView, Transaction, Verdict, View, Writers};
use crate::projection::folders;
use crate::settings::Settings;

/// A log that refuses to be used once it is not the folder's.
pub(crate) struct CheckedLog {
    log: Box<dyn Log>,
    pub folder: PathBuf,
    pub placement: Placement,
    /// Whether this process has ever found an embedded log's file.
    has_seen_file: AtomicBool,
    /// When the descriptor was written and how long it was, and the log's store, as they last passed the check.
    approved: Mutex<Option<(Stamp, Uuid)>>,
}

type Stamp = Option<(SystemTime, u64)>;

impl CheckedLog {
    /// The log that the folder records or, if it is new, that the settings name.
    pub fn open(folder: &Path, settings: &Settings, backends: &Backends) -> Result<Self> {
        let recorded = Descriptor::read(folder)?.map(|descriptor| descriptor.log);
        let recorded = recorded.or_else(|| folder.join(LOG_FILE).exists().then(Placement::default));
        let name = match (&settings.backend, &recorded) {
            (Some(name), Some(recorded)) if *name != recorded.backend => return Err(mismatch(LOG, recorded, name)),
            (Some(name), _) => name.clone(),
            (None, recorded) => recorded.clone().unwrap_or_default().backend,
        };
        let (reached, log) = backends.log(&name, folder)?;
        let placement = match recorded {
            Some(recorded) if recorded == reached || settings.is_migrating => recorded,
            Some(recorded) => return Err(mismatch(LOG, &recorded, &reached)),
            None => reached,
        };
        Self::around(log, folder, placement)
    }

    pub fn around(log: Box<dyn Log>, folder: &Path, placement: Placement) -> Result<Self> {
        let (has_seen_file, approved) = Default::default();
        let checked = Self { log, folder: folder.to_owned(), placement, has_seen_file, approved };
        checked.check_present().map(|()| checked)
    }

    /// Fails if an embedded log's file is gone, which must not pass for a store that is new.
    fn check_present(&self) -> Result<()> {
        let file = self.folder.join(LOG_FILE);
        let is_there = || file.exists().then(|| self.has_seen_file.store(true, Relaxed)).is_some();
        if !self.placement.is_embedded() || is_there() {
            return Ok(());
        }
        let recorded = self.recorded()?;
        let had_log = match &recorded {
            // Format 1 wrote the descriptor before the log.
            Some(Descriptor { format: 1, .. }) => file.with_extension("lock").exists(),
            recorded => recorded.is_some(),
        };
        let was_indexed = folders::has_checkpoints(&self.folder)?;
        if !(had_log || was_indexed || self.has_seen_file.load(Relaxed)) || is_there() {
            Ok(())
        } else if recorded.is_some() || was_indexed {
            Err(Error::damaged(format!("the log {} is missing", file.display())).with_hint(
                "put it back, or restore a snapshot into a new store; if the log is on a server, name its --backend",
            ))
        } else {
            let message = format!("the store {} was moved or deleted while it was open", self.folder.display());
            Err(Error::new(ErrorKind::Storage, message).with_hint("start the program again, on the store's new path"))
        }
    }

    /// The folder's descriptor, unless it names another log.
    fn recorded(&self) -> Result<Option<Descriptor>> {
        match Descriptor::read(&self.folder)? {
            Some(moved) if moved.log != self.placement => {
                let message = format!("the store has been migrated to {} since this process opened it", moved.log);
                Err(Error::new(ErrorKind::BackendMismatch, message).with_hint("start it again"))
            }
            recorded => Ok(recorded),
        }
    }

    fn approve(&self, view: &dyn View) -> Result<()> {
        let stamp = fs::metadata(self.folder.join(descriptor::FILE)).and_then(|it| Ok((it.modified()?, it.len())));
        let seen @ (_, id) = (stamp.ok(), Uuid::from_bytes(view.lineage().store));
        if *self.approved.lock() == Some(seen) {
            return Ok(());
        }
        let (recorded, confined_to) = (self.recorded()?, self.log.confined_to()?.map(Owner::from));
        // Files that were derived from one part of the log, or scrubbed by it, say nothing of another.
        if recorded.as_ref().is_some_and(|recorded| recorded.confined_to != confined_to) {
            let message = format!("{} was used under a role that reaches other users", self.folder.display());
            return Err(Error::new(ErrorKind::BackendMismatch, message).with_hint(
                "each confined user needs a folder of their own, as do the other roles: name one with --store",
            ));
        }
        match recorded.and_then(|recorded| recorded.id) {
            Some(recorded) if recorded != id => {
                let message =
                    format!("backend mismatch: the database does not hold this store, which was in {}", self.placement);
                return Err(Error::new(ErrorKind::BackendMismatch, message).with_hint(
                    "`annals migrate` follows a store to a new address, but takes it to no other database; \
                    for what this one holds, name a new folder",
                ));
            }
            None if self.log.shared().is_some() && view.is_empty()? => return Ok(()),
            None if self.log.shared().is_some() => Descriptor::revise(&self.folder, |recorded| {
                Ok(recorded.unwrap_or(Descriptor {
                    id: Some(id),
                    confined_to,
                    ..Descriptor::of_log(self.placement.clone())
                }))
            })?,
            _ => {}
        }
        *self.approved.lock() = Some(seen);
        Ok(())
    }

    fn counted<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if error.kind() == ErrorKind::Unavailable && !error.is_outdated() && !error.is_held_up() {
                failures::note(&self.folder, failures::LOG, error);
            }
        })
    }
}

impl Log for CheckedLog {
    fn read(&self) -> Result<Box<dyn StoreView>> {
        let view = self.counted(self.log.read())?;
        // Only the view of a file that is not there has no lineage.
        if view.lineage() == Lineage::default() {
            self.check_present()?
        } else {
            self.has_seen_file.store(true, Relaxed)
        }
        self.approve(&*view).map(|()| view)
    }

    fn settle(&self) -> Result<()> {
        self.counted(self.log.settle())
    }

    fn write(&self, writers: Writers, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        self.check_present()?;
        let mut was_empty = false;
        self.counted(self.log.write(writers, &mut |transaction| {
            self.approve(transaction)?;
            was_empty = transaction.is_empty()?;
            work(transaction)
        }))?;
        if was_empty {
            // This records a shared log's store. If it fails, the next read does.
            self.read().ok();
        }
        Ok(())
    }

    fn rewrite(&self, plan: &mut dyn FnMut(&dyn StoreView) -> Result<Edits>) -> Result<()> {
        self.check_present()?;
        self.counted(self.log.rewrite(&mut |view| self.approve(view).and_then(|()| plan(view))))
    }

    fn tidy(&self) -> Result<()> {
        self.log.tidy()
    }

    fn check(&self) -> Result<()> {
        self.check_present().and_then(|()| self.log.check())
    }

    fn shared(&self) -> Option<&dyn Shared> {
        self.log.shared()
    }
}
