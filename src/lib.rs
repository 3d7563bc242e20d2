//! Long-term memory for AI agents.
//!
//! A [`Memory`] is a folder that any number of processes may share. Every interaction goes into an immutable log, from
//! which a keyword index, a vector index and a graph of dated facts are derived. All reading and writing is done
//! through a [`UserMemory`], which sees one user's memories and no others.
//!
//! | To | Call |
//! |---|---|
//! | Open a store | [`Memory::open`] or [`Options::open`], then [`Memory::user`] |
//! | Remember | [`UserMemory::add`], [`UserMemory::update`], [`Memory::import`] |
//! | Recall | [`UserMemory::context`], [`UserMemory::search`], [`UserMemory::log`], [`UserMemory::sessions`] |
//! | Have facts extracted | [`Memory::start_workers`], [`Memory::consolidate`] or [`UserMemory::learn`] |
//! | Read and correct facts | [`UserMemory::facts`], [`UserMemory::why`], [`UserMemory::add_fact`] |
//! | Erase | [`UserMemory::forget`], [`UserMemory::forget_fact`] |
//! | Keep or share facts without names | [`SnapshotOptions::pseudonymise`], [`UserMemory::pseudonym`] |
//! | Keep it safe | [`Memory::snapshot`], [`Memory::restore`], [`Memory::verify`] |
//! | Have it on other machines | [`Memory::sync`] |
//! | Move it to a server | [`Options::migrate`], [`backend`], [`Memory::confine_role`] |
//!
//! The default features build the `annals` binary too, so a program should set `default-features = false`. It may
//! then ask for `postgres`, `pgvector`, `chroma`, `pinecone`, `qdrant`, `weaviate`, `remote-embedder`, `s3`, `cuda` or
//! `metal`.

// The front ends name the library as any other program would.
#[cfg(feature = "cli")]
extern crate self as annals;

pub mod backend;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod clock;
mod digest;
mod disk;
mod erasure;
mod error;
mod frames;
mod home;
mod import;
mod items;
mod lock;
mod log;
mod memory;
mod memory_tag;
mod migration;
mod per_process;
mod progress;
mod projection;
mod pseudonyms;
mod recall;
mod redact;
#[cfg(feature = "s3")]
mod s3;
mod salvage;
mod sentences;
mod sessions;
mod settings;
mod snapshot;
mod spelling;
mod store;
mod sync;
mod threads;
mod tokens;
mod tombstone;
mod waiting;

pub use annals_facts::pseudonyms::PseudonymKind;
pub use annals_facts::timeline::to_dot;
pub use annals_facts::{ClauseOutcome, ExtractError, Extractor, Message, NoAnswer, Pair, Proposal, Usage, Verdict};
pub use annals_schemas::{
    Embedding, Episode, EpisodeId, Id, Invalid, Metadata, NewEpisode, Role, Time, UserId, limits,
};
pub use annals_schemas::{EmbeddingModel, LogPosition, Manifest, Seq, ShortId, TableFile};
pub use annals_schemas::{Ending, Evidence, Explanation, Fact, FactId, FactKind, Origin};
pub use erasure::{Forgotten, ForgottenFact, Mentions, Reclaimed, UnfinishedForgetting};
pub use error::{Error, ErrorKind, Result};
pub use import::project::{CaptureScope, NO_CAPTURE_FILE, Project};
pub use import::{Format, ImportOptions, ImportProblem, ImportReport, ImportSource, Skip, SkippedFile, own_words};
pub use log::ConfinedRole;
pub use memory::backends::BackendStatus;
pub use memory::consolidation::{Consolidated, ConsolidationStatus};
pub use memory::episodes::Added;
pub use memory::facts::FactQuery;
pub use memory::health::{Check, ProjectionStatus, Status, Verification};
pub use memory::learn::Learned;
pub use memory::new_fact::{Correction, NewFact};
pub use memory::options::Options;
pub use memory::relabel::Labels;
pub use memory::snapshot::Restored;
pub use memory::tokens::Tokens;
pub use memory::update::{Update, Version};
pub use memory::wings::{Room, Wing};
pub use memory::workers::Workers;
pub use memory::{Memory, UserMemory};
pub use migration::Migrated;
pub use progress::{Progress, Unit};
pub use recall::{
    Context, ContextQuery, Contribution, Excerpt, Filter, Hit, Listing, Mode, Page, Passage, Query, Results,
};
pub use salvage::Salvaged;
pub use sessions::{
    Commit, EditedFile, Fix, LooseEnd, LooseEndKind, Remark, SessionDigest, SessionPage, SessionQuery, Task,
};
pub use snapshot::SnapshotOptions;
pub use store::{DEFAULT_EMBEDDING_MODEL, Selection};
pub use sync::{SyncKey, SyncOptions, SyncProblem, SyncTarget, Synced};
pub use tokens::{Grant, NewToken};

/// Has the manual's code compiled and run with the doctests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
