//! The worker that keeps the projections level with the log and embeds the backlog, so that no search has to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use annals_workers::{BoxError, Step, Worker};
use async_trait::async_trait;
use parking_lot::Mutex;

use super::Memory;
use crate::error::{ErrorKind, Result};
use crate::log::Owner;
use crate::store::{Agenda, FEW_USERS, Queue, Store};

/// How long a step spends on projections before it turns to embedding.
const LEVELLING_TIME: Duration = Duration::from_secs(1);
/// A user with fewer episodes is not worth a look at their files when the worker starts.
const MANY_EPISODES: usize = 100;

pub(super) struct Indexer {
    memory: Memory,
    work: Arc<Mutex<Work>>,
}

#[derive(Default)]
struct Work {
    to_level: Agenda,
    to_embed: Queue,
}

impl Indexer {
    pub fn new(memory: Memory) -> Self {
        Self { memory, work: Arc::default() }
    }
}

#[async_trait]
impl Worker for Indexer {
    fn name(&self) -> &'static str {
        "indexing"
    }

    fn interval(&self) -> Duration {
        Duration::from_secs(2)
    }

    async fn step(&mut self) -> Result<Step, BoxError> {
        let work = self.work.clone();
        let step = self.memory.blocking(move |store| work.lock().step(store));
        Ok(if step.await.map_err(|error| error.explain())? { Step::Worked } else { Step::Idle })
    }
}

impl Work {
    /// Says whether there may be more to do at once.
    fn step(&mut self, store: &Store) -> Result<bool> {
        store.indexes.close_outdated()?;
        self.to_level.follow(&*store.log, &store.indexes, || behind(store))?;
        let began = Instant::now();
        while let Some(owner) = self.to_level.queue.pop() {
            self.level(store, owner).inspect_err(|_| self.to_level.queue.extend([owner]))?;
            if began.elapsed() > LEVELLING_TIME {
                break;
            }
        }
        let has_more = self.to_level.queue.len() > 0;
        // Backing off for want of a model would hold up the projections.
        let has_embedded = self.embed(store).or_else(|error| if has_more { Ok(false) } else { Err(error) })?;
        match store.remote.feed_step(!has_more && !has_embedded) {
            // Searches and `status` tell of it, and backing off would hold up the rest.
            Err(error) if error.kind() == ErrorKind::Unavailable => Ok(has_more || has_embedded),
            has_fed => Ok(has_fed? || has_more || has_embedded),
        }
    }

    fn level(&mut self, store: &Store, owner: Owner) -> Result<()> {
        let own = store.embeddings.of(owner);
        drop(own.indexes.catalog()?);
        drop(own.indexes.keywords()?);
        drop(own.indexes.graph()?);
        self.to_embed.extend((own.pending()? > 0).then_some(owner));
        Ok(())
    }

    /// Embeds one batch for the next user whom no other process is embedding for, and says whether there was one.
    fn embed(&mut self, store: &Store) -> Result<bool> {
        self.to_embed.extend(store.indexes.lacking_vectors());
        for _ in 0..self.to_embed.len() {
            let Some(owner) = self.to_embed.pop() else { break };
            let own = store.embeddings.of(owner);
            let has_embedded = own.embed_step();
            self.to_embed.extend((!matches!(own.pending(), Ok(0))).then_some(owner));
            if has_embedded? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The users who lack vectors, or whose projections are far behind.
fn behind(store: &Store) -> Result<Vec<Owner>> {
    let census = store.census.take()?;
    let mut behind = Vec::from_iter(census.each(|it| it.pending_embeddings).into_iter().map(|(owner, _)| owner));
    let users = census.each(|it| it.episodes);
    for &(owner, episodes) in &users {
        if users.len() <= FEW_USERS
            || episodes >= MANY_EPISODES && !store.indexes.apart(owner, false).is_nearly_level()?
        {
            behind.push(owner);
        }
    }
    Ok(behind)
}
