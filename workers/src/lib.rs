//! The background work of Annals: one lifecycle for every worker, and the consolidation of episodes into facts.
//!
//! Nothing here knows how a store is kept. This crate is internal: depend on `annals`, and on what it re-exports from
//! here. The rest may change in any release.

mod consolidation;
mod lifecycle;
mod retention;
mod snapshots;
mod tls;

pub use consolidation::{
    Backlog, Consolidator, ExtractError, Extractor, ExtractorKind, Generative, Message, Predicate, Progress, Proposal,
    Settings, Statement, Tally, Vocabulary,
};
pub use lifecycle::{Failure, Step, Wake, Worker, Workers, with_causes};
pub use retention::{Expiring, Purger, Retention, Term};
pub use snapshots::{Archive, Archived, Schedule, Snapshotter};
pub use tls::platform_tls;

/// The failure of a worker, or of the store or model behind it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
