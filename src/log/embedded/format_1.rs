//! Reading a file of format 1, which does not say whose each event is. A read never changes the log, so until the first
//! write that is worked out in memory.

use std::path::Path;
use std::sync::Arc;

use annals_schemas::Seq;
use parking_lot::Mutex;
use redb::backends::InMemoryBackend;
use redb::{Database, ReadTransaction, ReadableDatabase, TableError};

use super::errors::InLog;
use super::tables::{self, Directory, History, OUTLINE};
use crate::error::Result;
use crate::log::{Entry, Position, View, codec};

pub(super) fn is_of_format_1(transaction: &ReadTransaction) -> bool {
    matches!(transaction.open_table(OUTLINE), Err(TableError::TableDoesNotExist(_)))
}

/// The tables that the file lacks, and how far they have come.
#[derive(Default)]
pub(super) struct StandIn(Mutex<Option<(Database, Position)>>);

impl StandIn {
    pub fn for_view(&self, view: &dyn View, path: &Arc<Path>) -> Result<Directory> {
        let mut kept = self.0.lock();
        let (database, mut reached) = match kept.take() {
            Some((database, reached)) if reached.lineage == view.lineage() && view.holds(&reached)? => {
                (database, reached)
            }
            _ => (Database::builder().create_with_backend(InMemoryBackend::new()).in_log(path)?, Position::default()),
        };
        if reached.seq() < view.last()? || reached.seq() == Seq::default() {
            let transaction = database.begin_write().in_log(path)?;
            History::new(view.lineage()).write(&transaction).in_log(path)?;
            let mut outline = transaction.open_table(OUTLINE).in_log(path)?;
            view.scan(reached.seq().next(), &mut |seq, bytes| {
                let entry = Entry::of(&codec::decode(seq, bytes)?.event);
                tables::add_to_outline(&mut outline, seq, &entry).in_log(path).map(|()| true)
            })?;
            drop(outline);
            transaction.commit().in_log(path)?;
            reached = view.head()?;
        }
        let transaction = kept.insert((database, reached)).0.begin_read().in_log(path)?;
        Ok(Directory { transaction, path: path.clone() })
    }

    pub fn clear(&self) {
        *self.0.lock() = None;
    }
}
