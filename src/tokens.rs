//! The store's `tokens` folder: a file for each token, named by its hash.
//!
//! So nothing needs a lock or a cache: a token is good exactly while its file exists. A token is 256 random bits, which
//! no one can find from a hash, however fast that is to compute.

use std::fs;
use std::path::{Path, PathBuf};

use annals_schemas::{Time, UserId};
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};

/// Lets people and secret scanners tell what it is.
const PREFIX: &str = "annals_";
const ID_DIGITS: usize = 12;

/// All that is kept of a token, besides its hash.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    /// The start of its hash.
    pub id: String,
    /// Whom it acts for.
    pub user: UserId,
    /// What it is for.
    pub name: Option<String>,
    /// When it was made.
    pub created: Time,
}

/// The tokens with which clients of `annals serve` act for a user. Forgetting all of a user revokes theirs.
///
/// Its methods block, for as long as it takes to read or write a few small files.
#[derive(Debug, Clone)]
pub struct Tokens(PathBuf);

impl Tokens {
    /// Those of the store in this folder.
    pub fn of(store: &Path) -> Self {
        Self(store.join("tokens"))
    }

    /// A string that cannot be guessed, in the form of a token.
    pub fn secret() -> Result<String> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)
            .map_err(|cause| Error::new(ErrorKind::Storage, format!("the system has no random numbers: {cause}")))?;
        Ok(format!("{PREFIX}{}", blake3::Hash::from(bytes)))
    }

    /// Makes a token, which cannot be had again.
    pub fn create(&self, user: UserId, name: Option<String>) -> Result<(String, Grant)> {
        let secret = Self::secret()?;
        let grant = Grant { id: hash(&secret)[..ID_DIGITS].to_owned(), user, name, created: Time::now() };
        let json = serde_json::to_vec(&grant).map_err(|cause| Error::caused_by(ErrorKind::Invalid, cause))?;
        disk::replace(&self.path_of(&secret), &json).map(|()| (secret, grant))
    }

    /// Whom a token acts for, unless it is unknown or revoked.
    pub fn user_of(&self, secret: &str) -> Result<Option<UserId>> {
        Ok(read(&self.path_of(secret))?.map(|grant| grant.user))
    }

    /// Every user's, the oldest first.
    pub fn list(&self) -> Result<Vec<Grant>> {
        let mut grants: Vec<_> = self.files()?.into_iter().map(|(_, grant)| grant).collect();
        grants.sort_by_key(|grant| grant.created);
        Ok(grants)
    }

    /// Makes a token useless, at once and durably.
    pub fn revoke(&self, id_or_secret: &str) -> Result<Grant> {
        let is_meant =
            |(path, grant): &(PathBuf, Grant)| grant.id == id_or_secret || *path == self.path_of(id_or_secret);
        let (path, grant) = self.files()?.into_iter().find(is_meant).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "there is no such token").with_hint("`annals token list` shows their ids")
        })?;
        self.remove(&path).map(|()| grant)
    }

    pub(crate) fn revoke_if(&self, is_void: impl Fn(&Grant) -> Result<bool>) -> Result<()> {
        self.files()?.iter().try_for_each(|(path, grant)| if is_void(grant)? { self.remove(path) } else { Ok(()) })
    }

    fn remove(&self, path: &Path) -> Result<()> {
        disk::if_present(fs::remove_file(path)).at("remove", path)?;
        disk::sync_folder(&self.0)
    }

    fn path_of(&self, secret: &str) -> PathBuf {
        self.0.join(hash(secret)).with_extension("json")
    }

    /// A damaged file is no token, and must not stand in the way of revoking another.
    fn files(&self) -> Result<Vec<(PathBuf, Grant)>> {
        let names = if self.0.is_file() { Vec::new() } else { disk::names(&self.0)? };
        let is_ours = |name: &String| name.strip_suffix(".json").is_some_and(|it| blake3::Hash::from_hex(it).is_ok());
        let grants = names.into_iter().filter(is_ours).map(|name| self.0.join(name)).filter_map(|path| {
            let grant = read(&path).inspect_err(|error| tracing::warn!("{}", error.explain())).ok()??;
            Some((path, grant))
        });
        Ok(grants.collect())
    }
}

fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

fn read(path: &Path) -> Result<Option<Grant>> {
    let grant = disk::read_if_present(path)?.map(|json| serde_json::from_slice(&json)).transpose();
    grant.map_err(|cause| Error::damaged(format!("{} is damaged: {cause}", path.display())).with_hint("delete it"))
}
