//! `/mcp`: the tools of `annals mcp`, over streamable HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use axum::routing::post;
use rmcp::ErrorData;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;

use super::access::Client;
use super::admission::{Admission, Lane, MAX_BODY_BYTES, SMALL_BODY_BYTES};
use super::auth::Actor;
use crate::cli::mcp::{Caller, Effect, Server, mended};

/// It keeps no sessions, so each call stands on its own token, and none outlives a revocation or holds memory.
pub fn route(admission: Arc<Admission>) -> Router {
    let tools = Server::new(|call| {
        let caller = call.extensions.get::<Parts>().and_then(|request| request.extensions.get::<Caller>());
        caller.cloned().ok_or_else(|| ErrorData::internal_error("the call came with no caller", None))
    });
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        // The server checks hosts for every route alike.
        .disable_allowed_hosts();
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    let serve = move |actor: Actor, mut head: Parts, body: Body| async move {
        let mut received = admission.receive(actor, Lane::Read, body).await?;
        let lane = lane_of(&received.body);
        received.move_to(lane)?;
        let work = move |client: Client, body: Bytes| async move {
            head.extensions.insert(client.into_caller(lane == Lane::Write).await);
            let call = serde_json::from_slice(&body).ok().and_then(mended);
            let body = call.map_or(Body::from(body), |call| call.to_string().into());
            Ok(service.handle(Request::from_parts(head, body)).await.into_response())
        };
        received.run(work).await
    };
    Router::new().route("/mcp", post(serve))
}

/// A message that is too large to parse here, or is not understood, is taken for a write.
fn lane_of(body: &[u8]) -> Lane {
    let message = (body.len() <= SMALL_BODY_BYTES).then(|| serde_json::from_slice::<Value>(body).ok()).flatten();
    let Some(message) = message.filter(Value::is_object) else { return Lane::Write };
    match message["params"]["name"].as_str() {
        _ if message["method"] != "tools/call" => Lane::Read,
        Some("forget") => Lane::Job,
        Some(tool) if Effect::of(tool) == Effect::Reads => Lane::Read,
        _ => Lane::Write,
    }
}
