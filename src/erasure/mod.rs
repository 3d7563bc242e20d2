//! Forgetting, in two steps.
//!
//! A [`Plan`] is recorded as tombstones, which hide what it names at once and survive a crash. The [scrub](scrub) then
//! removes it from every file. Any process can finish a scrub that another began.

mod edits;
mod plan;
mod retention;
mod scrub;
mod steps;
mod survey;

pub(crate) use edits::edits;
pub use plan::Forgotten;
pub(crate) use plan::{Facts, Plan};
pub(crate) use retention::{forget_expired, preview_expired};
pub(crate) use scrub::{scrub, scrub_and_hold, try_scrub};
pub use steps::UnfinishedForgetting;
