//! What `/healthz` answers. It is open to all, so it is made of fixed words, and quotes no error.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::serve::failure::{Code, Failure};

/// The server is doing its work.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub status: Readiness,
}

/// While it is `indexing`, a search first waits for the indexes to catch up with the log. While it is
/// `forgetting`, what was forgotten is hidden but still in some files.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Readiness {
    Ok,
    Indexing,
    Forgetting,
}

/// Some part of the server is not doing its work.
#[derive(Serialize, JsonSchema)]
pub struct Unhealthy {
    #[schemars(extend("const" = "failing"))]
    status: &'static str,
    /// What is wrong, by part: `log`, `reads`, `writes`, `forgetting` or `workers`.
    failing: BTreeMap<&'static str, String>,
    #[serde(flatten)]
    failure: Failure,
}

impl Unhealthy {
    pub fn new(failing: BTreeMap<&'static str, String>) -> Self {
        let failure = Failure::new(Code::Unavailable, Vec::from_iter(failing.values().cloned()).join("; "));
        Self { status: "failing", failing, failure: failure.hint("the server's log and `annals status` say more") }
    }
}

impl IntoResponse for Unhealthy {
    fn into_response(self) -> Response {
        let (status, headers) = self.failure.head();
        (status, headers, Json(self)).into_response()
    }
}
