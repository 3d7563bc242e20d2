//! Why a model could not be loaded or run.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// The result of loading or running a model.
pub type Result<T> = std::result::Result<T, ModelError>;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a model could not be loaded or run.
#[expect(missing_docs, reason = "each message says what its variant and fields are")]
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("model {model:?} is neither a folder nor a Hugging Face id such as \"owner/name\"")]
    BadName { model: String },
    #[error("model {model} has no {file}; check the name, or choose a model that is published with that file")]
    Missing { model: String, file: String },
    #[error("model {model} is not downloaded ({file} is missing) and downloads are off; allow them, or name a folder")]
    Offline { model: String, file: String },
    #[error(
        "the hub refused access to model {model} (HTTP {status}); check the name, or, if it is private, set HF_TOKEN or run `hf auth login`"
    )]
    Refused { model: String, status: u16 },
    #[error("HF_ENDPOINT is not a hub's URL")]
    BadEndpoint(#[source] annals_net::BadUrl),
    #[error("cannot download {file} of model {model} (check the network and HF_ENDPOINT, or name a folder)")]
    Download { model: String, file: String, source: BoxError },
    #[error("cannot use {} for model {model}: {cause}", path.display())]
    Io { model: String, path: PathBuf, cause: io::Error },
    #[error("{} of model {model} is damaged: {cause}; delete it and fetch it again", path.display())]
    Damaged { model: String, path: PathBuf, cause: String },
    #[error("model {model} is not supported: it has {found}; choose one with {wanted}")]
    Unsupported { model: String, found: String, wanted: &'static str },
    #[error("model {model} reads at most {limit} tokens and was given {tokens}; split the text")]
    TooLong { model: String, tokens: usize, limit: usize },
    #[error("model {model} failed: {cause}; check that all its files come from the same model")]
    Inference { model: String, cause: String },
    #[error("cannot use the remote model {model}")]
    Server { model: String, source: BoxError },
}

impl ModelError {
    pub(crate) fn io(model: &str, path: &Path, cause: io::Error) -> Self {
        Self::Io { model: model.into(), path: path.into(), cause }
    }

    pub(crate) fn damaged(model: &str, path: &Path, cause: impl Display) -> Self {
        Self::Damaged { model: model.into(), path: path.into(), cause: cause.to_string() }
    }

    pub(crate) fn unsupported(model: &str, found: String, wanted: &'static str) -> Self {
        Self::Unsupported { model: model.into(), found, wanted }
    }

    pub(crate) fn inference(model: &str, cause: impl Display) -> Self {
        Self::Inference { model: model.into(), cause: cause.to_string() }
    }
}
