//! What a request may do.
//!
//! Whatever changes the store is reached through `Client::check_writes`, which refuses a read-only token.

use std::io::Write;
use std::sync::Arc;

use annals::{Fact, FactQuery, Grant, NewToken, Result as Stored, Status, Tokens, UserId, UserMemory, Wing};

use super::auth::Actor;
use super::census::Census;
use super::failure::{Code, Failure, Result};
use crate::cli::mcp::{self, Barred};
use crate::cli::operations::quota::Quota;
use crate::cli::operations::{Caller, Effect};

/// One whose request has been admitted.
pub struct Client {
    actor: Actor,
    user: UserMemory,
    tokens: Tokens,
    census: Census,
    quota: Arc<Quota>,
    body_bytes: usize,
}

impl Client {
    pub fn new(
        actor: Actor,
        user: UserMemory,
        tokens: Tokens,
        census: Census,
        quota: Arc<Quota>,
        body_bytes: usize,
    ) -> Self {
        Self { actor, user, tokens, census, quota, body_bytes }
    }

    pub fn id(&self) -> &UserId {
        self.user.id()
    }

    /// The client as the shared operations know it, if it may have that effect.
    pub async fn allowed(self, effect: Effect) -> Result<Caller> {
        if effect != Effect::Reads {
            self.check_writes()?;
        }
        if effect == Effect::Adds {
            self.reserve().await?;
        }
        Ok(Caller::limited(self.user, self.quota, self.body_bytes as u64))
    }

    /// The client as the MCP tools know it. Its room is checked only if it `may_add`.
    pub async fn into_caller(self, may_add: bool) -> mcp::Caller {
        let barred = match self.check_writes() {
            Err(refusal) => Some(Barred::FromWriting(refusal.to_string())),
            Ok(()) if may_add => self.reserve().await.err().map(|refusal| Barred::FromAdding(refusal.to_string())),
            Ok(()) => None,
        };
        mcp::Caller { user: self.user, wing: None, store: None, barred, tell: |error| Failure::from(error).to_string() }
    }

    fn check_writes(&self) -> Result<()> {
        if self.actor.is_read_only {
            return Err(Failure::new(Code::Forbidden, "the token is read-only").hint("nothing was changed"));
        }
        Ok(())
    }

    async fn reserve(&self) -> Result<()> {
        Ok(self.quota.reserve(&self.user, self.body_bytes as u64).await?)
    }
}

/// What one of the server's own operations is given, and reaches the store through.
pub trait Access: Sized + Send + 'static {
    /// What the OpenAPI document calls it.
    const NAME: &str;

    fn of(client: Client) -> Result<Self>;
}

/// Reads one user's memories.
pub struct Reader(Client);

impl Access for Reader {
    const NAME: &str = "read";

    fn of(client: Client) -> Result<Self> {
        Ok(Self(client))
    }
}

impl Reader {
    pub fn id(&self) -> &UserId {
        self.0.id()
    }

    pub async fn wings(&self) -> Stored<Vec<Wing>> {
        self.0.user.wings().await
    }

    pub async fn export(&self, output: impl Write + Send + 'static, with_embeddings: bool) -> Stored<usize> {
        let user = &self.0.user;
        if with_embeddings { user.export_with_embeddings(output).await } else { user.export(output).await }
    }

    pub async fn export_all(&self, output: impl Write + Send + 'static) -> Stored<usize> {
        self.0.user.export_all(output).await
    }

    pub async fn current_facts(&self) -> Stored<Vec<Fact>> {
        self.0.user.facts(FactQuery::default()).await
    }

    pub async fn size(&self) -> Stored<u64> {
        self.0.user.size().await
    }

    pub async fn tokens(&self) -> Stored<Vec<Grant>> {
        self.0.tokens.list(Some(self.id().clone())).await
    }

    pub async fn store_status(&self) -> Stored<Status> {
        self.0.census.status().await
    }
}

/// Revokes the user's tokens.
pub struct Writer {
    user: UserMemory,
    tokens: Tokens,
}

impl Access for Writer {
    const NAME: &str = "write";

    fn of(client: Client) -> Result<Self> {
        client.check_writes().map(|()| Self { user: client.user, tokens: client.tokens })
    }
}

impl Writer {
    pub async fn revoke_token(&self, id: String) -> Stored<Grant> {
        self.tokens.revoke(id, Some(self.user.id().clone())).await
    }
}

/// Makes tokens for the user. A user's own token cannot, or it could outlive its expiry or its revocation.
pub struct Service(Writer);

impl Access for Service {
    const NAME: &str = "service";

    fn of(client: Client) -> Result<Self> {
        let is_service = client.actor.is_service;
        Some(Self(Writer::of(client)?)).filter(|_| is_service).ok_or_else(|| {
            Failure::new(Code::Forbidden, "only a service token can make tokens")
                .hint("make one with `annals token create --service`")
        })
    }
}

impl Service {
    pub async fn create_token(&self, describe: impl FnOnce(&mut NewToken)) -> Stored<(String, Grant)> {
        let mut new = NewToken::for_user(self.0.user.id().clone());
        describe(&mut new);
        self.0.tokens.create(new).await
    }
}
