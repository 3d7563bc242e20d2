//! Requests to one server.

use std::io::{ErrorKind, Read};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::{self, HeaderMap, Method, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::retry::pause_asked;
use crate::{BadUrl, Error, Patience, proxy_for, without_credentials};

/// How many times its time-out a server is given for a large request.
pub const BULK_FACTOR: u32 = 12;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
const REPLY_BYTES: u64 = 256 << 20;
/// How much of a refusal is read, and how much of that is quoted.
const REFUSAL_BYTES: u64 = 64 << 10;
const EXCERPT_BYTES: usize = 300;

/// An answer whose body is yet to be read.
pub type Response = http::Response<Body>;

/// A server. Clones share its connections, and what is known of it.
#[derive(Clone)]
pub struct Client {
    name: &'static str,
    agent: Agent,
    /// With any user and password, which are sent as basic authentication.
    url: Uri,
    target: String,
    keys: Vec<(&'static str, String)>,
    credentials: Vec<String>,
    timeout: Duration,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    has_answered: bool,
    paused_until: Option<Instant>,
}

impl Client {
    /// The server at `url`, which errors call `name`, and which may take `timeout` over a request.
    pub fn new(name: &'static str, url: &str, timeout: Duration) -> Result<Self, BadUrl> {
        let text = url.trim();
        let url: Uri = text.parse().map_err(|_| BadUrl)?;
        let (Some(scheme @ ("http" | "https")), Some(authority), None) =
            (url.scheme_str(), url.authority(), url.query())
        else {
            return Err(BadUrl);
        };
        // A password with a slash in it has ended up in the path.
        if url.path().contains('@') || text.contains('#') {
            return Err(BadUrl);
        }
        let (login, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let to_connect = Some(CONNECT_TIMEOUT.min(timeout / 2));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("annals/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(to_connect)
            .timeout_connect(to_connect)
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(Self {
            name,
            agent: config.build().into(),
            target: format!("{scheme}://{}{}", host.to_ascii_lowercase(), url.path().trim_end_matches('/')),
            keys: Vec::new(),
            credentials: login.rsplit(':').take(1).filter(|it| !it.is_empty()).map(str::to_owned).collect(),
            timeout,
            state: Arc::default(),
            url,
        })
    }

    /// Sends `key`, if there is one, in `header` after `prefix`, and to no other server.
    pub fn with_key(mut self, header: &'static str, prefix: &str, key: Option<String>) -> Self {
        self.keys.extend(key.as_ref().map(|key| (header, format!("{prefix}{key}"))));
        self.credentials.extend(key);
        self
    }

    /// The URL without credentials.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// A request for `path` below the URL. Unless told otherwise, it is made once and follows no redirect.
    pub fn request(&self, method: Method, path: &str) -> Request<'_> {
        Request {
            client: self,
            method,
            url: format!("{}{path}", self.url.to_string().trim_end_matches('/')),
            headers: Vec::new(),
            timeout: self.timeout,
            patience: Patience::NONE,
        }
    }

    fn server(&self) -> String {
        format!("{} at {}", self.name, self.target)
    }

    fn is_at(&self, url: &Uri) -> bool {
        url.scheme() == self.url.scheme() && url.authority() == self.url.authority()
    }

    fn unreachable(&self, cause: impl Into<ureq::Error>) -> Error {
        Error::Unreachable { server: self.server(), source: cause.into() }
    }

    fn refusal(&self, response: Response) -> Error {
        let (status, pause) = (response.status(), pause_asked(response.headers(), Timestamp::now()));
        let mut body = Vec::new();
        // The status is the news, even if its explanation is cut off.
        response.into_body().into_reader().take(REFUSAL_BYTES).read_to_end(&mut body).ok();
        let words = without_credentials(&String::from_utf8_lossy(&body), &self.credentials);
        let reason = match (status.as_u16(), words.trim()) {
            // A server may quote a part of the key that it refuses.
            (401, _) => "check the credentials".into(),
            (403, _) => "check the credentials, their permissions and any quota".into(),
            (_, "") => "it gave no reason".into(),
            (_, words) => words[..words.floor_char_boundary(EXCERPT_BYTES)].replace(char::is_control, " "),
        };
        let error = Error::Refused { server: self.server(), status, pause, source: reason.into() };
        if let Some(pause) = error.least_pause().filter(|pause| !pause.is_zero()) {
            let mut state = self.state.lock();
            state.paused_until = state.paused_until.max(Some(Instant::now() + pause));
        }
        error
    }
}

/// Which redirects are followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Redirects {
    /// Those within the server. Any other is the answer.
    Within,
    /// All.
    Anywhere,
}

/// A request that is yet to be made.
#[must_use]
pub struct Request<'a> {
    client: &'a Client,
    method: Method,
    url: String,
    headers: Vec<(&'static str, String)>,
    timeout: Duration,
    patience: Patience,
}

impl Request<'_> {
    /// Adds a header.
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Has it made again while the server is away or busy.
    pub fn patience(self, patience: Patience) -> Self {
        Self { patience, ..self }
    }

    /// Gives it the time and the patience of a large one.
    pub fn in_bulk(self) -> Self {
        Self { timeout: self.timeout * BULK_FACTOR, patience: Patience::LONG, ..self }
    }

    /// Sends `body`, if the method takes one, and reads the answer, of which an empty one is `null`. The time-out is for
    /// a whole attempt.
    pub fn json<T: DeserializeOwned>(self, body: &impl Serialize) -> Result<T, Error> {
        self.json_with_headers(body).map(|(reply, _)| reply)
    }

    /// Like [`json`](Self::json), and gives the answer's headers too.
    pub fn json_with_headers<T: DeserializeOwned>(self, body: &impl Serialize) -> Result<(T, HeaderMap), Error> {
        let client = self.client;
        let body = matches!(self.method, Method::POST | Method::PUT).then(|| serde_json::to_vec(body));
        let body = body.transpose().map_err(|cause| client.unreachable(cause))?.unwrap_or_default();
        let url = self.url.parse().map_err(|cause| client.unreachable(http::Error::from(cause)))?;
        let (reply, headers) = self.retrying(|| match self.send(&url, Some(&body))? {
            response if response.status().is_success() => {
                let (head, body) = response.into_parts();
                let reply = body.into_with_config().limit(REPLY_BYTES).read_to_vec().map_err(|it| self.failure(it))?;
                Ok((reply, head.headers))
            }
            response => Err(client.refusal(response)),
        })?;
        let reply = serde_json::from_slice(if reply.is_empty() { b"null" } else { &reply });
        Ok((reply.map_err(|source| Error::Garbled { server: client.server(), source })?, headers))
    }

    /// Gives the answer to be read. The time-out is for each silence, since a download may need an hour.
    pub fn stream(self, redirects: Redirects) -> Result<Response, Error> {
        let client = self.client;
        self.retrying(|| {
            let mut location = self.url.clone();
            for _ in 0..=MAX_REDIRECTS {
                let url: Uri = location.parse().map_err(|_| client.unreachable(ureq::Error::RedirectFailed))?;
                let response = self.send(&url, None)?;
                let next = response.headers().get("location").and_then(|location| location.to_str().ok());
                location =
                    match (next.filter(|_| response.status().is_redirection()), url.scheme().zip(url.authority())) {
                        (Some(path), Some((scheme, host))) if path.starts_with('/') => {
                            format!("{scheme}://{host}{path}")
                        }
                        (Some(elsewhere), _) if redirects == Redirects::Anywhere => elsewhere.to_owned(),
                        _ => return Ok(response),
                    };
            }
            Err(client.unreachable(ureq::Error::TooManyRedirects))
        })
    }

    fn retrying<T>(&self, attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        let mut has_met_500 = false;
        self.patience.retry(attempt, |error| match error {
            // A server that has answered may be restarting. Nobody should wait for one that was never there.
            Error::Unreachable { source: ureq::Error::Io(cause), .. }
                if cause.kind() == ErrorKind::ConnectionRefused =>
            {
                self.client.state.lock().has_answered.then_some(Duration::ZERO)
            }
            // Model servers say this of an input that they cannot handle, so it gets only a second chance.
            _ if error.status() == Some(500) && mem::replace(&mut has_met_500, true) => None,
            _ => error.least_pause(),
        })
    }

    /// One exchange, through the proxy for this very URL.
    fn send(&self, url: &Uri, json: Option<&[u8]>) -> Result<Response, Error> {
        let client = self.client;
        if let Some(left) = client.state.lock().paused_until.and_then(|it| it.checked_duration_since(Instant::now())) {
            return Err(Error::Paused { server: client.server(), left });
        }
        let headers = self.headers.iter().chain(client.keys.iter().filter(|_| client.is_at(url)));
        let request = http::Request::builder().method(&self.method).uri(url);
        let request = headers.fold(request, |request, (name, value)| request.header(*name, value));
        let (agent, proxy, timeout) = (&client.agent, proxy_for(url)?, Some(self.timeout));
        let exchange = || match json {
            Some(json) => {
                let request = request.header("content-type", "application/json").body(json)?;
                agent.run(agent.configure_request(request).proxy(proxy).timeout_global(timeout).build())
            }
            None => {
                let request = agent.configure_request(request.body(())?).proxy(proxy);
                agent.run(request.timeout_per_read(timeout).timeout_per_write(timeout).build())
            }
        };
        let response = exchange().map_err(|cause| self.failure(cause))?;
        client.state.lock().has_answered = true;
        if response.status().as_u16() >= 400 { Err(client.refusal(response)) } else { Ok(response) }
    }

    fn failure(&self, cause: ureq::Error) -> Error {
        match cause {
            ureq::Error::Timeout(phase) if !matches!(phase, ureq::Timeout::Resolve | ureq::Timeout::Connect) => {
                Error::TimedOut { server: self.client.server(), timeout: self.timeout }
            }
            cause => self.client.unreachable(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    #[test]
    fn a_pause_that_is_too_long_to_wait_holds_for_later_requests() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = Client::new("it", &format!("http://{}", listener.local_addr().unwrap()), Duration::from_secs(60));
        let client = client.unwrap().with_key("api-key", "", Some("s3cret".into()));
        thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(b"HTTP/1.1 429 Busy\r\nretry-after: 600\r\ncontent-length: 9\r\n\r\nno s3cret").unwrap();
        });
        let ask = || client.clone().request(Method::GET, "/").in_bulk().stream(Redirects::Within).unwrap_err();
        let refusal = ask();
        assert_eq!((refusal.status(), refusal.source().unwrap().to_string()), (Some(429), "no [credential]".into()));
        assert!(matches!(ask(), Error::Paused { .. }));
    }
}
