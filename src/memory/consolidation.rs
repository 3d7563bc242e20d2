//! Turning episodes into facts, on demand and in the background.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::thread::available_parallelism;

use annals_facts::{ClauseOutcome, Extractor, ExtractorKind, Generative, Known, LocalExtractor, Source, Usage};
use annals_schemas::{Change, EpisodeId, Extraction, Seq, Time, UserId};
use annals_workers::{Backlog, BoxError, Consolidator, History, Tally};
use async_trait::async_trait;
use foldhash::HashSet;
use parking_lot::Mutex;
use serde::Serialize;

use super::corrections::reports::bear_out;
use super::{Memory, UserMemory};
use crate::error::{Error, ErrorKind, Result};
use crate::log::Owner;
use crate::progress::Unit;
use crate::projection::graph::IndexedTimeline;
use crate::store::{Agenda, ConsolidationTurn, Scope, Selection, Store, no_episode};

/// What one call of [`Memory::consolidate`] did. Whatever another process read meanwhile is not counted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Consolidated {
    /// How many episodes were read.
    pub episodes: u64,
    /// How many facts are new, including those that have already ended.
    pub new_facts: usize,
    /// How many facts came to an end.
    pub expired: usize,
    /// How many of the extractor's proposals were refused.
    pub rejected: u64,
    /// The same, by the check that refused them.
    pub rejections: BTreeMap<String, u64>,
    /// How many clauses gave no fact, by the reason. [`UserMemory::read_for_facts`] shows an episode's.
    pub passed_over: BTreeMap<String, u64>,
    /// How many episodes the extractor failed on. They stay in the backlog.
    pub failed: u64,
    /// The last of those failures.
    pub last_error: Option<String>,
    /// How many episodes in the backlog have been given up, now or earlier, by the reason, such as `refused`.
    pub given_up: BTreeMap<String, u64>,
}

/// How far consolidation has come, by the work of every process.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConsolidationStatus {
    /// How many episodes wait to be read.
    pub backlog: usize,
    /// How many of those have been given up, by the reason. They wait for [`Memory::retry_consolidation`], or for
    /// another model.
    pub given_up: BTreeMap<String, u64>,
    /// How many have been read.
    pub episodes: u64,
    /// How fast, while a consolidator was at work.
    pub episodes_per_second: Option<f64>,
    /// How many proposals each check has refused.
    pub rejections: BTreeMap<String, u64>,
    /// How many clauses have given no fact, by the reason.
    pub passed_over: BTreeMap<String, u64>,
    /// The tokens that each chat model has spent, failed calls included, by a name such as `ollama:qwen3:8b`.
    pub tokens_spent: BTreeMap<String, Usage>,
    /// How many attempts to read an episode have failed.
    pub failures: u64,
    /// The latest failure, which may since have been overcome.
    pub last_error: Option<String>,
    /// When that was.
    pub last_error_time: Option<Time>,
}

impl ConsolidationStatus {
    pub(super) fn of(store: &Store, backlog: usize) -> Result<Self> {
        let History { tally, tokens_spent, .. } = store.unread.history()?;
        let Tally { episodes, seconds, rejected, passed_over, failures, last_error, last_error_time, .. } = tally;
        Ok(Self {
            backlog,
            given_up: given_up(store, &Scope::default())?,
            episodes,
            episodes_per_second: (episodes > 0).then(|| episodes as f64 / seconds),
            rejections: rejected,
            passed_over,
            tokens_spent,
            failures,
            last_error,
            last_error_time,
        })
    }
}

