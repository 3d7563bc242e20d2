//! Deciding, inside a transaction, what event each write comes to.

use annals_schemas::{
    Change, Episode, EpisodeId, ErasedKeys, Event, Extraction, Record, Revision, Seq, Statement, Time, Tombstone,
    UserId, Withdrawal,
};

use super::write::{Burial, Effect, IfForgotten, Outcome, Write};
use crate::error::Result;
use crate::log::{Key, Transaction};

pub(super) struct Recorder<'a> {
    transaction: &'a mut dyn Transaction,
    pub last: Seq,
    now: Time,
    /// The salt of the log's erased keys, once it has been looked up. A log that has erased nothing has none.
    salt: Option<Option<String>>,
}

impl<'a> Recorder<'a> {
    pub fn new(transaction: &'a mut dyn Transaction, now: Time) -> Result<Self> {
        Ok(Self { last: transaction.last()?, transaction, now, salt: None })
    }

    /// Tells the log what these writes will look up.
    pub fn expect(&mut self, writes: &[&Write]) -> Result<()> {
        let salt = self.salt()?.map(str::to_owned);
        let (log, keys) = (&*self.transaction, || writes.iter().flat_map(|write| write.keys()));
        let erased = salt.iter().flat_map(|salt| keys().map(move |key| Key::erased(&key.hash(salt))));
        log.expect_keys(&mut keys().chain(erased))?;
        log.expect_events(&mut keys().filter_map(|key| log.seq_of(&key).ok().flatten()))
    }

    pub fn record(&mut self, write: &Write) -> Result<Outcome> {
        let effect = match write {
            Write::Episode(revision, if_forgotten) => return self.episode(revision, *if_forgotten),
            Write::Relabel { seq, episode } => self.relabel(*seq, episode),
            Write::Withdraw { user, key } => self.withdraw(user, key),
            Write::Extraction { extraction, previous } => self.extraction(extraction, *previous),
            Write::Statement(statement, if_forgotten) => self.statement(statement, *if_forgotten),
            Write::Alias(alias) => self.push(Change::Alias(alias.clone()), Effect::Added),
            Write::Bury(burial) => self.bury(burial),
        };
        effect.map(Outcome::of)
    }

    fn episode(&mut self, revision: &Revision, if_forgotten: IfForgotten) -> Result<Outcome> {
        let Episode { id, user, key, text, .. } = &revision.episode;
        let key = Key::episode(user, key);
        let (id, replaces, effect) = match self.latest(&key)? {
            Some((_, Change::Episode(old))) if old.episode.text == *text => (old.episode.id, None, Effect::Unchanged),
            Some((seq, Change::Episode(old))) => (old.episode.id, Some(seq), Effect::Updated),
            Some((seq, Change::Withdrawal(gone))) => (gone.episode, Some(seq), Effect::Added),
            _ if self.skips(&key, if_forgotten)? => return Ok(Outcome::of(Effect::Forgotten)),
            _ => (*id, None, Effect::Added),
        };
        if effect != Effect::Unchanged {
            let mut revision = Revision { replaces, ..revision.clone() };
            revision.episode.id = id;
            self.push(Change::Episode(revision), effect)?;
        }
        Ok(Outcome { episode: Some(id), ..Outcome::of(effect) })
    }

    fn relabel(&mut self, seq: Seq, episode: &Episode) -> Result<Effect> {
        match self.find(&Key::id(&episode.user, episode.id))? {
            Some((latest, Change::Episode(old))) if latest == seq && old.episode != *episode => self.push(
                Change::Episode(Revision { episode: episode.clone(), replaces: Some(seq), ..old }),
                Effect::Updated,
            ),
            _ => Ok(Effect::Unchanged),
        }
    }

    fn withdraw(&mut self, user: &UserId, key: &str) -> Result<Effect> {
        let Some((replaces, Change::Episode(old))) = self.latest(&Key::episode(user, key))? else {
            return Ok(Effect::Unchanged);
        };
        let withdrawal = Withdrawal { user: user.clone(), episode: old.episode.id, key: key.to_owned(), replaces };
        self.push(Change::Withdrawal(withdrawal), Effect::Updated)
    }

