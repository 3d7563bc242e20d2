//! Episodes as JSON lines.

use std::io::{self, BufWriter, Write};

use annals_schemas::{Episode, UserId};
use serde::Serialize;

use super::UserMemory;
use crate::error::{Error, ErrorKind, Result};
use crate::projection::vector::Chunk;
use crate::store::{Selection, Store};

/// Episodes that are in memory at once.
const PAGE: usize = 256;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    episode: &'a Episode,
    #[serde(skip_serializing_if = "Option::is_none")]
    embedding: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    embedding_model: Option<&'a str>,
}

impl UserMemory {
    /// Writes the user's episodes to `output`, one JSON object a line as `import` reads them, and gives their number.
    pub async fn export(&self, output: impl Write + Send + 'static) -> Result<usize> {
        self.blocking(|store, user| export(store, user, output, false)).await
    }

    /// Like [`export`](Self::export), with each episode's vector. A long episode's is the mean of its chunks'.
    pub async fn export_with_embeddings(&self, output: impl Write + Send + 'static) -> Result<usize> {
        self.blocking(|store, user| {
            store.embeddings.embed_all(&[(user.into(), store.embeddings.of(user).pending()?)])?;
            export(store, user, output, true)
        })
        .await
    }
}

fn export(store: &Store, user: &UserId, output: impl Write, with_embeddings: bool) -> Result<usize> {
    let failed = |cause: io::Error| Error::new(ErrorKind::Storage, format!("cannot write the export: {cause}"));
    let model = store.descriptor.read()?.embedding.filter(|_| with_embeddings);
    let embeddings = store.embeddings.of(user);
    let (mut output, mut count) = (BufWriter::new(output), 0);
    for page in store.indexes.select(user, &Selection::All)?.chunks(PAGE) {
        for (seq, episode) in store.indexes.episodes(user, page.iter().copied())? {
            let vectors = model.as_ref().map(|model| embeddings.vectors(model)).transpose()?;
            let embedding = vectors.and_then(|vectors| mean_direction(&vectors.chunks(seq)));
            let embedding_model = embedding.as_ref().and(model.as_ref()).map(|model| model.name.as_str());
            let line = Line { episode: &episode, embedding, embedding_model };
            serde_json::to_writer(&mut output, &line)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(output))
                .map_err(failed)?;
            count += 1;
        }
    }
    output.flush().map(|()| count).map_err(failed)
}

fn mean_direction(chunks: &[Chunk]) -> Option<Vec<f32>> {
    let add = |sum: Vec<f32>, next: Vec<f32>| sum.iter().zip(next).map(|(a, b)| a + b).collect();
    let sum = chunks.iter().map(|chunk| chunk.vector.unit()).reduce(add)?;
    let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    Some(sum.iter().map(|x| x / length).collect())
}
