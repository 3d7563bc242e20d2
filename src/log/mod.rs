//! The log: the only truth in a store.
//!
//! Events are numbered in the order of their commits, never edited, and acknowledged only once they are durable.
//! A backend supplies the three small traits here; encoding, keys and checksums are the same for all.

pub(crate) mod codec;
mod copy;
mod dry_run;
mod edits;
mod embedded;
mod key;
mod position;
mod salvage;
mod shared;
mod tokens;
mod verify;

use std::collections::HashMap;

use annals_schemas::{Change, Record, Revision, Seq};

use crate::error::{Error, Result};
pub(crate) use codec::damaged_log;
pub(crate) use copy::{Destination, compare, copy};
pub(crate) use dry_run::DryRun;
pub(crate) use edits::edits;
pub(crate) use embedded::{EmbeddedLog, IncomingLog, remove_stray_logs};
pub(crate) use key::{Key, RowKey, bare_words};
pub(crate) use position::{Lineage, Position};
pub(crate) use salvage::salvage;
pub(crate) use shared::{Claims, Shared};
pub(crate) use tokens::{SharedTokens, TokenRow, TokenState};
pub(crate) use verify::verify;

/// Bytes of events after which a [`Batch`] is full.
pub(crate) const BATCH_BYTES: usize = 1 << 20;
/// Events that are [expected](View::expect_events) at once.
const EXPECTED_EVENTS: usize = 256;

/// Consecutive records, and the position of the last.
#[derive(Default)]
pub(crate) struct Batch {
    pub records: Vec<Record>,
    pub bytes: usize,
    pub end: Position,
}

/// A place that keeps events, for any number of processes at once.
pub(crate) trait Log: Send + Sync {
    /// A view of every event acknowledged so far, which later writes do not change. Erasure may, though: the view
    /// then misses what was erased, and its scans fail as [outdated](Error::outdated).
    fn read(&self) -> Result<Box<dyn View>>;

    /// Runs `work` alone among all writers. If it answers [`Verdict::Commit`], its events are durable on return.
    ///
    /// If a backend loses the transaction, it may run `work` again in a new one.
    fn write(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()>;

    /// Makes the edits that `plan` asks for, alone among all writers, and so starts a new generation. Nothing of what
    /// they remove or replace stays in the log's storage. This is erasure, the one exception to immutability.
    fn rewrite(&self, plan: &mut dyn FnMut(&dyn View) -> Result<Edits>) -> Result<()>;

    /// Checks the storage beneath the events, as far as the backend can.
    fn check(&self) -> Result<()>;

    /// Whether nothing has been written, in which case no operation should create files.
    fn is_empty(&self) -> Result<bool> {
        Ok(self.read()?.last()? == Seq::default())
    }

    /// What else the backend keeps, if the log is shared by hosts that have no folder in common.
    fn shared(&self) -> Option<&dyn Shared> {
        None
    }
}

/// Runs `work` again for as long as erasure outdates the views that it takes.
pub(crate) fn across_erasures<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        match work() {
            Err(error) if error.is_outdated() => {}
            outcome => return outcome,
        }
    }
}

/// For each event that is to go, what takes its number, if anything.
pub(crate) type Edits = HashMap<Seq, Option<Change>>;

/// What `edits` leave of a record.
pub(crate) fn edited(mut record: Record, edits: &mut Edits) -> Option<Record> {
    if let Some(edit) = edits.remove(&record.seq) {
        record.event.change = edit?;
    }
    Some(record)
}

/// Whether a transaction's events are to be kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Commit,
    Discard,
}

/// Takes an event's number and bytes, and answers whether it wants the next.
pub(crate) type Visitor<'a> = dyn FnMut(Seq, &[u8]) -> Result<bool> + 'a;

/// The log at one moment.
pub(crate) trait View {
    fn lineage(&self) -> Lineage;

    /// The newest event's number.
    fn last(&self) -> Result<Seq>;

    /// Visits the encoded events from `first` on, in order.
    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()>;

    /// The latest event filed under `key`.
    fn seq_of(&self, key: &Key) -> Result<Option<Seq>>;

