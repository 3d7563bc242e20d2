//! The store's `tokens` folder. A token is good exactly while its file exists.
//!
//! | Path | Holds |
//! |---|---|
//! | `grants/HASH` | A token's grant |
//! | `groups/XX/HASH` | Nothing. It files the token in one of 256 groups of users, so one user's are found among few |
//! | `HASH.json` | A grant of the first release, which would take any file there for a user's full and lasting token |

use std::path::{Path, PathBuf};

use annals_schemas::UserId;

use super::grant::{Grant, Kept};
use crate::disk;
use crate::error::{Error, Result};

pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn of(store: &Path) -> Self {
        Self(store.join("tokens"))
    }

    pub fn find(&self, hash: &str) -> Result<Option<Grant>> {
        self.paths(hash).iter().find_map(|path| read(path).transpose()).transpose()
    }

    /// One user's, or else all. A damaged file is no token, and must not stand in the way of revoking another.
    pub fn list(&self, user: Option<&UserId>) -> Result<Vec<Kept>> {
        if self.0.is_file() {
            return Ok(Vec::new());
        }
        let mut hashes = disk::names(&user.map_or_else(|| self.0.join("grants"), |user| self.group(user)))?;
        hashes.extend(disk::names(&self.0)?.iter().filter_map(|name| Some(name.strip_suffix(".json")?.to_owned())));
        let kept = hashes.into_iter().filter(|name| blake3::Hash::from_hex(name).is_ok()).filter_map(|hash| {
            let grant = self.find(&hash).inspect_err(|error| tracing::warn!("{}", error.explain())).ok()??;
            (user.is_none() || grant.user.as_ref() == user).then_some(Kept { hash, grant })
        });
        Ok(kept.collect())
    }

    /// It is filed first and unfiled last, so no kill leaves a token that its user's list lacks.
    pub fn add(&self, Kept { hash, grant }: &Kept) -> Result<()> {
        grant.user.iter().try_for_each(|user| disk::replace(&self.group(user).join(hash), &[]))?;
        let [path, _] = self.paths(hash);
        disk::replace(&path, grant.to_json()?.as_bytes())
    }

    pub fn remove(&self, Kept { hash, grant }: &Kept) -> Result<()> {
        for path in self.paths(hash).iter().filter(|path| path.exists()) {
            disk::remove(path)?;
            disk::sync_folder(disk::parent(path))?;
        }
        let filed = grant.user.as_ref().map(|user| self.group(user).join(hash));
        filed.filter(|path| path.exists()).map_or(Ok(()), |path| disk::remove(&path))
    }

    fn paths(&self, hash: &str) -> [PathBuf; 2] {
        [self.0.join("grants").join(hash), self.0.join(hash).with_extension("json")]
    }

    fn group(&self, user: &UserId) -> PathBuf {
        self.0.join("groups").join(&blake3::hash(user.as_str().as_bytes()).to_hex()[..2])
    }
}

fn read(path: &Path) -> Result<Option<Grant>> {
    let grant = disk::read_if_present(path)?.map(|json| Grant::parse(&json)).transpose();
    grant.map_err(|cause| Error::damaged(format!("{} is damaged: {cause}", path.display())).with_hint("delete it"))
}
