//! The tokens of the HTTP API. They are kept beside a shared log, and otherwise in the store's folder.
//!
//! Only a token's hash is kept, and nothing is cached. A token is 256 random bits, which no one can find from a hash,
//! however fast that is to compute.

mod folder;
mod grant;
mod keeper;

pub(crate) use grant::secret;
pub use grant::{Grant, NewToken};
pub(crate) use keeper::Keeper;
