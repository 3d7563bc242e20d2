//! One user's projection in memory, kept level with the log.

use std::path::Path;

use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::files::Files;
use super::{Projection, ProjectionFiles};
use crate::error::Result;
use crate::lock::Lock;
use crate::log::{self, Position, UserLog, View};

/// Bytes of events that may be held in memory alone. A commit costs milliseconds and a dozen files, so a short tail is
/// cheaper to apply in each process than to commit for all. That is all that a small user has.
pub(crate) const TAIL_BYTES: usize = 256 << 10;

pub(crate) struct Live<P> {
    files: Files<P>,
    may_commit: bool,
    state: RwLock<State<P>>,
}

#[derive(Default)]
struct State<P> {
    projection: P,
    applied: Position,
    tail_bytes: usize,
}

impl<P> State<P> {
    fn has_reached(&self, view: &dyn View) -> Result<bool> {
        Ok(self.applied.lineage == view.lineage() && self.applied.seq() >= view.last()?)
    }
}

impl<P: Projection> Live<P> {
    /// Touches nothing until it is first read. Unless it `may_commit`, reading it never writes.
    pub fn new(store: &Path, log: UserLog, may_commit: bool) -> Self {
        Self { files: Files::new(store, log), may_commit, state: RwLock::default() }
    }

    /// The projection, with every event acknowledged before this call.
    pub fn current(&self) -> Result<MappedRwLockReadGuard<'_, P>> {
        self.current_with(|_| true, |_| Ok(()))
    }

    /// Like [`current`](Self::current), for a projection with more than the log to keep up with: unless it `is_ready`,
    /// `prepare` runs first.
    pub fn current_with(
        &self,
        is_ready: impl FnOnce(&P) -> bool,
        prepare: impl FnOnce(&mut P) -> Result<()>,
    ) -> Result<MappedRwLockReadGuard<'_, P>> {
        let view = self.files.log.read()?;
        let mut state = self.state.read();
        if !(state.has_reached(&view)? && is_ready(&state.projection)) {
            drop((state, view));
            let mut changing = self.caught_up()?;
            prepare(&mut changing.projection)?;
            state = RwLockWriteGuard::downgrade(changing);
        }
        Ok(RwLockReadGuard::map(state, |state| &state.projection))
    }

    /// What `look` finds in the projection as it last was, unless a thread is changing it.
    pub fn glance<T>(&self, look: impl FnOnce(&P) -> T) -> Option<T> {
        self.state.try_read().map(|state| look(&state.projection))
    }

    /// Whether nothing has been loaded, and no thread is loading it.
    pub fn is_cold(&self) -> bool {
        self.state.try_read().is_some_and(|state| state.applied == Position::default())
    }

    pub fn files(&self) -> &dyn ProjectionFiles {
        &self.files
    }

    fn caught_up(&self) -> Result<RwLockWriteGuard<'_, State<P>>> {
        let mut state = self.state.write();
        // Half an update is worse than none, and everything here can be had again.
        log::across_erasures(|| self.catch_up(&mut state).inspect_err(|_| *state = State::default()))?;
        Ok(state)
    }

    /// Where the folder cannot be written, or a stopped process has it, all that it lacks is applied in memory.
    fn catch_up(&self, state: &mut State<P>) -> Result<()> {
        let mut can_commit = self.may_commit;
        loop {
            let view = self.files.log.read()?;
            if state.applied.lineage != view.lineage() || !view.holds(&state.applied)? {
                *state = State::default();
                if view.is_empty()? {
                    state.applied.lineage = view.lineage();
                } else if let Some((projection, applied)) = self.files.read()? {
                    (state.projection, state.applied) = (projection, applied);
                } else if !(can_commit && self.try_load(state, false)?) {
                    (state.applied.lineage, can_commit) = (view.lineage(), false);
                }
                continue;
            }
            let tail = view.batch_after(state.applied.seq())?;
            if tail.records.is_empty() {
                return Ok(());
            }
            if can_commit && state.tail_bytes + tail.bytes > TAIL_BYTES {
                if self.try_load(state, true)? {
                    return Ok(());
                }
                can_commit = false;
                continue;
            }
            tail.records.iter().try_for_each(|record| state.projection.apply(record))?;
            state.projection.settle();
            (state.applied, state.tail_bytes) = (tail.end, state.tail_bytes + tail.bytes);
            if tail.end.seq() >= view.last()? {
                return Ok(());
            }
        }
    }

    /// Takes in the folder under its lock, once it is sound. Gives `false` if it cannot be written.
    fn try_load(&self, state: &mut State<P>, commit_first: bool) -> Result<bool> {
        let load = |lock| {
            self.files.with_folder(&lock, |folder, checkpoint, view| {
                if commit_first {
                    self.files.catch_up(checkpoint, view)?;
                }
                // Taken out, so that a load that meets damage starts from nothing when it is tried again.
                let old = Some(std::mem::take(state)).filter(|old| old.applied.lineage == view.lineage());
                let State { mut projection, applied, .. } = old.unwrap_or_default();
                let applied = projection.load(folder, applied.seq())?.in_lineage(view.lineage());
                *state = State { projection, applied, tail_bytes: 0 };
                Ok(true)
            })
        };
        let loaded = Lock::acquire_to_read(&self.files.lock).and_then(load);
        loaded.or_else(|error| if error.is_unwritable() { Ok(false) } else { Err(error) })
    }
}
