//! Search, context and the digests of sessions.

use annals::{Context, SessionPage};

use super::caller::Caller;
use super::error::Result;
use crate::cli::requests::{self, Answer};

pub async fn search(user: Caller, request: requests::Search) -> Result<Answer> {
    Ok(request.answer(user.search(request.query()).await?))
}

pub async fn context(user: Caller, request: requests::Context) -> Result<Context> {
    Ok(user.context(request).await?)
}

pub async fn sessions(user: Caller, request: requests::Sessions) -> Result<SessionPage> {
    Ok(user.sessions(request.query()?).await?)
}
