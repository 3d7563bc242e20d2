//! A transaction, with the lookups that every kind of write makes in it.

use annals_schemas::item::Written;
use annals_schemas::{Arrival, Change, Event, EventId, ItemName, Record, Revision, Seq, Time, UserId};
use foldhash::HashSet;

use crate::error::Result;
use crate::items::{chain, changed_by, version};
use crate::log::{Key, Owner, Transaction};
use crate::store::write::{Effect, IfForgotten, Write};

pub(crate) struct Recorder<'a> {
    pub(super) transaction: &'a mut dyn Transaction,
    /// The last event that it has written, if any.
    pub last: Seq,
    /// How many writes are still to come.
    pub(super) remaining: usize,
    pub(super) now: Time,
    /// The salt of the log's erased keys, once it has been looked up. A log that has erased nothing has none.
    pub(super) salt: Option<Option<String>>,
    /// Whether the log has any notice, likewise.
    pub(super) has_notices: Option<bool>,
    /// The microsecond that ids have reached, among the events of these owners.
    clock: i64,
    clocked: HashSet<Owner>,
}

impl<'a> Recorder<'a> {
    pub fn new(transaction: &'a mut dyn Transaction, now: Time) -> Self {
        let (last, remaining, salt, has_notices, clocked) = Default::default();
        Self { last, remaining, transaction, now, salt, has_notices, clock: now.unix_micros(), clocked }
    }

    /// Tells the log what these writes will look up.
    pub fn expect(&mut self, writes: &[&Write]) -> Result<()> {
        self.remaining = writes.len();
        let salt = self.salt()?.map(str::to_owned);
        let may_be_named = if self.has_notices()? { writes } else { &[] };
        let noticed = may_be_named.iter().flat_map(|write| write.noticed_keys());
        let (log, keys) = (&*self.transaction, || writes.iter().flat_map(|write| write.keys()));
        let erased = salt.iter().flat_map(|salt| keys().map(move |key| Key::erased(&key.hash(salt))));
        log.expect_keys(&mut keys().chain(erased).chain(noticed))?;
        log.expect_events(&mut keys().filter_map(|key| log.seq_of(&key).ok().flatten()))
    }

    /// The latest event under a source's key, unless a tombstone hides it.
    pub(super) fn latest(&mut self, key: &Key) -> Result<Option<(Seq, Change)>> {
        let Some((seq, change)) = self.find(key)? else { return Ok(None) };
        Ok((self.erased_at(key)? < Some(seq)).then_some((seq, change)))
    }

    pub(super) fn skips(&mut self, key: &Key, if_forgotten: IfForgotten) -> Result<bool> {
        Ok(if_forgotten == IfForgotten::Skip && self.erased_at(key)?.is_some())
    }

    pub(super) fn erased_at(&mut self, key: &Key) -> Result<Option<Seq>> {
        let Some(salt) = self.salt()?.map(str::to_owned) else { return Ok(None) };
        self.transaction.erased_at(key, &salt)
    }

    pub(super) fn salt(&mut self) -> Result<Option<&str>> {
        if self.salt.is_none() {
            let latest = self.find(&Key::salt())?;
            self.salt = Some(latest.and_then(|(_, change)| Some(change.erased_keys()?.salt.clone())));
        }
        Ok(self.salt.as_ref().and_then(Option::as_deref))
    }

    /// The salt, which the first erasure chooses.
    pub(super) fn salt_to_erase(&mut self) -> Result<String> {
        let salt = self.salt()?.map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned);
        self.salt = Some(Some(salt.clone()));
        Ok(salt)
    }

    pub(super) fn has_notices(&mut self) -> Result<bool> {
        if self.has_notices.is_none() {
            self.has_notices = Some(self.salt()?.is_some() && self.transaction.seq_of(&Key::notice())?.is_some());
        }
        Ok(self.has_notices == Some(true))
    }

    /// What tells whether a notice of this user's has a name.
    pub(super) fn notices(&mut self, user: &UserId) -> Result<impl FnMut(ItemName) -> Result<bool> + use<'_, 'a>> {
        let (has_any, owner, log) = (self.has_notices()?, Owner::from(user), &*self.transaction);
        Ok(move |name| Ok(has_any && log.seq_for(&Key::noticed(&owner.to_string(), &name), owner)?.is_some()))
    }

    pub(super) fn find(&self, key: &Key) -> Result<Option<(Seq, Change)>> {
        Ok(self.transaction.find(key)?.map(|record| (record.seq, record.event.change)))
    }

    /// Writes an event of this store's own.
    pub(super) fn push(&mut self, mut change: Change, effect: Effect) -> Result<Effect> {
        self.advance(&change)?;
        // A new episode's id is random enough, and there are many of those.
        let is_new = matches!(change, Change::Episode(Revision { replaces: None, .. }));
        let id = (!is_new || self.clock != self.now.unix_micros()).then(|| self.new_id());
        if let (Change::Episode(revision), Some(id)) = (&mut change, id) {
            self.note_changes(revision, id)?;
        }
        self.put(Event { id, ..Event::new(self.now, change) }).map(|()| effect)
    }

    /// Notes which parts the event `id` changes, unless the revision is a merge, and knows.
    fn note_changes(&self, new: &mut Revision, id: EventId) -> Result<()> {
        let earlier = new.replaces.into_iter().flat_map(|seq| chain(&*self.transaction, seq));
        let old = earlier.filter_map(|record| record.map(version).transpose()).next().transpose()?;
        if let Some(old) = old.filter(|old| old.changed == new.descent.changed) {
            new.descent.changed = Some(changed_by(id, &old, &new.episode));
        }
        Ok(())
    }

    /// Writes an event that another store `wrote`, or else one that this store needs only to take in the next.
    pub(super) fn push_arrived(&mut self, change: Change, wrote: Option<Written>, way: Way) -> Result<()> {
        self.advance(&change)?;
        let Written { id, recorded } = wrote.unwrap_or_else(|| Written { id: self.new_id(), recorded: self.now });
        self.clock = self.clock.max(id.micros() + 1);
        let (via, member) = (way.via.map(str::to_owned), way.member.map(str::to_owned));
        let arrival = Arrival { recorded, clock: self.clock, via, member, is_as_imported: way.is_as_imported };
        self.put(Event { recorded: self.now, id: Some(id), arrival: Some(arrival), change })
    }

    /// Takes the next number, and brings the clock past all that the change's user has.
    fn advance(&mut self, change: &Change) -> Result<()> {
        if let Some(owner) = Owner::all_of(change).pop().filter(|&owner| self.clocked.insert(owner)) {
            let last = Some(self.transaction.last_of(owner)?).filter(|&last| last != Seq::default());
            let last = last.map(|last| self.transaction.get(last)).transpose()?.flatten();
            self.clock = last.iter().map(Record::clock).fold(self.clock, i64::max);
        }
        self.last = self.transaction.next_seq(self.remaining)?;
        Ok(())
    }

    fn new_id(&self) -> EventId {
        EventId::new(self.clock, self.last, uuid::Uuid::new_v4().as_fields().0)
    }

    fn put(&mut self, event: Event) -> Result<()> {
        if event.change.erased_keys().is_some_and(|keys| keys.notice.is_some()) {
            self.has_notices = Some(true);
        }
        self.transaction.put(&Record { seq: self.last, event })
    }
}

/// The parts of an [`Arrival`] that are not times.
#[derive(Clone, Copy, Default)]
pub(super) struct Way<'a> {
    pub via: Option<&'a str>,
    pub member: Option<&'a str>,
    pub is_as_imported: bool,
}
