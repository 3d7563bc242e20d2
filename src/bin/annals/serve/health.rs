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

/// While it is `indexing`, a search first waits for the indexes to catch up with the log. While it is
/// `forgetting`, what was forgotten is hidden but still in some files; `annals status` says why.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Readiness {
    Ok,
    Indexing,
    Forgetting,
}

pub async fn check(State(memory): State<Memory>) -> Result<Json<Health>> {
    let status = match (memory.unfinished_forgetting().await?, memory.is_nearly_indexed().await?) {
        (Some(_), _) => Readiness::Forgetting,
        (None, false) => Readiness::Indexing,
        (None, true) => Readiness::Ok,
    };
    Ok(Json(Health { status }))
}
