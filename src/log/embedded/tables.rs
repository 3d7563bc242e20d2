//! The log as redb's transactions show it.

use std::path::Path;
use std::sync::Arc;

use annals_schemas::Seq;
use redb::{
    ReadOnlyDatabase, ReadableDatabase, ReadableTable, ReadableTableMetadata, Table, TableDefinition, WriteTransaction,
};

use super::errors::{InLog, catching_panics};
use crate::error::Result;
use crate::log::{Key, Lineage, Transaction, View, Visitor, damaged_log};

pub(super) const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
pub(super) const KEYS: TableDefinition<&[u8], u64> = TableDefinition::new("keys");
const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
const LINEAGE: &str = "lineage";

pub(super) fn create(transaction: &WriteTransaction, lineage: Lineage) -> Result<(), redb::Error> {
    transaction.open_table(EVENTS)?;
    transaction.open_table(KEYS)?;
    transaction.open_table(META)?.insert(LINEAGE, bytemuck::bytes_of(&lineage))?;
    Ok(())
}

/// Which log a file holds. It also checks that the way to the newest event does not end at an older one.
pub(super) fn lineage(database: &ReadOnlyDatabase, path: &Path) -> Result<Lineage> {
    let transaction = database.begin_read().in_log(path)?;
    let (events, meta) = (transaction.open_table(EVENTS).in_log(path)?, transaction.open_table(META).in_log(path)?);
    if events.last().in_log(path)?.map_or(0, |(seq, _)| seq.value()) < events.len().in_log(path)? {
        return Err(damaged_log("its newest events cannot be found"));
    }
    let lineage =
        meta.get(LINEAGE).in_log(path)?.and_then(|bytes| bytemuck::try_pod_read_unaligned(bytes.value()).ok());
    lineage.ok_or_else(|| damaged_log("it does not say which store it belongs to"))
}

/// The tables of a read or a write transaction.
pub(super) struct Tables<Events, Keys> {
    pub events: Events,
    pub keys: Keys,
    pub path: Arc<Path>,
    pub lineage: Lineage,
}

impl<Events, Keys> View for Tables<Events, Keys>
where
    Events: ReadableTable<u64, &'static [u8]>,
    Keys: ReadableTable<&'static [u8], u64>,
{
    fn lineage(&self) -> Lineage {
        self.lineage
    }

    fn last(&self) -> Result<Seq> {
        catching_panics(|| Ok(Seq(self.events.last().in_log(&self.path)?.map_or(0, |(seq, _)| seq.value()))))
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        catching_panics(|| {
            for entry in self.events.range(first.0..).in_log(&self.path)? {
                let (seq, bytes) = entry.in_log(&self.path)?;
                if !visit(Seq(seq.value()), bytes.value())? {
                    break;
                }
            }
            Ok(())
        })
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        catching_panics(|| Ok(self.keys.get(key.as_bytes()).in_log(&self.path)?.map(|seq| Seq(seq.value()))))
    }
}

impl Transaction for Tables<Table<'_, u64, &'static [u8]>, Table<'_, &'static [u8], u64>> {
    fn store(&mut self, seq: Seq, bytes: &[u8], keys: &[Key]) -> Result<()> {
        self.events.insert(seq.0, bytes).in_log(&self.path)?;
        keys.iter().try_for_each(|key| self.keys.insert(key.as_bytes(), seq.0).map(drop).in_log(&self.path))
    }
}

/// The log of a store that nothing has been written to.
pub(super) struct Empty;

impl View for Empty {
    fn lineage(&self) -> Lineage {
        Lineage::default()
    }

    fn last(&self) -> Result<Seq> {
        Ok(Seq::default())
    }

    fn scan(&self, _: Seq, _: &mut Visitor) -> Result<()> {
        Ok(())
    }

    fn seq_of(&self, _: &Key) -> Result<Option<Seq>> {
        Ok(None)
    }
}
