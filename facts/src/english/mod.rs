//! As much of English as it takes to cut a message into clauses and to put them in the third person. It needs no model.

pub(crate) mod grammar;
mod people;
pub mod tagger;
mod tagging;
mod verbs;
mod words;

pub(crate) use people::{Mention, is_a_common_name, is_plain_word, is_relation, mentions, name_at};
pub(crate) use tagging::tagged;
pub(crate) use verbs::{first_person, third_person};
pub use words::{Tag, Word, content_stems, is_common, split, stem};
pub(crate) use words::{abbreviation, implied, is_english, joined, ordinal};
