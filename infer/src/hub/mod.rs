//! Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them into that cache.

mod cache;
mod remote;
mod settings;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use self::cache::Repository;
use self::remote::Remote;
pub use self::settings::Hub;
pub(super) use self::settings::WEIGHTS;
use super::error::{ModelError, Result};

/// The default models, at the commits that Annals' own weights and thresholds were fitted to.
const PINNED: [(&str, &str); 4] = [
    ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    ("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"),
    ("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"),
    ("dslim/bert-base-NER-uncased", "301540b48433e31000058882c971ddd7bc726547"),
];

fn pinned_commit(name: &str) -> Option<&'static str> {
    PINNED.iter().find(|(id, _)| id.eq_ignore_ascii_case(name)).map(|&(_, commit)| commit)
}

pub(super) struct ModelFiles<'a> {
    pub name: &'a str,
    hub: &'a Hub,
    /// `None` for a folder.
    repository: Option<Repository<'a>>,
}

impl Hub {
    /// The files of the folder or hub id `name`.
    pub(super) fn open<'a>(&'a self, name: &'a str) -> Result<ModelFiles<'a>> {
        let repository = if Path::new(name).is_dir() {
            None
        } else {
            Some(Repository::new(self, name, pinned_commit(name), Remote::from_env(self)?)?)
        };
        Ok(ModelFiles { name, hub: self, repository })
    }
}

impl ModelFiles<'_> {
    /// Whether this is a default model, whose files are known.
    pub(super) fn is_pinned(&self) -> bool {
        self.repository.is_some() && pinned_commit(self.name).is_some()
    }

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

    /// A file that a model may lack. If the hub cannot be asked, a model whose weights are cached lacks what is not:
    /// so ask for these before the weights.
    pub(super) fn optional_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        match self.json(file) {
            Err(ModelError::Missing { .. } | ModelError::Offline { .. }) => Ok(None),
            Err(ModelError::Download { .. } | ModelError::Refused { .. })
                if self.repository.as_ref().is_some_and(Repository::is_cached) =>
            {
                Ok(None)
            }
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
