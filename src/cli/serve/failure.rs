//! The one shape of an error, and the one mapping to it from the library's.

use std::fmt::{self, Display};
use std::time::Duration;

use annals::{ErrorKind, Invalid};
use axum::Json;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::operations;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a request failed.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct Failure {
    /// The cause, for people.
    error: String,
    code: Code,
    /// What to do next, where that is known.
    hint: Option<String>,
    /// For the header of that name, in seconds.
    #[serde(skip)]
    retry_after: u64,
}

/// The kind of failure, for programs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Code {
    Invalid,
    Unauthorized,
    Forbidden,
    QuotaExceeded,
    NotFound,
    MethodNotAllowed,
    Timeout,
    TooLarge,
    RateLimited,
    Internal,
    Overloaded,
    Unavailable,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::QuotaExceeded => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Overloaded | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl Failure {
    pub fn new(code: Code, cause: impl Display) -> Self {
        Self { error: cause.to_string(), code, hint: None, retry_after: 1 }
    }

    /// A failure whose `cause` may name the server's files or another user's data, and so goes only to the log.
    pub fn private(code: Code, summary: &str, cause: impl Display) -> Self {
        tracing::warn!("a request failed: {cause:#}");
        Self::new(code, format!("{summary}; the server's log has the cause"))
    }

    pub fn overloaded(with: &str) -> Self {
        Self::new(Code::Overloaded, format!("the server has too many {with} in hand")).retry_after(Duration::ZERO)
    }

    pub fn greedy(with: &str) -> Self {
        Self::new(Code::RateLimited, format!("the user has too many {with} in hand")).retry_after(Duration::ZERO)
    }

    /// For a request that was not begun.
    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: (wait.as_secs_f64().ceil() as u64).max(1), ..self.hint("nothing was done; try again") }
    }

    /// The status and the headers that go with it.
    pub fn head(&self) -> (StatusCode, HeaderMap) {
        let advice = match self.code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            Code::RateLimited | Code::Overloaded | Code::Unavailable => {
                Some((header::RETRY_AFTER, self.retry_after.into()))
            }
            _ => None,
        };
        (self.code.status(), HeaderMap::from_iter(advice))
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl From<annals::Error> for Failure {
    fn from(error: annals::Error) -> Self {
        let failure = match error.kind() {
            ErrorKind::Invalid => Self::new(Code::Invalid, &error),
            ErrorKind::NotFound => Self::new(Code::NotFound, &error),
            ErrorKind::Model | ErrorKind::ModelMismatch => Self::new(Code::Unavailable, &error),
            ErrorKind::Unavailable | ErrorKind::BackendMismatch => {
                Self::private(Code::Unavailable, "the store's backend cannot be used for now", &error)
            }
            ErrorKind::Damaged => Self::private(Code::Internal, "the store is damaged", &error),
            ErrorKind::Storage => Self::private(Code::Internal, "the store could not be read or written", &error),
            _ => Self::private(Code::Internal, "the store failed", &error),
        };
        error.hint().into_iter().fold(failure, Self::hint)
    }
}

impl From<operations::Error> for Failure {
    fn from(error: operations::Error) -> Self {
        use operations::Error::{Library, Malformed, NoPath, NoRoom, OtherUser};
        match error {
            Library(error) => error.into(),
            Malformed(_) => Self::new(Code::Invalid, error).hint("/openapi.json describes each operation's fields"),
            OtherUser { .. } => {
                Self::new(Code::Forbidden, error).hint("leave that name out, or send that user's token")
            }
            NoRoom { .. } => Self::new(Code::QuotaExceeded, error).hint("nothing was stored; forgetting makes room"),
            NoPath => Self::new(Code::NotFound, error),
        }
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::new(Code::Invalid, invalid)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, headers) = self.head();
        (status, headers, Json(self)).into_response()
    }
}
