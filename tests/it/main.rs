//! The integration tests, in one binary.

#![expect(clippy::unwrap_used, reason = "a helper that panics fails its test, which is the point")]

#[cfg(all(unix, feature = "chroma", feature = "pgvector", feature = "qdrant", feature = "remote-embedder"))]
mod backends;
mod completions;
mod consolidation;
mod context;
mod episodes;
mod facts;
mod faults;
mod forget;
mod formats;
mod generative;
mod hooks;
mod import;
mod learning;
mod mcp;
mod mock;
#[cfg(feature = "s3")]
mod s3;
mod scale;
mod search;
#[cfg(feature = "serve")]
#[cfg(unix)]
mod sentences;
mod serve;
mod setup;
mod snapshot;
mod spelling;
mod story;
mod support;
mod time_zone;
