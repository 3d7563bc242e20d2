//! Every route, and the checks that stand before each.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderValue, Method, header};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{any, get, post};
use axum::{Json, Router};

use super::admission::{self, Admission};
use super::auth::{self, Auth};
use super::failure::{Code, Failure};
use super::hosts::{self, Hosts};
use super::metrics::{self, Metrics};
use super::{api, connection, health, inspector, mcp};

/// Requests in hand at each route that needs no token. They count apart, so that a busy server is still seen to be up.
const OPEN_REQUESTS: usize = 64;

/// A page may load its own scripts and styles and call its own server, and cannot turn a string into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// A server `is_shared` if it is set up for other machines, whose requests a proxy may then make look local.
pub fn all(auth: Auth, hosts: Hosts, is_shared: bool, max_requests: usize, timeout: Duration) -> Router {
    let (memory, auth, metrics) = (auth.memory().clone(), Arc::new(auth), Arc::new(Metrics::new()));
    let admit = |admission| from_fn_with_state(Arc::new(admission), admission::admit);
    let open = || admit(Admission::for_strangers(OPEN_REQUESTS, timeout));
    let (operations, document) = api::build();

    let private = operations
        .merge(mcp::route())
        .route("/v1/{*unknown}", any(unknown_route))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(admit(Admission::for_clients(max_requests, timeout)))
        .route_layer(from_fn_with_state(auth.clone(), auth::authenticate));
    let report = get(metrics::report).with_state((metrics.clone(), memory.clone())).layer(open());
    let report = if is_shared {
        report.route_layer(from_fn_with_state(auth.clone(), auth::authenticate))
    } else {
        report.route_layer(from_fn_with_state(auth.clone(), auth::authenticate_unless_local))
    };
    Router::new()
        .route("/healthz", get(health::check).with_state(memory).layer(open()))
        .route("/metrics", report)
        .route("/openapi.json", get(Json(document)))
        .route("/inspector/sign-in", post(auth::sign_in).with_state(auth))
        .merge(inspector::routes())
        .method_not_allowed_fallback(wrong_method)
        .merge(private)
        .fallback(unknown_route)
        .layer(from_fn_with_state(Arc::new(hosts), hosts::check))
        .layer(from_fn_with_state(metrics, metrics::observe))
        .layer(map_response(protect))
        .layer(from_fn(connection::mark_busy))
}

async fn unknown_route() -> Failure {
    Failure::new(Code::NotFound, "there is no such route").hint("/openapi.json lists them")
}

async fn wrong_method(method: Method) -> Failure {
    Failure::new(Code::MethodNotAllowed, format!("this route does not take {method}"))
        .hint("every operation under /v1/ is a POST of a JSON object")
}

async fn protect(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // What is forgotten must not live on in a cache.
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
