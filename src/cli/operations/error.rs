//! Why an operation was not done. Each front end has its own way to say so.

use annals::{Invalid, UserId};

/// The outcome of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation was not done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The library refused it, or failed.
    #[error(transparent)]
    Library(#[from] annals::Error),
    /// The request is not the object that the operation takes.
    #[error("{0}")]
    Malformed(String),
    /// The request says that it is another user's.
    #[error("the token acts for the user {user}, and the request names {named}")]
    #[expect(missing_docs, reason = "the message says what each is")]
    OtherUser { user: UserId, named: UserId },
    /// The user would pass the limit on their size.
    #[error("the user stores {stored} bytes, and {more} more would pass the limit of {limit}")]
    #[expect(missing_docs, reason = "the message says what each is")]
    NoRoom { stored: u64, more: u64, limit: u64 },
    /// There is no path between two entities.
    #[error("no chain of facts joins the two")]
    NoPath,
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Library(invalid.into())
    }
}
