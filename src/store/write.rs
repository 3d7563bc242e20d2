//! Turning writes into events: idempotently, and with concurrent ones sharing a commit.

use std::sync::mpsc;

use annals_schemas::{
    Alias, Change, Embedding, Episode, EpisodeId, Event, Extraction, Record, Revision, Seq, Statement, Time, UserId,
    Withdrawal,
};
use parking_lot::Mutex;

use super::{Descriptor, Store};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Key, Transaction, Verdict};
use crate::redact::{redact, redact_json};

/// Something to be recorded, unless the log already says it.
pub(crate) enum Write {
    /// Adds an episode, or updates the one with its key, which keeps its id.
    Episode(Episode, Option<Embedding>),
    /// Gives the revision at `seq` other labels, if it is still the latest.
    Relabel {
        seq: Seq,
        episode: Episode,
    },
    /// Takes the episode with this key out of the results.
    Withdraw {
        user: UserId,
        key: String,
    },
    /// Records an extraction, if its source is still the latest revision and `previous` still its latest extraction.
    Extraction {
        extraction: Extraction,
        previous: Option<Seq>,
    },
    Statement(Statement),
    Alias(Alias),
}

impl Write {
    /// Replaces the secrets in all that a caller wrote freely, and counts them. An extraction only quotes the log.
    fn redact(&mut self) -> usize {
        match self {
            Self::Episode(episode, _) | Self::Relabel { episode, .. } => {
                redact(&mut episode.text) + episode.metadata.values_mut().map(redact_json).sum::<usize>()
            }
            Self::Statement(Statement { assertion, .. }) => [&mut assertion.subject, &mut assertion.object]
                .into_iter()
                .chain(&mut assertion.quote)
                .map(redact)
                .sum(),
            Self::Withdraw { .. } | Self::Extraction { .. } | Self::Alias(_) => 0,
        }
    }
}

/// What became of a [`Write`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub effect: Effect,
    /// The id under which an episode is kept.
    pub episode: Option<EpisodeId>,
    /// How many secrets were replaced.
    pub redacted: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Added,
    /// It superseded something with the same key.
    Updated,
    /// The log already said it, or it was overtaken; no event was written.
    Unchanged,
}

/// The writers of this process. Whoever gets the turn commits for all who are waiting.
#[derive(Default)]
pub(super) struct Writers {
    waiting: Mutex<Vec<Waiting>>,
    turn: Mutex<()>,
}

struct Waiting {
    writes: Vec<Write>,
    reply: mpsc::Sender<Result<Vec<Outcome>>>,
}

impl Store {
    /// Records the writes in order, all or none, and returns once they are durable.
    pub fn write(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        self.without_secrets(writes, |writes| self.commit_in_group(writes))
    }

    fn commit_in_group(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        let (reply, answer) = mpsc::channel();
        self.writers.waiting.lock().push(Waiting { writes, reply });
        let turn = self.writers.turn.lock();
        if let Ok(answer) = answer.try_recv() {
            return answer;
        }
        let group = std::mem::take(&mut *self.writers.waiting.lock());
        let mut outcomes = self.transact(&group.iter().flat_map(|it| &it.writes).collect::<Vec<_>>(), Verdict::Commit);
        for Waiting { writes, reply } in group {
            let share = outcomes.as_mut().map(|all| all.drain(..writes.len()).collect()).map_err(|error| error.clone());
            // The receiver is gone only if its thread has panicked.
            reply.send(share).ok();
        }
        drop(turn);
        self.written.wake();
        answer.recv().map_err(|_| Error::new(ErrorKind::Storage, "the thread that had taken up this write panicked"))?
    }

    /// What [`write`](Self::write) would answer now. Nothing is changed or created.
    pub fn preview(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        self.without_secrets(writes, |writes| self.rehearse(writes))
    }

    fn rehearse(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        if self.is_empty()? {
            let outcome = |write: &Write| match write {
                Write::Withdraw { .. } => Outcome::of(Effect::Unchanged),
                _ => Outcome::of(Effect::Added),
            };
            return Ok(writes.iter().map(outcome).collect());
        }
        self.transact(&writes.iter().collect::<Vec<_>>(), Verdict::Discard)
    }

