//! The models: an embedder, a reranker and T5, with the downloads and the kernels that they share.
//!
//! Everything here blocks. Weights are quantised to eight bits on first use and mapped from disk afterwards.

mod bert;
mod chunking;
mod embedder;
mod error;
mod extractor;
#[cfg(any(feature = "cuda", feature = "metal", test))]
mod gpu;
mod hub;
pub(crate) mod kernels;
mod layers;
mod packed;
mod reranker;
mod t5;
#[cfg(test)]
pub(crate) mod testing;
mod tokenizer;
mod weights;

#[cfg(feature = "remote-embedder")]
pub(crate) use embedder::RemoteEmbedder;
pub(crate) use embedder::{Embedder, LocalEmbedder};
pub(crate) use error::ModelError;
pub(crate) use extractor::LocalExtractor;
pub(crate) use hub::Hub;
pub(crate) use reranker::Reranker;