/// How many of the unread episodes in `scope` have been given up, by the reason.
fn given_up(store: &Store, scope: &Scope) -> Result<BTreeMap<String, u64>> {
    let mut by_reason = BTreeMap::<_, (BTreeSet<Owner>, HashSet<Seq>)>::new();
    let history = store.unread.history()?;
    for (seq, reason) in history.given_up().filter(|(seq, _)| scope.only.as_ref().is_none_or(|it| it.contains(seq))) {
        if let Some(Change::Episode(revision)) = store.log.read()?.get(seq)?.map(|record| record.event.change)
            && let owner = Owner::from(&revision.episode.user)
            && scope.users.as_ref().is_none_or(|users| users.contains(&owner))
        {
            let (users, revisions) = by_reason.entry(reason.as_str()).or_default();
            users.insert(owner);
            revisions.insert(seq);
        }
    }
    let mut counts = BTreeMap::new();
    for (reason, (users, only)) in by_reason {
        let scope = Scope { users: Some(Vec::from_iter(users)), only: Some(Arc::new(only)), ..Scope::default() };
        if let count @ 1.. = store.unread.count(&scope)? {
            counts.insert(reason.to_owned(), count as u64);
        }
    }
    Ok(counts)
}

/// Which episodes a caller wants read.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    /// Less those that were given up.
    Due,
    Unread,
    All,
}

impl Memory {
    /// Reads every user's unread episodes for facts, newest first, and returns once none is left.
    ///
    /// If another consolidator is at work on the store, the two take turns, a few seconds at a time. The runtime must
    /// have its timer enabled.
    pub async fn consolidate(&self) -> Result<Consolidated> {
        self.read_backlog(None, Wanted::Due).await
    }

    /// Like [`consolidate`](Self::consolidate), but also pays once more for the episodes that were
    /// [given up](ConsolidationStatus::given_up).
    pub async fn retry_consolidation(&self) -> Result<Consolidated> {
        self.read_backlog(None, Wanted::Unread).await
    }

    /// Like [`consolidate`](Self::consolidate), but reads every episode again, as after a change of model or
    /// vocabulary. Each new reading supersedes the old one, and people's corrections stand.
    pub async fn reconsolidate(&self) -> Result<Consolidated> {
        self.read_backlog(None, Wanted::All).await
    }

    /// The worker, which keeps to half the cores unless told otherwise.
    pub(super) fn background_consolidator(&self) -> Consolidator<impl Backlog + use<>> {
        let unread = Unread::new(self, Scope { rereads: self.rereads(), ..Scope::default() }, Agenda::default());
        self.consolidator(unread, half_the_cores())
    }

    /// Reads these revisions, and leaves the rest of the backlog. If one stays unread, the tally's last error says why.
    pub(super) async fn read_revisions(&self, revisions: Vec<(Owner, Seq)>, threads: NonZeroUsize) -> Result<Tally> {
        let (mut users, only): (Vec<_>, HashSet<_>) = revisions.into_iter().unzip();
        users.dedup();
        let scope = Scope { users: Some(users), only: Some(Arc::new(only)), ..Scope::default() };
        let unread = Unread::new(self, scope.clone(), Agenda::for_all());
        let mut tally = self.consolidator(unread, threads).finish(false, |_| ()).await.map_err(stopped)?;
        if let Some((reason, _)) = self.blocking(move |store| given_up(store, &scope)).await?.pop_first() {
            tally
                .last_error
                .get_or_insert(format!("it was given up ({reason}); `annals consolidate --retry` asks again"));
        }
        Ok(tally)
    }

    /// Whether what an earlier local extractor read is in the backlog. Only its successor reads it again unasked.
    pub(super) fn rereads(&self) -> bool {
        self.extractor.is_none() && self.store.settings.consolidation.extractor == ExtractorKind::Local
    }

    fn consolidator(&self, unread: Unread, default_threads: NonZeroUsize) -> Consolidator<Unread> {
        Consolidator::new(unread, self.extractor(default_threads), &self.store.settings.consolidation)
    }

    fn extractor(&self, default_threads: NonZeroUsize) -> Arc<dyn Extractor> {
        let Store { settings, models, .. } = &*self.store;
        let settings = &settings.consolidation;
        let threads = settings.threads.unwrap_or(default_threads);
        match (&self.extractor, settings.extractor) {
            (Some(own), _) => own.clone(),
            // Consolidators that take turns share one copy of the model.
            (None, ExtractorKind::Local) => {
                let mut in_use = self.local_extractors.lock();
                let extractor = in_use.get(&threads).and_then(Weak::upgrade);
                let extractor =
                    extractor.unwrap_or_else(|| Arc::new(LocalExtractor::new(models.hub.clone(), settings, threads)));
                in_use.insert(threads, Arc::downgrade(&extractor));
                extractor
            }
            (None, _) => Arc::new(Generative::new(settings)),
        }
    }

