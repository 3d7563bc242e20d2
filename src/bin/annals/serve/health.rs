//! `/healthz`.

use annals::Memory;
use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::failure::Result;

/// The server is up, and can read its log.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: Readiness,
}

/// While it is `indexing`, a search first waits for the indexes to catch up with the log.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Readiness {
    Ok,
    Indexing,
}

pub async fn check(State(memory): State<Memory>) -> Result<Json<Health>> {
    Ok(Json(Health { status: if memory.is_nearly_indexed().await? { Readiness::Ok } else { Readiness::Indexing } }))
}
