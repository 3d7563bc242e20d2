//! Snapshots: a store, or one user's part of it, as Parquet tables and a manifest, in a folder or in S3.
//!
//! A snapshot is read from one view of the log, so writers go on meanwhile. It is written as a draft and then
//! published, so it appears whole or not at all.

mod amend;
mod archive;
mod contents;
mod location;
mod manifest;
mod parts;
mod pseudonymised;
mod restore;
mod rewrite;
pub(crate) mod schedule;
mod splice;
mod survivors;
mod table;
mod take;

pub(crate) use parts::Snapshots;
pub(crate) use pseudonymised::take_pseudonymised;
pub(crate) use restore::restore;
pub(crate) use survivors::Request;
pub use take::SnapshotOptions;
pub(crate) use take::take;
