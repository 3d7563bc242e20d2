//! Whose a request is.

use std::net::IpAddr;
use std::sync::Arc;

use annals::{Memory, Tokens, UserId, UserMemory};
use axum::Json;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Value, json};

use super::connection::Peer;
use super::failure::{Code, Failure, Result};
use super::local_user::LocalUser;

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
    local_user: Option<LocalUser>,
}

impl Auth {
    pub fn new(memory: Memory, local_user: Option<LocalUser>) -> Self {
        Self { tokens: Tokens::of(memory.folder()), memory, local_user }
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    fn client(&self, secret: &str) -> Result<Option<Client>> {
        let unreadable = |cause| Failure::private(Code::Internal, "the token could not be checked", cause);
        let local_user = self.local_user.as_ref().and_then(|local_user| local_user.user_of(secret));
        let Some(user) = local_user.or(self.tokens.user_of(secret).map_err(unreadable)?) else { return Ok(None) };
        Ok(Some(Client { user: self.memory.user(user)?, store: self.memory.clone() }))
    }

    /// The tokens go with the store's folder. Only the log can tell one that is gone from one that is yet to be made.
    async fn check_folder(&self) -> Result<()> {
        if !self.memory.folder().exists()
            && let Err(cause) = self.memory.is_nearly_indexed().await
        {
            return Err(Failure::private(Code::Internal, "the store was moved or deleted while it was open", cause)
                .hint("start the server again, on the store's new path"));
        }
        Ok(())
    }
}

/// Gives the request its [`Client`], or refuses it.
pub async fn authenticate(State(auth): State<Arc<Auth>>, mut request: Request, next: Next) -> Result<Response> {
    let refuse = |cause| {
        Failure::new(Code::Unauthorized, cause)
            .hint("send `Authorization: Bearer TOKEN`, with a token from `annals token create --user NAME`")
    };
    let secret = bearer(request.headers()).ok_or_else(|| refuse("the request has no token"))?;
    let Some(client) = auth.client(secret)? else {
        auth.check_folder().await?;
        return Err(refuse("the token is unknown, or has been revoked"));
    };
    request.extensions_mut().insert(client);
    Ok(next.run(request).await)
}

/// Like [`authenticate`], but a request from this machine needs no token.
pub async fn authenticate_unless_local(
    auth: State<Arc<Auth>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Result<Response> {
    if is_local(peer.address, request.headers()) {
        Ok(next.run(request).await)
    } else {
        authenticate(auth, request, next).await
    }
}

/// A proxy on this machine connects from loopback too. It shows in the headers that it adds, or in the name it serves.
fn is_local(peer: IpAddr, headers: &HeaderMap) -> bool {
    let is_loopback = |address: IpAddr| address.to_canonical().is_loopback();
    let is_a_proxys =
        |name: &str| ["forwarded", "via", "x-real-ip"].contains(&name) || name.starts_with("x-forwarded-");
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local_name = |host: Authority| match host.host().trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => is_loopback(address) || address.is_unspecified(),
        Err(_) => host.host().eq_ignore_ascii_case("localhost"),
    };
    is_loopback(peer) && host.is_some_and(is_local_name) && !headers.keys().any(|name| is_a_proxys(name.as_str()))
}

/// Gives the local user's token to the page that bears the local user's ticket.
pub async fn sign_in(State(auth): State<Arc<Auth>>, headers: HeaderMap) -> Result<Json<Value>> {
    let token =
        auth.local_user.as_ref().zip(bearer(&headers)).and_then(|(local_user, ticket)| local_user.redeem(ticket));
    token.map(|token| Json(json!({ "token": token }))).ok_or_else(|| {
        Failure::new(Code::Unauthorized, "this link has been used already")
            .hint("open the one that `annals ui` printed")
    })
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_local_whatever_the_request_calls_the_server() {
        let headers = HeaderMap::from_iter([(header::HOST, "localhost:7411".parse().unwrap())]);
        let is_local = |peer: &str| is_local(peer.parse().unwrap(), &headers);
        assert_eq!(["127.0.0.1", "::1", "::ffff:127.0.0.1"].map(is_local), [true; 3]);
        assert_eq!(["192.0.2.7", "2001:db8::7", "::ffff:192.0.2.7"].map(is_local), [false; 3]);
    }
}
