//! `/mcp`: the tools of `annals mcp`, over streamable HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::request::Parts;
use axum::middleware::map_request;
use axum::routing::post_service;
use rmcp::ErrorData;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::admission::MAX_BODY_BYTES;
use super::auth::Client;
use crate::mcp::{Caller, Server, mended};

/// It keeps no sessions, so each call stands on its own token, and none outlives a revocation or holds memory.
pub fn route() -> Router {
    let tools = Server::new(|call| {
        let client = call.extensions.get::<Parts>().and_then(|request| request.extensions.get::<Client>());
        let client = client.ok_or_else(|| ErrorData::internal_error("the call came with no client", None))?;
        Ok(Caller { user: client.user.clone(), wing: None, store: None })
    });
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        // The server checks hosts for every route alike.
        .disable_allowed_hosts();
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    // Admission has bounded the body.
    Router::new().route("/mcp", post_service(service)).route_layer(map_request(mend)).layer(DefaultBodyLimit::disable())
}

async fn mend(head: Parts, body: Bytes) -> Request {
    let call = serde_json::from_slice(&body).ok().and_then(mended);
    Request::from_parts(head, call.map_or(Body::from(body), |call| call.to_string().into()))
}
