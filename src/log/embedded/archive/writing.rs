//! Adding to the archive, and erasing from it. The caller keeps other writers out.

use std::sync::Arc;

use annals_schemas::Seq;
use redb::WriteTransaction;

use super::{Archive, Archived, KEYS, VOLUMES};
use crate::disk;
use crate::error::Result;
use crate::log::embedded::errors::InLog;
use crate::log::embedded::tables::{self, ARCHIVED, History, META, OUTLINE};
use crate::log::embedded::volume::{Events, Volume};
use crate::log::{Edits, Entry, Position, Rewrite, StoreView, Verdict, View, codec, damaged_log, edited};

/// Volumes in one commit, which bounds both the memory that it takes and what a kill wastes.
const VOLUMES_A_COMMIT: usize = 16;

/// What one commit does to the index.
#[derive(Default)]
struct Changes {
    /// Volumes, by their last events.
    retired: Vec<Seq>,
    written: Vec<(Seq, u64)>,
    unfiled: Vec<(Seq, Entry)>,
    filed: Vec<(Seq, Entry)>,
    /// The last event, if that is a new one.
    end: Option<Position>,
    history: Option<History>,
}

impl Archive {
    /// Starts an empty one for the log that `source` shows.
    pub fn create(&self, source: &dyn StoreView) -> Result<()> {
        self.discard()?;
        let (path, changes) =
            (self.index.path(), Changes { history: Some(History::of(source)?), ..Changes::default() });
        let staged = path.with_extension("new");
        self.index.stage(&staged, |transaction| changes.apply(transaction, &source.lineage().store).in_log(&staged))?;
        disk::rename(&staged, path)?;
        disk::sync_folder(disk::parent(&self.folder))
    }

    /// Takes in all that `source` has beyond it, in volumes of about `volume_bytes`, and gives its last event.
    pub fn extend(self: &Arc<Self>, source: &dyn View, volume_bytes: usize) -> Result<Seq> {
        loop {
            let archived = self.current()?;
            let (mut reached, mut changes) = (archived.end.seq(), Changes::default());
            if reached >= source.last()? {
                return self.remove_all_but(&archived.ids()?).map(|()| reached);
            }
            // Each erasure archives a few events, which would otherwise leave a volume of their own.
            let mut events = archived.events_around(reached)?;
            let mut bytes: usize = events.iter().map(|(_, event)| event.len()).sum();
            if bytes < volume_bytes / 8 {
                changes.retired.push(reached);
            } else {
                (events, bytes) = Default::default();
            }
            source.scan(reached.next(), &mut |seq, event| {
                changes.filed.push((seq, Entry::of(&codec::decode(seq, event)?.event)));
                changes.end = Some(Position::of(source.lineage(), seq, event));
                events.push((seq, event.to_vec()));
                (reached, bytes) = (seq, bytes + event.len());
                if bytes >= volume_bytes {
                    self.add_volume(&std::mem::take(&mut events), &mut changes)?;
                    bytes = 0;
                }
                Ok(changes.written.len() < VOLUMES_A_COMMIT)
            })?;
            if changes.end.is_none() {
                return Err(damaged_log("its newest events cannot be found"));
            }
            self.add_volume(&events, &mut changes)?;
            self.commit(archived, &changes)?;
        }
    }

    /// Makes the edits that `plan` asks for, all or none.
    pub fn rewrite(self: &Arc<Self>, plan: &mut dyn FnMut(&dyn StoreView) -> Result<Edits>) -> Result<()> {
        let archived = self.current()?;
        let mut edits = plan(&archived)?;
        if edits.is_empty() {
            return Ok(());
        }
        let history = History::new(archived.lineage()).after(&Rewrite::of(&archived, &edits)?)?;
        let mut changes = Changes { history: Some(history), ..Changes::default() };
        // An event names the one before it, so when a volume loses its last, the next volume changes too.
        let mut unlinked: Option<(Seq, Seq)> = None;
        while let Some(first) = unlinked.map(|(next, _)| next).or(edits.keys().next().copied()) {
            let old = archived.events_around(first)?;
            let (Some((_, opening)), Some(&(last, _))) = (old.first(), old.last().filter(|(last, _)| *last >= first))
            else {
                return Err(damaged_log(format!("event {first} is missing")));
            };
            let mut previous = unlinked.map_or(codec::Header::of(opening).previous(), |(_, previous)| previous);
            let mut new = Events::new();
            for (seq, mut bytes) in old {
                if edits.contains_key(&seq) {
                    let record = codec::decode(seq, &bytes)?;
                    changes.unfiled.push((seq, Entry::of(&record.event)));
                    let Some(record) = edited(record, &mut edits) else { continue };
                    changes.filed.push((seq, Entry::of(&record.event)));
                    bytes = codec::encode(&record)?;
                }
                new.push((seq, codec::linked(seq, &bytes, std::mem::replace(&mut previous, seq))?.into_owned()));
            }
            edits = edits.split_off(&last.next());
            unlinked = (previous != last).then_some((last.next(), previous));
            changes.retired.push(last);
            self.add_volume(&new, &mut changes)?;
        }
        self.commit(archived, &changes)?;
        self.tidy()
    }

    /// Deletes the volumes that the index no longer lists.
    pub fn tidy(self: &Arc<Self>) -> Result<()> {
        self.remove_all_but(&self.current()?.ids()?)
    }

    fn current(self: &Arc<Self>) -> Result<Archived> {
        self.read()?.ok_or_else(|| damaged_log(format!("{} is missing", self.index.path().display())))
    }

    fn add_volume(&self, events: &Events, changes: &mut Changes) -> Result<()> {
        let Some(&(last, _)) = events.last() else { return Ok(()) };
        // Random, so that no id means two things, even in a store that is rolled back.
        let id = uuid::Uuid::new_v4().as_u64_pair().1;
        changes.written.push((last, id));
        Volume::write(&self.index.file.at(&self.path_of(id)), events)
    }

    fn commit(&self, before: Archived, changes: &Changes) -> Result<()> {
        let (store, path) = (before.lineage().store, self.index.path());
        // While a view is open, the index cannot use its pages again.
        drop(before);
        disk::sync_folder(&self.folder)?;
        let written = self.index.write(|it| changes.apply(it, &store).in_log(path).map(|()| Verdict::Commit));
        self.index.close();
        written.map(drop)
    }
}

impl Changes {
    fn apply(&self, transaction: &WriteTransaction, store: &[u8; 16]) -> Result<(), redb::Error> {
        self.history.iter().try_for_each(|history| history.write(transaction))?;
        if let Some(end) = &self.end {
            transaction.open_table(META)?.insert(ARCHIVED, bytemuck::bytes_of(end))?;
        }
        let mut volumes = transaction.open_table(VOLUMES)?;
        self.retired.iter().try_for_each(|last| volumes.remove(last.0).map(drop))?;
        self.written.iter().try_for_each(|(last, id)| volumes.insert(last.0, id).map(drop))?;

        let (mut keys, mut outline) = (transaction.open_table(KEYS)?, transaction.open_table(OUTLINE)?);
        for (seq, entry) in &self.unfiled {
            entry.keys.iter().try_for_each(|key| keys.remove((key.filed(store), seq.0)).map(drop))?;
            entry.owners.iter().try_for_each(|owner| outline.remove((owner.0, seq.0)).map(drop))?;
        }
        for (seq, entry) in &self.filed {
            entry.keys.iter().try_for_each(|key| keys.insert((key.filed(store), seq.0), ()).map(drop))?;
            tables::add_to_outline(&mut outline, *seq, entry)?;
        }
        Ok(())
    }
}
