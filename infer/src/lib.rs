//! The models of Annals: an embedder, a reranker, a recogniser of names and T5, with the downloads and the kernels that they share.
//!
//! Everything here blocks. Weights are quantised to eight bits on first use and mapped from disk afterwards. This
//! crate is internal: depend on `annals`.

mod bert;
mod bert_config;
mod chunking;
mod embedder;
mod error;
#[cfg(any(feature = "cuda", feature = "metal", test))]
mod gpu;
mod hub;
mod kernels;
mod layers;
mod packed;
mod recogniser;
mod reranker;
mod sentence_transformers;
mod t5;
#[cfg(test)]
mod testing;
mod tokenizer;
mod weights;

pub use embedder::{Chunk, Embedder, LocalEmbedder, normalise};
pub use error::{ModelError, Result};
pub use hub::Hub;
pub use kernels::{Dot, map_file, prefetch};
pub use recogniser::{NameChance, Recogniser};
pub use reranker::Reranker;
pub use t5::{Choice, Question, T5};