    async fn read_backlog(&self, user: Option<UserId>, wanted: Wanted) -> Result<Consolidated> {
        let rereads = self.rereads();
        let (scope, total) = self
            .blocking(move |store| {
                let last = || store.log.settle().and_then(|()| store.log.read()?.last());
                let redo_through = if wanted == Wanted::All { last()? } else { Seq::default() };
                let scope = Scope { users: user.map(|user| vec![(&user).into()]), redo_through, rereads, only: None };
                store.unread.count(&scope).map(|total| (scope, total as u64))
            })
            .await?;
        let before = Timelines::default();
        let unread = Unread { before: Some(before.clone()), ..Unread::new(self, scope.clone(), Agenda::for_all()) };

        let report = |done| self.store.progress.report("consolidating", Unit::Episodes, done, total);
        report(0);
        let outcome =
            self.consolidator(unread, cores()).finish(wanted != Wanted::Due, |tally| report(tally.episodes)).await;
        report(total);
        let Tally { episodes, rejected, passed_over, failures, last_error, .. } = outcome.map_err(stopped)?;

        self.blocking(move |store| {
            let mut done =
                Consolidated { episodes, passed_over, failed: failures, last_error, ..Consolidated::default() };
            done.given_up = given_up(store, &scope)?;
            (done.rejected, done.rejections) = (rejected.values().sum(), rejected);
            for (user, before) in &*before.lock() {
                let difference = store.indexes.timeline(user)?.since(before);
                done.new_facts += difference.new;
                done.expired += difference.expired;
            }
            Ok(done)
        })
        .await
    }
}

impl UserMemory {
    /// Does what [`Memory::consolidate`] does, for this user alone.
    ///
    /// ```no_run
    /// # async fn example(ana: annals::UserMemory) -> annals::Result<()> {
    /// ana.add("I live in New York.").await?;
    /// ana.add("I just moved to Chicago.").await?;
    /// ana.consolidate().await?;
    /// assert_eq!(ana.facts(annals::FactQuery::default()).await?[0].object, "Chicago");
    /// # Ok(()) }
    /// ```
    pub async fn consolidate(&self) -> Result<Consolidated> {
        self.memory.read_backlog(Some(self.user.clone()), Wanted::Due).await
    }

    /// Does what [`Memory::retry_consolidation`] does, for this user alone.
    pub async fn retry_consolidation(&self) -> Result<Consolidated> {
        self.memory.read_backlog(Some(self.user.clone()), Wanted::Unread).await
    }

    /// Does what [`Memory::reconsolidate`] does, for this user alone.
    pub async fn reconsolidate(&self) -> Result<Consolidated> {
        self.memory.read_backlog(Some(self.user.clone()), Wanted::All).await
    }

