//! The Hugging Face hub's file protocol.

use std::env;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use annals_net::{BadUrl, Client, Method, Patience, Redirects, Request, Response};
use ring::digest;

use super::Hub;
use crate::error::{BoxError, ModelError, Result};

/// The longest silence.
const TIMEOUT: Duration = Duration::from_secs(60);

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

pub(super) struct Remote {
    anonymous: Client,
    with_token: Option<Client>,
    patience: Patience,
}

impl Remote {
    /// `None` if downloads are forbidden.
    pub(super) fn from_env(hub: &Hub) -> Result<Option<Self>> {
        let setting = |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let is_on = |name| setting(name).is_some_and(|it| matches!(&*it.to_lowercase(), "1" | "on" | "true" | "yes"));
        if hub.offline || is_on("HF_HUB_OFFLINE") {
            return Ok(None);
        }
        let token =
            setting("HF_TOKEN").or_else(|| hub.token.clone().filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")));
        let endpoint = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Self::new(&endpoint, token, Patience::LONG).map(Some).map_err(ModelError::BadEndpoint)
    }

    pub(super) fn new(endpoint: &str, token: Option<String>, patience: Patience) -> std::result::Result<Self, BadUrl> {
        let anonymous = Client::new("the hub", endpoint, TIMEOUT)?;
        let with_token = token.is_some().then(|| anonymous.clone().with_key("authorization", "Bearer ", token));
        Ok(Self { anonymous, with_token, patience })
    }

    /// Describes `file` at `revision`, or gives `None` if there is no such file.
    pub(super) fn look_up<'a>(
        &'a self,
        model: &'a str,
        revision: &str,
        file: &'a str,
    ) -> Result<Option<RemoteFile<'a>>> {
        // The hub describes a large file in its redirect to another host, and others where its redirects end.
        let head = |client| self.request(client, Method::HEAD, model, revision, file).stream(Redirects::Within);
        let mut client = self.with_token.as_ref().unwrap_or(&self.anonymous);
        let mut answer = head(client);
        // A token that has expired is refused even for a public model.
        if self.with_token.is_some() && answer.as_ref().is_err_and(|error| error.status() == Some(401)) {
            client = &self.anonymous;
            answer = head(client);
        }
        let response = match answer {
            Ok(response) => response,
            Err(error) => match error.status() {
                Some(404) => return Ok(None),
                Some(status @ (401 | 403)) => return Err(ModelError::Refused { model: model.into(), status }),
                _ => return Err(failure(model, file, error)),
            },
        };
        let header = |name| header(&response, name);
        let commit = header("x-repo-commit").filter(|commit| is_commit(commit));
        let hash = header("x-linked-etag").or(header("etag"));
        let hash = hash.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        let hash = hash.filter(|hash| is_hex(hash, SHA1_DIGITS) || is_hex(hash, SHA256_DIGITS));
        let size = header("x-linked-size").or(header("content-length")).and_then(|size| size.parse().ok());
        let (Some(commit), Some(hash), Some(size)) = (commit, hash, size) else {
            return Err(failure(model, file, "the answer lacks a commit, hash or size, so it is not from a model hub"));
        };
        if is_commit(revision) && commit != revision {
            return Err(failure(model, file, format!("the hub offers the revision {commit} in place of {revision}")));
        }
        Ok(Some(RemoteFile { remote: self, client, model, file, commit: commit.into(), hash: hash.into(), size }))
    }

    fn request<'a>(&self, client: &'a Client, method: Method, model: &str, revision: &str, file: &str) -> Request<'a> {
        let request = client.request(method, &format!("/{model}/resolve/{revision}/{file}"));
        request.header("accept-encoding", "identity").patience(self.patience)
    }
}

/// A file on the hub. Its `commit` and `hash` are hexadecimal, so they are safe in paths.
pub(super) struct RemoteFile<'a> {
    remote: &'a Remote,
    /// The one that the hub answered.
    client: &'a Client,
    model: &'a str,
    pub file: &'a str,
    pub commit: String,
    pub hash: String,
    pub size: u64,
}

impl RemoteFile<'_> {
    /// The contents from `offset` on or, if the server cannot resume, from the start; and which of the two it is.
    pub(super) fn read_from(&self, offset: u64) -> Result<(u64, impl Read + use<>)> {
        let mut request = self.remote.request(self.client, Method::GET, self.model, &self.commit, self.file);
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        let response = request.stream(Redirects::Anywhere).map_err(|cause| self.failure(cause))?;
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

    pub(super) fn failure(&self, cause: impl Into<BoxError>) -> ModelError {
        failure(self.model, self.file, cause)
    }
}

pub(super) fn is_commit(text: &str) -> bool {
    is_hex(text, SHA1_DIGITS)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn failure(model: &str, file: &str, cause: impl Into<BoxError>) -> ModelError {
    ModelError::Download { model: model.into(), file: file.into(), source: cause.into() }
}
