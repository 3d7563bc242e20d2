//! The models that a store uses, each loaded on first use.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use annals_infer::{Chunk, Embedder, Hub, LocalEmbedder, ModelError, Reranker};
use parking_lot::Mutex;

use super::cosine_scale::CosineScale;
use super::descriptor::{Descriptor, ModelRecord};
use super::descriptor_file::DescriptorFile;
use crate::error::{Error, ErrorKind, Result};
use crate::projection::vector::Quantized;
use crate::settings::Settings;
use crate::threads;

/// The model that embeds a new store, unless a setting names another.
pub const DEFAULT_EMBEDDING_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// What stands before the name of a model that a server runs.
const REMOTE: &str = "remote:";
/// Part of the format: a store knows its model by this text's vector.
const PROBE: &str = "On Tuesday we moved the archive from the cellar to a drier room upstairs.";
/// How long a failure to load is remembered, so that each search does not wait on a dead network.
const RETRY_AFTER: Duration = Duration::from_secs(30);

impl From<ModelError> for Error {
    fn from(cause: ModelError) -> Self {
        Self::caused_by(ErrorKind::Model, cause)
    }
}

pub(crate) struct Models {
    pub hub: Hub,
    settings: Arc<Settings>,
    descriptor: Arc<DescriptorFile>,
    embedder: Lazy<Probed>,
    reranker: Lazy<Reranker>,
}

/// The last model that was asked for by name, or why it could not be had.
struct Lazy<T>(Mutex<Option<Attempt<T>>>);

struct Attempt<T> {
    name: String,
    result: Result<Arc<T>>,
    at: Instant,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Lazy<T> {
    pub fn get(&self, name: &str, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut last = self.0.lock();
        last.take_if(|last| last.name != name || (last.result.is_err() && last.at.elapsed() > RETRY_AFTER));
        let attempt = || Attempt { name: name.to_owned(), result: load().map(Arc::new), at: Instant::now() };
        last.get_or_insert_with(attempt).result.clone()
    }
}

struct Probed {
    embedder: Box<dyn Embedder>,
    record: ModelRecord,
    scale: OnceLock<Result<CosineScale>>,
}

impl Probed {
    fn load(models: &Models, name: &str) -> Result<Self> {
        let embedder: Box<dyn Embedder> = match name.strip_prefix(REMOTE) {
            None => Box::new(LocalEmbedder::load(&models.hub, name).map(Pooled).map_err(|cause| match cause {
                ModelError::Unsupported { .. } => Error::from(cause).with_hint(format!(
                    "`annals reembed {DEFAULT_EMBEDDING_MODEL}` changes a store to one, and loses no memory; \
                    unset embedding_model if it names this one"
                )),
                cause => cause.into(),
            })?),
            #[cfg(feature = "remote-embedder")]
            Some(model) => Box::new(crate::backend::embedder::RemoteEmbedder::new(model, &models.settings)?),
            #[cfg(not(feature = "remote-embedder"))]
            Some(model) => {
                let source = "this program was built without the feature remote-embedder".into();
                return Err(ModelError::Server { model: model.into(), source }.into());
            }
        };
        let probe = Quantized::new(&embedder.embed_query(PROBE)?).values().to_vec();
        let record = ModelRecord { name: name.to_owned(), probe };
        Ok(Self { embedder, record, scale: OnceLock::new() })
    }
}

/// The local embedder, on the threads for models.
struct Pooled(LocalEmbedder);

impl Embedder for Pooled {
    fn embed_query(&self, query: &str) -> Result<Vec<f32>, ModelError> {
        self.0.embed_query(query)
    }

    fn embed_documents(&self, texts: &[&str]) -> Result<Vec<Vec<Chunk>>, ModelError> {
        threads::for_models(texts.iter().map(|text| text.len()).sum(), || self.0.embed_documents(texts))
    }
}

/// A loaded embedding model, and the stored vectors that its own may be compared with.
pub(crate) struct Space {
    model: Arc<Probed>,
    /// The model as the store knows it, which may be by another name.
    pub record: ModelRecord,
}

impl Space {
    pub fn embedder(&self) -> &dyn Embedder {
        &*self.model.embedder
    }

    /// It is measured once in a process.
    pub fn scale(&self) -> Result<CosineScale> {
        self.model.scale.get_or_init(|| CosineScale::measure(self.embedder())).clone()
    }

    /// Whether a vector that was supplied under this model's name belongs here.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.record.name || name == self.model.record.name
    }
}

impl Models {
    pub(super) fn new(hub: Hub, settings: Arc<Settings>, descriptor: Arc<DescriptorFile>) -> Self {
        Self { hub, settings, descriptor, embedder: Lazy::default(), reranker: Lazy::default() }
    }

    /// The name of the embedding model in use, without loading it.
    pub fn embedding_model(&self, descriptor: &Descriptor) -> String {
        let recorded = descriptor.embedding.as_ref().map(|record| &record.name);
        self.settings.embedding_model.as_ref().or(recorded).map_or(DEFAULT_EMBEDDING_MODEL, String::as_str).to_owned()
    }

    /// The store's embedding model. The first call for a store records it, and later ones refuse any other.
    pub fn space(&self) -> Result<Space> {
        let descriptor = self.descriptor.read()?;
        let name = self.embedding_model(&descriptor);
        let model = self.embedder.get(&name, || Probed::load(self, &name))?;
        let record = match descriptor.embedding {
            Some(record) => record,
            None => {
                let updated = self.descriptor.update(|it| _ = it.embedding.get_or_insert(model.record.clone()))?;
                updated.embedding.unwrap_or(model.record.clone())
            }
        };
        if !record.is_same_model(&model.record) {
            let message = if record.name == name {
                format!("model mismatch: {name} is no longer the model that made this store's vectors")
            } else {
                format!("model mismatch: this store's vectors are from {}, not {name}", record.name)
            };
            let hint = format!("`annals reembed {name}` changes the store to it");
            return Err(Error::new(ErrorKind::ModelMismatch, message).with_hint(hint));
        }
        Ok(Space { model, record })
    }

    /// The model that made the store's vectors, without loading it.
    pub fn recorded(&self) -> Result<Option<ModelRecord>> {
        Ok(self.descriptor.read()?.embedding)
    }

    pub fn reranker(&self) -> Result<Arc<Reranker>> {
        let name = &self.settings.rerank_model;
        self.reranker.get(name, || Ok(Reranker::load(&self.hub, name)?))
    }

    /// A model that the store may be about to change to.
    pub(super) fn other_space(&self, name: &str) -> Result<Space> {
        let model = Arc::new(Probed::load(self, name)?);
        let recorded = self.descriptor.read()?.embedding.filter(|record| record.is_same_model(&model.record));
        let record = ModelRecord { name: name.to_owned(), probe: recorded.unwrap_or(model.record.clone()).probe };
        Ok(Space { model, record })
    }
}
