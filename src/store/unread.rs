//! The store's side of consolidation: which episodes wait to be read, and what is known of the work so far.
//!
//! The backlog is not kept anywhere: it is the live revisions for which the log holds no extraction.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use annals_schemas::{Extraction, Seq, UserId};
use annals_workers::Progress;

use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::log::Key;
use crate::projection::catalog::Row;
use crate::store::{Store, Write};

/// Counts and errors for `status`. It holds nothing of any episode, and losing it loses no fact.
const PROGRESS_FILE: &str = "consolidation.json";
const TURN: &str = "consolidation";

/// Which episodes a consolidator is to read. The default is every user's that were never read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    pub user: Option<UserId>,
    /// An extraction at or before this event does not count, so its episode is read again.
    pub redo_through: Seq,
}

impl Store {
    /// The sole right to consolidate this store, unless another consolidator has it.
    pub fn consolidation_turn(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.lock_path(TURN))
    }

    pub fn count_unread(&self, scope: &Scope) -> Result<usize> {
        let mut count = 0;
        self.visit_unread(scope, |_| count += 1)?;
        Ok(count)
    }

    /// The `limit` most recently said revisions that wait to be read, newest first.
    pub fn newest_unread(&self, scope: &Scope, limit: usize) -> Result<Vec<Seq>> {
        let mut newest = BinaryHeap::new();
        self.visit_unread(scope, |row| {
            let entry = Reverse((row.time, row.seq));
            if newest.len() < limit {
                newest.push(entry);
            } else if let Some(mut oldest) = newest.peek_mut().filter(|oldest| entry < **oldest) {
                *oldest = entry;
            }
        })?;
        Ok(newest.into_sorted_vec().into_iter().map(|Reverse((_, seq))| seq).collect())
    }

    fn visit_unread(&self, scope: &Scope, visit: impl FnMut(&Row)) -> Result<()> {
        let catalog = self.catalog.current(&*self.log)?;
        let shelves = match &scope.user {
            Some(user) => vec![catalog.shelf(user)],
            None => catalog.shelves().collect(),
        };
        let roles = self.settings.consolidation.roles();
        let rows = shelves.iter().flat_map(|shelf| shelf.live_rows().rev());
        rows.filter(|row| row.extracted <= scope.redo_through && roles.contains(&row.role)).for_each(visit);
        Ok(())
    }

    /// Appends the extractions, except any whose episode was meanwhile changed, erased or read by someone else.
    pub fn record_extractions(&self, scope: &Scope, extractions: Vec<Extraction>) -> Result<()> {
        let view = self.log.read()?;
        let mut writes = Vec::new();
        for extraction in extractions {
            let previous = view.seq_of(&Key::extraction(&extraction.user, extraction.source))?;
            if previous.is_none_or(|previous| previous <= scope.redo_through) {
                writes.push(Write::Extraction { extraction, previous });
            }
        }
        drop(view);
        self.write(writes).map(drop)
    }

    /// What the last consolidator published. If that is unreadable, the counts start again.
    pub fn consolidation_progress(&self) -> Result<Progress> {
        let bytes = disk::read_if_present(&self.path.join(PROGRESS_FILE))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    pub fn publish_consolidation_progress(&self, progress: &Progress) -> Result<()> {
        let json = serde_json::to_vec(progress).map_err(|cause| Error::new(ErrorKind::Storage, cause))?;
        disk::replace(&self.path.join(PROGRESS_FILE), &json)
    }
}
