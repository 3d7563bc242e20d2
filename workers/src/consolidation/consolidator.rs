//! The worker that reads the backlog and records what it finds.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use annals_facts::{
    ClauseOutcome, ExtractError, Extractor, Known, NoAnswer, Settings, Source, Usage, Vocabulary, read,
};
use annals_schemas::{Extraction, Seq, Time, UserId};
use async_trait::async_trait;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{History, Tally};
use crate::lifecycle::with_causes;
use crate::{BoxError, Step, Worker};

/// A step reads this many episodes, or as many as it can begin within [`STEP_TIME`], and commits them together.
const STEP_EPISODES: usize = 64;
const STEP_TIME: Duration = Duration::from_secs(2);
/// When this many episodes fail in a row, the fault is taken to be the extractor's.
const FAILURES_IN_A_ROW: u32 = 5;
/// How long the extractor stays ready with nothing to read.
const READY_FOR: Duration = Duration::from_secs(60);
/// How often a consolidator that someone is waiting for asks for its turn.
const TURN_POLL: Duration = Duration::from_millis(100);

/// A store, as consolidation sees it.
#[async_trait]
pub trait Backlog: Send + Sync + 'static {
    /// The right to consolidate the store, until it is dropped or its process dies.
    type Turn: Send + Sync;

    /// Takes the turn, unless another consolidator has it. If it `is_demanded`, that one is asked to give it up.
    async fn take_turn(&self, is_demanded: bool) -> Result<Option<Self::Turn>, BoxError>;

    /// Whether another consolidator has asked for the turn since this was last called.
    async fn is_turn_wanted(&self) -> Result<bool, BoxError>;

    /// Up to `limit` revisions that are yet to be read: users in turn, and of each the most recently said first.
    ///
    /// With the turn, they are revisions that no other consolidator is given until this is called again.
    async fn unread(&self, limit: usize, turn: Option<&Self::Turn>) -> Result<Vec<Seq>, BoxError>;

    /// The episode as of a revision, with the turns before it, unless it has been erased.
    async fn source(&self, seq: Seq) -> Result<Option<Source>, BoxError>;

    /// A user's facts, as of the last commit.
    async fn known(&self, user: &UserId) -> Result<Known, BoxError>;

    /// Appends the extractions to the log, leaving out any whose revision is no longer live.
    async fn commit(&self, extractions: Vec<Extraction>) -> Result<(), BoxError>;

    /// What was last published.
    async fn history(&self) -> Result<History, BoxError>;

    /// Makes `history` known to every process.
    async fn publish(&self, history: History) -> Result<(), BoxError>;
}

/// Reads a backlog with an extractor, in the background as a [`Worker`] or on demand through [`Self::finish`].
///
/// It holds the store's turn from choosing episodes until their results are committed, so each is committed once.
pub struct Consolidator<B: Backlog> {
    backlog: B,
    extractor: Arc<dyn Extractor>,
    vocabulary: Arc<Vocabulary>,
    interval: Duration,
    turn: Option<B::Turn>,
    /// When someone began to wait for the backlog. Each failing episode is then tried once more, without delay.
    demanded: Option<Time>,
    /// Whether the episodes that were given up are tried too.
    retries: bool,
    last_read: Option<Instant>,
    failures_in_a_row: u32,
    tally: Tally,
}

enum Attempt {
    Worked,
    NothingDue,
    NotOurTurn,
}

impl<B: Backlog> Consolidator<B> {
    /// A consolidator that has done nothing yet.
    pub fn new(backlog: B, extractor: Arc<dyn Extractor>, settings: &Settings) -> Self {
        Self {
            backlog,
            extractor,
            vocabulary: Arc::new(Vocabulary::new(&settings.predicates)),
            interval: Duration::from_secs(settings.interval_seconds.get().into()),
            turn: None,
            demanded: None,
            retries: false,
            last_read: None,
            failures_in_a_row: 0,
            tally: Tally::default(),
        }
    }

    /// Works until every episode has been read, here or by another consolidator, or has failed. One that was given
    /// up is left alone, unless this `retries`.
    pub async fn finish(mut self, retries: bool, mut on_step: impl FnMut(&Tally) + Send) -> Result<Tally, BoxError> {
        (self.demanded, self.retries) = (Some(Time::now()), retries);
        loop {
            match self.attempt().await? {
                Attempt::Worked => on_step(&self.tally),
                Attempt::NotOurTurn => sleep(TURN_POLL).await,
                Attempt::NothingDue => return Ok(self.tally),
            }
        }
    }

    /// What would become of each clause of an episode. Only the tokens that this spends are recorded.
    pub async fn explain(self, source: Source) -> Result<Vec<ClauseOutcome>, BoxError> {
        let reading = read(self.extractor.clone(), self.vocabulary.clone(), source).await;
        if let Some(usage) = self.extractor.take_usage().filter(|usage| *usage != Usage::default()) {
            let _turn = loop {
                match self.backlog.take_turn(true).await? {
                    Some(turn) => break turn,
                    None => sleep(TURN_POLL).await,
                }
            };
            let mut history = self.backlog.history().await?;
            history.spend(self.extractor.name(), usage);
            self.backlog.publish(history).await?;
        }
        Ok(reading?.1)
    }

