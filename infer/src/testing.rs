//! What tests of the real models share.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::Hub;

/// The developer's own Hugging Face cache, into which missing models are downloaded.
pub(crate) fn hub() -> Hub {
    let below = |variable, folder| env::var_os(variable).map(|root| PathBuf::from(root).join(folder));
    let cache = below("HF_HUB_CACHE", "").or(below("HF_HOME", "hub")).or(below("HOME", ".cache/huggingface/hub"));
    Hub {
        cache: cache.expect("HF_HUB_CACHE, HF_HOME or HOME is set"),
        offline: false,
        token: None,
        on_download: Arc::new(|_, _, _| {}),
    }
}

/// The values that `fixtures/models/reference.py` computed for `model` in fp32.
pub(super) fn reference<T: DeserializeOwned>(model: &str) -> T {
    let name = model.rsplit('/').next().unwrap();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../fixtures/models/{name}.json"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
