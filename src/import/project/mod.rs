//! Which project a conversation or a file belongs to, and whether it is captured.
//!
//! A folder is first made into a [`place`], from the disk and the transcript alone. The log's [`notes`] then tie the
//! place's [`marks`] to a wing, and list its [`pauses`].

mod carry_over;
mod filing;
mod git_output;
mod marks;
mod notes;
mod origin;
mod pauses;
mod place;
mod refile;
mod remote;
mod repository;
mod ties;
mod workplace;

pub use filing::{CaptureScope, Project};
pub(crate) use filing::{Filing, Noting, Projects};
pub(crate) use origin::of_note as workplace_of_note;
pub use pauses::NO_CAPTURE_FILE;
pub(crate) use pauses::Pauses;
pub(crate) use refile::{FORMER_WINGS, note_former_wing};
pub(crate) use workplace::{Workplace, folder_name, former_wing};
