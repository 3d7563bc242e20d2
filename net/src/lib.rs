//! The HTTP client that every part of Annals uses, with its one choice of proxy and its one retry policy.
//!
//! Everything here blocks. This crate is internal: depend on `annals`.

mod client;
mod error;
mod proxy;
mod retry;

pub use client::{BULK_FACTOR, Client, Redirects, Request, Response};
pub use error::{BadUrl, Error, without_credentials};
pub use proxy::{is_loopback, proxy_for};
pub use retry::{Patience, backoff, wait_until};
pub use ureq::http::{HeaderMap, Method, Uri};