    /// Takes one step, and keeps the turn only if there may be another and nobody waits for it.
    async fn attempt(&mut self) -> Result<Attempt, BoxError> {
        let turn = match self.turn.take() {
            Some(turn) => turn,
            None if self.due(&self.backlog.history().await?, None).await?.is_empty() => {
                return Ok(Attempt::NothingDue);
            }
            None => match self.backlog.take_turn(self.demanded.is_some()).await? {
                Some(turn) => turn,
                None => return Ok(Attempt::NotOurTurn),
            },
        };
        let mut history = self.backlog.history().await?;
        let due = self.due(&history, Some(&turn)).await?;
        if due.is_empty() {
            let is_done = self.due(&history, None).await?.is_empty();
            return Ok(if is_done { Attempt::NothingDue } else { Attempt::NotOurTurn });
        }

        let began = Instant::now();
        let mut extractions = Vec::new();
        let reading = self.read_all(due, &mut extractions, &mut history).await;
        self.last_read = Some(Instant::now());
        let mut tallies = [self.tally.clone(), history.tally.clone()];
        tallies.iter_mut().for_each(|tally| tally.count(&extractions, began.elapsed().as_secs_f64()));
        // What was spent and what failed stay true even if nothing can be committed.
        let committed = self.backlog.commit(extractions).await;
        if committed.is_ok() {
            [self.tally, history.tally] = tallies;
        }
        let published = self.backlog.publish(history).await;
        committed.and(published).and(reading)?;
        if self.backlog.is_turn_wanted().await? {
            drop(turn);
            sleep(2 * TURN_POLL).await;
        } else {
            self.turn = Some(turn);
        }
        Ok(Attempt::Worked)
    }

    /// The revisions to read next. Those that have failed most come last, so that they block no others.
    async fn due(&self, history: &History, turn: Option<&B::Turn>) -> Result<Vec<Seq>, BoxError> {
        let mut due = self.backlog.unread(STEP_EPISODES + history.set_aside().len(), turn).await?;
        let (now, extractor) = (Time::now(), self.extractor.name());
        due.retain(|&source| self.retries || !history.is_given_up(source, &extractor));
        due.retain(|&source| match self.demanded {
            Some(since) => !history.has_failed_since(source, since),
            None => !history.is_waiting(source, now),
        });
        due.sort_by_key(|&source| history.attempts(source));
        due.truncate(STEP_EPISODES);
        Ok(due)
    }

    async fn read_all(
        &mut self,
        due: Vec<Seq>,
        extractions: &mut Vec<Extraction>,
        history: &mut History,
    ) -> Result<(), BoxError> {
        let (mut deadline, mut due) = (Instant::now() + STEP_TIME, due.into_iter());
        let (mut readings, mut sources, mut users) = (JoinSet::new(), HashMap::new(), HashMap::new());
        let mut outcome = Ok(());
        loop {
            while outcome.is_ok()
                && readings.len() < self.extractor.concurrency().get()
                && Instant::now() < deadline
                && let Some(seq) = due.next()
            {
                if let Some(source) = self.backlog.source(seq).await? {
                    let reading = read(self.extractor.clone(), self.vocabulary.clone(), source);
                    sources.insert(readings.spawn(reading).id(), seq);
                }
            }
            let (task, reading) = match readings.join_next_with_id().await {
                None => return outcome,
                Some(Ok(finished)) => finished,
                Some(Err(panic)) => (panic.id(), Err(ExtractError::panicked(panic))),
            };
            let linked = match reading {
                Ok((mut extraction, _)) => {
                    let known = match users.entry(extraction.user.clone()) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(place) => {
                            // A user with very many facts gets longer steps, so that this stays a small part of each.
                            let began = Instant::now();
                            let known = self.backlog.known(&extraction.user).await?;
                            deadline += 4 * began.elapsed();
                            place.insert(known)
                        }
                    };
                    known.link(&*self.extractor, &mut extraction).await.map(|()| extraction)
                }
                Err(error) => Err(error),
            };
            let settled = match linked {
                Ok(extraction) => {
                    self.failures_in_a_row = 0;
                    history.succeed(extraction.source);
                    extractions.push(extraction);
                    Ok(())
                }
                Err(ExtractError::Unavailable(error)) => {
                    history.tally.note(error.to_string());
                    Err(error)
                }
                Err(error) => self.set_aside(sources[&task], error, history),
            };
            outcome = outcome.and(settled);
            match self.extractor.take_usage() {
                // The readings in hand are paid for, so they are waited for even after a failure.
                Some(usage) => history.spend(self.extractor.name(), usage),
                None if outcome.is_err() => return outcome,
                None => {}
            }
        }
    }

    fn set_aside(&mut self, source: Seq, error: ExtractError, history: &mut History) -> Result<(), BoxError> {
        let cause = with_causes(&error);
        tracing::warn!("the episode of event {source} stays in the backlog: {cause}");
        history.fail(source, Time::now());
        if let ExtractError::NoAnswer(reason) = error {
            history.note_unanswered(source, self.extractor.name(), reason);
        }
        for (tally, text) in [(&mut self.tally, cause), (&mut history.tally, error.to_string())] {
            tally.failures += 1;
            tally.note(text);
        }
        // A model that refuses is in good order, and may refuse a whole conversation.
        self.failures_in_a_row += u32::from(!matches!(error, ExtractError::NoAnswer(NoAnswer::Refused)));
        if self.failures_in_a_row >= FAILURES_IN_A_ROW {
            self.failures_in_a_row = 0;
            return Err(error.into());
        }
        Ok(())
    }
}

#[async_trait]
impl<B: Backlog> Worker for Consolidator<B> {
    fn name(&self) -> &'static str {
        "consolidation"
    }

    fn interval(&self) -> Duration {
        self.interval
    }

    async fn step(&mut self) -> Result<Step, BoxError> {
        if let Attempt::Worked = self.attempt().await? {
            return Ok(Step::Worked);
        }
        if self.last_read.take_if(|last| last.elapsed() >= READY_FOR).is_some() {
            self.extractor.rest().await;
        }
        Ok(Step::Idle)
    }
}
