//! The integration tests, in one binary.

#![expect(clippy::unwrap_used, reason = "a helper that panics fails its test, which is the point")]

#[cfg(all(
    unix,
    feature = "chroma",
    feature = "pgvector",
    feature = "pinecone",
    feature = "qdrant",
    feature = "remote-embedder",
    feature = "weaviate"
))]
mod backends;
mod clients;
mod completions;
mod consolidation;
mod context;
mod episodes;
mod facts;
mod faults;
mod filters;
mod forget;
mod formats;
mod generative;
mod hooks;
mod hosted;
mod import;
mod injection;
mod learning;
mod lifecycle;
#[cfg(all(unix, feature = "serve"))]
mod manual;
mod mcp;
mod mock;
mod projects;
mod rules;
#[cfg(feature = "s3")]
mod s3;
mod scale;
mod search;
mod sentences;
#[cfg(all(unix, feature = "serve"))]
mod serve;
mod sessions;
mod setup;
mod snapshot;
mod spelling;
mod standing;
mod story;
mod support;
mod sync;
mod tenants;
mod time_zone;
