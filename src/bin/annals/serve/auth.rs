//! Whose a request is.

use std::sync::Arc;

use annals::{Memory, UserId, UserMemory};
use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Value, json};

use super::failure::{Code, Failure, Result};
use super::guest::Guest;
use super::token::Tokens;

/// One who has shown a token.
#[derive(Clone)]
pub struct Client {
    /// The only memories that the request may reach.
    pub user: UserMemory,
    /// For asking how the store is doing, and nothing else.
    pub store: Memory,
}

impl Client {
    /// Refuses a request that says that it is another user's.
    pub fn confirm(&self, named: Option<&UserId>) -> Result<()> {
        match named {
            Some(named) if named != self.user.id() => {
                let cause = format!("the token is for the user {}, and the request names {named}", self.user.id());
                Err(Failure::new(Code::Forbidden, cause).hint("leave `user` out, or send that user's token"))
            }
            _ => Ok(()),
        }
    }
}

pub struct Auth {
    memory: Memory,
    tokens: Tokens,
    guest: Option<Guest>,
}

impl Auth {
    pub fn new(memory: Memory, guest: Option<Guest>) -> Self {
        Self { tokens: Tokens::of(memory.folder()), memory, guest }
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    fn client(&self, secret: &str) -> Result<Option<Client>> {
        let unreadable = |cause| Failure::private(Code::Internal, "the token could not be checked", cause);
        let guest = self.guest.as_ref().and_then(|guest| guest.user_of(secret));
        let Some(user) = guest.or(self.tokens.user_of(secret).map_err(unreadable)?) else { return Ok(None) };
        Ok(Some(Client { user: self.memory.user(user)?, store: self.memory.clone() }))
    }
}

/// Gives the request its [`Client`], or refuses it.
pub async fn authenticate(State(auth): State<Arc<Auth>>, mut request: Request, next: Next) -> Result<Response> {
    let refuse = |cause| {
        Failure::new(Code::Unauthorized, cause)
            .hint("send `Authorization: Bearer TOKEN`, with a token from `annals token create --user NAME`")
    };
    let secret = bearer(request.headers()).ok_or_else(|| refuse("the request has no token"))?;
    let client = auth.client(secret)?.ok_or_else(|| refuse("the token is unknown, or has been revoked"))?;
    request.extensions_mut().insert(client);
    Ok(next.run(request).await)
}

/// Gives the guest's token to the page that bears the guest's ticket.
pub async fn sign_in(State(auth): State<Arc<Auth>>, headers: HeaderMap) -> Result<Json<Value>> {
    let token = auth.guest.as_ref().zip(bearer(&headers)).and_then(|(guest, ticket)| guest.redeem(ticket));
    token.map(|token| Json(json!({ "token": token }))).ok_or_else(|| {
        Failure::new(Code::Unauthorized, "this link has been used already")
            .hint("open the one that `annals ui` printed")
    })
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
