//! The integration tests, in one binary.

#![expect(clippy::unwrap_used, reason = "a helper that panics fails its test, which is the point")]

mod episodes;
mod facts;
mod forget;
mod import;
mod snapshot;
mod support;
