//! The vocabulary of Annals: ids, times, episodes, facts, and the events that the log is made of.
//!
//! This crate does no I/O, and is internal: depend on `annals`, and on what it re-exports from here. The other Rust
//! types may change in any release. Their JSON and Arrow forms change only with [`FORMAT_VERSION`].

mod assertion;
mod episode;
mod erasure;
mod event;
mod fact;
mod id;
mod invalid;
pub mod item;
#[cfg(test)]
mod json_schemas;
mod kind;
pub mod limits;
mod manifest;
pub mod name;
mod project;
pub mod table;
mod time;

pub use assertion::{Assertion, Link, Origin, Relation, Stance};
pub use episode::{Embedding, Episode, Metadata, NewEpisode, Role};
pub use erasure::{ErasedKeys, Erasure, ItemName, Notice, Reason, Rewording, Tombstone};
pub use event::{
    Alias, Arrival, Change, Changed, Descent, Event, Extraction, FORMAT_VERSION, Pin, Record, Revision, Statement,
    Withdrawal,
};
pub use fact::{Ending, Evidence, Explanation, Fact};
pub use id::{EpisodeId, EventId, FactId, Id, Seq, ShortId, UserId};
pub use invalid::Invalid;
pub use kind::FactKind;
pub use manifest::{EmbeddingModel, LogPosition, Manifest, TableFile};
pub use project::{Mark, Noted, Pause, ProjectNote, Tie};
pub use time::{Time, phrase};
