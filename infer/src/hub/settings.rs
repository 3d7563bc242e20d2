use std::path::PathBuf;
use std::sync::Arc;

/// Told the `model/file` being downloaded, its bytes so far and its size.
type OnDownload = dyn Fn(&str, u64, u64) + Send + Sync;

/// The file that is fetched last, so that a cache which has it has the whole model.
pub(crate) const WEIGHTS: &str = "model.safetensors";

/// Where models are kept, and whether they may be downloaded.
///
/// `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE` mean what they do to other clients. A default model is fetched at a fixed
/// revision. Any other is used as it was first cached, with no check for a newer one.
#[derive(Clone)]
pub struct Hub {
    /// A cache in the standard layout, which other processes and the Python clients may share.
    pub cache: PathBuf,
    /// Forbids downloads.
    pub offline: bool,
    /// The token to use if `HF_TOKEN` is not set.
    pub token: Option<String>,
    /// Told how far each download has come.
    pub on_download: Arc<OnDownload>,
}
