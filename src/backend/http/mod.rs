//! The vector indexes that are reached over HTTP, and what their adapters share.

#![cfg_attr(
    not(all(feature = "chroma", feature = "pinecone", feature = "qdrant", feature = "weaviate")),
    allow(dead_code, reason = "no one adapter uses all that they share")
)]

#[cfg(feature = "chroma")]
pub(super) mod chroma;
mod condition;
#[cfg(feature = "pinecone")]
pub(super) mod pinecone;
#[cfg(feature = "qdrant")]
pub(super) mod qdrant;
#[cfg(feature = "weaviate")]
pub(super) mod weaviate;

use std::sync::Arc;
use std::time::Duration;

use annals_net::{Client, Request};
use serde::de::DeserializeOwned;

use super::{IndexResult, VectorIndex};
use crate::error::{Error, ErrorKind, Result};

/// An index on the server that the environment names.
pub(super) trait Adapter: VectorIndex + Sized {
    /// It does not connect until it is used.
    fn new(collection: &str, timeout: Duration) -> Result<Self>;

    /// The server's address, without credentials.
    fn target(&self) -> String;
}

/// An index, with its server's address.
pub(super) fn open<A: Adapter>(collection: &str, timeout: Duration) -> Result<(Option<String>, Arc<dyn VectorIndex>)> {
    A::new(collection, timeout).map(|index| (Some(index.target()), Arc::new(index) as _))
}

/// A client for the server whose address is in `variable`.
fn client(name: &'static str, variable: &str, timeout: Duration) -> Result<Client> {
    Client::new(name, &super::address(variable)?, timeout)
        .map_err(|cause| Error::new(ErrorKind::Invalid, format!("{variable} is not a server's URL: {cause}")))
}

/// The answer to a request without a body, or none if it is 404.
fn if_found<T: DeserializeOwned>(request: Request) -> IndexResult<Option<T>> {
    match request.json(&()) {
        Err(error) if error.status() == Some(404) => Ok(None),
        answer => Ok(Some(answer?)),
    }
}
