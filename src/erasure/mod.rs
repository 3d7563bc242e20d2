//! Forgetting, in two steps.
//!
//! A [`Plan`] is recorded as tombstones, which hide what it names at once and survive a crash. The [scrub](scrub) then
//! removes it from every file. Any process can finish a scrub that another began.

mod expiry;
mod fact;
mod moves;
mod notices;
mod parts;
mod plan;
mod reclaim;
mod remains;
mod restating;
mod retention;
mod scrub;
mod steps;
mod superseded;
mod survey;
mod user;

pub(crate) use expiry::Expiries;
pub(crate) use fact::plan_fact;
pub use fact::{ForgottenFact, Mentions};
pub(crate) use notices::Notices;
pub(crate) use parts::{SCRATCH_FOLDER, ScrubbedParts};
pub use plan::Forgotten;
pub(crate) use plan::Plan;
pub use reclaim::Reclaimed;
pub(crate) use reclaim::Reclamation;
pub(crate) use restating::restate_wing;
pub(crate) use retention::{Retaining, expired_and_unread, forget_expired, preview_expired};
pub(crate) use scrub::{scrub, scrub_and_hold, try_scrub};
pub use steps::UnfinishedForgetting;
pub(crate) use user::remove_files_of;
