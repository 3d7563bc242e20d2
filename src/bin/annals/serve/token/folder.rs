//! The store's `tokens` folder: a file for each token, named by its hash.
//!
//! So nothing needs a lock or a cache: a token is good exactly while its file exists. A token is 256 random bits, which
//! no one can find from a hash, however fast that is to compute.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use annals::{Time, UserId};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files::{self, Durability};

/// Lets people and secret scanners tell what it is.
const PREFIX: &str = "annals_";
const ID_DIGITS: usize = 12;

/// All that is kept of a token, besides its hash.
#[derive(Serialize, Deserialize)]
pub struct Grant {
    /// The start of its hash.
    pub id: String,
    pub user: UserId,
    pub name: Option<String>,
    pub created: Time,
}

pub struct Tokens(PathBuf);

impl Tokens {
    pub fn of(store: &Path) -> Self {
        Self(store.join("tokens"))
    }

    /// A string that cannot be guessed.
    pub fn secret() -> Result<String> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).context("the system has no random numbers")?;
        Ok(format!("{PREFIX}{}", blake3::Hash::from(bytes)))
    }

    pub fn create(&self, user: UserId, name: Option<String>) -> Result<(String, Grant)> {
        let secret = Self::secret()?;
        let grant = Grant { id: hash(&secret)[..ID_DIGITS].to_owned(), user, name, created: Time::now() };
        files::replace(&self.path_of(&secret), &serde_json::to_vec(&grant)?, Durability::Synced)?;
        self.sync().map(|()| (secret, grant))
    }

    pub fn user_of(&self, secret: &str) -> Result<Option<UserId>> {
        Ok(read(&self.path_of(secret))?.map(|grant| grant.user))
    }

    /// The oldest first.
    pub fn list(&self) -> Result<Vec<Grant>> {
        let mut grants: Vec<_> = self.files()?.into_iter().map(|(_, grant)| grant).collect();
        grants.sort_by_key(|grant| grant.created);
        Ok(grants)
    }

    pub fn revoke(&self, id_or_secret: &str) -> Result<Grant> {
        let is_meant =
            |(path, grant): &(PathBuf, Grant)| grant.id == id_or_secret || *path == self.path_of(id_or_secret);
        let found = self.files()?.into_iter().find(is_meant);
        let (path, grant) = found.context("there is no such token; `annals token list` shows their ids")?;
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        self.sync().map(|()| grant)
    }

    fn path_of(&self, secret: &str) -> PathBuf {
        self.0.join(hash(secret)).with_extension("json")
    }

    /// A damaged file is no token, and must not stand in the way of revoking another.
    fn files(&self) -> Result<Vec<(PathBuf, Grant)>> {
        let paths = fs::read_dir(&self.0).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let paths: Vec<PathBuf> = match paths {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            paths => paths.with_context(|| format!("cannot list {}", self.0.display()))?,
        };
        let grants =
            paths.into_iter().filter(|path| path.extension().is_some_and(|it| it == "json")).filter_map(|path| {
                let grant = read(&path).inspect_err(|error| tracing::warn!("{error:#}")).ok()??;
                Some((path, grant))
            });
        Ok(grants.collect())
    }

    /// Makes a creation or a revocation survive a power cut.
    fn sync(&self) -> Result<()> {
        let synced = if cfg!(unix) { File::open(&self.0).and_then(|folder| folder.sync_all()) } else { Ok(()) };
        synced.with_context(|| format!("cannot sync {}", self.0.display()))
    }
}

fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

fn read(path: &Path) -> Result<Option<Grant>> {
    let grant = files::read_if_present(path)?.map(|json| serde_json::from_slice(&json)).transpose();
    grant.with_context(|| format!("{} is damaged; delete it", path.display()))
}
