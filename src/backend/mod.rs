//! Where a store keeps its log and its vector index, and how to supply a vector index of your own.
//!
//! The settings `backend` and `vectors` choose among [`LOGS`] and [`VECTOR_INDEXES`]. For any other vector database,
//! implement [`VectorIndex`] and pass it to [`Options::vector_index`](crate::Options::vector_index).

#[cfg(feature = "remote-embedder")]
pub(crate) mod embedder;
#[cfg(feature = "_http-index")]
mod http;
mod index;
#[cfg(feature = "pgvector")]
mod pgvector;
#[cfg(feature = "postgres")]
mod postgres;
mod select;

pub use index::{Filter, IndexError, IndexResult, Neighbour, Payload, Point, Stats, VectorIndex};
pub(crate) use select::{Backends, LOG_FILE, OwnIndex, Placement};
pub use select::{LOGS, VECTOR_INDEXES};

/// A server's address. It may hold credentials, so it comes from the environment and passes through no settings.
#[cfg(any(feature = "_http-index", feature = "postgres"))]
fn address(variable: &str) -> crate::Result<String> {
    crate::settings::secret(variable).ok_or_else(|| {
        crate::Error::new(crate::ErrorKind::Invalid, format!("{variable} is not set"))
            .with_hint("set it to the server's URL; a store never keeps one, since it may hold credentials")
    })
}
