//! When episodes are read for facts, and what becomes of those that fail.

mod consolidator;
mod history;

pub use consolidator::{Backlog, Consolidator};
pub use history::{History, Tally};
