//! Turns episodes into facts. A model proposes, and code decides.
//!
//! `gate` finds what a message asserts, an [`Extractor`] proposes facts from that, `grounding` keeps those that the
//! message bears out, and the [`Consolidator`] records them.

mod consolidator;
mod dates;
mod extractor;
mod gate;
mod generative;
mod grounding;
mod pattern;
mod progress;
mod settings;
mod vocabulary;

pub use consolidator::{Backlog, Consolidator};
pub use extractor::{ExtractError, Extractor, Message, Proposal};
pub use generative::Generative;
pub use progress::{Progress, Tally};
pub use settings::{ExtractorKind, Settings};
pub use vocabulary::{Predicate, Statement, Vocabulary};
