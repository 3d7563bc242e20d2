//! What one user may know of a store: their own counts, and the state of the work that all share.

use annals::{Time, UserId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::operations::body::Nothing;
use crate::cli::serve::access::Reader;
use crate::cli::serve::failure::Result;

#[derive(Serialize, JsonSchema)]
pub struct Status {
    /// Whom the request acts for.
    user: UserId,
    /// How many episodes that user has.
    episodes: usize,
    /// How many of that user's facts hold now.
    facts: usize,
    /// How much the user stores, as the limit on that counts it.
    bytes: u64,
    /// The server's version.
    version: &'static str,
    /// The model behind search by meaning.
    embedding_model: String,
    /// How many episodes, of all users, cannot yet be found by meaning.
    pending_embeddings: usize,
    consolidation: Consolidation,
    projections: Vec<Projection>,
}

/// How far the episodes of all users have been read for facts.
#[derive(Serialize, JsonSchema)]
struct Consolidation {
    /// How many episodes wait to be read.
    backlog: usize,
    /// How fast they were read.
    episodes_per_second: Option<f64>,
    /// How many attempts to read one have failed.
    failures: u64,
    /// When the last did. Its cause may quote anyone's episode, so only `annals status` shows that.
    last_error_time: Option<Time>,
}

/// An index. Readers apply the latest events in memory, so its lag hides nothing.
#[derive(Serialize, JsonSchema)]
struct Projection {
    name: &'static str,
    /// How many events have come since its files were last written.
    lag: u64,
}

pub async fn status(reader: Reader, _: Nothing) -> Result<Status> {
    let (wings, facts, bytes) = (reader.wings().await?, reader.current_facts().await?, reader.size().await?);
    let store = reader.store_status().await?;
    let annals::ConsolidationStatus { backlog, episodes_per_second, failures, last_error_time, .. } =
        store.consolidation;
    Ok(Status {
        user: reader.id().clone(),
        episodes: wings.iter().map(|wing| wing.episodes).sum(),
        facts: facts.len(),
        bytes,
        version: env!("CARGO_PKG_VERSION"),
        embedding_model: store.embedding_model,
        pending_embeddings: store.pending_embeddings,
        consolidation: Consolidation { backlog, episodes_per_second, failures, last_error_time },
        projections: store.projections.iter().map(|it| Projection { name: it.name, lag: it.lag }).collect(),
    })
}