    fn extraction(&mut self, extraction: &Extraction, previous: Option<Seq>) -> Result<Effect> {
        let Extraction { user, episode, source, .. } = extraction;
        if self.transaction.seq_of(&Key::id(user, *episode))? != Some(*source)
            || self.transaction.seq_of(&Key::extraction(user, *source))? != previous
        {
            return Ok(Effect::Unchanged);
        }
        self.push(Change::Extraction(extraction.clone()), Effect::Added)
    }

    fn statement(&mut self, statement: &Statement, if_forgotten: IfForgotten) -> Result<Effect> {
        let effect = match statement.key.as_ref().map(|key| Key::statement(&statement.user, key)) {
            None => Effect::Added,
            Some(key) => match self.latest(&key)? {
                Some((_, Change::Statement(old))) if old.assertion == statement.assertion => {
                    return Ok(Effect::Unchanged);
                }
                Some(_) => Effect::Updated,
                None if self.skips(&key, if_forgotten)? => return Ok(Effect::Forgotten),
                None => Effect::Added,
            },
        };
        self.push(Change::Statement(statement.clone()), effect)
    }

    /// Episodes are looked up here, and not when the burial was planned, since they may have been revised meanwhile.
    fn bury(&mut self, Burial { user, is_whole_user, episodes: ids, events }: &Burial) -> Result<Effect> {
        let (mut episodes, mut keys) = (Vec::<(EpisodeId, Seq)>::new(), Vec::new());
        for &id in ids {
            let (seq, key) = match self.find(&Key::id(user, id))? {
                Some((seq, Change::Episode(it))) => (seq, it.episode.key),
                Some((seq, Change::Withdrawal(it))) => (seq, it.key),
                _ => continue,
            };
            episodes.push((id, seq));
            keys.push(Key::episode(user, &key));
        }
        for &seq in events {
            if let Some(Change::Statement(it)) = self.transaction.get(seq)?.map(|record| record.event.change) {
                keys.extend(it.key.map(|key| Key::statement(user, &key)));
            }
        }
        let salt = self.salt()?.map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned);
        self.salt = Some(Some(salt.clone()));
        let keys = ErasedKeys { hashes: keys.iter().map(|key| key.hash(&salt)).collect(), salt };
        let (user, is_whole_user, events) = (user.clone(), *is_whole_user, events.clone());
        self.push(Change::Tombstone(Tombstone { user, is_whole_user, episodes, events, keys }), Effect::Added)
    }

    /// The latest event under a source's key, unless a tombstone hides it.
    fn latest(&mut self, key: &Key) -> Result<Option<(Seq, Change)>> {
        let Some((seq, change)) = self.find(key)? else { return Ok(None) };
        Ok((self.erased_at(key)? < Some(seq)).then_some((seq, change)))
    }

    fn skips(&mut self, key: &Key, if_forgotten: IfForgotten) -> Result<bool> {
        Ok(if_forgotten == IfForgotten::Skip && self.erased_at(key)?.is_some())
    }

    fn erased_at(&mut self, key: &Key) -> Result<Option<Seq>> {
        let Some(hash) = self.salt()?.map(|salt| key.hash(salt)) else { return Ok(None) };
        self.transaction.seq_of(&Key::erased(&hash))
    }

    fn salt(&mut self) -> Result<Option<&str>> {
        if self.salt.is_none() {
            let latest = self.find(&Key::salt())?;
            self.salt = Some(latest.and_then(|(_, change)| Some(change.erased_keys()?.salt.clone())));
        }
        Ok(self.salt.as_ref().and_then(Option::as_deref))
    }

    fn find(&self, key: &Key) -> Result<Option<(Seq, Change)>> {
        Ok(self.transaction.find(key)?.map(|record| (record.seq, record.event.change)))
    }

    fn push(&mut self, change: Change, effect: Effect) -> Result<Effect> {
        self.last.0 += 1;
        self.transaction.put(&Record { seq: self.last, event: Event { recorded: self.now, change } }).map(|()| effect)
    }
}
