//! Writing to the log: idempotently, without secrets, and with concurrent writes sharing a commit.

use std::sync::mpsc;

use annals_schemas::{Alias, Episode, EpisodeId, Extraction, Seq, Statement, UserId};
use parking_lot::Mutex;

use super::Store;
use super::record::{Burial, Draft, Recorder};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Key, Rehearsal, Verdict};
use crate::redact::{redact, redact_fields};

/// Something to be recorded, unless the log already says it.
pub(crate) enum Write {
    /// Adds an episode, or updates the one with its key, which keeps its id.
    Episode(Draft, IfForgotten),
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
    Statement(Statement, IfForgotten),
    Alias(Alias),
    /// Records a tombstone.
    Bury(Burial),
    /// Erases keys under which nothing is stored, so that imports skip what they stand for.
    Erase(Vec<Key>),
}

/// What a write does if its key has been erased, and not written since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfForgotten {
    Write,
    Skip,
}

impl Write {
    /// The keys that recording it will look up.
    pub(super) fn keys(&self) -> Vec<Key> {
        match self {
            Self::Episode(Draft { episode, shared_key, .. }, _) => {
                let keys = shared_key.iter().map(|shared| &shared.key).chain([&episode.key]);
                keys.map(|key| Key::episode(&episode.user, key)).chain(Key::row(episode)).collect()
            }
            Self::Relabel { episode, .. } => vec![Key::id(&episode.user, episode.id)],
            Self::Withdraw { user, key } => vec![Key::episode(user, key)],
            Self::Extraction { extraction: Extraction { user, episode, source, .. }, .. } => {
                vec![Key::id(user, *episode), Key::extraction(user, *source)]
            }
            Self::Statement(it, _) => it.key.iter().map(|key| Key::statement(&it.user, key)).collect(),
            Self::Alias(_) | Self::Erase(_) => Vec::new(),
            Self::Bury(it) => it.episodes.iter().map(|&id| Key::id(&it.user, id)).collect(),
        }
    }

    /// Replaces the secrets in all that a caller wrote freely, and counts them. An extraction only quotes the log.
    fn redact(&mut self) -> usize {
        match self {
            Self::Episode(Draft { episode, .. }, _) | Self::Relabel { episode, .. } => {
                redact(&mut episode.text) + redact_fields(&mut episode.metadata)
            }
            Self::Statement(Statement { assertion, .. }, _) => [&mut assertion.subject, &mut assertion.object]
                .into_iter()
                .chain(&mut assertion.qualifier)
                .chain(&mut assertion.quote)
                .map(redact)
                .sum(),
            Self::Alias(Alias { name, entity, .. }) => entity.iter_mut().chain([name]).map(redact).sum(),
            Self::Withdraw { .. } | Self::Extraction { .. } | Self::Bury(_) | Self::Erase(_) => 0,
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
    /// Its key had been erased; no event was written.
    Forgotten,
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
        let is_shared = group.len() > 1;
        for Waiting { writes, reply } in group {
            let share = match &mut outcomes {
                Ok(all) => Ok(all.drain(..writes.len()).collect()),
                // The fault may be one writer's, so each tries alone. A server that is away is away for all.
                Err(error) if is_shared && error.kind() != ErrorKind::Unavailable => {
                    self.transact(&writes.iter().collect::<Vec<_>>(), Verdict::Commit)
                }
                Err(error) => Err(error.clone()),
            };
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
        let mut transaction = Rehearsal::on(self.log.read()?);
        let mut recorder = Recorder::new(&mut transaction, self.now())?;
        recorder.expect(&writes.iter().collect::<Vec<_>>())?;
        writes.iter().map(|write| recorder.record(write)).collect()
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
        self.record_descriptor()?;
        self.log.write(&mut |transaction| {
            let mut recorder = Recorder::new(transaction, self.now())?;
            let before = recorder.last;
            recorder.expect(writes)?;
            outcomes = writes.iter().map(|write| recorder.record(write)).collect::<Result<_>>()?;
            Ok(if recorder.last == before { Verdict::Discard } else { verdict })
        })?;
        Ok(outcomes)
    }
}

impl Outcome {
    pub(super) fn of(effect: Effect) -> Self {
        Self { effect, episode: None, redacted: 0 }
    }
}
