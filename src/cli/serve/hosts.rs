//! Keeps other sites' pages away, by a request's `Host` and `Origin`.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Uri, header};
use axum::middleware::Next;
use axum::response::Response;

use super::failure::{Code, Failure, Result};

/// The names that the server answers to, besides `localhost` and addresses, which no other site can point at it.
pub struct Hosts(Vec<String>);

impl Hosts {
    pub fn new(names: Vec<String>) -> Self {
        Self(names)
    }

    fn is_listed(&self, host: &Authority) -> bool {
        self.0.iter().any(|name| name.eq_ignore_ascii_case(host.host()))
    }

    fn is_ours(&self, host: &Authority) -> bool {
        let is_address = host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        is_address || host.host().eq_ignore_ascii_case("localhost") || self.is_listed(host)
    }

    /// A proxy may change `Host`, and leaves `Origin` as the name that it serves.
    fn is_own_page(&self, origin: &HeaderValue, host: &Authority) -> bool {
        let origin = Uri::try_from(origin.as_bytes()).ok().filter(|origin| origin.scheme().is_some());
        origin.as_ref().and_then(Uri::authority).is_some_and(|origin| origin == host || self.is_listed(origin))
    }
}

/// Parses a flag's host name.
pub fn name(text: &str) -> Result<String, &'static str> {
    let host = text.parse::<Authority>().ok().filter(|host| host.host() == text && !text.contains('*'));
    host.map(|host| host.to_string()).ok_or("give one name, with no scheme or port, such as memory.example.com")
}

pub async fn check(State(hosts): State<Arc<Hosts>>, request: Request, next: Next) -> Result<Response> {
    let host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(|host| hosts.is_ours(host)) else {
        return Err(Failure::new(Code::Forbidden, "the Host header is not a name of this server")
            .hint("use its address, or start it with --allow-host NAME"));
    };
    if !request.headers().get_all(header::ORIGIN).iter().all(|origin| hosts.is_own_page(origin, &host)) {
        return Err(Failure::new(
            Code::Forbidden,
            "the Origin header names another site, whose pages may not call this one",
        ));
    }
    Ok(next.run(request).await)
}