    /// Reads one episode as consolidation would, records no fact, and says what becomes of each of its clauses.
    pub async fn read_for_facts(&self, id: EpisodeId) -> Result<Vec<ClauseOutcome>> {
        let find = move |store: &Store, user: &UserId| {
            let seq = store.indexes.select(user, &Selection::Episodes(vec![id]))?.pop();
            let source =
                seq.map(|seq| store.unread.source(seq)).transpose()?.flatten().ok_or_else(|| no_episode(user, id))?;
            if !store.settings.consolidation.roles().contains(&source.episode.role) {
                let message = format!("episode {id} has the role {}, which is not read for facts", source.episode.role);
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            Ok(source)
        };
        let consolidator =
            self.memory.consolidator(Unread::new(&self.memory, Scope::default(), Agenda::default()), cores());
        consolidator.explain(self.blocking(find).await?).await.map_err(stopped)
    }
}

pub(super) fn cores() -> NonZeroUsize {
    available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

pub(super) fn half_the_cores() -> NonZeroUsize {
    NonZeroUsize::new(cores().get() / 2).unwrap_or(NonZeroUsize::MIN)
}

/// The store's own error, or else the extractor's.
fn stopped(cause: BoxError) -> Error {
    cause.downcast().map(|error| *error).unwrap_or_else(|cause| {
        Error::caused_by(ErrorKind::Model, cause)
            .with_hint("nothing is lost: unread episodes stay in the backlog; see [consolidation] in annals.toml")
    })
}

/// Each user's facts as they were before a consolidator first wrote for them.
type Timelines = Arc<Mutex<HashMap<UserId, Arc<IndexedTimeline>>>>;

/// The store, as one consolidator sees it.
struct Unread {
    memory: Memory,
    scope: Scope,
    agenda: Arc<Mutex<Agenda>>,
    /// Kept only for a caller who will be told what changed.
    before: Option<Timelines>,
}

impl Unread {
    fn new(memory: &Memory, scope: Scope, agenda: Agenda) -> Self {
        Self { memory: memory.clone(), scope, agenda: Arc::new(agenda.into()), before: None }
    }
}

#[async_trait]
impl Backlog for Unread {
    type Turn = Arc<ConsolidationTurn>;

    async fn take_turn(&self, is_demanded: bool) -> Result<Option<Self::Turn>, BoxError> {
        Ok(self.memory.blocking(move |store| store.unread.take_turn(is_demanded)).await?.map(Arc::new))
    }

    async fn is_turn_wanted(&self) -> Result<bool, BoxError> {
        Ok(self.memory.blocking(|store| Ok(store.unread.is_turn_wanted())).await?)
    }

    async fn unread(&self, limit: usize, turn: Option<&Self::Turn>) -> Result<Vec<Seq>, BoxError> {
        let (scope, agenda, turn) = (self.scope.clone(), self.agenda.clone(), turn.cloned());
        let next = move |store: &Store| store.unread.next(&scope, &mut agenda.lock(), limit, turn.as_deref());
        Ok(self.memory.blocking(next).await?)
    }

    async fn source(&self, seq: Seq) -> Result<Option<Source>, BoxError> {
        Ok(self.memory.blocking(move |store| store.unread.source(seq)).await?)
    }

    async fn known(&self, user: &UserId) -> Result<Known, BoxError> {
        let user = user.clone();
        Ok(self.memory.blocking(move |store| Ok(store.indexes.timeline(&user)?.known())).await?)
    }

    async fn commit(&self, extractions: Vec<Extraction>) -> Result<(), BoxError> {
        let (scope, before, is_local) = (self.scope.clone(), self.before.clone(), self.memory.rereads());
        let commit = self.memory.blocking(move |store| {
            if let Some(before) = before {
                for Extraction { user, .. } in &extractions {
                    if let Entry::Vacant(place) = before.lock().entry(user.clone()) {
                        place.insert(store.indexes.timeline(user)?);
                    }
                }
            }
            let users: HashSet<_> =
                extractions.iter().filter(|it| !it.assertions.is_empty()).map(|it| it.user.clone()).collect();
            let mut read = HashMap::<_, Vec<_>>::new();
            extractions.iter().for_each(|it| read.entry(&it.user).or_default().push(it.source));
            read.into_iter().try_for_each(|(user, turns)| bear_out(store, user, turns))?;
            store.unread.record(&scope, extractions)?;
            // The brief loads no model, so facts are embedded now, unless that would be a store's first use of one.
            if is_local || store.descriptor.read()?.embedding.is_some() {
                let embedded = users.iter().try_for_each(|user| store.embeddings.of(user).embed_facts());
                embedded.unwrap_or_else(|error| tracing::debug!("a search will embed the new facts: {error}"));
            }
            Ok(())
        });
        Ok(commit.await?)
    }

    async fn history(&self) -> Result<History, BoxError> {
        Ok(self.memory.blocking(|store| store.unread.history()).await?)
    }

    async fn publish(&self, history: History) -> Result<(), BoxError> {
        Ok(self.memory.blocking(move |store| store.unread.publish(&history)).await?)
    }
}
