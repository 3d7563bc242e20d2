//! From assertions to a timeline: which facts there are, and when each held. It is a pure function of one user's events.
//!
//! The rules are in `build` alone. To take in more events, `amend` runs them again on the claims that those have `ties` to.

mod amend;
mod build;
mod claims;
mod graph;
mod links;
mod live;
mod lookups;
mod names;
mod rules;
#[cfg(test)]
mod tests;
mod ties;
mod walk;

pub use claims::{AssertionId, claim_key, id_begun_by, statement_key};
pub(crate) use graph::Occasion;
pub use graph::{Edge, EntityId, Grounds, Serial, Timeline};
pub use links::restates;
pub use live::LiveAssertions;
pub use lookups::Difference;
pub use names::{overlap, words};
pub use walk::to_dot;
