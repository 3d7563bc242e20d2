//! The events in the log's own file, and behind them those of its archive.

use std::path::Path;
use std::sync::Arc;

use annals_schemas::Seq;
use redb::{
    ReadOnlyTable, ReadTransaction, ReadableTable, ReadableTableMetadata, Table, TableDefinition, WriteTransaction,
};

use super::archive::Archived;
use super::errors::{InLog, catching_panics};
use super::tables::{self, EVENTS, META, OUTLINE};
use crate::error::Result;
use crate::log::{Entry, Key, Lineage, Transaction, View, Visitor, codec, damaged_log};

/// The latest event under each key.
pub(super) const KEYS: TableDefinition<&[u8], u64> = TableDefinition::new("keys");

/// Checks that the file says which log it holds, and that the way to the newest event does not end at an older one.
pub(super) fn vet(transaction: &ReadTransaction, path: &Path) -> Result<()> {
    let events = transaction.open_table(EVENTS).in_log(path)?;
    if events.last().in_log(path)?.map_or(0, |(seq, _)| seq.value()) < events.len().in_log(path)? {
        return Err(damaged_log("its newest events cannot be found"));
    }
    tables::lineage(&transaction.open_table(META).in_log(path)?, path).map(drop)
}

/// The tables of a read or a write transaction. The file may still hold events that are archived, and those are ignored.
pub(super) struct Recent<Events, Keys> {
    pub events: Events,
    pub keys: Keys,
    pub path: Arc<Path>,
    pub lineage: Lineage,
    pub last: Seq,
    pub archived: Option<Archived>,
}

impl<Events, Keys> Recent<Events, Keys> {
    /// The first number that is not the archive's.
    pub fn first(&self) -> Seq {
        self.archived.as_ref().map(|it| it.end.seq()).unwrap_or_default().next()
    }

    fn archive_with(&self, seq: Seq) -> Option<&Archived> {
        self.archived.as_ref().filter(|_| seq < self.first())
    }
}

impl<Events, Keys> View for Recent<Events, Keys>
where
    Events: ReadableTable<u64, &'static [u8]>,
    Keys: ReadableTable<&'static [u8], u64>,
{
    fn lineage(&self) -> Lineage {
        self.archived.as_ref().map_or(self.lineage, Archived::lineage)
    }

    fn last(&self) -> Result<Seq> {
        Ok(self.last)
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let (mut sought, mut wants_more) = (first.max(self.first()), true);
        if let Some(archived) = self.archive_with(first) {
            archived.scan(first, &mut |seq, bytes| visit(seq, bytes).inspect(|&answer| wants_more = answer))?;
        }
        if !wants_more {
            return Ok(());
        }
        tables::scan(&self.events, sought, &self.path, &mut |seq, bytes| {
            codec::check_nothing_lost(std::mem::replace(&mut sought, seq.next()), seq, bytes)?;
            visit(seq, bytes)
        })
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        match self.archive_with(seq) {
            Some(archived) => archived.peek(seq, visit),
            None => self.scan(seq, &mut |found, bytes| visit(found, bytes).map(|()| false)),
        }
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        let found =
            catching_panics(|| Ok(self.keys.get(key.as_bytes()).in_log(&self.path)?.map(|it| Seq(it.value()))))?;
        self.archive_with(found.unwrap_or_default()).map_or(Ok(found), |archived| archived.seq_of(key))
    }
}

pub(super) type ReadOnly = Recent<ReadOnlyTable<u64, &'static [u8]>, ReadOnlyTable<&'static [u8], u64>>;
type Writable<'a> = Recent<Table<'a, u64, &'static [u8]>, Table<'a, &'static [u8], u64>>;

/// A write transaction on the log's file.
pub(super) struct Appending<'a> {
    recent: Writable<'a>,
    outline: Table<'a, (u64, u64), u64>,
}

impl<'a> Appending<'a> {
    /// `last` is the log's last event, which may be in the archive.
    pub fn new(
        transaction: &'a WriteTransaction,
        path: &Arc<Path>,
        (lineage, last): (Lineage, Seq),
        archived: Option<Archived>,
    ) -> Result<Self> {
        let (events, keys) = (transaction.open_table(EVENTS).in_log(path)?, transaction.open_table(KEYS).in_log(path)?);
        let recent = Recent { events, keys, path: path.clone(), lineage, last, archived };
        Ok(Self { recent, outline: transaction.open_table(OUTLINE).in_log(path)? })
    }
}

impl View for Appending<'_> {
    fn lineage(&self) -> Lineage {
        self.recent.lineage()
    }

    fn last(&self) -> Result<Seq> {
        self.recent.last()
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        self.recent.scan(first, visit)
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        self.recent.peek(seq, visit)
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        self.recent.seq_of(key)
    }
}

impl Transaction for Appending<'_> {
    fn store(&mut self, seq: Seq, bytes: &[u8], entry: &Entry) -> Result<()> {
        let Recent { events, keys, path, last, .. } = &mut self.recent;
        events.insert(seq.0, &*codec::linked(seq, bytes, std::mem::replace(last, seq))?).in_log(path)?;
        entry.keys.iter().try_for_each(|key| keys.insert(key.as_bytes(), seq.0).map(drop).in_log(path))?;
        tables::add_to_outline(&mut self.outline, seq, entry).in_log(path)
    }
}
