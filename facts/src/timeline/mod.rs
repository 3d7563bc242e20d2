//! From assertions to a timeline: which facts there are, and when each held. It is a pure function of one user's events.

mod claims;
mod graph;
mod names;
mod rules;
mod walk;

pub use claims::{AssertionId, LiveAssertions};
pub use graph::{Difference, Edge, Grounds, Timeline, id_begun_by};
pub use names::{overlap, words};
pub use walk::to_dot;
