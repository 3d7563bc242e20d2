//! What a request may do.
//!
//! An operation takes one kind of [`Access`], and can reach the store through nothing else. A [`Reader`] has no method
//! that writes, and every other kind is made by [`Writer::of`], which refuses a read-only token.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use annals::{
    Context, Episode, Explanation, Fact, FactQuery, Grant, Id, NewToken, Page, Query, Result as Stored, Results,
    Selection, SessionPage, SessionQuery, Status, Tokens, UserId, UserMemory, Wing,
};

use super::admission::Quota;
use super::auth::Actor;
use super::census::Census;
use super::failure::{Code, Failure, Result};
use crate::mcp::{Barred, Caller};
use crate::requests::{self, FactList};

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

    /// The client as the MCP tools know it. Its room is checked only if it `may_add`.
    pub async fn into_caller(self, may_add: bool) -> Caller {
        let barred = match self.check_writes() {
            Err(refusal) => Some(Barred::FromWriting(refusal.to_string())),
            Ok(()) if may_add => self.reserve().await.err().map(|refusal| Barred::FromAdding(refusal.to_string())),
            Ok(()) => None,
        };
        Caller { user: self.user, wing: None, store: None, barred, tell: |error| Failure::from(error).to_string() }
    }

    fn check_writes(&self) -> Result<()> {
        if self.actor.is_read_only {
            return Err(Failure::new(Code::Forbidden, "the token is read-only").hint("nothing was changed"));
        }
        Ok(())
    }

    async fn reserve(&self) -> Result<()> {
        self.quota.reserve(&self.user, self.body_bytes as u64).await
    }
}

pub trait Access: Sized + Send + 'static {
    /// What the OpenAPI document calls it.
    const NAME: &str;

    fn of(client: Client) -> impl Future<Output = Result<Self>> + Send;
}

/// Reads one user's memories.
pub struct Reader(Client);

impl Access for Reader {
    const NAME: &str = "read";

    async fn of(client: Client) -> Result<Self> {
        Ok(Self(client))
    }
}

impl Reader {
    pub fn id(&self) -> &UserId {
        self.0.id()
    }

    pub async fn search(&self, query: Query) -> Stored<Results> {
        self.0.user.search(query).await
    }

    pub async fn context(&self, request: requests::Context) -> Stored<Context> {
        self.0.user.context(request).await
    }

    pub async fn episode(&self, id: Id) -> Stored<Episode> {
        self.0.user.episode(self.0.user.episode_behind(id).await?).await
    }

    pub async fn log(&self, request: requests::Log) -> Stored<Page> {
        request.find(&self.0.user).await
    }

    pub async fn sessions(&self, query: SessionQuery) -> Stored<SessionPage> {
        self.0.user.sessions(query).await
    }

    pub async fn wings(&self) -> Stored<Vec<Wing>> {
        self.0.user.wings().await
    }

    pub async fn export(&self, output: impl Write + Send + 'static, with_embeddings: bool) -> Stored<usize> {
        let user = &self.0.user;
        if with_embeddings { user.export_with_embeddings(output).await } else { user.export(output).await }
    }

    pub async fn facts(&self, request: requests::Facts) -> Stored<FactList> {
        request.find(&self.0.user).await
    }

    pub async fn current_facts(&self) -> Stored<Vec<Fact>> {
        self.0.user.facts(FactQuery::default()).await
    }

    pub async fn graph(&self, request: requests::Graph) -> Stored<Option<Vec<Fact>>> {
        request.find(&self.0.user).await
    }

    pub async fn why(&self, id: Id) -> Stored<Explanation> {
        self.0.user.why(self.0.user.fact_id(id).await?).await
    }

    pub async fn aliases(&self) -> Stored<BTreeMap<String, String>> {
        self.0.user.aliases().await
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

/// Also changes and erases them, even if the user has no room left.
pub struct Writer {
    pub user: UserMemory,
    tokens: Tokens,
}

impl Access for Writer {
    const NAME: &str = "write";

    async fn of(client: Client) -> Result<Self> {
        client.check_writes().map(|()| Self { user: client.user, tokens: client.tokens })
    }
}

impl Writer {
    pub async fn revoke_token(&self, id: String) -> Stored<Grant> {
        self.tokens.revoke(id, Some(self.user.id().clone())).await
    }
}

/// Also adds to them.
pub struct Adder {
    pub user: UserMemory,
    quota: Arc<Quota>,
    body_bytes: u64,
}

impl Access for Adder {
    const NAME: &str = "add";

    async fn of(client: Client) -> Result<Self> {
        let (quota, body_bytes) = (client.quota.clone(), client.body_bytes as u64);
        let Writer { user, .. } = Writer::of(client).await?;
        quota.reserve(&user, body_bytes).await.map(|()| Self { user, quota, body_bytes })
    }
}

impl Adder {
    /// Refuses a request unless there is room for so many episodes in its body.
    pub async fn check_room_for(&self, episodes: usize) -> Result<()> {
        self.quota.reserve(&self.user, self.body_bytes + episodes as u64 * UserMemory::ITEM_BYTES).await
    }

    /// The same for a new revision of each of these, with the whole body added to it.
    pub async fn check_room_to_revise(&self, selection: Selection) -> Result<()> {
        let size = |it: &Episode| it.text.len() + serde_json::to_string(&it.metadata).map_or(0, |json| json.len());
        let episodes = self.user.log(selection, usize::MAX).await?;
        let each = episodes.iter().map(|it| size(it) as u64 + self.body_bytes + UserMemory::ITEM_BYTES);
        self.quota.reserve(&self.user, each.sum()).await
    }
}

/// Makes tokens for the user. A user's own token cannot, or it could outlive its expiry or its revocation.
pub struct Service(Writer);

impl Access for Service {
    const NAME: &str = "service";

    async fn of(client: Client) -> Result<Self> {
        let is_service = client.actor.is_service;
        Some(Self(Writer::of(client).await?)).filter(|_| is_service).ok_or_else(|| {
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
