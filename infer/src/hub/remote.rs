//! The Hugging Face hub's file protocol.

use std::env;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use annals_net::platform_tls;
use ring::digest;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use crate::error::{ModelError, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence. A whole download has no limit, since a slow line may need an hour.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

pub(super) struct Remote {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
}

impl Remote {
    /// `None` if the environment forbids downloads.
    pub(super) fn from_env() -> Option<Self> {
        let setting = |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let is_on = |value: String| matches!(value.to_lowercase().as_str(), "1" | "on" | "true" | "yes");
        if setting("HF_HUB_OFFLINE").is_some_and(is_on) {
            return None;
        }
        Some(Self::new(setting("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co"), setting("HF_TOKEN")))
    }

    pub(super) fn new(endpoint: &str, token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .tls_config(platform_tls())
            .user_agent(concat!("annals/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(STALL_TIMEOUT))
            .timeout_per_write(Some(STALL_TIMEOUT));
        Self { agent: config.build().new_agent(), endpoint: endpoint.trim_end_matches('/').into(), token }
    }

    /// Describes `file` at `revision`, or gives `None` if there is no such file.
    pub(super) fn look_up<'a>(
        &'a self,
        model: &'a str,
        revision: &str,
        file: &'a str,
    ) -> Result<Option<RemoteFile<'a>>> {
        let fail = |cause: &dyn Display| failure(model, file, cause);
        let mut url = format!("{}/{model}/resolve/{revision}/{file}", self.endpoint);
        for _ in 0..=MAX_REDIRECTS {
            let request = self.prepare(self.agent.head(&url)).config().max_redirects(0).build();
            let response = request.call().map_err(|cause| fail(&cause))?;
            let header = |name| header(&response, name);
            match response.status().as_u16() {
                404 => return Ok(None),
                status @ (401 | 403) => return Err(ModelError::Refused { model: model.into(), status }),
                400.. => return Err(fail(&format!("the hub answered {}", response.status()))),
                _ => {}
            }
            // The hub describes a large file in its redirect to another host, and others where its redirects end.
            if let Some(path) = header("location").filter(|location| location.starts_with('/')) {
                url = format!("{}{path}", self.endpoint);
                continue;
            }
            let commit = header("x-repo-commit").filter(|commit| is_commit(commit));
            let hash = header("x-linked-etag").or(header("etag"));
            let hash = hash.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
            let hash = hash.filter(|hash| is_hex(hash, SHA1_DIGITS) || is_hex(hash, SHA256_DIGITS));
            let size = header("x-linked-size").or(header("content-length")).and_then(|size| size.parse().ok());
            let (Some(commit), Some(hash), Some(size)) = (commit, hash, size) else {
                return Err(fail(&"the answer lacks a commit, hash or size, so it is not from a model hub"));
            };
            let (commit, hash) = (commit.into(), hash.into());
            return Ok(Some(RemoteFile { remote: self, url, model, file, commit, hash, size }));
        }
        Err(fail(&"too many redirects"))
    }

    fn prepare(&self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        let request = request.header("accept-encoding", "identity");
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }
}

/// A file on the hub. Its `commit` and `hash` are hexadecimal, so they are safe in paths.
pub(super) struct RemoteFile<'a> {
    remote: &'a Remote,
    url: String,
    model: &'a str,
    pub file: &'a str,
    pub commit: String,
    pub hash: String,
    pub size: u64,
}

impl RemoteFile<'_> {
    /// The contents from `offset` on or, if the server cannot resume, from the start; and which of the two it is.
    pub(super) fn read_from(&self, offset: u64) -> Result<(u64, impl Read + use<>)> {
        let mut request = self.remote.prepare(self.remote.agent.get(&self.url));
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        let response = request.call().map_err(|cause| self.failure(cause))?;
        match response.status().as_u16() {
            200 => Ok((0, response.into_body().into_reader())),
            206 => Ok((offset, response.into_body().into_reader())),
            _ => Err(self.failure(format!("the hub answered {}", response.status()))),
        }
    }

    /// Whether `contents` have this file's hash: SHA-256 for a large file, and Git's blob id for the others.
    pub(super) fn matches(&self, contents: impl Read) -> io::Result<bool> {
        let (algorithm, preamble) = match self.hash.len() {
            SHA256_DIGITS => (&digest::SHA256, String::new()),
            _ => (&digest::SHA1_FOR_LEGACY_USE_ONLY, format!("blob {}\0", self.size)),
        };
        let mut hasher = digest::Context::new(algorithm);
        let mut reader = BufReader::with_capacity(1 << 17, preamble.as_bytes().chain(contents));
        while let block @ [_, ..] = reader.fill_buf()? {
            let length = block.len();
            hasher.update(block);
            reader.consume(length);
        }
        Ok(hasher.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>() == self.hash)
    }

    pub(super) fn failure(&self, cause: impl Display) -> ModelError {
        failure(self.model, self.file, &cause)
    }
}

pub(super) fn is_commit(text: &str) -> bool {
    is_hex(text, SHA1_DIGITS)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn failure(model: &str, file: &str, cause: &dyn Display) -> ModelError {
    ModelError::Download { model: model.into(), file: file.into(), cause: cause.to_string() }
}
