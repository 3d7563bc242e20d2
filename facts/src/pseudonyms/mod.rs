//! Pseudonyms for the people in facts, and for their addresses, contact details and identifiers.
//!
//! `details` and `addresses` are found by their shape or their `slots`, and `names` by a model and by `cues`. Then
//! a [`Mask`] puts a `pseudonym` in the place of each.

mod addresses;
mod cues;
mod details;
mod mask;
mod names;
mod pseudonym;
mod slots;
mod spans;
#[cfg(test)]
mod tests;

pub use details::kind_of;
pub use mask::Mask;
pub use pseudonym::{PseudonymKind, Pseudonyms, pseudonyms_in};
