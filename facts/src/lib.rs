//! The facts of Annals. A model proposes, and code decides.
//!
//! `gate` cuts a message into clauses, and `resolve` makes each stand alone. An [`Extractor`] proposes facts from those,
//! and `grounding` keeps what the message bears out: [`read`] takes an episode through all four. [`Known`] links the
//! result to the user's other facts, and [`timeline`] works out when each held.
//! What is said to a coding agent is also read a whole `remark` at a time, for instructions and decisions.
//! [`pseudonyms`] take people out of facts that are to outlive their episodes.
//! This crate is internal: depend on `annals`.

mod abridge;
mod citation;
pub mod english;
mod extractor;
mod gate;
mod generative;
mod grounding;
mod linking;
mod local;
mod message;
mod pattern;
pub mod pseudonyms;
mod ranges;
mod reading;
mod remark;
mod resolve;
mod settings;
pub mod timeline;
mod vocabulary;

pub use abridge::{abridged, thirds};
pub use citation::{citation, cited};
pub use extractor::{BoxError, ExtractError, Extractor, NoAnswer, Pair, Proposal, Usage, Verdict};
pub use generative::Generative;
pub use grounding::ClauseOutcome;
pub use linking::{Known, LinkIndex};
pub use local::{LocalExtractor, Models};
pub use message::Message;
pub use reading::{Source, read};
pub use settings::{ExtractorKind, Settings};
pub use vocabulary::{Predicate, Statement, Vocabulary};
