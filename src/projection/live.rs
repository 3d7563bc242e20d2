//! A projection in memory, kept level with the log.

use std::path::Path;

use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::files::Files;
use super::{Projection, ProjectionFiles};
use crate::error::Result;
use crate::log::{self, Log, Position};

/// Bytes of events that may be held in memory alone. A commit costs milliseconds, so a short tail is cheaper to apply
/// in each process than to commit for all.
const TAIL_BYTES: usize = 256 << 10;

/// One projection of a store.
pub(crate) struct Live<P> {
    files: Files<P>,
    state: RwLock<State<P>>,
}

#[derive(Default)]
struct State<P> {
    projection: P,
    applied: Position,
    tail_bytes: usize,
}

impl<P> State<P> {
    fn has_reached(&self, head: &Position) -> bool {
        self.applied.lineage == head.lineage && self.applied.seq() >= head.seq()
    }
}

impl<P: Projection> Live<P> {
    /// Touches nothing until it is first read.
    pub fn new(store: &Path) -> Self {
        Self { files: Files::new(store), state: RwLock::default() }
    }

    /// The projection, with every event acknowledged before this call.
    pub fn current(&self, log: &dyn Log) -> Result<MappedRwLockReadGuard<'_, P>> {
        self.current_with(log, |_| true, |_| Ok(()))
    }

    /// Like [`current`](Self::current), for a projection with more than the log to keep up with: unless it `is_ready`,
    /// `prepare` runs first.
    pub fn current_with(
        &self,
        log: &dyn Log,
        is_ready: impl FnOnce(&P) -> bool,
        prepare: impl FnOnce(&mut P) -> Result<()>,
    ) -> Result<MappedRwLockReadGuard<'_, P>> {
        let head = log.read()?.head()?;
        let mut state = self.state.read();
        if !(state.has_reached(&head) && is_ready(&state.projection)) {
            drop(state);
            let mut changing = self.caught_up(log)?;
            prepare(&mut changing.projection)?;
            state = RwLockWriteGuard::downgrade(changing);
        }
        Ok(RwLockReadGuard::map(state, |state| &state.projection))
    }

    /// Whether nothing has been loaded, and no thread is loading it.
    pub fn is_cold(&self) -> bool {
        self.state.try_read().is_some_and(|state| state.applied == Position::default())
    }

    pub fn files(&self) -> &dyn ProjectionFiles {
        &self.files
    }

    fn caught_up(&self, log: &dyn Log) -> Result<RwLockWriteGuard<'_, State<P>>> {
        let mut state = self.state.write();
        // Half an update is worse than none, and everything here can be had again.
        log::across_erasures(|| self.catch_up(&mut state, log).inspect_err(|_| *state = State::default()))?;
        Ok(state)
    }

    /// Where the folder cannot be written, all that it lacks is applied in memory.
    fn catch_up(&self, state: &mut State<P>, log: &dyn Log) -> Result<()> {
        let mut can_commit = true;
        loop {
            let view = log.read()?;
            if state.applied.lineage != view.lineage() || !view.holds(&state.applied)? {
                *state = State::default();
                if view.last()?.0 == 0 {
                    return Ok(());
                }
                match self.load(state, log, false) {
                    Err(error) if error.is_unwritable() => {
                        (state.applied.lineage, can_commit) = (view.lineage(), false)
                    }
                    loaded => loaded?,
                }
                continue;
            }
            let tail = view.batch_after(state.applied.seq())?;
            if tail.records.is_empty() {
                return Ok(());
            }
            if can_commit && state.tail_bytes + tail.bytes > TAIL_BYTES {
                match self.load(state, log, true) {
                    Err(error) if error.is_unwritable() => can_commit = false,
                    loaded => return loaded,
                }
                continue;
            }
            tail.records.iter().try_for_each(|record| state.projection.apply(record))?;
            (state.applied, state.tail_bytes) = (tail.end, state.tail_bytes + tail.bytes);
            if tail.end.seq() >= view.last()? {
                return Ok(());
            }
        }
    }

    fn load(&self, state: &mut State<P>, log: &dyn Log, commit_first: bool) -> Result<()> {
        self.files.with_folder(log, |folder, mut checkpoint, view| {
            if commit_first {
                checkpoint = self.files.catch_up(checkpoint, view)?;
            }
            // Taken out, so that a load that meets damage starts from nothing when it is tried again.
            let mut loaded = Some(std::mem::take(state)).filter(|old| old.applied.lineage == view.lineage());
            let State { projection, applied, .. } = loaded.get_or_insert_default();
            projection.load(folder, applied.seq())?;
            checkpoint.lineage = view.lineage();
            *state = State { projection: std::mem::take(projection), applied: checkpoint, tail_bytes: 0 };
            Ok(())
        })
    }
}
