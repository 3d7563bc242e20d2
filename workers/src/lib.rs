//! The background work of Annals: one lifecycle for every worker, and the consolidation of episodes into facts.
//!
//! Nothing here knows how a store is kept. Programs normally use these types through the `annals` crate.

mod lifecycle;

pub use lifecycle::{Failure, Step, Wake, Worker, Workers};

/// The failure of a worker, or of the store or model behind it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
