//! How a store is doing.

use std::path::PathBuf;

use annals_schemas::UserId;
use serde::Serialize;

use super::backends::{self, BackendStatus};
use super::consolidation::ConsolidationStatus;
use super::{Memory, parts};
use crate::disk;
use crate::erasure::UnfinishedForgetting;
use crate::error::{ErrorKind, Result};
use crate::log::{self, Owner};
use crate::projection::{ProjectionFiles, folders};
use crate::recall::Associations;
use crate::salvage::{Salvaged, salvage};
use crate::store::{Census, DEFAULT_EMBEDDING_MODEL, FEW_USERS, Store};
use crate::sync::SyncTarget;

const MULTILINGUAL_EMBEDDING_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// It is suggested once more than one episode in so many is not in English.
const FOREIGN_ONE_IN: usize = 20;

/// A store's size, and how far its derived parts have come.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The store's folder.
    pub folder: PathBuf,
    /// The version of its format.
    pub format: u32,
    /// The only user who is covered, if the process's role in PostgreSQL is [confined](Memory::confined_to).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined_to: Option<UserId>,
    /// The number of the newest event.
    pub events: u64,
    /// How many users have episodes.
    pub users: usize,
    /// How many episodes they have in all.
    pub episodes: usize,
    /// The size of the folder.
    pub bytes: u64,
    /// The embedding model's name.
    pub embedding_model: String,
    /// How many episodes cannot yet be found by meaning.
    pub pending_embeddings: usize,
    /// A better embedding model for this store, if its own cannot read a good part of the episodes.
    pub suggested_embedding_model: Option<&'static str>,
    /// How far episodes have been read for facts.
    pub consolidation: ConsolidationStatus,
    /// What a `forget` has yet to clear, if it failed, was killed or is under way.
    pub unfinished_forgetting: Option<UnfinishedForgetting>,
    /// The targets that it syncs with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sync: Vec<SyncTarget>,
    /// Each projection.
    pub projections: Vec<ProjectionStatus>,
    /// The log's backend, then the vector index's.
    pub backends: Vec<BackendStatus>,
}

/// How far a projection's files have come. Readers apply the later events in memory, so lag hides nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ProjectionStatus {
    /// Its name.
    pub name: &'static str,
    /// Every user's files have come at least as far as this event.
    pub checkpoint: u64,
    /// How many events they lack between them.
    pub lag: u64,
}

/// What [`Memory::verify`] found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whether every part is sound.
    pub ok: bool,
    /// The log, then each part derived from it. If the log is damaged, the rest cannot be judged and are left out.
    pub checks: Vec<Check>,
    /// The only user who is covered, if the process's role in PostgreSQL is [confined](Memory::confined_to).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined_to: Option<UserId>,
}

/// The verdict on one part of a store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The part: `log`, `embeddings`, a projection's name, `remote` for an index on a server or, only if it is damaged, `census`.
    pub part: &'static str,
    /// What is wrong with it, if anything.
    pub damage: Option<String>,
}

impl Memory {
    /// Counts what the store holds and what is still to be done. It loads no model.
    pub async fn status(&self) -> Result<Status> {
        let rereads = self.rereads();
        self.blocking(move |store| status(store, rereads)).await
    }

    /// What a `forget` has yet to clear, if it failed, was killed or is under way.
    pub async fn unfinished_forgetting(&self) -> Result<Option<UnfinishedForgetting>> {
        self.blocking(|store| UnfinishedForgetting::of(&parts::scrubbed(store))).await
    }

    /// Reads the whole log, and checks everything derived against it. It repairs nothing.
    pub async fn verify(&self) -> Result<Verification> {
        self.blocking(verify).await
    }

    /// Copies every intact event of a damaged log into `new`, a store with nothing in it, and indexes that by keyword.
    ///
    /// This store is only read. Its embeddings are reused, and `new` embeds whatever they lack as it would any backlog.
    pub async fn salvage(&self, new: &Memory) -> Result<Salvaged> {
        let new = new.store.clone();
        self.blocking(move |store| salvage(store, &new)).await
    }
}

