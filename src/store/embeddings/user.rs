//! One user's stored vectors.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::MappedRwLockReadGuard;

use super::Embeddings;
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{Lineage, Owner, View};
use crate::projection::graph::Wording;
use crate::projection::vector::{self, Chunk, EmbeddingFile, Vectors};
use crate::store::{ModelRecord, UserIndexes};

/// Contents that are asked of a shared log at once.
const FETCHED_AT_ONCE: usize = 8192;

pub(crate) struct UserEmbeddings<'a> {
    pub(super) all: &'a Embeddings,
    pub indexes: Arc<UserIndexes>,
}

impl UserEmbeddings<'_> {
    /// The vector index, level with both the log and the stored vectors of `model`.
    pub fn vectors(&self, model: &ModelRecord) -> Result<MappedRwLockReadGuard<'_, Vectors>> {
        let file = self.file(model);
        self.indexes.vectors.current_with(|vectors| vectors.is_joined_to(&file), |vectors| vectors.join(&file))
    }

    pub fn file(&self, model: &ModelRecord) -> EmbeddingFile {
        model.file(&self.all.folder, self.owner())
    }

    /// Runs `work`. If this process has yet to load the vector index, another thread does so meanwhile.
    pub fn while_loading<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            if self.indexes.vectors.is_cold() {
                // Whoever needs the index meets any failure again.
                std::thread::Builder::new().spawn_scoped(scope, || drop(self.pending())).ok();
            }
            work()
        })
    }

    /// How many live episodes have no vectors in this folder.
    pub fn pending(&self) -> Result<usize> {
        Ok(match self.all.descriptor.read()?.embedding {
            Some(record) => self.vectors(&record)?.backlog().len(),
            None => self.indexes.vectors.current()?.contents().count(),
        })
    }

    /// How many have none on any host.
    pub fn unembedded(&self) -> Result<usize> {
        let Some((shared, model)) = self.all.log.shared().zip(self.all.descriptor.read()?.embedding) else {
            return self.pending();
        };
        let contents = Vec::from_iter(self.vectors(&model)?.backlog().map(|(_, content)| content));
        contents.chunks(FETCHED_AT_ONCE).map(|it| shared.missing_embeddings(model.digest(), self.owner(), it)).sum()
    }

    /// The chunks of each of these contents that has been embedded, on any host. Nothing is added to this folder.
    pub fn stored(&self, model: &ModelRecord, contents: &[Digest]) -> Result<HashMap<Digest, Vec<Chunk>>> {
        if let Some(shared) = self.all.log.shared() {
            return vector::decode(&shared.embeddings(model.digest(), self.owner(), contents)?).map(HashMap::from_iter);
        }
        let vectors = self.vectors(model)?;
        Ok(contents.iter().filter_map(|&content| Some((content, vectors.stored(content)?.collect()))).collect())
    }

    /// Takes in the vectors that other hosts have made, and this one lacks.
    pub fn fetch_all(&self) -> Result<()> {
        let model = if self.all.log.shared().is_some() { self.all.descriptor.read()?.embedding } else { None };
        model.map_or(Ok(()), |model| self.fetch(&model, usize::MAX).map(drop))
    }

    /// Stores contents' vectors, for every host, unless the user's events have been rewritten since their texts were
    /// read: the erasure may have taken one of them, and has already swept.
    pub fn keep(&self, model: &ModelRecord, entries: &[(Digest, Vec<Chunk>)], read: Lineage) -> Result<()> {
        let entries: Vec<_> =
            entries.iter().map(|(content, chunks)| (*content, vector::encode(*content, chunks))).collect();
        if let Some(shared) = self.all.log.shared().filter(|_| !entries.is_empty()) {
            shared.add_embeddings(model.digest(), self.owner(), &entries, read)?;
        }
        self.append(model, &entries.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>().concat(), read)
    }

    pub(super) fn owner(&self) -> Owner {
        self.indexes.log.owner
    }

    /// The content of each live episode, in the order of the log, and of each fact.
    pub(super) fn needed(&self) -> Result<Vec<Digest>> {
        let (mut needed, mut seen) = (Vec::from_iter(self.indexes.vectors.current()?.contents()), HashSet::default());
        needed.extend(self.indexes.timeline()?.facts().map(|fact| Wording::of(fact).content));
        needed.retain(|&content| seen.insert(content));
        Ok(needed)
    }

    /// Takes in what other hosts have made of the newest `limit` in the backlog, and says whether there was any.
    pub(super) fn fetch(&self, model: &ModelRecord, limit: usize) -> Result<bool> {
        let Some(shared) = self.all.log.shared() else { return Ok(false) };
        let (lineage, mut seen) = (self.indexes.log.read()?.lineage(), HashSet::default());
        let mut contents = Vec::from_iter(self.vectors(model)?.backlog().take(limit).map(|(_, content)| content));
        contents.reverse();
        contents.retain(|&content| seen.insert(content));
        let mut has_found = false;
        for contents in contents.chunks(FETCHED_AT_ONCE) {
            let entries = shared.embeddings(model.digest(), self.owner(), contents)?;
            has_found |= !entries.is_empty();
            self.append(model, &entries, lineage)?;
        }
        Ok(has_found)
    }

    /// The caller holds no projection.
    pub(super) fn append(&self, model: &ModelRecord, entries: &[u8], read: Lineage) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.all.divide()?;
        self.file(model).append(entries, || Ok(self.indexes.log.read()?.lineage() == read))
    }
}
