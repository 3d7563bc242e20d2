//! Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them into that cache.

mod cache;
mod remote;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use self::cache::Repository;
use self::remote::Remote;
use super::error::{ModelError, Result};

/// Told the `model/file` being downloaded, its bytes so far and its size.
type Progress = dyn Fn(&str, u64, u64) + Send + Sync;

/// Where models are kept, and whether they may be downloaded.
///
/// `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE` mean what they do to other clients. A cached model is used as it is,
/// with no check for a newer revision.
#[derive(Clone)]
pub struct Hub {
    /// A cache in the standard layout, which other processes and the Python clients may share.
    pub cache: PathBuf,
    /// Forbids downloads.
    pub offline: bool,
    /// Told how far each download has come.
    pub on_download: Arc<Progress>,
}

impl Hub {
    /// The files of the folder or hub id `name`.
    pub(super) fn open<'a>(&'a self, name: &'a str) -> Result<ModelFiles<'a>> {
        let repository = if Path::new(name).is_dir() {
            None
        } else {
            Some(Repository::new(self, name, Remote::from_env().filter(|_| !self.offline))?)
        };
        Ok(ModelFiles { name, hub: self, repository })
    }
}

pub(super) struct ModelFiles<'a> {
    pub name: &'a str,
    hub: &'a Hub,
    /// `None` for a folder.
    repository: Option<Repository<'a>>,
}

impl ModelFiles<'_> {
    /// The path of a file that the model must have.
    pub(super) fn path(&self, file: &str) -> Result<PathBuf> {
        let path = match &self.repository {
            Some(repository) => repository.fetch(file)?,
            None => Some(Path::new(self.name).join(file)).filter(|path| path.is_file()),
        };
        path.ok_or_else(|| ModelError::Missing { model: self.name.into(), file: file.into() })
    }

    pub(super) fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        let path = self.path(file)?;
        let bytes = fs::read(&path).map_err(|cause| ModelError::io(self.name, &path, cause))?;
        serde_json::from_slice(&bytes).map_err(|cause| ModelError::damaged(self.name, &path, cause))
    }

    /// A file that a model may lack. Offline, one that is not cached counts as lacking: so ask for these before the
    /// weights, and a cache that has the weights has them too.
    pub(super) fn optional_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        match self.json(file) {
            Err(ModelError::Missing { .. } | ModelError::Offline { .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The model's `config.json`, provided that it is of the architecture `model_type`.
    pub(super) fn config<T: DeserializeOwned>(&self, model_type: &str, wanted: &'static str) -> Result<T> {
        let config: serde_json::Value = self.json("config.json")?;
        if config["model_type"] != model_type {
            return Err(ModelError::unsupported(
                self.name,
                format!("the architecture {}", config["model_type"]),
                wanted,
            ));
        }
        self.json("config.json")
    }

    /// The folder for files that Annals derives from models, any of which may be deleted.
    pub(super) fn derived_folder(&self) -> PathBuf {
        self.hub.cache.join(".annals")
    }
}