fn status(store: &Store, rereads: bool) -> Result<Status> {
    let census = store.census.take()?;
    let (episodes, pending_embeddings) = (census.sum(|it| it.episodes), census.sum(|it| it.pending_embeddings));
    let (descriptor, events) = (store.descriptor.read()?, store.log.read()?.last()?.0);
    let reads_only_english = match &descriptor.embedding {
        Some(record) => Associations::of(record).is_some_and(|it| !it.scale.is_multilingual),
        None => store.models.embedding_model(&descriptor) == DEFAULT_EMBEDDING_MODEL,
    };
    Ok(Status {
        folder: store.folder.clone(),
        format: descriptor.format,
        confined_to: store.confined_to.clone(),
        events,
        users: census.each(|it| it.episodes).len(),
        episodes,
        bytes: disk::size(&store.folder),
        embedding_model: store.models.embedding_model(&descriptor),
        pending_embeddings,
        suggested_embedding_model: (reads_only_english && census.sum(|it| it.foreign) * FOREIGN_ONE_IN > episodes)
            .then_some(MULTILINGUAL_EMBEDDING_MODEL),
        consolidation: ConsolidationStatus::of(
            store,
            census.sum(|it| it.unread(store.settings.consolidation.roles(), rereads)),
        )?,
        unfinished_forgetting: UnfinishedForgetting::of(&parts::scrubbed(store))?,
        sync: super::sync::targets(store)?,
        projections: projections(store, &census, events)?,
        backends: backends::statuses(store, episodes.saturating_sub(pending_embeddings), pending_embeddings)?,
    })
}

/// Among many users, those who need no files do not lag.
fn projections(store: &Store, census: &Census, events: u64) -> Result<Vec<ProjectionStatus>> {
    let has_few = census.each(|_| 1).len() <= FEW_USERS;
    let owners = if has_few { store.indexes.owners()? } else { folders::owners(&store.folder)? };
    let level = |files: &dyn ProjectionFiles| ProjectionStatus { name: files.name(), checkpoint: events, lag: 0 };
    let mut statuses = store.indexes.apart(Owner::STORE, false).all().map(level);
    for indexes in owners.into_iter().map(|owner| store.indexes.apart(owner, false)) {
        let view = indexes.log.read()?;
        for (status, files) in statuses.iter_mut().zip(indexes.all()) {
            let committed = files.committed()?.seq();
            if let lag @ 1.. = view.outline_from(committed.next(), usize::MAX)?.len() as u64 {
                (status.checkpoint, status.lag) = (status.checkpoint.min(committed.0), status.lag + lag);
            }
        }
    }
    Ok(statuses.into())
}

fn verify(store: &Store) -> Result<Verification> {
    let check = |part, verdict: Result<()>| match verdict {
        Err(error) if error.kind() != ErrorKind::Damaged => Err(error),
        verdict => Ok(Check { part, damage: verdict.err().map(|damage| damage.explain()) }),
    };
    let mut checks = vec![check("log", log::verify(&*store.log))?];
    if checks[0].damage.is_none() && !store.log.is_empty()? {
        let users = Vec::from_iter(store.indexes.owners()?.into_iter().map(|owner| store.indexes.apart(owner, false)));
        for (kind, files) in store.indexes.apart(Owner::STORE, false).all().into_iter().enumerate() {
            checks.push(check(files.name(), users.iter().try_for_each(|indexes| indexes.all()[kind].verify()))?);
        }
        checks.push(check("embeddings", store.embeddings.verify())?);
        if let Some(remote) = store.remote.current()? {
            checks.push(check("remote", store.remote.verify(&remote).map(drop))?);
        }
        checks.extend(Some(check("census", store.census.verify())?).filter(|check| check.damage.is_some()));
    }
    Ok(Verification {
        ok: checks.iter().all(|check| check.damage.is_none()),
        checks,
        confined_to: store.confined_to.clone(),
    })
}
