//! The HTTP client that every part of Annals uses.
//!
//! This crate is internal: depend on `annals`.

mod retry;
mod tls;

pub use retry::backoff;
pub use tls::platform_tls;
