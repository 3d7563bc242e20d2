//! The one shape of an error, and the one mapping to it from the library's.

use std::fmt::Display;

use annals::{ErrorKind, Invalid};
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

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
}

/// The kind of failure, for programs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Code {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    TooLarge,
    Internal,
    Overloaded,
    Unavailable,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Overloaded | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl Failure {
    pub fn new(code: Code, cause: impl Display) -> Self {
        Self { error: cause.to_string(), code, hint: None }
    }

    /// A failure whose `cause` may name the server's files or another user's data, and so goes only to the log.
    pub fn private(code: Code, summary: &str, cause: impl Display) -> Self {
        tracing::warn!("a request failed: {cause:#}");
        Self::new(code, format!("{summary}; the server's log has the cause"))
    }

    pub fn overloaded(with: &str) -> Self {
        Self::new(Code::Overloaded, format!("the server has too many {with} in hand"))
            .hint("nothing was done; try again")
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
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

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::new(Code::Invalid, invalid)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let advice = match self.code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::Overloaded | Code::Unavailable => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let advice = advice.map(|(name, value)| [(name, HeaderValue::from_static(value))]);
        (self.code.status(), advice, Json(self)).into_response()
    }
}
