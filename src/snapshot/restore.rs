//! Restoring snapshots into an empty store.

use std::path::{Path, PathBuf};

use annals_schemas::table::{EmbeddingRow, EpisodeRow, FactRow, Row};
use annals_schemas::{EmbeddingModel, Manifest, Record, Seq};
use serde::Serialize;

use super::manifest::{self, damaged};
use super::table;
use crate::error::{Error, ErrorKind, Result};
use crate::log::Verdict;
use crate::progress::Unit;
use crate::projection::vector::{Chunk, Content, EmbeddingFile, Quantized};
use crate::store::{Descriptor, ModelRecord, Store};

/// Chunks that are held before they are stored.
const CHUNKS_A_WRITE: usize = 16_384;

/// What a restore brought back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// Events in the log.
    pub events: u64,
    /// Episodes, of all users.
    pub episodes: usize,
    /// Episodes that the snapshots held no vectors for, and that were embedded anew.
    pub embedded: usize,
    /// Episodes that are found by keyword only, because the model could not be had to embed them.
    pub pending_embeddings: usize,
}

struct Source<'a> {
    folder: &'a Path,
    manifest: Manifest,
}

/// Restores a full snapshot and its increments, which may be in any order, and indexes them.
pub(crate) fn restore(store: &Store, folders: &[PathBuf]) -> Result<Restored> {
    if !store.is_empty()? {
        return Err(occupied(store));
    }
    let chain = chain(folders)?;
    for Source { folder, manifest } in &chain {
        let checks =
            [table::check::<Record>, table::check::<EpisodeRow>, table::check::<FactRow>, table::check::<EmbeddingRow>];
        checks.iter().try_for_each(|check| check(folder, manifest))?;
    }
    let events = restore_log(store, &chain)?;
    restore_embeddings(store, &chain)?;
    store.commit_projections()?;
    let embedded = match store.embed_all() {
        Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::ModelMismatch) => {
            tracing::warn!(
                "everything is restored, but not all of it can be found by meaning yet: {}",
                error.explain()
            );
            0
        }
        embedded => embedded?,
    };
    let episodes = store.catalog.current(&*store.log)?.shelves().map(|shelf| shelf.episodes).sum();
    Ok(Restored { events, episodes, embedded, pending_embeddings: store.pending_embeddings()? })
}

/// The snapshots in order, if the first is a full one and each of the others continues the one before.
fn chain(folders: &[PathBuf]) -> Result<Vec<Source<'_>>> {
    let mut chain = folders
        .iter()
        .map(|folder| Ok(Source { folder, manifest: manifest::read(folder)? }))
        .collect::<Result<Vec<_>>>()?;
    chain.sort_by_key(|Source { manifest, .. }| (manifest.base.as_ref().map(|base| base.seq), manifest.position.seq));
    let first = chain.first().ok_or_else(|| Error::new(ErrorKind::Invalid, "no snapshot was named"))?;
    let mut reached = None;
    for Source { folder, manifest } in &chain {
        if manifest.base.as_ref() != reached || manifest.user != first.manifest.user {
            let why = match &manifest.base {
                Some(base) => format!("continues from event {}, where none of the others named ends", base.seq),
                None => "is a second full snapshot".to_owned(),
            };
            return Err(Error::new(ErrorKind::Invalid, format!("{} {why}", folder.display()))
                .with_hint("name one full snapshot, and every increment that follows it"));
        }
        reached = Some(&manifest.position);
    }
    Ok(chain)
}

/// Writes every event under its own number, in one transaction, and gives how many there were.
fn restore_log(store: &Store, chain: &[Source]) -> Result<u64> {
    let total = chain.iter().map(|source| source.manifest.tables[Record::TABLE].rows).fold(0, u64::saturating_add);
    let mut count = 0;
    Descriptor::create(&store.path)?;
    store.log.write(&mut |transaction| {
        let mut last = transaction.last()?;
        if last != Seq::default() {
            return Err(occupied(store));
        }
        count = 0;
        for Source { folder, manifest } in chain {
            table::for_each(folder, |record: Record| {
                if record.seq <= last || record.seq > manifest.position.seq {
                    return Err(damaged(folder, format!("event {} is out of order", record.seq)));
                }
                (last, count) = (record.seq, count + 1);
                if count % 4096 == 0 || count == total {
                    store.progress.report("restoring", Unit::Events, count, total);
                }
                transaction.put(&record)
            })?;
        }
        Ok(Verdict::Commit)
    })?;
    Ok(count)
}

/// Gives the store the last snapshot's model, and every vector that was made by it.
fn restore_embeddings(store: &Store, chain: &[Source]) -> Result<()> {
    let Some(model) = chain.last().and_then(|last| last.manifest.embedding_model.as_ref()) else { return Ok(()) };
    let EmbeddingModel { name, probe } = model.clone();
    let record = ModelRecord { name, probe };
    let file = record.file(&store.path);
    Descriptor::update(&store.path, |descriptor| descriptor.embedding = Some(record))?;

    let is_by_model =
        |source: &&Source| source.manifest.embedding_model.as_ref().is_some_and(|it| it.probe == model.probe);
    for Source { folder, .. } in chain.iter().filter(is_by_model) {
        let mut held: Vec<EmbeddingRow> = Vec::new();
        table::for_each(folder, |row: EmbeddingRow| {
            if row.vector.len() != model.probe.len() {
                return Err(damaged(folder, format!("a vector of episode {} is not its model's", row.episode)));
            }
            // An episode's chunks are stored together.
            if held.len() >= CHUNKS_A_WRITE && held.last().is_some_and(|last| last.seq != row.seq) {
                keep(store, &file, &std::mem::take(&mut held))?;
            }
            held.push(row);
            Ok(())
        })?;
        keep(store, &file, &held)?;
    }
    Ok(())
}

fn keep(store: &Store, file: &EmbeddingFile, rows: &[EmbeddingRow]) -> Result<()> {
    let chunk = |EmbeddingRow { span, vector, .. }: &EmbeddingRow| Chunk {
        span: span.start as usize..span.end as usize,
        vector: Quantized::from_values(vector.clone()),
    };
    let view = store.log.read()?;
    let mut entries = Vec::new();
    for chunks in rows.chunk_by(|a, b| a.seq == b.seq) {
        entries
            .extend(view.revision(chunks[0].seq)?.map(|it| (Content::digest(&it), chunks.iter().map(chunk).collect())));
    }
    file.append(&entries, || Ok(!entries.is_empty() && store.log.read()?.lineage() == view.lineage()))
}

fn occupied(store: &Store) -> Error {
    Error::new(ErrorKind::Invalid, format!("the store {} already holds memories", store.path.display()))
        .with_hint("a restore never overwrites: name a new folder with --store")
}
