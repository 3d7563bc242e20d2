//! The default extractor: MiniLM and FLAN-T5, in this process.
//!
//! The [`chooser`] says which clauses last, [`slots`] names the attributes among them, and the [`comparer`] judges a new
//! fact beside an old one. In a coding session, [`rules`] finds the instructions and the decisions.

mod chooser;
mod comparer;
mod linear;
mod models;
mod rules;
mod slots;
mod vectors;

use std::num::NonZeroUsize;
use std::sync::Arc;

use annals_infer::Hub;
use async_trait::async_trait;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

pub use self::models::Models;
use crate::{ExtractError, Extractor, Message, Pair, Proposal, Settings, Verdict, Vocabulary};

/// What its name begins and ends with. The ending changes when what it has read is worth reading again.
const NAME: (&str, &str) = ("local:", "@2");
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
    models: Models,
}

impl LocalExtractor {
    /// An extractor that keeps its models in `hub`, and runs them on `threads` threads.
    pub fn new(hub: Hub, settings: &Settings, threads: NonZeroUsize) -> Self {
        let model = settings.model.as_deref().unwrap_or(DEFAULT_MODEL).to_owned();
        let router_model = settings.router_model.as_deref().unwrap_or(DEFAULT_ROUTER_MODEL).to_owned();
        let vocabulary = Vocabulary::new(&settings.predicates);
        Self { recipe: Recipe { hub, model, router_model, vocabulary, threads }, loaded: Mutex::default() }
    }

    /// Whether an extraction by this name is an earlier local extractor's.
    pub fn supersedes(extractor: &str) -> bool {
        extractor.starts_with(NAME.0) && !extractor.ends_with(NAME.1)
    }

    /// Has the models do some work, in their pool.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Models) -> annals_infer::Result<T> + Send + 'static,
    ) -> Result<T, ExtractError> {
        let loaded = self.loaded().await?;
        let done = spawn_blocking(move || loaded.pool.install(|| work(&loaded.models)));
        done.await.map_err(ExtractError::panicked)?.map_err(|cause| ExtractError::Message(cause.into()))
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
        let models = pool.install(|| Models::load(&self.hub, &self.model, &self.router_model, &self.vocabulary))?;
        Ok(Loaded { pool, models })
    }
}

#[async_trait]
impl Extractor for LocalExtractor {
    fn name(&self) -> String {
        [NAME.0, &self.recipe.model, NAME.1].concat()
    }

    fn concurrency(&self) -> NonZeroUsize {
        self.recipe.threads
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let message = message.clone();
        self.run(move |models| models.extract(&message)).await
    }

    async fn compare(&self, pairs: &[Pair]) -> Result<Vec<Verdict>, ExtractError> {
        let pairs = pairs.to_vec();
        self.run(move |models| models.compare(&pairs)).await
    }

    async fn rest(&self) {
        self.loaded.lock().await.take();
    }
}
