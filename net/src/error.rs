//! Why a request failed.

use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
use std::time::Duration;

use ureq::http::StatusCode;

/// Why a request failed. The message names the server, and holds no credentials and none of the server's words, which
/// may repeat what it was sent. Those are in the source.
#[expect(missing_docs, reason = "each message says what its variant and fields are")]
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach {server}")]
    Unreachable { server: String, source: ureq::Error },
    #[error("{variable} is not a proxy's URL, such as http://HOST:PORT")]
    BadProxy { variable: &'static str },
    #[error("{server} gave no answer within {} s", timeout.as_secs())]
    TimedOut { server: String, timeout: Duration },
    #[error("{server} answered {}", status.to_string().trim_end_matches(" <unknown status code>"))]
    Refused { server: String, status: StatusCode, pause: Duration, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("{server} has asked for a pause, of which {:.0} s are left", left.as_secs_f32())]
    Paused { server: String, left: Duration },
    #[error("the answer of {server} is not the JSON that was asked for")]
    Garbled { server: String, source: serde_json::Error },
}

impl Error {
    /// The status of a refusal.
    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(status.as_u16()) } else { None }
    }

    /// Whether this is a refusal that gives `words`, in small letters, as its reason.
    pub fn mentions(&self, words: &str) -> bool {
        matches!(self, Self::Refused { source, .. } if source.to_string().to_lowercase().contains(words))
    }

    /// Whether the server may have failed on what it was sent, and so may yet take something else.
    pub fn may_be_about_input(&self) -> bool {
        matches!(self, Self::Garbled { .. }) || matches!(self.status(), Some(400 | 413 | 422 | 500))
    }

    /// If the same request may soon succeed, the pause that the server wants first, or zero.
    pub(crate) fn least_pause(&self) -> Option<Duration> {
        match self {
            Self::Unreachable { source: ureq::Error::Io(cause), .. } => {
                let passing = [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof];
                passing.contains(&cause.kind()).then_some(Duration::ZERO)
            }
            Self::Refused { status, pause, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..).then_some(*pause),
            Self::Paused { left, .. } => Some(*left),
            _ => None,
        }
    }
}

/// A server's address is malformed. It is not quoted, since any part may be a mistyped password.
#[derive(Debug, thiserror::Error)]
#[error("it must start with http:// or https://, name a host, and have no query")]
pub struct BadUrl;

/// A server's words, without any of the credentials that it was sent.
pub fn without_credentials(text: &str, credentials: &[String]) -> String {
    credentials.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[credential]"))
}
