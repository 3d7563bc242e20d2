//! JSON over HTTP to a backend's server, with failures that name the server and never its credentials.

#![cfg_attr(
    not(all(feature = "chroma", feature = "qdrant", feature = "remote-embedder")),
    allow(dead_code, reason = "each client uses a part")
)]

use std::time::Duration;

use annals_net::platform_tls;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::Agent;
use ureq::http::{Method, Request, StatusCode, Uri};

use crate::error::{Error, ErrorKind, Result};
use crate::redact::without_credentials;
use crate::settings::BULK_FACTOR;

const REPLY_BYTES: u64 = 256 << 20;
/// How much of a refusal's text is quoted.
const EXCERPT_BYTES: usize = 300;

/// A request's method, and how long it may take.
pub(crate) struct Call {
    method: Method,
    is_bulk: bool,
}

impl Call {
    pub const GET: Self = Self { method: Method::GET, is_bulk: false };
    pub const POST: Self = Self { method: Method::POST, is_bulk: false };
    pub const PUT: Self = Self { method: Method::PUT, is_bulk: false };
    pub const DELETE: Self = Self { method: Method::DELETE, is_bulk: false };

    pub fn in_bulk(self) -> Self {
        Self { is_bulk: true, ..self }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    message: String,
    kind: FaultKind,
}

#[derive(Debug)]
enum FaultKind {
    Unreachable,
    TimedOut,
    Refused { status: StatusCode, retry_after: Option<Duration> },
    Garbled,
}

impl Fault {
    pub fn is_not_found(&self) -> bool {
        matches!(self.kind, FaultKind::Refused { status: StatusCode::NOT_FOUND, .. })
    }

    /// If the same request may soon succeed, the least pause that the server wants first.
    pub fn retry_after(&self) -> Option<Duration> {
        match self.kind {
            FaultKind::Unreachable => Some(Duration::ZERO),
            FaultKind::Refused { status, retry_after } if status.as_u16() == 429 || status.is_server_error() => {
                Some(retry_after.unwrap_or_default())
            }
            FaultKind::Refused { .. } | FaultKind::TimedOut | FaultKind::Garbled => None,
        }
    }
}

pub(crate) struct Service {
    name: &'static str,
    agent: Agent,
    /// With any user and password, which the client sends as basic authentication.
    url: String,
    target: String,
    key: Option<(&'static str, String)>,
    credentials: Vec<String>,
    timeout: Duration,
}

impl Service {
    /// The server at `url`, which came from the variable or setting `source`.
    pub fn new(name: &'static str, source: &str, url: &str, timeout: Duration) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let malformed = || {
            Error::new(ErrorKind::Invalid, format!("{source} is not a server's URL"))
                .with_hint("write it as http://HOST:PORT or https://HOST, with a path if need be, and no query")
        };
        let uri: Uri = url.parse().map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(authority), None) =
            (uri.scheme_str(), uri.authority(), uri.query())
        else {
            return Err(malformed());
        };
        // A password with a slash in it has ended up in the path.
        if uri.path().contains('@') || url.contains('#') {
            return Err(malformed());
        }
        let (login, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let config = Agent::config_builder()
            .tls_config(platform_tls())
            .timeout_connect(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(Self {
            name,
            agent: config.build().into(),
            url: url.to_owned(),
            target: format!("{scheme}://{}{}", host.to_ascii_lowercase(), uri.path().trim_end_matches('/')),
            key: None,
            credentials: login.rsplit(':').take(1).filter(|it| !it.is_empty()).map(str::to_owned).collect(),
            timeout,
        })
    }

    /// Sends `key`, if there is one, in `header` after `prefix`.
    pub fn with_key(mut self, header: &'static str, prefix: &str, key: Option<String>) -> Self {
        self.key = key.as_ref().map(|key| (header, format!("{prefix}{key}")));
        self.credentials.extend(key);
        self
    }

    /// The URL without credentials.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// `body` is sent only with a method that takes one.
    pub fn send<T: DeserializeOwned>(&self, call: Call, path: &str, body: &impl Serialize) -> Result<T, Fault> {
        let timeout = self.timeout * if call.is_bulk { BULK_FACTOR } else { 1 };
        let (status, retry_after, reply) =
            self.exchange(call.method, path, body, timeout).map_err(|cause| match cause {
                ureq::Error::Timeout(_) => {
                    self.fault(FaultKind::TimedOut, &format!("gave no answer within {} s", timeout.as_secs()))
                }
                cause => self.fault(FaultKind::Unreachable, &format!("cannot be reached: {cause}")),
            })?;
        if status.is_success() {
            let garbled =
                |cause| self.fault(FaultKind::Garbled, &format!("gave an answer that makes no sense: {cause}"));
            return serde_json::from_str(&reply).map_err(garbled);
        }
        // A server may quote a part of the key that it refuses.
        let reason = if matches!(status.as_u16(), 401 | 403) { "check the credentials" } else { &reply };
        Err(self.fault(FaultKind::Refused { status, retry_after }, &format!("answered {status}: {reason}")))
    }

    fn exchange(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
        timeout: Duration,
    ) -> Result<(StatusCode, Option<Duration>, String), ureq::Error> {
        let body = if matches!(method, Method::POST | Method::PUT) { serde_json::to_vec(body)? } else { Vec::new() };
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self.key.iter().fold(request, |request, (header, value)| request.header(*header, value));
        let request = request.header("content-type", "application/json").body(body)?;
        let mut response =
            self.agent.run(self.agent.configure_request(request).timeout_global(Some(timeout)).build())?;
        let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let reply = response.body_mut().with_config().limit(REPLY_BYTES).lossy_utf8(true).read_to_string()?;
        Ok((response.status(), seconds.map(Duration::from_secs), reply))
    }

    fn fault(&self, kind: FaultKind, what: &str) -> Fault {
        let what = without_credentials(what, &self.credentials);
        let what = what[..what.floor_char_boundary(EXCERPT_BYTES)].replace(char::is_control, " ");
        Fault { message: format!("{} at {} {}", self.name, self.target, what.trim_end()), kind }
    }
}
