//! Every route, and the checks that stand before each.

use std::sync::Arc;

use annals::Memory;
use axum::http::{HeaderValue, Method, header};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{any, get, post};
use axum::{Json, Router};

use super::admission::Admission;
use super::auth::{self, Auth};
use super::census::Census;
use super::failure::{Code, Failure};
use super::health::{self, Monitor};
use super::hosts::{self, Hosts};
use super::limits::Limits;
use super::metrics::{self, Metrics};
use super::{api, connection, inspector, mcp};

/// A page may load its own scripts and styles and call its own server, and cannot turn a string into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// A server `is_shared` if it is set up for other machines, whose requests a proxy may then make look local.
pub fn all(memory: Memory, auth: Auth, monitor: Arc<Monitor>, hosts: Hosts, is_shared: bool, limits: Limits) -> Router {
    let (census, auth, metrics) = (Census::new(memory.clone()), Arc::new(auth), Arc::new(Metrics::new()));
    let admission = Arc::new(Admission::new(memory, census.clone(), monitor.traffic.clone(), limits));
    let (operations, document) = api::build(admission.clone());

    let private = operations
        .merge(mcp::route(admission))
        .route("/v1/{*unknown}", any(unknown_route))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(from_fn_with_state(auth.clone(), auth::authenticate));
    let report = get(metrics::report).with_state((metrics.clone(), census));
    let report = if is_shared {
        report.route_layer(from_fn_with_state(auth.clone(), auth::authenticate))
    } else {
        report.route_layer(from_fn_with_state(auth.clone(), auth::authenticate_unless_local))
    };
    Router::new()
        .route("/healthz", get(health::whole).with_state(monitor.clone()))
        .route("/healthz/reads", get(health::reads).with_state(monitor))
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
