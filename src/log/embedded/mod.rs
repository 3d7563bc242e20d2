//! The log in redb, which any number of processes share.
//!
//! Every write goes to one file, and a small log is that file alone. Once the file is large, its events move to an
//! [archive](archive) and an empty file takes its place. redb leaves what is deleted in a file, even when it compacts it,
//! so erasure always copies the survivors to new files: this keeps those small.

mod archive;
mod errors;
mod file;
mod format_1;
mod header;
mod incoming;
mod passing;
mod recent;
mod shared_file;
mod tables;
#[cfg(test)]
mod tests;
mod view;
mod volume;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_schemas::Seq;
use redb::{ReadableTable, WriteTransaction};

use super::{Edits, Empty, Entry, Lineage, Log, Rewrite, StoreView, Transaction, Verdict, View, Writers};
use super::{codec, damaged_log, edited};
use crate::disk;
use crate::error::{Error, Result};
use crate::lock::Lock;
use archive::{Archive, Archived};
use errors::InLog;
pub(crate) use errors::catching_panics;
use file::LogFile;
use format_1::{StandIn, is_of_format_1};
pub(crate) use incoming::{IncomingLog, remove_stray_logs};
use recent::{Appending, KEYS, Recent};
use shared_file::SharedFile;
use tables::{ARCHIVED, Directory, EVENTS, History, META};
use view::Reading;

/// How large the log's file may grow, and how many bytes of events a volume has.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub file: u64,
    pub volume: usize,
}

impl Sizes {
    const USUAL: Self = Self { file: 12 << 20, volume: 2 << 20 };
}

pub(crate) struct EmbeddedLog {
    file: SharedFile,
    archive: Arc<Archive>,
    sizes: Sizes,
    stand_in: StandIn,
}

/// Every file of the log at `path` that may hold events.
pub(crate) fn files_with_events(path: &Path) -> Result<Vec<PathBuf>> {
    Ok([vec![path.to_owned()], EmbeddedLog::new(path).archive.files()?].concat())
}

impl EmbeddedLog {
    /// Touches nothing: the file is opened on first use, and created by the first write.
    pub fn new(path: &Path) -> Self {
        Self::of(LogFile::on_disk(path), Sizes::USUAL)
    }

    #[cfg(test)]
    pub fn with_opener(path: &Path, opener: file::Opener, sizes: Sizes) -> Self {
        Self::of(LogFile { path: path.into(), opener }, sizes)
    }

    fn of(file: LogFile, sizes: Sizes) -> Self {
        let archive = Arc::new(Archive::beside(&file));
        Self { file: SharedFile::new(file, recent::vet), archive, sizes, stand_in: StandIn::default() }
    }

    /// None if there is no file.
    fn view(&self) -> Result<Option<Reading>> {
        let (path, mut overtaken_at) = (self.file.path(), None);
        while let Some(transaction) = self.file.read()? {
            let recent = catching_panics(|| {
                let (events, keys) = (transaction.open_table(EVENTS), transaction.open_table(KEYS));
                let (events, keys) = (events.in_log(path)?, keys.in_log(path)?);
                let (lineage, last, archived) = self.state(&transaction.open_table(META).in_log(path)?, &events)?;
                Ok(Recent { events, keys, path: path.clone(), lineage, last, archived })
            })?;
            if recent.first() <= recent.last.next() {
                let directory = if catching_panics(|| Ok(is_of_format_1(&transaction)))? {
                    self.stand_in.for_view(&recent, path)?
                } else {
                    self.stand_in.clear();
                    Directory { transaction, path: path.clone() }
                };
                return Ok(Some(Reading { recent, directory }));
            }
            // Later events were archived between the two readings, unless the file stays as it is.
            if overtaken_at.replace(recent.last) == Some(recent.last) {
                return Err(of_another_time(path));
            }
        }
        Ok(None)
    }

    /// What the file says of itself: its lineage, the log's last event, and the archive, if it has one.
    fn state(
        &self,
        meta: &impl ReadableTable<&'static str, &'static [u8]>,
        events: &impl ReadableTable<u64, &'static [u8]>,
    ) -> Result<(Lineage, Seq, Option<Archived>)> {
        let path = self.file.path();
        let (lineage, needed) = (tables::lineage(meta, path)?, tables::plain(meta, ARCHIVED, path)?.unwrap_or(0));
        let last = Seq(events.last().in_log(path)?.map_or(needed, |(seq, _)| seq.value()));
        if needed == 0 {
            return Ok((lineage, last, None));
        }
        match self.archive.read()? {
            Some(it) if it.lineage().store == lineage.store && it.end.seq().0 >= needed => {
                Ok((lineage, last, Some(it)))
            }
            _ => Err(of_another_time(path)),
        }
    }

    fn append(
        &self,
        transaction: &WriteTransaction,
        work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>,
    ) -> Result<Verdict> {
        let path = self.file.path();
        let (meta, events) = (transaction.open_table(META).in_log(path)?, transaction.open_table(EVENTS).in_log(path)?);
        let (lineage, last, archived) = self.state(&meta, &events)?;
        if archived.as_ref().is_some_and(|it| it.end.seq() > last) {
            return Err(of_another_time(path));
        }
        drop(events);
        work(&mut Appending::new(transaction, path, (lineage, last), archived)?)
    }

    /// Whoever replaces the file, or changes the archive, holds this.
    fn lock_path(&self) -> PathBuf {
        self.file.path().with_extension("lock")
    }

    fn create(&self, history: &History) -> Result<()> {
        let _creating = Lock::acquire(&self.lock_path())?;
        if self.file.exists()? { Ok(()) } else { self.install(history, Seq::default(), |_| Ok(())) }
    }

