//! The background work of Annals: one lifecycle for every worker, and when each job runs.
//!
//! Nothing here knows how a store is kept. This crate is internal: depend on `annals`, and on what it re-exports from
//! here. The rest may change in any release.

mod consolidation;
mod lifecycle;
mod retention;
mod snapshots;

pub use annals_facts::BoxError;
pub use consolidation::{Backlog, Consolidator, History, Tally};
pub use lifecycle::{Failure, Step, Wake, Worker, Workers, with_causes};
pub use retention::{Expiring, Purger, Retention, Term};
pub use snapshots::{Archive, Archived, Schedule, Snapshotter};
