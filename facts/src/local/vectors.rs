//! What MiniLM makes of short texts.

use annals_infer::{Embedder, LocalEmbedder, Result};

pub(super) type Vector = Vec<f32>;

/// The unit vector of the start of each text.
pub(super) fn embed<'a>(embedder: &LocalEmbedder, texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<Vector>> {
    let chunks = embedder.embed_documents(&texts.into_iter().collect::<Vec<_>>())?;
    Ok(chunks.into_iter().map(|mut chunks| chunks.swap_remove(0).vector).collect())
}

pub(super) fn cosine(a: &Vector, b: &Vector) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
