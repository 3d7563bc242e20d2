//! The facts of Annals. A model proposes, and code decides.
//!
//! `gate` finds what a message asserts, an [`Extractor`] proposes facts from that, and `grounding` keeps those that the
//! message bears out. [`read`] takes an episode through all three, and [`timeline`] makes facts of what is left.
//! This crate is internal: depend on `annals`.

mod dates;
mod extractor;
mod gate;
mod generative;
mod grounding;
mod local;
mod pattern;
mod reading;
mod settings;
pub mod timeline;
mod vocabulary;

pub use extractor::{BoxError, ExtractError, Extractor, Message, Proposal};
pub use generative::Generative;
pub use local::LocalExtractor;
pub use reading::read;
pub use settings::{ExtractorKind, Settings};
pub use vocabulary::{Predicate, Statement, Vocabulary};
