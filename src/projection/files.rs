//! The folder of one user's projection: committing to it, judging it, and replacing it.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use super::{Patch, Projection, folders};
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{self, Position, Rewrite, UserLog, UserView, View};

/// Batches of the log in one commit, so that a process killed during a long catch-up has not worked for nothing.
const BATCHES_A_COMMIT: usize = 64;

/// What can be done to any projection without knowing its kind.
pub(crate) trait ProjectionFiles {
    fn name(&self) -> &'static str;

    /// The checkpoint that was last committed, without opening the projection.
    fn committed(&self) -> Result<Position>;

    /// Brings the folder up to the log's head.
    fn commit(&self) -> Result<()>;

    /// Builds the folder anew beside the old one, which answers readers until it is swapped out.
    fn rebuild(&self) -> Result<()>;

    /// Leaves nothing on the disk of what has been erased from the log. It makes no folder where there is none.
    fn scrub(&self) -> Result<()>;

    /// Checks the folder against the log, and changes nothing.
    fn verify(&self) -> Result<()>;
}

pub(super) struct Files<P> {
    pub log: UserLog,
    folder: PathBuf,
    /// A copy of the last checkpoint, kept apart. It tells a folder that was lost or rolled back from one that is new.
    committed_copy: PathBuf,
    pub lock: PathBuf,
    kind: PhantomData<P>,
}

impl<P: Projection> Files<P> {
    pub fn new(store: &Path, log: UserLog) -> Self {
        let versioned = format!("{}-{}", P::NAME, P::VERSION);
        Self {
            folder: folders::projections(store, log.owner).join(&versioned),
            committed_copy: folders::checkpoints(store, log.owner).join(&versioned),
            lock: lock_path(store, &format!("{}-{}", P::NAME, log.owner)),
            log,
            kind: PhantomData,
        }
    }

    /// What the folder holds, read without its lock. None if it is of no use as it is, or is being replaced.
    pub fn read(&self) -> Result<Option<(P, Position)>> {
        let mut projection = P::default();
        let Ok((committed, checkpoint)) = self.committed().and_then(|it| Ok((it, P::checkpoint(&self.folder)?))) else {
            return Ok(None);
        };
        let view = self.log.read()?;
        let is_sound = matches!(judge(checkpoint, committed, &view), Ok(true));
        let loaded = is_sound.then(|| projection.load(&self.folder, Default::default()).ok()).flatten();
        let is_sound = |loaded: &Position| *loaded == checkpoint || loaded.lineage == view.lineage();
        Ok(loaded.filter(is_sound).map(|loaded| (projection, loaded.in_lineage(view.lineage()))))
    }

    /// Runs `work` on the locked folder and its checkpoint. If the folder proves unusable, before or during `work`,
    /// it is mended or rebuilt, and `work` runs again.
    pub fn with_folder<T>(
        &self,
        _lock: &Lock,
        mut work: impl FnMut(&Path, Position, &UserView) -> Result<T>,
    ) -> Result<T> {
        let view = self.log.read()?;
        let attempt = self.checkpoint(&view).and_then(|at| at.map(|at| work(&self.folder, at, &view)).transpose());
        let damage = match attempt {
            Ok(Some(done)) => return Ok(done),
            Ok(None) => None,
            Err(error) if error.kind() == ErrorKind::Damaged => Some(error),
            Err(error) => return Err(error),
        };
        let staging = self.folder.with_extension("repair");
        disk::remove(&staging)?;
        let start = match damage.is_none().then(|| self.patch(&staging, &view)) {
            Some(Err(error)) if error.kind() == ErrorKind::Damaged => disk::remove(&staging).map(|()| None),
            patched => patched.transpose().map(Option::flatten),
        };
        let checkpoint = advance::<P>(&staging, start?.unwrap_or_default(), &view)?;
        self.swap_in(&staging, checkpoint)?;
        if let Some(damage) = damage {
            tracing::warn!("rebuilt the {} projection from the log, because {damage}", P::NAME);
        }
        work(&self.folder, checkpoint, &view)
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
        let checkpoint = P::checkpoint(&self.folder)?;
        Ok(judge(checkpoint, self.committed()?, view)?.then_some(checkpoint))
    }

    /// Copies an outdated folder to `staging` as the latest erasure leaves it, if that is all that it has missed.
    fn patch(&self, staging: &Path, view: &UserView) -> Result<Option<Position>> {
        let old = P::checkpoint(&self.folder)?;
        let Some(edited) = Rewrite::since(&old, view)?.filter(|_| !view.is_empty().unwrap_or(true)) else {
            return Ok(None);
        };
        let mut replacements = Vec::new();
        view.expect_events(&mut edited.iter().copied())?;
        for &seq in &edited {
            replacements.extend(view.get(seq)?.filter(|it| log::Owner::all_of(&it.event.change).contains(&view.owner)));
        }
        // Its own event may be gone, and then a later one takes its place before the folder is used.
        let checkpoint = if old.seq() >= view.last()? { view.head()? } else { old.in_lineage(view.lineage()) };
        disk::create_folder(staging)?;
        P::patch(&self.folder, staging, &Patch { edited, replacements, checkpoint }).map(|()| Some(checkpoint))
    }

