//! Restoring snapshots into an empty store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use annals_schemas::table::EmbeddingRow;
use annals_schemas::{EmbeddingModel, Manifest, Seq};

use super::Snapshots;
use super::contents::Contents;
use super::location::{self, Location};
use super::manifest::{self, damaged};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Owner, UserView, Verdict, View, Writers};
use crate::progress::Unit;
use crate::projection::vector::{Chunk, Content, Quantized};
use crate::store::ModelRecord;

/// Chunks that are held before they are stored.
const CHUNKS_A_WRITE: usize = 16_384;

/// A snapshot that has passed its checks.
struct Checked {
    location: Box<dyn Location>,
    manifest: Manifest,
    contents: Contents,
}

impl Checked {
    fn open((location, manifest): (Box<dyn Location>, Manifest)) -> Result<Self> {
        Ok(Self { contents: Contents::open(&*location, &manifest)?, location, manifest })
    }
}

/// Restores a full snapshot and its increments, which may be in any order, and gives how many events they held.
pub(crate) fn restore(store: &Snapshots, snapshots: &[PathBuf]) -> Result<u64> {
    store.log.check_unconfined("restore a snapshot")?;
    if !store.log.is_empty()? {
        return Err(occupied(store));
    }
    let chain = chain(snapshots)?.into_iter().map(Checked::open).collect::<Result<Vec<_>>>()?;
    let events = restore_log(store, &chain)?;
    if let Some(Checked { manifest: Manifest { user: None, position, .. }, .. }) = chain.last() {
        store.descriptor.update(|descriptor| descriptor.restored_from = Some(position.store.clone()))?;
    }
    restore_embeddings(store, &chain).map(|()| events)
}

/// The snapshots in order, if the first is a full one and each of the others continues the one before.
fn chain(snapshots: &[PathBuf]) -> Result<Vec<(Box<dyn Location>, Manifest)>> {
    let read = |name: &PathBuf| {
        let location = location::named(name, Path::new(""))?;
        match manifest::read(&*location)? {
            Manifest { is_pseudonymised: true, .. } => {
                Err(Error::new(ErrorKind::Invalid, format!("{location} is pseudonymised, and cannot be restored"))
                    .with_hint(
                        "it holds only facts, for analysis; name a snapshot that was taken without --pseudonymise",
                    ))
            }
            manifest => Ok((location, manifest)),
        }
    };
    let mut chain = snapshots.iter().map(read).collect::<Result<Vec<_>>>()?;
    chain.sort_by_key(|(_, manifest)| (manifest.base.as_ref().map(|base| base.seq), manifest.position.seq));
    let (_, first) = chain.first().ok_or_else(|| Error::new(ErrorKind::Invalid, "no snapshot was named"))?;
    let mut reached = None;
    for (location, manifest) in &chain {
        if manifest.base.as_ref() != reached || manifest.user != first.user {
            let why = match &manifest.base {
                Some(base) => format!("continues from event {}, where none of the others named ends", base.seq),
                None => "is a second full snapshot".to_owned(),
            };
            return Err(Error::new(ErrorKind::Invalid, format!("{location} {why}"))
                .with_hint("name one full snapshot, and every increment that follows it"));
        }
        reached = Some(&manifest.position);
    }
    Ok(chain)
}

/// Writes every event under its own number, in one transaction, and gives how many there were.
fn restore_log(store: &Snapshots, chain: &[Checked]) -> Result<u64> {
    let total = chain.iter().map(|source| source.contents.events.rows).fold(0, u64::saturating_add);
    let mut count = 0;
    store.descriptor.prepare_to_write()?;
    store.log.write(Writers::All, &mut |transaction| {
        let mut last = transaction.last()?;
        if last != Seq::default() {
            return Err(occupied(store));
        }
        count = 0;
        for Checked { location, manifest, contents } in chain {
            contents.events.for_each(|record| {
                if record.seq <= last || record.seq > manifest.position.seq {
                    return Err(damaged(location, format!("event {} is out of order", record.seq)));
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
fn restore_embeddings(store: &Snapshots, chain: &[Checked]) -> Result<()> {
    let Some(model) = chain.last().and_then(|last| last.manifest.embedding_model.as_ref()) else { return Ok(()) };
    let EmbeddingModel { name, probe, .. } = model.clone();
    let record = ModelRecord { name, probe };
    store.descriptor.update(|descriptor| descriptor.embedding = Some(record.clone()))?;

    let is_by_model =
        |source: &&Checked| source.manifest.embedding_model.as_ref().is_some_and(|it| it.probe == model.probe);
    for Checked { location, contents, .. } in chain.iter().filter(is_by_model) {
        let mut held: Vec<EmbeddingRow> = Vec::new();
        contents.embeddings.for_each(|row| {
            if row.vector.len() != model.probe.len() {
                return Err(damaged(location, format!("a vector of episode {} is not its model's", row.episode)));
            }
            // An episode's chunks are stored together.
            if held.len() >= CHUNKS_A_WRITE && held.last().is_some_and(|last| last.seq != row.seq) {
                keep(store, &record, &std::mem::take(&mut held))?;
            }
            held.push(row);
            Ok(())
        })?;
        keep(store, &record, &held)?;
    }
    Ok(())
}

fn keep(store: &Snapshots, model: &ModelRecord, rows: &[EmbeddingRow]) -> Result<()> {
    let chunk = |EmbeddingRow { span, vector, .. }: &EmbeddingRow| Chunk {
        span: span.start as usize..span.end as usize,
        vector: Quantized::from_values(vector.clone()),
    };
    let view = store.log.read()?;
    let mut users = BTreeMap::<Owner, Vec<_>>::new();
    view.expect_events(&mut rows.iter().map(|row| row.seq))?;
    for chunks in rows.chunk_by(|a, b| a.seq == b.seq) {
        if let Some(it) = view.revision(chunks[0].seq)? {
            let entry = (Content::digest(&it), chunks.iter().map(chunk).collect());
            users.entry((&it.episode.user).into()).or_default().push(entry);
        }
    }
    users.into_iter().try_for_each(|(owner, entries)| {
        store.embeddings.in_passing(owner).keep(model, &entries, UserView::of(&*view, owner)?.lineage())
    })
}

fn occupied(store: &Snapshots) -> Error {
    Error::new(ErrorKind::Invalid, format!("the store {} already holds memories", store.folder.display()))
        .with_hint("a restore never overwrites: name a new folder with --store")
}