    /// Gives a file of format 1 the tables that it lacks.
    fn upgrade(&self) -> Result<()> {
        let is_due = || catching_panics(|| Ok(self.file.read()?.is_some_and(|it| is_of_format_1(&it))));
        if !is_due()? {
            return Ok(());
        }
        let lock = Lock::acquire(&self.lock_path())?;
        match is_due()? {
            true if self.is_full() => self.move_to_archive(&lock),
            true => self.replace(&lock, |old| Ok(Some((History::of(old)?, Seq::default(), Edits::new())))),
            false => Ok(()),
        }
    }

    fn is_full(&self) -> bool {
        self.file.path().metadata().is_ok_and(|file| file.len() > self.sizes.file)
    }

    /// Writers wait only for the last step, in which the few events that came meanwhile are copied to a new file.
    fn move_to_archive(&self, lock: &Lock) -> Result<()> {
        let Some(view) = self.view()? else { return Ok(()) };
        if view.recent.archived.is_none() {
            // What a killed process had archived is kept.
            let end = self.archive.read().ok().flatten().map(|archived| archived.end);
            if !end.filter(|end| end.lineage == view.lineage()).map_or(Ok(false), |end| view.holds(&end))? {
                self.archive.create(&view)?;
            }
        }
        let (archived, lineage) = (self.archive.extend(&view, self.sizes.volume)?, view.lineage());
        drop(view);
        self.replace(lock, |_| Ok(Some((History::new(lineage), archived, Edits::new()))))
    }

    /// Puts a new file in place, alone among all writers, if `plan` gives its history, the last event that it leaves to
    /// the archive, and the edits to the others.
    fn replace(
        &self,
        _lock: &Lock,
        plan: impl FnOnce(&Reading) -> Result<Option<(History, Seq, Edits)>>,
    ) -> Result<()> {
        let replace = |_: &WriteTransaction| {
            let Some(old) = self.view()? else { return Ok(Verdict::Discard) };
            let Some((history, archived, mut edits)) = plan(&old)? else { return Ok(Verdict::Discard) };
            self.install(&history, archived, |new| {
                old.scan(archived.next(), &mut |seq, bytes| {
                    let record = codec::decode(seq, bytes)?;
                    if edits.contains_key(&seq) {
                        edited(record, &mut edits).map_or(Ok(()), |record| new.put(&record))?;
                    } else {
                        new.store(seq, bytes, &Entry::of(&record.event))?;
                    }
                    Ok(true)
                })
            })?;
            Ok(Verdict::Discard)
        };
        self.file.write(replace).map(drop)
    }

    /// The file may be a link to another disk, and then that file is the one to replace.
    fn install(&self, history: &History, archived: Seq, fill: impl FnOnce(&mut Appending) -> Result<()>) -> Result<()> {
        let real = disk::resolve(self.file.path()).unwrap_or_else(|_| self.file.path().to_path_buf());
        let staged: Arc<Path> = real.with_extension("new").into();
        self.file.stage(&staged, |transaction| {
            history.write(transaction).in_log(&staged)?;
            let mut meta = transaction.open_table(META).in_log(&staged)?;
            meta.insert(ARCHIVED, bytemuck::bytes_of(&archived.0)).in_log(&staged)?;
            fill(&mut Appending::new(transaction, &staged, (history.lineage, archived), None)?)
        })?;
        disk::remove(&real.with_extension(disk::UNSHARED))?;
        disk::rename(&staged, &real)
    }

    fn is_archived(&self) -> Result<bool> {
        Ok(self.view()?.is_some_and(|view| view.recent.archived.is_some()))
    }
}

impl Log for EmbeddedLog {
    fn read(&self) -> Result<Box<dyn StoreView>> {
        Ok(match self.view()? {
            Some(view) => Box::new(view),
            None => Box::new(Empty),
        })
    }

    fn write(&self, _: Writers, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        self.upgrade()?;
        let mut verdict = Verdict::Discard;
        while !self.file.write(|transaction| self.append(transaction, work).inspect(|&it| verdict = it))? {
            self.create(&History::new(Lineage::random()))?;
        }
        // The events are durable whatever comes of this.
        let make_room = || match Lock::try_acquire(&self.lock_path())? {
            Some(lock) if self.is_full() => self.move_to_archive(&lock),
            _ => Ok(()),
        };
        if verdict == Verdict::Commit
            && self.is_full()
            && let Err(error) = make_room()
        {
            tracing::warn!("the log's older events stay in its file for now: {}", error.explain());
        }
        Ok(())
    }

    fn rewrite(&self, plan: &mut dyn FnMut(&dyn StoreView) -> Result<Edits>) -> Result<()> {
        let lock = Lock::acquire(&self.lock_path())?;
        if self.is_archived()? || self.is_full() {
            self.move_to_archive(&lock)?;
            return self.archive.rewrite(plan);
        }
        self.archive.discard()?;
        self.replace(&lock, |old| {
            let edits = plan(old)?;
            let history = History::of(old)?.after(&Rewrite::of(old, &edits)?)?;
            Ok((!edits.is_empty()).then_some((history, Seq::default(), edits)))
        })
    }

    fn tidy(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.lock_path())?;
        if self.is_archived()? { self.archive.tidy() } else { self.archive.discard() }
    }

    fn check(&self) -> Result<()> {
        self.file.check()?;
        if self.is_archived()? { self.archive.check() } else { Ok(()) }
    }
}

fn of_another_time(path: &Path) -> Error {
    let archive = path.with_extension("archive");
    damaged_log(format!("{} is missing, or is not from the same time as {}", archive.display(), path.display()))
}
