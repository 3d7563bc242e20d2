//! The log: the only truth in a store.
//!
//! Events have numbers that are unique in the store, and rise with each user's commits. They are never edited, and are
//! acknowledged only once they are durable. A backend supplies the traits here; encoding, keys and checksums are the same for all.

pub(crate) mod codec;
mod copy;
mod dry_run;
mod edits;
mod embedded;
mod empty;
mod entry;
mod key;
mod last_rewrite;
mod position;
mod roles;
mod salvage;
mod shared;
mod tokens;
mod user;
mod verify;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use annals_schemas::{Change, Record, Revision, Seq, UserId};

use crate::error::{Error, Result};
pub(crate) use codec::damaged_log;
pub(crate) use copy::{Destination, compare, copy};
pub(crate) use dry_run::DryRun;
pub(crate) use edits::edits;
#[cfg(test)]
pub(crate) use embedded::Sizes;
pub(crate) use embedded::{EmbeddedLog, IncomingLog, catching_panics, files_with_events, remove_stray_logs};
pub(crate) use empty::Empty;
pub(crate) use entry::{Entry, Owner, Tag};
pub(crate) use key::{Key, RowKey, bare_words};
pub(crate) use last_rewrite::Rewrite;
pub(crate) use position::{Lineage, Position};
pub use roles::ConfinedRole;
pub(crate) use roles::{Roles, confined, confined_to_another};
pub(crate) use salvage::salvage;
pub(crate) use shared::{Claims, Shared};
pub(crate) use tokens::{SharedTokens, TokenRow, TokenState};
pub(crate) use user::{UserLog, UserView};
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
    ///
    /// Where users write side by side, the view's [last](View::last) event and its scans stop short of the first write
    /// that is still under way.
    fn read(&self) -> Result<Box<dyn StoreView>>;

    /// Waits for the writes that are under way, so that a view's scans reach all that was acknowledged before the call.
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Runs `work` alone among the `writers`. If it answers [`Verdict::Commit`], its events are durable on return.
    ///
    /// If a backend loses the transaction, it may run `work` again in a new one.
    fn write(&self, writers: Writers, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()>;

    /// Makes the edits that `plan` asks for, and so starts a new generation of the log and of the users that they touch.
    /// No text of what they remove or replace stays in its storage. This is erasure, the one exception to immutability.
    fn rewrite(&self, plan: &mut dyn FnMut(&dyn StoreView) -> Result<Edits>) -> Result<()>;

    /// Removes the files that a rewrite had replaced, but not yet deleted, when it was killed.
    fn tidy(&self) -> Result<()> {
        Ok(())
    }

    /// Checks the storage beneath the events, as far as the backend can.
    fn check(&self) -> Result<()>;

    /// Whether nothing has been written, in which case no operation should create files.
    fn is_empty(&self) -> Result<bool> {
        self.read()?.is_empty()
    }

    /// What else the backend keeps, if the log is shared by hosts that have no folder in common.
    fn shared(&self) -> Option<&dyn Shared> {
        None
    }

    /// The only user whose events this process sees, if its role on the server is confined.
    fn confined_to(&self) -> Result<Option<&UserId>> {
        self.shared().map_or(Ok(None), |shared| shared.confined_to())
    }

    /// Refuses a confined role `what` takes the whole store, such as "take a snapshot".
    fn check_unconfined(&self, what: &str) -> Result<()> {
        self.confined_to()?.map_or(Ok(()), |user| Err(confined(user, what)))
    }
}

/// Whom a transaction must keep out. A backend may keep out more.
#[derive(Clone, Copy)]
pub(crate) enum Writers<'a> {
    All,
    /// Those who write for any of these, which are in order. Its events are theirs alone.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "a file keeps out all writers"))]
    Of(&'a [Owner]),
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
pub(crate) type Edits = BTreeMap<Seq, Option<Change>>;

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

    fn is_empty(&self) -> Result<bool> {
        Ok(self.last()? == Seq::default())
    }

    /// Visits the encoded events from `first` on, in order. It fails where one has been lost.
    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()>;

    /// The latest event filed under `key`.
    fn seq_of(&self, key: &Key) -> Result<Option<Seq>>;

    /// The same for a key that does not say whose it is. A role that is confined to anyone but `owner` has no say in it.
    fn seq_for(&self, key: &Key, _owner: Owner) -> Result<Option<Seq>> {
        self.seq_of(key)
    }

    /// The event that last erased `key`, in a log with this salt.
    fn erased_at(&self, key: &Key, salt: &str) -> Result<Option<Seq>> {
        self.seq_for(&Key::erased(&key.hash(salt)), key.owner().unwrap_or(Owner::STORE))
    }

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
        let mut batch = Batch::default();
        self.scan(seq.next(), &mut |seq, bytes| {
            batch.records.push(codec::decode(seq, bytes)?);
            batch.bytes += bytes.len();
            batch.end = Position::of(self.lineage(), seq, bytes);
            Ok(batch.bytes < BATCH_BYTES)
        })?;
        Ok(batch)
    }
}

/// How far one user's events have come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    pub last: Seq,
    /// The log's, as of the last rewrite that touched them.
    pub generation: u64,
}

/// A view of the whole log, which also knows whose each event is.
pub(crate) trait StoreView: View {
    fn extent(&self, owner: Owner) -> Result<Extent>;

    /// The first `limit` of an owner's events in a range.
    fn outline(&self, owner: Owner, seqs: RangeInclusive<Seq>, limit: usize) -> Result<Vec<(Seq, Tag)>>;

    /// The users who have events after `seq`, in order.
    fn owners_after(&self, seq: Seq) -> Result<Vec<Owner>>;

    /// The users whose generation is later than `generation`, each with theirs.
    fn rewritten_after(&self, generation: u64) -> Result<Vec<(Owner, u64)>>;

    /// The latest [`Rewrite`], as it was encoded; nothing if there is none.
    fn rewrite_note(&self) -> Result<Vec<u8>>;

    /// Whether the view may miss events, because the log has been rewritten since it was taken.
    fn is_outdated(&self) -> Result<bool>;

    /// Whether `position` was a point of this log, in this generation or an earlier one. If its event has been edited
    /// since, that cannot be told.
    fn has_passed(&self, position: &Position) -> Result<bool> {
        let (now, then) = (self.lineage(), position.lineage);
        Ok(then.store == now.store && then.generation <= now.generation && self.holds(&position.in_lineage(now))?)
    }

    /// Every user who has events, in order.
    fn owners(&self) -> Result<Vec<Owner>> {
        self.owners_after(Seq::default())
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
    /// The number for a new event, which as many as `more` others may follow.
    fn next_seq(&mut self, _more: usize) -> Result<Seq> {
        self.last().map(Seq::next)
    }

    /// The number of an owner's newest event, or of any that was written after it.
    fn last_of(&self, _owner: Owner) -> Result<Seq> {
        self.last()
    }

    /// Stores an encoded event, whose number is past its owners' last. The backend [links](codec::linked) it.
    fn store(&mut self, seq: Seq, bytes: &[u8], entry: &Entry) -> Result<()>;

    /// Adds a record under its own number.
    fn put(&mut self, record: &Record) -> Result<()> {
        self.store(record.seq, &codec::encode(record)?, &Entry::of(&record.event))
    }
}
