//! The key and the model with which facts are pseudonymised, by retention and in snapshots.

mod key;
mod pseudonymiser;

pub(crate) use key::{KEY_FILE, KeyFile};
pub(crate) use pseudonymiser::{Pseudonymiser, PseudonymiserParts};
