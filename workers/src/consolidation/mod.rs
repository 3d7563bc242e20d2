//! When episodes are read for facts, and what becomes of those that fail.

mod consolidator;
mod progress;

pub use consolidator::{Backlog, Consolidator};
pub use progress::{Progress, Tally};
