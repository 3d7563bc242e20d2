//! What one user may know of a store: their own counts, and the state of the work that all share.

use std::collections::BTreeMap;

use annals::{Time, Usage, UserId};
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
    /// How many of those have been given up, by the reason, such as `refused`.
    given_up: BTreeMap<String, u64>,
    /// How fast they were read.
    episodes_per_second: Option<f64>,
    /// What each chat model has spent on them, failed calls included.
    tokens_spent: BTreeMap<String, TokensSpent>,
    /// How many attempts to read one have failed.
    failures: u64,
    /// When the last did. Its cause may quote anyone's episode, so only `annals status` shows that.
    last_error_time: Option<Time>,
}

/// How many tokens a model took and gave, by its server's count.
#[derive(Serialize, JsonSchema)]
struct TokensSpent {
    input: u64,
    output: u64,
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
    let annals::ConsolidationStatus {
        backlog,
        given_up,
        episodes_per_second,
        tokens_spent,
        failures,
        last_error_time,
        ..
    } = store.consolidation;
    let spent = |(model, Usage { input, output, .. })| (model, TokensSpent { input, output });
    let tokens_spent = tokens_spent.into_iter().map(spent).collect();
    Ok(Status {
        user: reader.id().clone(),
        episodes: wings.iter().map(|wing| wing.episodes).sum(),
        facts: facts.len(),
        bytes,
        version: env!("CARGO_PKG_VERSION"),
        embedding_model: store.embedding_model,
        pending_embeddings: store.pending_embeddings,
        consolidation: Consolidation {
            backlog,
            given_up,
            episodes_per_second,
            tokens_spent,
            failures,
            last_error_time,
        },
        projections: store.projections.iter().map(|it| Projection { name: it.name, lag: it.lag }).collect(),
    })
}
