//! What each session came to. A digest is a pure function of a session's live episodes, and is stored nowhere.

mod call;
mod commits;
mod digest;
mod exchange;
mod failure;
mod fixes;
mod listing;
mod open;
mod passing;
mod pattern;
mod prose;
mod remark;
mod report;
mod request;
mod stance;
mod task;

pub use commits::Commit;
pub use digest::SessionDigest;
pub use fixes::Fix;
pub(crate) use listing::list;
pub use listing::{SessionPage, SessionQuery};
pub use open::{LooseEnd, LooseEndKind};
pub use remark::Remark;
pub use task::{EditedFile, Task};
pub(crate) use {
    failure::telling_line,
    passing::{is_passing, is_status},
    prose::{clip, terms},
    report::{lasting, tells_of_a_change},
    request::{is_a_polite_order, leans_back, subject},
    stance::{is_tentative, objection},
};
