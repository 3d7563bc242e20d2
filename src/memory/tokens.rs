//! The tokens of the HTTP API.

use annals_schemas::UserId;

use super::Memory;
use crate::error::Result;
use crate::store::Store;
use crate::tokens::{self, Grant, Keeper, NewToken};

/// The tokens with which clients of `annals serve` act for users. Forgetting all of a user revokes theirs.
///
/// If the log is in PostgreSQL, each change holds on every host at once.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// let tokens = annals::Memory::open(&folder).await?.tokens();
/// let (secret, grant) = tokens.create(annals::NewToken::for_user("ana".parse()?)).await?;
/// tokens.revoke(grant.id, None).await?;
/// assert_eq!(tokens.find(secret).await?, None);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Tokens(Memory);

impl Memory {
    /// The store's tokens.
    pub fn tokens(&self) -> Tokens {
        Tokens(self.clone())
    }
}

impl Tokens {
    /// A string that cannot be guessed, in the form of a token.
    pub fn secret() -> Result<String> {
        tokens::secret()
    }

    /// Makes a token, which cannot be had again.
    pub async fn create(&self, new: NewToken) -> Result<(String, Grant)> {
        self.0.blocking(|store| changing(store)?.create(new, &store.clock)).await
    }

    /// What a token grants, unless it is unknown or revoked. It may have [expired](Grant::has_expired).
    pub async fn find(&self, secret: impl Into<String>) -> Result<Option<Grant>> {
        let secret = secret.into();
        self.0.blocking(move |store| keeper(store)?.find(&secret)).await
    }

    /// One user's tokens or else all, the oldest first.
    pub async fn list(&self, user: Option<UserId>) -> Result<Vec<Grant>> {
        self.0.blocking(move |store| keeper(store)?.list(user.as_ref())).await
    }

    /// Makes a token useless, at once and durably. If a `user` is given, only theirs are found.
    pub async fn revoke(&self, id_or_secret: impl Into<String>, user: Option<UserId>) -> Result<Grant> {
        let id_or_secret = id_or_secret.into();
        self.0.blocking(move |store| changing(store)?.revoke(id_or_secret.trim(), user.as_ref())).await
    }
}

fn keeper(store: &Store) -> Result<Keeper<'_>> {
    store.log.check_unconfined("use tokens").map(|()| Keeper::new(&store.folder, &*store.log))
}

fn changing(store: &Store) -> Result<Keeper<'_>> {
    store.descriptor.check_account().and_then(|()| keeper(store))
}
