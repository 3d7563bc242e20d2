//! The model server, and what its failures mean for the backlog.

use std::time::Duration;
use std::{env, thread};

use annals_net::{Client, Error, Method, Patience};
use annals_schemas::Invalid;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::ExtractError;

/// The variable that holds the server's key, if it wants one.
const KEY_VARIABLE: &str = "ANNALS_LLM_API_KEY";

pub(super) fn client(url: &str, timeout: Duration) -> Result<Client, Invalid> {
    if url.contains('@') {
        return Err(Invalid::new("consolidation.url", format!("it holds a password; put the key in {KEY_VARIABLE}")));
    }
    let client = Client::new("the model server", url, timeout);
    let client = client.map_err(|cause| Invalid::new("consolidation.url", cause.to_string()))?;
    let key = env::var_os(KEY_VARIABLE).map(|key| key.to_string_lossy().trim().to_owned());
    Ok(client.with_key("authorization", "Bearer ", key.filter(|key| !key.is_empty())))
}

/// The outcome of a request. It waits on a thread of its own, because a runtime cannot shut down while one of its
/// blocking threads hangs.
pub(super) async fn post(client: &Client, request: Value) -> Result<Result<Value, Error>, ExtractError> {
    let ((answer, answered), client) = (oneshot::channel(), client.clone());
    let ask = move || answer.send(client.request(Method::POST, "").patience(Patience::LONG).json(&request)).is_ok();
    let asking = thread::Builder::new().name("annals-llm".into()).spawn(ask);
    asking.map_err(|cause| ExtractError::Unavailable(cause.into()))?;
    answered.await.map_err(|cause| ExtractError::Unavailable(cause.into()))
}

/// Whether a failure is one message's, or would be any's.
pub(super) fn classify(error: Error) -> ExtractError {
    if error.may_be_about_input() || matches!(error, Error::TimedOut { .. }) {
        ExtractError::Message(error.into())
    } else {
        ExtractError::Unavailable(error.into())
    }
}
