//! Keeping stores alike through a folder or a bucket that holds only ciphertext.
//!
//! Each machine adds numbered [files](file) of [items](crate::items) and notices, and reads the others'. No file ever
//! changes under its name: erasure writes another, and deletes the first. Reading or sending a thing twice does no harm,
//! so all that a store remembers of a target only saves work, and every doubt is settled by going through it all again.

mod exchange;
mod file;
mod joining;
mod key;
mod known;
mod members;
mod membership;
mod options;
mod parts;
mod purge;
mod receive;
mod report;
mod run;
mod scope;
mod send;
mod target;
mod vectors;

pub use key::SyncKey;
pub(crate) use membership::Membership;
pub use options::SyncOptions;
pub(crate) use parts::SyncParts;
pub use report::{SyncProblem, SyncTarget, Synced};
pub(crate) use run::{leave, sync};
