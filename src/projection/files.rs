//! A projection's folder: committing to it, judging it, and replacing it.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use super::Projection;
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, Log, Position, View};

/// Batches of the log in one commit, so that a process killed during a long catch-up has not worked for nothing.
const BATCHES_A_COMMIT: usize = 64;

/// What can be done to any projection without knowing its kind.
pub(crate) trait ProjectionFiles {
    fn name(&self) -> &'static str;

    /// The checkpoint that was last committed, without opening the projection.
    fn committed(&self) -> Result<Position>;

    /// Brings the folder up to the log's head.
    fn commit(&self, log: &dyn Log) -> Result<()>;

    /// Builds the folder anew beside the old one, which answers readers until it is swapped out.
    fn rebuild(&self, log: &dyn Log) -> Result<()>;

    /// Checks the folder against the log, and changes nothing.
    fn verify(&self, log: &dyn Log) -> Result<()>;
}

pub(super) struct Files<P> {
    folder: PathBuf,
    /// A copy of the last checkpoint, kept apart. It tells a folder that was lost or rolled back from one that is new.
    committed_copy: PathBuf,
    lock: PathBuf,
    kind: PhantomData<P>,
}

impl<P: Projection> Files<P> {
    pub fn new(store: &Path) -> Self {
        let versioned = format!("{}-{}", P::NAME, P::VERSION);
        Self {
            folder: store.join("projections").join(&versioned),
            committed_copy: store.join("checkpoints").join(&versioned),
            lock: store.join("locks").join(P::NAME),
            kind: PhantomData,
        }
    }

    /// Runs `work` on the locked folder and its checkpoint. If the folder proves unusable, before or during `work`,
    /// it is rebuilt and `work` runs again.
    pub fn with_folder<T>(
        &self,
        log: &dyn Log,
        mut work: impl FnMut(&Path, Position, &dyn View) -> Result<T>,
    ) -> Result<T> {
        let _lock = Lock::acquire(&self.lock)?;
        let view = log.read()?;
        let attempt = self.checkpoint(&*view).and_then(|at| at.map(|at| work(&self.folder, at, &*view)).transpose());
        let damage = match attempt {
            Ok(Some(done)) => return Ok(done),
            Ok(None) => None,
            Err(error) if error.kind() == ErrorKind::Damaged => Some(error),
            Err(error) => return Err(error),
        };
        let staging = self.folder.with_extension("repair");
        disk::remove(&staging)?;
        let checkpoint = advance::<P>(&staging, Position::default(), &*view)?;
        self.swap_in(&staging, checkpoint)?;
        if let Some(damage) = damage {
            tracing::warn!("rebuilt the {} projection from the log, because {damage}", P::NAME);
        }
        work(&self.folder, checkpoint, &*view)
    }

    /// Brings the locked folder from its checkpoint up to the head of `view`.
    pub fn catch_up(&self, checkpoint: Position, view: &dyn View) -> Result<Position> {
        let reached = advance::<P>(&self.folder, checkpoint, view)?;
        if reached != checkpoint {
            disk::replace(&self.committed_copy, bytemuck::bytes_of(&reached))?;
        }
        Ok(reached)
    }

    /// The folder's checkpoint, or `None` if erasure has outdated it.
    fn checkpoint(&self, view: &dyn View) -> Result<Option<Position>> {
        let (checkpoint, committed, lineage) = (P::checkpoint(&self.folder)?, self.committed()?, view.lineage());
        if checkpoint.lineage.store == lineage.store && checkpoint.lineage.generation < lineage.generation {
            return Ok(None);
        }
        let (reached, last) = (checkpoint.seq(), view.last()?);
        if checkpoint.lineage == lineage && reached > last {
            let cause =
                format!("it reaches event {reached} and the log ends at {last}, so the log may be an older copy");
            return Err(Error::damaged(cause));
        }
        if !view.holds(&checkpoint)? {
            return Err(Error::damaged("it was built from another log"));
        }
        if committed.lineage == lineage && checkpoint.seq() < committed.seq() {
            return Err(Error::damaged(match checkpoint.seq().0 {
                0 => "its files are missing".to_owned(),
                seq => format!("it ends at event {seq}, though it was committed up to {}", committed.seq()),
            }));
        }
        Ok(Some(checkpoint))
    }

    fn swap_in(&self, staging: &Path, checkpoint: Position) -> Result<()> {
        let retired = self.folder.with_extension("old");
        disk::create_folder(staging)?;
        disk::remove(&retired)?;
        // Or a kill between the two renames would look like a loss.
        disk::remove(&self.committed_copy)?;
        if self.folder.exists() {
            disk::rename(&self.folder, &retired)?;
        }
        disk::rename(staging, &self.folder)?;
        disk::replace(&self.committed_copy, bytemuck::bytes_of(&checkpoint))?;
        disk::remove(&retired)
    }

    /// Removes what other releases have built, which may hold what has since been forgotten.
    fn remove_other_versions(&self) -> Result<()> {
        disk::remove_ours(disk::parent(&self.folder), |name| {
            let (stem, stage) = name.split_once('.').unwrap_or((name, "old"));
            let version = stem.strip_prefix(P::NAME).and_then(|rest| rest.strip_prefix('-')?.parse::<u8>().ok());
            version.is_some_and(|version| u32::from(version) != P::VERSION)
                && ["old", "rebuild", "repair"].contains(&stage)
        })
    }
}

impl<P: Projection> ProjectionFiles for Files<P> {
    fn name(&self) -> &'static str {
        P::NAME
    }

    fn committed(&self) -> Result<Position> {
        let committed_copy = disk::read_if_present(&self.committed_copy)?;
        Ok(committed_copy.and_then(|bytes| bytemuck::try_pod_read_unaligned(&bytes).ok()).unwrap_or_default())
    }

    fn commit(&self, log: &dyn Log) -> Result<()> {
        log::across_erasures(|| self.with_folder(log, |_, checkpoint, view| self.catch_up(checkpoint, view))).map(drop)
    }

    fn rebuild(&self, log: &dyn Log) -> Result<()> {
        let _one_rebuild = Lock::acquire(&self.lock.with_extension("rebuild"))?;
        let staging = self.folder.with_extension("rebuild");
        log::across_erasures(|| {
            disk::remove(&staging)?;
            let built = advance::<P>(&staging, Position::default(), &*log.read()?)?;
            let _lock = Lock::acquire(&self.lock)?;
            let view = log.read()?;
            if !view.holds(&built)? {
                return Err(Error::outdated());
            }
            disk::remove(&self.folder.with_extension("repair"))?;
            self.swap_in(&staging, advance::<P>(&staging, built, &*view)?)?;
            self.remove_other_versions()
        })
    }

    fn verify(&self, log: &dyn Log) -> Result<()> {
        let _lock = Lock::acquire(&self.lock)?;
        let view = log.read()?;
        let Some(checkpoint) = self.checkpoint(&*view)? else { return Ok(()) };
        let mut batches = log::batches_after(&*view, Default::default()).map(|batch| {
            let mut batch = batch?;
            batch.records.retain(|record| record.seq <= checkpoint.seq());
            Ok(batch)
        });
        P::audit(&self.folder, &mut batches)
    }
}

fn advance<P: Projection>(folder: &Path, mut checkpoint: Position, view: &dyn View) -> Result<Position> {
    while checkpoint.seq() < view.last()? {
        disk::create_folder(folder)?;
        P::extend(folder, &mut log::batches_after(view, checkpoint.seq()).take(BATCHES_A_COMMIT))?;
        checkpoint = P::checkpoint(folder)?;
    }
    Ok(checkpoint)
}
