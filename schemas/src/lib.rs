//! The vocabulary of Annals: ids, times, episodes, facts, and the events that the log is made of.
//!
//! This crate does no I/O. Programs normally use these types through the `annals` crate, which re-exports them.

mod episode;
mod event;
mod fact;
mod id;
mod invalid;
pub mod limits;
mod time;

pub use episode::{Embedding, Episode, Metadata, NewEpisode, Role};
pub use event::{Alias, Change, Event, Extraction, FORMAT_VERSION, Record, Revision, Statement, Withdrawal};
pub use fact::{Assertion, Origin, Stance};
pub use id::{EpisodeId, Seq, UserId};
pub use invalid::Invalid;
pub use time::Time;
