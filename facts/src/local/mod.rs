//! The default extractor: FLAN-T5, in this process.
//!
//! Each clause is put in the first person ([`subject`]), and is asked the questions of a few predicates ([`router`]).
//! The model answers with words of the clause ([`phrases`]), then judges its answer ([`reader`], [`finding`]).

mod english;
mod finding;
mod phrases;
mod reader;
mod router;
mod subject;

use std::num::NonZeroUsize;
use std::sync::Arc;

use annals_infer::{Hub, LocalEmbedder, T5};
use async_trait::async_trait;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use self::reader::Reader;
use self::router::Router;
use crate::{ExtractError, Extractor, Message, Proposal, Settings, Vocabulary};

const DEFAULT_MODEL: &str = "google/flan-t5-base";
const DEFAULT_ROUTER_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Loads its models when it is first given something to ask them, and unloads them when it rests.
pub struct LocalExtractor {
    recipe: Recipe,
    loaded: Mutex<Option<Arc<Loaded>>>,
}

#[derive(Clone)]
struct Recipe {
    hub: Hub,
    model: String,
    router_model: String,
    vocabulary: Vocabulary,
    threads: NonZeroUsize,
}

struct Loaded {
    /// All of the models' work is done here, which keeps it within the thread budget.
    pool: ThreadPool,
    reader: Reader,
}

impl LocalExtractor {
    /// An extractor that keeps its models in `hub`, and runs them on `threads` threads.
    pub fn new(hub: Hub, settings: &Settings, threads: NonZeroUsize) -> Self {
        let model = settings.model.as_deref().unwrap_or(DEFAULT_MODEL).to_owned();
        let router_model = settings.router_model.as_deref().unwrap_or(DEFAULT_ROUTER_MODEL).to_owned();
        let vocabulary = Vocabulary::new(&settings.predicates);
        Self { recipe: Recipe { hub, model, router_model, vocabulary, threads }, loaded: Mutex::default() }
    }

    async fn loaded(&self) -> Result<Arc<Loaded>, ExtractError> {
        let mut loaded = self.loaded.lock().await;
        if let Some(loaded) = &*loaded {
            return Ok(loaded.clone());
        }
        let recipe = self.recipe.clone();
        let fresh = spawn_blocking(|| recipe.load()).await.unwrap_or_else(|failure| Err(failure.into()));
        Ok(loaded.insert(Arc::new(fresh.map_err(ExtractError::Unavailable)?)).clone())
    }
}

impl Recipe {
    fn load(self) -> Result<Loaded, crate::BoxError> {
        let pool = ThreadPoolBuilder::new().num_threads(self.threads.get()).thread_name(|_| "annals-extract".into());
        let pool = pool.build()?;
        let t5 = T5::load(&self.hub, &self.model)?;
        let embedder = LocalEmbedder::load(&self.hub, &self.router_model)?;
        let router = pool.install(|| Router::new(embedder, &self.vocabulary))?;
        Ok(Loaded { pool, reader: Reader { t5, router } })
    }
}

#[async_trait]
impl Extractor for LocalExtractor {
    fn name(&self) -> String {
        format!("local:{}", self.recipe.model)
    }

    fn concurrency(&self) -> NonZeroUsize {
        self.recipe.threads
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let message = message.clone();
        let parse = move || (subject::passages(message.clauses()), message.episode().text.split_whitespace().count());
        let (passages, words) = spawn_blocking(parse).await.map_err(ExtractError::panicked)?;
        if passages.is_empty() {
            return Ok(Vec::new());
        }
        let loaded = self.loaded().await?;
        let reading = spawn_blocking(move || loaded.pool.install(|| loaded.reader.read(&passages, words)));
        reading.await.map_err(ExtractError::panicked)?.map_err(|cause| ExtractError::Message(cause.into()))
    }

    async fn rest(&self) {
        self.loaded.lock().await.take();
    }
}