    /// Visits the first encoded event from `seq` on, if there is one.
    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        self.scan(seq, &mut |found, bytes| visit(found, bytes).map(|()| false))
    }

    /// Says which keys are about to be looked up, so that a distant log can fetch them together.
    fn expect_keys(&self, _keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        Ok(())
    }

    /// The same for events.
    fn expect_events(&self, _seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        Ok(())
    }

    /// The position of the event at `seq`, if there is one.
    fn position(&self, seq: Seq) -> Result<Option<Position>> {
        let mut position = None;
        self.peek(seq, &mut |found, bytes| {
            position = (found == seq).then(|| Position::of(self.lineage(), seq, bytes));
            Ok(())
        })?;
        Ok(position)
    }

    /// The position after every event.
    fn head(&self) -> Result<Position> {
        Ok(self.position(self.last()?)?.unwrap_or(Position::new(self.lineage(), Seq::default(), 0)))
    }

    /// The position of the latest tombstone or erasure. No other history of the store has the same.
    fn last_erasure(&self) -> Result<Option<Position>> {
        self.seq_of(&Key::salt())?.map_or(Ok(None), |seq| self.position(seq))
    }

    /// Whether `position` is a point of this very log.
    fn holds(&self, position: &Position) -> Result<bool> {
        Ok(position.seq().0 == 0 || self.position(position.seq())?.as_ref() == Some(position))
    }

    /// The event at `seq`, unless it was erased.
    fn get(&self, seq: Seq) -> Result<Option<Record>> {
        let mut record = None;
        self.peek(seq, &mut |found, bytes| {
            check_nothing_lost(seq, bytes)?;
            record = (found == seq).then(|| codec::decode(seq, bytes)).transpose()?;
            Ok(())
        })?;
        Ok(record)
    }

    /// The revision of an episode at `seq`, unless it was erased.
    fn revision(&self, seq: Seq) -> Result<Option<Revision>> {
        match self.get(seq)?.map(|record| record.event.change) {
            Some(Change::Episode(revision)) => Ok(Some(revision)),
            Some(_) => Err(Error::damaged(format!("event {seq} should be an episode, and is not"))),
            None => Ok(None),
        }
    }

    /// The latest event filed under `key`.
    fn find(&self, key: &Key) -> Result<Option<Record>> {
        self.seq_of(key)?.map_or(Ok(None), |seq| self.get(seq))
    }

    /// About a megabyte of the events after `seq`; none only at the end.
    fn batch_after(&self, seq: Seq) -> Result<Batch> {
        let (mut batch, mut next) = (Batch::default(), Seq(seq.0 + 1));
        self.scan(next, &mut |seq, bytes| {
            batch.records.push(codec::decode(seq, bytes)?);
            check_nothing_lost(std::mem::replace(&mut next, Seq(seq.0 + 1)), bytes)?;
            batch.bytes += bytes.len();
            batch.end = Position::of(self.lineage(), seq, bytes);
            Ok(batch.bytes < BATCH_BYTES)
        })?;
        Ok(batch)
    }
}

/// Every event after `seq`, a batch at a time. It ends at the first error.
pub(crate) fn batches_after(view: &dyn View, seq: Seq) -> impl Iterator<Item = Result<Batch>> + '_ {
    let mut next = Some(seq);
    std::iter::from_fn(move || match view.batch_after(next.take()?) {
        Ok(batch) if batch.records.is_empty() => None,
        batch => Some(batch.inspect(|batch| next = Some(batch.end.seq()))),
    })
}

/// The revisions at `seqs`, in that order, without any that were erased.
pub(crate) fn revisions<'a>(view: &'a dyn View, seqs: &'a [Seq]) -> impl Iterator<Item = Result<(Seq, Revision)>> + 'a {
    let read = move |index: usize| {
        if index.is_multiple_of(EXPECTED_EVENTS) {
            view.expect_events(&mut seqs[index..].iter().copied().take(EXPECTED_EVENTS))?;
        }
        Ok(view.revision(seqs[index])?.map(|revision| (seqs[index], revision)))
    };
    (0..seqs.len()).filter_map(move |index| read(index).transpose())
}

/// Visits every event, in order.
pub(crate) fn for_each(view: &dyn View, mut visit: impl FnMut(Record)) -> Result<()> {
    for batch in batches_after(view, Seq::default()) {
        batch?.records.into_iter().for_each(&mut visit);
    }
    Ok(())
}

/// A writer's view, which includes its own events.
pub(crate) trait Transaction: View {
    /// Stores an encoded event, and files it under `keys`.
    fn store(&mut self, seq: Seq, bytes: &[u8], keys: &[Key]) -> Result<()>;

    /// Adds a record under its own number, which must be past the last.
    fn put(&mut self, record: &Record) -> Result<()> {
        self.store(record.seq, &codec::encode(record, self.last()?)?, &Key::all_of(&record.event.change))
    }
}

/// Checks that the first event found from `sought` on was not written after one that should have been found.
fn check_nothing_lost(sought: Seq, found: &[u8]) -> Result<()> {
    match codec::Header::of(found).previous() {
        Seq(0) => Ok(()),
        previous if previous < sought => Ok(()),
        previous => Err(damaged_log(format!("event {previous} is missing"))),
    }
}
