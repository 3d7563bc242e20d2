//! Episodes, or a user's whole memory, as JSON lines.

use std::io::{self, BufWriter, Write};

use annals_schemas::item::Item;
use annals_schemas::{Change, Episode, Event, Fact, Record, UserId};
use serde::Serialize;

use super::UserMemory;
use crate::error::{Error, ErrorKind, Result};
use crate::items::{episode_item, single_item};
use crate::log::{self, UserView};
use crate::projection::vector::Chunk;
use crate::store::{Selection, Store};
use crate::tombstone::Eraser;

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

    /// Writes the user's whole memory, and gives the number of lines. `import` takes it back as it was, ids and all.
    ///
    /// Each line has a `type`. Episodes come with what was read in them, and then all that was stated, corrected, aliased
    /// or pinned. The facts that follow from those come last, for readers: an import works them out again.
    pub async fn export_all(&self, output: impl Write + Send + 'static) -> Result<usize> {
        self.blocking(|store, user| export_all(store, user, output)).await
    }
}

fn export(store: &Store, user: &UserId, output: impl Write, with_embeddings: bool) -> Result<usize> {
    let model = store.descriptor.read()?.embedding.filter(|_| with_embeddings);
    let embeddings = store.embeddings.of(user);
    let mut lines = Lines::new(output);
    for page in store.indexes.select(user, &Selection::All)?.chunks(PAGE) {
        for (seq, episode) in store.indexes.episodes(user, page.iter().copied())? {
            let vectors = model.as_ref().map(|model| embeddings.vectors(model)).transpose()?;
            let embedding = vectors.and_then(|vectors| mean_direction(&vectors.chunks(seq)));
            let embedding_model = embedding.as_ref().and(model.as_ref()).map(|model| model.name.as_str());
            lines.write(&Line { episode: &episode, embedding, embedding_model })?;
        }
    }
    lines.finish()
}

fn export_all(store: &Store, user: &UserId, output: impl Write) -> Result<usize> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "fact")]
    struct FactLine<'a> {
        user: &'a UserId,
        #[serde(flatten)]
        fact: &'a Fact,
    }

    let mut lines = Lines::new(output);
    for page in store.indexes.select(user, &Selection::All)?.chunks(PAGE) {
        let view = store.log.read()?;
        view.expect_events(&mut page.iter().copied())?;
        let items = page.iter().map(|&seq| episode_item(&*view, seq)).collect::<Result<Vec<_>>>()?;
        drop(view);
        items.into_iter().flatten().try_for_each(|item| lines.write(&Item::Episode(item.into())))?;
    }
    singles(store, user)?.iter().try_for_each(|item| lines.write(item))?;
    store.indexes.timeline(user)?.facts().try_for_each(|fact| lines.write(&FactLine { user, fact }))?;
    lines.finish()
}

/// All of a user's items but their episodes.
fn singles(store: &Store, user: &UserId) -> Result<Vec<Item>> {
    log::across_erasures(|| {
        let (view, mut records, mut eraser) = (UserView::of(store.log.read()?, user)?, Vec::new(), Eraser::default());
        let others = view.outline()?.into_iter().filter(|(_, tag)| !tag.is_first_revision() && !tag.is_replacement());
        view.read(others.map(|(seq, _)| seq), |record| {
            match &record.event.change {
                Change::Tombstone(it) => eraser.add(record.seq, it),
                Change::Extraction(it) if it.assertions.is_empty() => {}
                _ => records.push(record),
            }
            Ok(())
        })?;
        let left = |Record { seq, event }| {
            Some(Record { seq, event: Event { change: eraser.apply(seq, event.change)?, ..event } })
        };
        Ok(records.into_iter().filter_map(left).filter_map(single_item).collect())
    })
}

struct Lines<W: Write> {
    output: BufWriter<W>,
    count: usize,
}

impl<W: Write> Lines<W> {
    fn new(output: W) -> Self {
        Self { output: BufWriter::new(output), count: 0 }
    }

    fn write(&mut self, line: &impl Serialize) -> Result<()> {
        self.count += 1;
        serde_json::to_writer(&mut self.output, line)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(self.output))
            .map_err(failed)
    }

    fn finish(mut self) -> Result<usize> {
        self.output.flush().map(|()| self.count).map_err(failed)
    }
}

fn failed(cause: io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot write the export: {cause}"))
}

fn mean_direction(chunks: &[Chunk]) -> Option<Vec<f32>> {
    let add = |sum: Vec<f32>, next: Vec<f32>| sum.iter().zip(next).map(|(a, b)| a + b).collect();
    let sum = chunks.iter().map(|chunk| chunk.vector.unit()).reduce(add)?;
    let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    Some(sum.iter().map(|x| x / length).collect())
}
