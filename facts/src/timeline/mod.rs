//! From assertions to a timeline: which facts there are, and when each held. It is a pure function of one user's events.

mod build;
mod claims;
mod graph;
mod links;
mod names;
mod rules;
mod walk;

pub use build::id_begun_by;
pub(crate) use claims::claim_key;
pub use claims::{AssertionId, LiveAssertions};
pub(crate) use graph::Occasion;
pub use graph::{Difference, Edge, Grounds, Timeline};
pub use links::restates;
pub use names::{overlap, words};
pub use walk::to_dot;