    /// A user who has no events is left with no folder.
    fn swap_in(&self, staging: &Path, checkpoint: Position) -> Result<()> {
        let retired = self.folder.with_extension("old");
        disk::remove(&retired)?;
        // Or a kill between the two renames would look like a loss.
        disk::remove(&self.committed_copy)?;
        if self.folder.exists() {
            disk::rename(&self.folder, &retired)?;
        }
        if checkpoint.seq().0 > 0 {
            disk::rename(staging, &self.folder)?;
            disk::replace(&self.committed_copy, bytemuck::bytes_of(&checkpoint))?;
        }
        disk::remove(&retired)
    }

    /// What kills and other releases have left beside the folder, which may hold what has since been forgotten.
    fn leftovers(&self) -> Result<Vec<PathBuf>> {
        let parent = disk::parent(&self.folder);
        let ours = disk::names(parent)?.into_iter().filter(|name| folders::kind_of(name) == Some(P::NAME));
        Ok(ours.map(|name| parent.join(name)).filter(|path| *path != self.folder).collect())
    }

    fn lock_for_rebuilding(&self) -> Result<Lock> {
        Lock::acquire(&self.lock.with_extension("rebuild"))
    }
}

impl<P: Projection> ProjectionFiles for Files<P> {
    fn name(&self) -> &'static str {
        P::NAME
    }

    fn committed(&self) -> Result<Position> {
        folders::committed(&self.committed_copy)
    }

    fn commit(&self) -> Result<()> {
        let lock = Lock::acquire(&self.lock)?;
        log::across_erasures(|| self.with_folder(&lock, |_, checkpoint, view| self.catch_up(checkpoint, view)))
            .map(drop)
    }

    fn rebuild(&self) -> Result<()> {
        let _one_rebuild = self.lock_for_rebuilding()?;
        let staging = self.folder.with_extension("rebuild");
        log::across_erasures(|| {
            disk::remove(&staging)?;
            let built = advance::<P>(&staging, Position::default(), &self.log.read()?)?;
            let _lock = Lock::acquire(&self.lock)?;
            let view = self.log.read()?;
            if !view.holds(&built)? {
                return Err(Error::outdated());
            }
            self.swap_in(&staging, advance::<P>(&staging, built, &view)?)?;
            self.leftovers()?.iter().try_for_each(|path| disk::remove(path))
        })
    }

    fn scrub(&self) -> Result<()> {
        // Whoever takes a lock reads the log afterwards, so one who has yet to make its file will see the erasure.
        let places = [&self.lock, &self.lock.with_extension("rebuild"), disk::parent(&self.folder)];
        if !places.iter().any(|path| path.exists()) {
            return Ok(());
        }
        let (_no_rebuild, lock) = (self.lock_for_rebuilding()?, Lock::acquire(&self.lock)?);
        log::across_erasures(|| self.with_folder(&lock, |_, _, _| Ok(())))?;
        self.leftovers()?.iter().try_for_each(|path| disk::remove(path))
    }

    fn verify(&self) -> Result<()> {
        let check = || {
            let (committed, checkpoint, view) = (self.committed()?, P::checkpoint(&self.folder)?, self.log.read()?);
            if !judge(checkpoint, committed, &view)? || checkpoint.seq().0 == 0 {
                return Ok(());
            }
            let mut batches = log::batches_after(&view, Default::default()).map(|batch| {
                let mut batch = batch?;
                batch.records.retain(|record| record.seq <= checkpoint.seq());
                Ok(batch)
            });
            P::audit(&self.folder, &mut batches)
        };
        // What looks like damage may be another process's commit.
        check().or_else(|_| Lock::acquire(&self.lock).and_then(|_lock| check()))
    }
}

/// Whether a folder with this checkpoint can be used, as it cannot once erasure has outdated it. Any other fault is damage.
fn judge(checkpoint: Position, committed: Position, view: &dyn View) -> Result<bool> {
    let lineage = view.lineage();
    if checkpoint.lineage.store == lineage.store && checkpoint.lineage.generation < lineage.generation {
        return Ok(false);
    }
    let (reached, last) = (checkpoint.seq(), view.last()?);
    if checkpoint.lineage == lineage && reached > last {
        let cause = format!("it reaches event {reached} and the log ends at {last}, so the log may be an older copy");
        return Err(Error::damaged(cause));
    }
    if !view.holds(&checkpoint)? {
        return Err(Error::damaged("it was built from another log"));
    }
    if committed.lineage == lineage && reached < committed.seq() {
        return Err(Error::damaged(match reached.0 {
            0 => "its files are missing".to_owned(),
            seq => format!("it ends at event {seq}, though it was committed up to {}", committed.seq()),
        }));
    }
    Ok(true)
}

fn advance<P: Projection>(folder: &Path, mut checkpoint: Position, view: &dyn View) -> Result<Position> {
    while checkpoint.seq() < view.last()? {
        disk::create_folder(folder)?;
        P::extend(folder, &mut log::batches_after(view, checkpoint.seq()).take(BATCHES_A_COMMIT))?;
        let before = std::mem::replace(&mut checkpoint, P::checkpoint(folder)?);
        // The user's last events have been erased from under the view.
        if before == checkpoint {
            return Err(Error::outdated());
        }
    }
    Ok(checkpoint)
}
