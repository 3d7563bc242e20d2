//! Whose a request is.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use annals::{Grant, Memory, Time, UserId};
use axum::Json;
use axum::extract::{ConnectInfo, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::connection::Peer;
use super::failure::{Code, Failure, Result};
use super::local_user::LocalUser;
use crate::cli::operations::body::confirm;

/// Names the user for whom a service token acts.
pub const USER_HEADER: &str = "Annals-User";
/// Tokens that are looked up at once. Anyone can ask for that, and it takes a thread and perhaps a server's connection.
const LOOKUPS: usize = 8;

/// One who has shown a good token.
#[derive(Clone)]
struct Bearer {
    /// None for a service.
    user: Option<UserId>,
    is_read_only: bool,
}

/// Whom a request acts for, and by what right.
pub struct Actor {
    pub user: UserId,
    pub is_service: bool,
    pub is_read_only: bool,
}

impl<S: Sync> FromRequestParts<S> for Actor {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let Bearer { user: own, is_read_only } =
            request.extensions.remove().ok_or_else(|| unauthorized("the request has no token"))?;
        let named = named_user(&request.headers)?;
        let user = own.clone().or(named.clone()).ok_or_else(|| {
            Failure::new(Code::Invalid, "the token is a service's, and the request names no user")
                .hint(format!("send the header `{USER_HEADER}: NAME`"))
        })?;
        confirm(&user, named.as_ref())?;
        Ok(Self { user, is_service: own.is_none(), is_read_only })
    }
}

fn named_user(headers: &HeaderMap) -> Result<Option<UserId>> {
    let refuse = |cause: &str| Failure::new(Code::Invalid, format!("the header {USER_HEADER} {cause}"));
    match Vec::from_iter(headers.get_all(USER_HEADER))[..] {
        [] => Ok(None),
        [name] => {
            let name = str::from_utf8(name.as_bytes()).map_err(|_| refuse("is not UTF-8"))?;
            name.parse().map(Some).map_err(|cause| refuse(&format!("has an {cause}")))
        }
        _ => Err(refuse("is given more than once")),
    }
}

pub struct Auth {
    memory: Memory,
    local_user: Option<LocalUser>,
    lookups: Arc<Semaphore>,
    timeout: Duration,
}

impl Auth {
    pub fn new(memory: Memory, local_user: Option<LocalUser>, timeout: Duration) -> Self {
        Self { memory, local_user, lookups: Arc::new(Semaphore::new(LOOKUPS)), timeout }
    }

    async fn bearer(&self, secret: &str) -> Result<Bearer> {
        if let user @ Some(_) = self.local_user.as_ref().and_then(|local_user| local_user.user_of(secret)) {
            return Ok(Bearer { user, is_read_only: false });
        }
        let turn = timeout(self.timeout, self.lookups.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Failure::overloaded("tokens to check"))?;
        let (memory, secret) = (self.memory.clone(), secret.to_owned());
        // A task, so that the turn lasts as long as the lookup though the client leaves.
        let lookup = tokio::spawn(async move {
            let _turn = turn;
            let grant = memory.tokens().find(secret).await?;
            if grant.is_none() { check_folder(&memory).await.map(|()| None) } else { Ok(grant) }
        });
        match lookup.await.map_err(|panic| Failure::private(Code::Internal, "the request met a bug", panic))?? {
            None => Err(unauthorized("the token is unknown, or has been revoked")),
            Some(grant) if grant.has_expired(Time::now()) => Err(unauthorized("the token has expired")),
            Some(Grant { user, read_only, .. }) => Ok(Bearer { user, is_read_only: read_only }),
        }
    }
}

/// The tokens go with the store's folder. Only the log can tell one that is gone from one that is yet to be made.
async fn check_folder(memory: &Memory) -> Result<()> {
    if !memory.folder().exists()
        && let Err(cause) = memory.is_nearly_indexed().await
    {
        return Err(Failure::private(Code::Internal, "the store was moved or deleted while it was open", cause)
            .hint("start the server again, on the store's new path"));
    }
    Ok(())
}

fn unauthorized(cause: &str) -> Failure {
    Failure::new(Code::Unauthorized, cause)
        .hint("send `Authorization: Bearer TOKEN`, with a token from `annals token create --user NAME`")
}

/// Refuses a request that has no good token. Any other can then be asked for its [`Actor`].
pub async fn authenticate(State(auth): State<Arc<Auth>>, mut request: Request, next: Next) -> Result<Response> {
    let secret = secret(request.headers()).ok_or_else(|| unauthorized("the request has no token"))?;
    let bearer = auth.bearer(secret).await?;
    request.extensions_mut().insert(bearer);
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
        auth.local_user.as_ref().zip(secret(&headers)).and_then(|(local_user, ticket)| local_user.redeem(ticket));
    token.map(|token| Json(json!({ "token": token }))).ok_or_else(|| {
        Failure::new(Code::Unauthorized, "this link has been used already")
            .hint("open the one that `annals ui` printed")
    })
}

fn secret(headers: &HeaderMap) -> Option<&str> {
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
