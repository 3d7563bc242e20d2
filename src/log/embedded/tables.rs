//! The tables that the log's file and its archive's index both have: whose each event is, and what erasure has done.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use annals_schemas::Seq;
use bytemuck::Pod;
use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};

use super::errors::{InLog, catching_panics};
use crate::error::Result;
use crate::log::{Entry, Lineage, Owner, Rewrite, StoreView, Tag, Visitor, damaged_log};

pub(super) const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
/// Each owner's events, with their tags.
pub(super) const OUTLINE: TableDefinition<(u64, u64), u64> = TableDefinition::new("outline");
const GENERATIONS: TableDefinition<u64, u64> = TableDefinition::new("generations");
pub(super) const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
const LINEAGE: &str = "lineage";
const REWRITE: &str = "rewrite";
/// In the index, the position of the last archived event. In the log's file, a number up to which the index must reach.
pub(super) const ARCHIVED: &str = "archived";

/// What erasure has done to a log, which goes along when it is copied.
#[derive(Default)]
pub(super) struct History {
    pub lineage: Lineage,
    generations: Vec<(Owner, u64)>,
    note: Vec<u8>,
}

impl History {
    pub fn new(lineage: Lineage) -> Self {
        Self { lineage, ..Self::default() }
    }

    pub fn of(view: &dyn StoreView) -> Result<Self> {
        Ok(Self { lineage: view.lineage(), generations: view.rewritten_after(0)?, note: view.rewrite_note()? })
    }

    /// Goes on to the next generation.
    pub fn after(mut self, rewrite: &Rewrite) -> Result<Self> {
        self.lineage.generation += 1;
        self.generations.extend(rewrite.owners().map(|owner| (owner, self.lineage.generation)));
        Ok(Self { note: rewrite.encode()?, ..self })
    }

    /// Adds it to whatever the file has.
    pub fn write(&self, transaction: &WriteTransaction) -> Result<(), redb::Error> {
        let (mut meta, mut generations) = (transaction.open_table(META)?, transaction.open_table(GENERATIONS)?);
        meta.insert(LINEAGE, bytemuck::bytes_of(&self.lineage))?;
        meta.insert(REWRITE, &self.note[..])?;
        Ok(self
            .generations
            .iter()
            .try_for_each(|(owner, generation)| generations.insert(owner.0, generation).map(drop))?)
    }
}

pub(super) fn add_to_outline(outline: &mut Table<(u64, u64), u64>, seq: Seq, entry: &Entry) -> Result<(), redb::Error> {
    Ok(entry.owners.iter().try_for_each(|owner| outline.insert((owner.0, seq.0), entry.tag.0).map(drop))?)
}

pub(super) fn lineage(meta: &impl ReadableTable<&'static str, &'static [u8]>, path: &Path) -> Result<Lineage> {
    plain(meta, LINEAGE, path)?.ok_or_else(|| damaged_log("it does not say which store it belongs to"))
}

pub(super) fn plain<T: Pod>(
    meta: &impl ReadableTable<&'static str, &'static [u8]>,
    name: &str,
    path: &Path,
) -> Result<Option<T>> {
    Ok(meta.get(name).in_log(path)?.and_then(|bytes| bytemuck::try_pod_read_unaligned(bytes.value()).ok()))
}

pub(super) fn scan(
    events: &impl ReadableTable<u64, &'static [u8]>,
    first: Seq,
    path: &Path,
    visit: &mut Visitor,
) -> Result<()> {
    catching_panics(|| {
        for entry in events.range(first.0..).in_log(path)? {
            let (seq, bytes) = entry.in_log(path)?;
            if !visit(Seq(seq.value()), bytes.value())? {
                break;
            }
        }
        Ok(())
    })
}

/// Those tables at one moment.
pub(super) struct Directory {
    pub transaction: ReadTransaction,
    pub path: Arc<Path>,
}

impl Directory {
    pub fn last_of(&self, owner: Owner) -> Result<Seq> {
        self.reading(|it| {
            let outline = it.open_table(OUTLINE)?;
            let last = outline.range((owner.0, 0)..=(owner.0, u64::MAX))?.next_back().transpose()?;
            Ok(Seq(last.map_or(0, |(key, _)| key.value().1)))
        })
    }

    pub fn outline(&self, owner: Owner, seqs: RangeInclusive<Seq>, limit: usize) -> Result<Vec<(Seq, Tag)>> {
        self.reading(|it| {
            let outline = it.open_table(OUTLINE)?;
            let events = outline.range((owner.0, seqs.start().0)..=(owner.0, seqs.end().0))?.take(limit);
            events.map(|event| Ok(event.map(|(key, tag)| (Seq(key.value().1), Tag(tag.value())))?)).collect()
        })
    }

    /// It steps from each user's last event to that of the one before.
    pub fn owners_after(&self, seq: Seq) -> Result<Vec<Owner>> {
        self.reading(|it| {
            let (outline, mut owners, mut bound) = (it.open_table(OUTLINE)?, Vec::new(), (u64::MAX, u64::MAX));
            while let Some((key, _)) = outline.range((1, 0)..bound)?.next_back().transpose()? {
                let (owner, last) = key.value();
                owners.extend((last > seq.0).then_some(Owner(owner)));
                bound = (owner, 0);
            }
            owners.reverse();
            Ok(owners)
        })
    }

    pub fn generation_of(&self, owner: Owner) -> Result<u64> {
        self.reading(|it| Ok(it.open_table(GENERATIONS)?.get(owner.0)?.map_or(0, |generation| generation.value())))
    }

    pub fn rewritten_after(&self, generation: u64) -> Result<Vec<(Owner, u64)>> {
        self.reading(|it| {
            let mut rewritten = Vec::new();
            for entry in it.open_table(GENERATIONS)?.iter()? {
                let (owner, own) = entry?;
                rewritten.extend((own.value() > generation).then(|| (Owner(owner.value()), own.value())));
            }
            Ok(rewritten)
        })
    }

    pub fn rewrite_note(&self) -> Result<Vec<u8>> {
        self.reading(|it| Ok(it.open_table(META)?.get(REWRITE)?.map(|note| note.value().to_vec()).unwrap_or_default()))
    }

    pub fn reading<T>(&self, work: impl FnOnce(&ReadTransaction) -> Result<T, redb::Error>) -> Result<T> {
        catching_panics(|| work(&self.transaction).in_log(&self.path))
    }
}
