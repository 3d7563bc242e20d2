//! Snapshots: a store, or one user's part of it, as a folder of Parquet tables and a manifest.
//!
//! A snapshot is read from one view of the log, so writers go on meanwhile. It is written under another name and then
//! renamed, so it appears whole or not at all.

mod manifest;
mod own;
mod restore;
mod table;
mod take;

pub(crate) use own::{Own, replace_own};
pub use restore::Restored;
pub(crate) use restore::restore;
pub use take::SnapshotOptions;
pub(crate) use take::take;
