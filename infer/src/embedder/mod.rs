//! Sentence embeddings, computed here or by a server.

mod local;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::error::Result;
pub use local::LocalEmbedder;

/// A part of a text, and its embedding.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    /// Bytes of the text.
    pub span: Range<usize>,
    /// Of unit length.
    pub vector: Vec<f32>,
}

/// A model that turns texts into vectors.
pub trait Embedder: Send + Sync {
    /// The unit vector of as much of `query` as the model can read.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>>;

    /// Each text's chunks. They are in order, do not depend on the other texts, and cover it without overlap. There is
    /// at least one, except that a server may refuse any part of a text, or all.
    fn embed_documents(&self, texts: &[&str]) -> Result<Vec<Vec<Chunk>>>;
}

/// Scales a vector to length one, or says why it cannot be.
pub fn normalise(vector: &mut [f32]) -> std::result::Result<(), String> {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    if !length.is_normal() {
        return Err(format!("it gave a vector of length {length}"));
    }
    vector.iter_mut().for_each(|x| *x /= length);
    Ok(())
}
