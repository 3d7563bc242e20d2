//! A transaction, with the lookups that every kind of write makes in it.

use annals_schemas::{Change, Event, Record, Seq, Time};

use crate::error::Result;
use crate::log::{Key, Transaction};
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
}

impl<'a> Recorder<'a> {
    pub fn new(transaction: &'a mut dyn Transaction, now: Time) -> Self {
        Self { last: Seq::default(), remaining: 0, transaction, now, salt: None }
    }

    /// Tells the log what these writes will look up.
    pub fn expect(&mut self, writes: &[&Write]) -> Result<()> {
        self.remaining = writes.len();
        let salt = self.salt()?.map(str::to_owned);
        let (log, keys) = (&*self.transaction, || writes.iter().flat_map(|write| write.keys()));
        let erased = salt.iter().flat_map(|salt| keys().map(move |key| Key::erased(&key.hash(salt))));
        log.expect_keys(&mut keys().chain(erased))?;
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
        let Some(hash) = self.salt()?.map(|salt| key.hash(salt)) else { return Ok(None) };
        self.transaction.seq_of(&Key::erased(&hash))
    }

    pub(super) fn salt(&mut self) -> Result<Option<&str>> {
        if self.salt.is_none() {
            let latest = self.find(&Key::salt())?;
            self.salt = Some(latest.and_then(|(_, change)| Some(change.erased_keys()?.salt.clone())));
        }
        Ok(self.salt.as_ref().and_then(Option::as_deref))
    }

    pub(super) fn find(&self, key: &Key) -> Result<Option<(Seq, Change)>> {
        Ok(self.transaction.find(key)?.map(|record| (record.seq, record.event.change)))
    }

    pub(super) fn push(&mut self, change: Change, effect: Effect) -> Result<Effect> {
        self.last = self.transaction.next_seq(self.remaining)?;
        self.transaction.put(&Record { seq: self.last, event: Event { recorded: self.now, change } }).map(|()| effect)
    }
}
