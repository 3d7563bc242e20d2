//! The archive at one moment.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use annals_schemas::Seq;
use redb::{ReadOnlyTable, ReadableTable};

use super::{Archive, KEYS, VOLUMES};
use crate::error::{Error, Result};
use crate::log::embedded::errors::{InLog, catching_panics};
use crate::log::embedded::tables::{self, ARCHIVED, Directory, META};
use crate::log::embedded::volume::{Events, Volume};
use crate::log::{Extent, Key, Lineage, Owner, Position, StoreView, Tag, View, Visitor, codec, damaged_log};

pub(in crate::log::embedded) struct Archived {
    archive: Arc<Archive>,
    pub directory: Directory,
    keys: ReadOnlyTable<(u128, u64), ()>,
    volumes: ReadOnlyTable<u64, u64>,
    /// That of its last event.
    pub end: Position,
    /// The volume that was last read, and numbers that no other can hold.
    latest: RefCell<Option<(RangeInclusive<Seq>, Arc<Volume>)>>,
}

impl Archive {
    /// None if there is no index.
    pub fn read(self: &Arc<Self>) -> Result<Option<Archived>> {
        let Some(transaction) = self.index.read()? else { return Ok(None) };
        let path = self.index.path().clone();
        catching_panics(|| {
            let meta = transaction.open_table(META).in_log(&path)?;
            let end = tables::plain::<Position>(&meta, ARCHIVED, &path)?.unwrap_or_default();
            let end = end.in_lineage(tables::lineage(&meta, &path)?);
            // A map would keep an erased volume on the disk.
            let mut open = self.open.lock();
            if open.0 != end.lineage.generation {
                *open = (end.lineage.generation, Default::default());
            }
            let (keys, volumes) = (transaction.open_table(KEYS), transaction.open_table(VOLUMES));
            let (keys, volumes) = (keys.in_log(&path)?, volumes.in_log(&path)?);
            let directory = Directory { transaction, path };
            Ok(Some(Archived { archive: self.clone(), directory, keys, volumes, end, latest: RefCell::default() }))
        })
    }
}

impl Archived {
    pub(super) fn ids(&self) -> Result<Vec<u64>> {
        self.directory.reading(|_| self.volumes.iter()?.map(|volume| Ok(volume?.1.value())).collect())
    }

    /// The last event of the volume that has the first event from `seq` on, and that volume's id.
    pub(super) fn place_of(&self, seq: Seq) -> Result<Option<(Seq, u64)>> {
        let found = self.directory.reading(|_| Ok(self.volumes.range(seq.0..)?.next().transpose()?))?;
        Ok(found.map(|(last, id)| (Seq(last.value()), id.value())))
    }

    /// All that is in that volume.
    pub(super) fn events_around(&self, seq: Seq) -> Result<Events> {
        let mut events = Events::new();
        if let Some((_, volume)) = self.volume_at(seq, Purpose::Scan)? {
            volume.scan(Seq::default(), &mut |seq, bytes| {
                events.last().map_or(Ok(()), |(last, _)| codec::check_nothing_lost(last.next(), seq, bytes))?;
                events.push((seq, bytes.to_vec()));
                Ok(true)
            })?;
        }
        Ok(events)
    }

    /// That volume and its last event. If it has been replaced since, its successor does for all but a scan.
    fn volume_at(&self, seq: Seq, purpose: Purpose) -> Result<Option<(Seq, Arc<Volume>)>> {
        if let Some((seqs, volume)) = self.latest.borrow().as_ref().filter(|(seqs, _)| seqs.contains(&seq)) {
            return Ok(Some((*seqs.end(), volume.clone())));
        }
        let Some((last, id)) = self.place_of(seq)? else { return Ok(None) };
        if let Some(volume) = self.archive.volume(id)? {
            self.latest.replace(Some((seq..=last, volume.clone())));
            return Ok(Some((last, volume)));
        }
        let missing = || damaged_log(format!("{} is missing", self.archive.path_of(id).display()));
        match self.archive.read()?.ok_or_else(missing)? {
            now if now.place_of(seq)? == Some((last, id)) => Err(missing()),
            now if purpose == Purpose::Scan && now.lineage() != self.lineage() => Err(Error::outdated()),
            now => now.volume_at(seq, purpose),
        }
    }

    fn visit(&self, mut sought: Seq, purpose: Purpose, visit: &mut Visitor) -> Result<()> {
        let (end, mut wants_more) = (self.end.seq(), true);
        while wants_more && sought.max(Seq(1)) <= end {
            let lost = |seq| damaged_log(format!("event {seq} is missing"));
            let (last, volume) = self.volume_at(sought, purpose)?.ok_or_else(|| lost(end))?;
            volume.scan(sought, &mut |seq, bytes| {
                codec::check_nothing_lost(sought, seq, bytes)?;
                (sought, wants_more) = (seq.next(), seq <= end && visit(seq, bytes)?);
                Ok(wants_more)
            })?;
            if wants_more && sought <= last {
                return Err(lost(last));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Scan,
    Lookup,
}

impl Volume {
    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        tables::scan(&self.events, first, &self.path, visit)
    }
}

impl View for Archived {
    fn lineage(&self) -> Lineage {
        self.end.lineage
    }

    fn last(&self) -> Result<Seq> {
        Ok(self.end.seq())
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        self.visit(first, Purpose::Scan, visit)
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        self.visit(seq, Purpose::Lookup, &mut |found, bytes| visit(found, bytes).map(|()| false))
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        let hash = key.filed(&self.lineage().store);
        let latest = |_: &_| Ok(self.keys.range((hash, 0)..=(hash, u64::MAX))?.next_back().transpose()?);
        Ok(self.directory.reading(latest)?.map(|(key, _)| Seq(key.value().1)))
    }
}

impl StoreView for Archived {
    fn extent(&self, owner: Owner) -> Result<Extent> {
        Ok(Extent { last: self.directory.last_of(owner)?, generation: self.directory.generation_of(owner)? })
    }

    fn outline(&self, owner: Owner, seqs: RangeInclusive<Seq>, limit: usize) -> Result<Vec<(Seq, Tag)>> {
        self.directory.outline(owner, seqs, limit)
    }

    fn owners_after(&self, seq: Seq) -> Result<Vec<Owner>> {
        if seq >= self.end.seq() { Ok(Vec::new()) } else { self.directory.owners_after(seq) }
    }

    fn rewritten_after(&self, generation: u64) -> Result<Vec<(Owner, u64)>> {
        self.directory.rewritten_after(generation)
    }

    fn rewrite_note(&self) -> Result<Vec<u8>> {
        self.directory.rewrite_note()
    }

    fn is_outdated(&self) -> Result<bool> {
        Ok(self.archive.read()?.is_none_or(|now| now.lineage() != self.lineage()))
    }
}