    /// Redacts the writes before `record` sees them, and so before any lock is taken.
    fn without_secrets(
        &self,
        mut writes: Vec<Write>,
        record: impl FnOnce(Vec<Write>) -> Result<Vec<Outcome>>,
    ) -> Result<Vec<Outcome>> {
        let counts: Vec<_> = writes.iter_mut().map(|it| if self.settings.redact { it.redact() } else { 0 }).collect();
        let outcomes = record(writes)?.into_iter().zip(counts);
        Ok(outcomes.map(|(outcome, redacted)| Outcome { redacted, ..outcome }).collect())
    }

    fn transact(&self, writes: &[&Write], verdict: Verdict) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        if writes.is_empty() {
            return Ok(outcomes);
        }
        Descriptor::create(&self.path)?;
        self.log.write(&mut |transaction| {
            let before = transaction.last()?;
            let mut recorder = Recorder { transaction, last: before, now: self.now() };
            outcomes = writes.iter().map(|write| recorder.record(write)).collect::<Result<_>>()?;
            Ok(if recorder.last == before { Verdict::Discard } else { verdict })
        })?;
        Ok(outcomes)
    }
}

impl Outcome {
    fn of(effect: Effect) -> Self {
        Self { effect, episode: None, redacted: 0 }
    }
}

struct Recorder<'a> {
    transaction: &'a mut dyn Transaction,
    last: Seq,
    now: Time,
}

impl Recorder<'_> {
    fn record(&mut self, write: &Write) -> Result<Outcome> {
        let effect = match write {
            Write::Episode(episode, embedding) => return self.episode(episode, embedding.as_ref()),
            Write::Relabel { seq, episode } => self.relabel(*seq, episode),
            Write::Withdraw { user, key } => self.withdraw(user, key),
            Write::Extraction { extraction, previous } => self.extraction(extraction, *previous),
            Write::Statement(statement) => self.statement(statement),
            Write::Alias(alias) => self.push(Change::Alias(alias.clone()), Effect::Added),
        };
        effect.map(Outcome::of)
    }

    fn episode(&mut self, episode: &Episode, embedding: Option<&Embedding>) -> Result<Outcome> {
        let (id, replaces, effect) = match self.latest(&Key::episode(&episode.user, &episode.key))? {
            Some((_, Change::Episode(old))) if old.episode.text == episode.text => {
                (old.episode.id, None, Effect::Unchanged)
            }
            Some((seq, Change::Episode(old))) => (old.episode.id, Some(seq), Effect::Updated),
            Some((seq, Change::Withdrawal(gone))) => (gone.episode, Some(seq), Effect::Added),
            _ => (episode.id, None, Effect::Added),
        };
        if effect != Effect::Unchanged {
            let mut episode = episode.clone();
            episode.id = id;
            self.push(Change::Episode(Revision { episode, replaces, embedding: embedding.cloned() }), effect)?;
        }
        Ok(Outcome { episode: Some(id), ..Outcome::of(effect) })
    }

    fn relabel(&mut self, seq: Seq, episode: &Episode) -> Result<Effect> {
        match self.latest(&Key::id(&episode.user, episode.id))? {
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

    fn statement(&mut self, statement: &Statement) -> Result<Effect> {
        let key = statement.key.as_ref().map(|key| Key::statement(&statement.user, key));
        match key.map(|key| self.latest(&key)).transpose()?.flatten() {
            Some((_, Change::Statement(old))) if old == *statement => Ok(Effect::Unchanged),
            old => self.push(Change::Statement(statement.clone()), old.map_or(Effect::Added, |_| Effect::Updated)),
        }
    }

    fn latest(&self, key: &Key) -> Result<Option<(Seq, Change)>> {
        Ok(self.transaction.find(key)?.map(|record| (record.seq, record.event.change)))
    }

    fn push(&mut self, change: Change, effect: Effect) -> Result<Effect> {
        self.last.0 += 1;
        self.transaction.put(&Record { seq: self.last, event: Event { recorded: self.now, change } }).map(|()| effect)
    }
}
