//! `/metrics`, for Prometheus. Labels come from the server's own names, never from a request or a memory.

use std::sync::Arc;
use std::time::{Duration, Instant};

use annals::Status;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::time::timeout;

use super::census::Census;
use super::failure::{Code, Failure, Result};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// How long a report waits for the store's counts, within the 10 s that Prometheus waits for it.
const PATIENCE: Duration = Duration::from_secs(5);

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    requests: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
    in_hand: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let seconds = Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 16)));
        Self { requests: Family::default(), seconds, in_hand: Gauge::default() }
    }
}

/// Counts a request as in hand until it is answered or abandoned.
struct InHand<'a>(&'a Gauge);

impl<'a> InHand<'a> {
    fn count(gauge: &'a Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for InHand<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

pub async fn observe(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
    let (started, _in_hand) = (Instant::now(), InHand::count(&metrics.in_hand));
    let response = next.run(request).await;
    let (status, took) = (response.status().as_u16(), started.elapsed());
    tracing::info!("{route} {status} in {took:.1?}");
    metrics.requests.get_or_create(&[("route", route.clone()), ("status", status.to_string())]).inc();
    metrics.seconds.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    response
}

pub async fn report(State((metrics, census)): State<(Arc<Metrics>, Census)>) -> Result<impl IntoResponse> {
    let status = timeout(PATIENCE, census.status()).await.ok().and_then(Result::ok);
    let mut registry = Registry::with_prefix("annals");
    registry.register("http_requests", "Requests answered", metrics.requests.clone());
    registry.register("http_request_duration_seconds", "Time to the start of a reply", metrics.seconds.clone());
    registry.register("http_requests_in_flight", "Requests in hand", metrics.in_hand.clone());
    registry.register("store_up", "Whether the store can be read", ConstGauge::new(i64::from(status.is_some())));
    status.iter().for_each(|status| describe_store(&mut registry, status));

    let mut text = String::new();
    encode(&mut text, &registry).map_err(|cause| Failure::new(Code::Internal, cause))?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
}

fn describe_store(registry: &mut Registry, status: &Status) {
    let Status { consolidation, projections, .. } = status;
    let gauges = [
        ("store_bytes", "The size of the store's folder", status.bytes as i64),
        ("episodes", "Episodes of all users", status.episodes as i64),
        ("embedding_backlog", "Episodes that are found only by keyword", status.pending_embeddings as i64),
        ("consolidation_backlog", "Episodes that are yet to be read for facts", consolidation.backlog as i64),
        ("consolidation_given_up", "Those that were given up", consolidation.given_up.values().sum::<u64>() as i64),
    ];
    for (name, help, value) in gauges {
        registry.register(name, help, ConstGauge::new(value));
    }
    registry.register("events", "Events written to the log", ConstCounter::new(status.events));
    registry.register(
        "consolidation_failures",
        "Failed readings of an episode",
        ConstCounter::new(consolidation.failures),
    );

    let tokens = Family::<Labels<2>, Counter>::default();
    for (model, usage) in &consolidation.tokens_spent {
        for (direction, spent) in [("input", usage.input), ("output", usage.output)] {
            tokens.get_or_create(&[("model", model.clone()), ("direction", direction.to_owned())]).inc_by(spent);
        }
    }
    registry.register("consolidation_tokens", "Tokens that chat models have spent", tokens);

    let lags = Family::<Labels<1>, Gauge>::default();
    for projection in projections {
        lags.get_or_create(&[("projection", projection.name.to_owned())]).set(projection.lag as i64);
    }
    registry.register("projection_lag_events", "Events since a projection was last committed", lags);
}
