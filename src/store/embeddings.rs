//! A store's vectors: making those that are missing, newest first, keeping them, and dropping those not needed.

use std::path::PathBuf;
use std::sync::Arc;

use annals_schemas::{EpisodeId, Revision, UserId};
use foldhash::HashSet;
use parking_lot::MappedRwLockReadGuard;

use super::descriptor::ModelRecord;
use super::descriptor_file::DescriptorFile;
use super::failures;
use super::indexes::Indexes;
use super::models::{Models, Space};
use super::turn::Turn;
use crate::digest::Digest;
use crate::disk::{Lock, lock_path};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, Lineage, Log};
use crate::progress::{Reporter, Unit};
use crate::projection::Live;
use crate::projection::graph::Wording;
use crate::projection::vector::{self, Chunk, Content, EmbeddingFile, Quantized, Vectors};

/// Held for each batch, so that processes take turns at the backlog and do not repeat each other's work.
const TURN: &str = "embedding";
/// Episodes in one batch. Only those with supplied vectors ever reach it before the bytes run out.
const BATCH_EPISODES: usize = 8192;

/// How much text one batch may embed.
#[derive(Clone, Copy)]
struct Budget {
    bytes: usize,
    /// Whether a text larger than the whole budget is taken all the same, or left.
    takes_oversized: bool,
}

impl Budget {
    /// A second or two of work.
    const BATCH: Self = Self { bytes: 128 << 10, takes_oversized: true };
    /// What a search will wait for when nobody else is embedding, and when somebody is or it is hurried.
    const SEARCH: Self = Self { bytes: 32 << 10, takes_oversized: false };
    const SEARCH_WHILE_BUSY: Self = Self { bytes: 1 << 10, takes_oversized: false };
}

pub(crate) struct Embeddings {
    pub(super) folder: PathBuf,
    pub(super) log: Arc<dyn Log>,
    pub(super) descriptor: Arc<DescriptorFile>,
    pub(super) indexes: Arc<Indexes>,
    pub(super) models: Arc<Models>,
    pub(super) progress: Reporter,
    pub(super) is_hurried: bool,
}

impl Embeddings {
    /// The vector index, level with both the log and `file`.
    pub fn vectors(&self, file: &EmbeddingFile) -> Result<MappedRwLockReadGuard<'_, Vectors>> {
        self.join(&self.indexes.vectors, file)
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

    /// Embeds as much of one user's backlog, or of all, as a search can wait for. The caller holds no projection.
    pub fn embed_for_search(&self, space: &Space, user: Option<&UserId>) -> Result<()> {
        let limit = if self.is_hurried { BATCH_EPISODES } else { usize::MAX };
        self.fetch(&self.indexes.vectors, &space.record, user, limit)?;
        if self.vectors(&space.file)?.pending(user) > 0 {
            let turn = Lock::try_acquire(&lock_path(&self.folder, TURN))?;
            let has_time = turn.is_some() && !self.is_hurried;
            let budget = if has_time { Budget::SEARCH } else { Budget::SEARCH_WHILE_BUSY };
            // Where vectors cannot be kept, the search says how many it lacks.
            let embedded = self.embed_batch(&self.indexes.vectors, space, user, budget);
            embedded.map(drop).or_else(|error| if error.is_unwritable() { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    /// Embeds one batch, unless another process is at it, and says whether there was anything to do.
    pub fn embed_step(&self) -> Result<bool> {
        if self.pending()? == 0 {
            return Ok(false);
        }
        let space = self.models.space()?;
        if self.fetch(&self.indexes.vectors, &space.record, None, BATCH_EPISODES)? {
            return Ok(true);
        }
        let Some(_turn) = Turn::try_take(&self.folder, &*self.log, TURN)? else { return Ok(false) };
        Ok(self.embed_batch(&self.indexes.vectors, &space, None, Budget::BATCH)? > 0)
    }

    /// Embeds the whole backlog, and gives how many episodes that was. No model is loaded if it is empty.
    pub fn embed_all(&self) -> Result<usize> {
        self.fetch_all()?;
        if self.pending()? == 0 { Ok(0) } else { self.drain(&self.indexes.vectors, &self.models.space()?) }
    }

    /// Embeds everything with another model while searches go on with the present one, then changes the store to it.
    pub fn reembed(&self, model: &str) -> Result<usize> {
        let (space, vectors) = (self.models.other_space(model)?, Live::new(&self.folder));
        let embedded = self.drain(&vectors, &space)?;
        self.descriptor.update(|descriptor| descriptor.embedding = Some(space.record.clone()))?;
        self.prune()?;
        self.embed_all_facts().map(|()| embedded)
    }

    /// Takes in the vectors that other hosts have made, and this one lacks.
    pub fn fetch_all(&self) -> Result<()> {
        let model = if self.log.shared().is_some() { self.descriptor.read()?.embedding } else { None };
        model.map_or(Ok(()), |model| self.fetch(&self.indexes.vectors, &model, None, usize::MAX).map(drop))
    }

    /// Stores contents' vectors, for every host, unless the log has been rewritten since their texts were read from it:
    /// the erasure may have taken one of them, and has already swept.
    pub fn keep(&self, model: &ModelRecord, entries: &[(Digest, Vec<Chunk>)], read: Lineage) -> Result<()> {
        let entries: Vec<_> =
            entries.iter().map(|(content, chunks)| (*content, vector::encode(*content, chunks))).collect();
        if let Some(shared) = self.log.shared().filter(|_| !entries.is_empty()) {
            shared.add_embeddings(model.digest(), &entries, read)?;
        }
        self.append(model, &entries.into_iter().flat_map(|(_, entry)| entry).collect::<Vec<_>>(), read)
    }

    /// Drops every stored vector that no live episode or fact needs, and those of every other model.
    pub fn prune(&self) -> Result<()> {
        self.prune_also(&HashSet::default())
    }

    fn prune_also(&self, unwanted: &HashSet<Digest>) -> Result<()> {
        let Some(record) = self.descriptor.read()?.embedding else {
            return EmbeddingFile::remove_all(&self.folder);
        };
        let mut needed = &HashSet::from_iter(self.indexes.vectors.current(&*self.log)?.contents()) - unwanted;
        let users = self.indexes.graph()?.users()?;
        for user in users {
            needed.extend(self.indexes.timeline(&user)?.facts().map(|fact| Wording::of(fact).content));
        }
        if let Some(shared) = self.log.shared() {
            shared.retain_embeddings(record.digest(), &Vec::from_iter(needed.iter().copied()))?;
        }
        record.file(&self.folder).retain_only(|content| needed.contains(&content))
    }

    /// Checks the stored vectors' checksums and length.
    pub fn verify(&self) -> Result<()> {
        self.descriptor.read()?.embedding.map_or(Ok(()), |record| record.file(&self.folder).verify())
    }

    /// Returns to the backlog the texts whose stored vectors are damaged or lost, and those that a server refused.
    pub fn repair(&self) -> Result<()> {
        match self.verify() {
            Err(error) if error.kind() == ErrorKind::Damaged => self.prune()?,
            verdict => verdict?,
        }
        let Some(record) = self.descriptor.read()?.embedding else { return Ok(()) };
        let refused = HashSet::from_iter(self.vectors(&record.file(&self.folder))?.refused());
        if refused.is_empty() { Ok(()) } else { self.prune_also(&refused) }
    }

    /// How many live episodes have no vectors yet.
    pub fn pending(&self) -> Result<usize> {
        Ok(match self.descriptor.read()?.embedding {
            Some(record) => self.vectors(&record.file(&self.folder))?.pending(None),
            None => self.indexes.vectors.current(&*self.log)?.contents().count(),
        })
    }

    fn join<'a>(&self, vectors: &'a Live<Vectors>, file: &EmbeddingFile) -> Result<MappedRwLockReadGuard<'a, Vectors>> {
        vectors.current_with(&*self.log, |vectors| vectors.is_joined_to(file), |vectors| vectors.join(file))
    }

    /// Takes in what other hosts have made of the newest `limit` in the backlog, and says whether there was any.
    fn fetch(&self, vectors: &Live<Vectors>, model: &ModelRecord, user: Option<&UserId>, limit: usize) -> Result<bool> {
        let Some(shared) = self.log.shared() else { return Ok(false) };
        let lineage = self.log.read()?.lineage();
        let (backlog, mut seen) =
            (self.join(vectors, &model.file(&self.folder))?.backlog(user, limit), HashSet::default());
        let contents: Vec<_> = backlog.into_iter().rev().map(|(_, it)| it).filter(|&it| seen.insert(it)).collect();
        let mut has_found = false;
        for contents in contents.chunks(BATCH_EPISODES) {
            let entries = shared.embeddings(model.digest(), contents)?;
            has_found |= !entries.is_empty();
            self.append(model, &entries, lineage)?;
        }
        Ok(has_found)
    }

    pub(super) fn append(&self, model: &ModelRecord, entries: &[u8], read: Lineage) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        model.file(&self.folder).append(entries, || Ok(self.log.read()?.lineage() == read))
    }

    fn drain(&self, vectors: &Live<Vectors>, space: &Space) -> Result<usize> {
        let mut total = self.join(vectors, &space.file)?.pending(None);
        loop {
            let pending = self.join(vectors, &space.file)?.pending(None);
            total = total.max(pending);
            self.progress.report("embedding", Unit::Episodes, (total - pending) as u64, total as u64);
            if pending == 0 {
                return Ok(total);
            }
            let _turn = Turn::take(&self.folder, &*self.log, TURN)?;
            if !self.fetch(vectors, &space.record, None, BATCH_EPISODES)? {
                self.embed_batch(vectors, space, None, Budget::BATCH)?;
            }
        }
    }

    /// Gives how many distinct contents were embedded.
    fn embed_batch(
        &self,
        vectors: &Live<Vectors>,
        space: &Space,
        user: Option<&UserId>,
        budget: Budget,
    ) -> Result<usize> {
        let backlog = self.join(vectors, &space.file)?.backlog(user, BATCH_EPISODES.min(budget.bytes / 16));
        let (view, backlog) = (self.log.read()?, Vec::from_iter(backlog.into_iter().map(|(seq, _)| seq)));
        let (mut entries, mut texts, mut seen, mut bytes) = (Vec::new(), Vec::new(), HashSet::default(), 0);
        for read in log::revisions(&*view, &backlog) {
            let (_, revision) = read?;
            let (digest, content) = (Content::digest(&revision), Content::of(&revision.episode));
            if !seen.insert(digest) {
                continue;
            }
            if let Some(chunk) = supplied(&revision, space) {
                entries.push((digest, vec![chunk]));
            } else if budget.takes_oversized || content.text.len() <= budget.bytes {
                bytes += content.text.len();
                texts.push((digest, content, revision.episode.id));
            }
            if bytes >= budget.bytes {
                break;
            }
        }
        let lineage = view.lineage();
        drop(view);

        let documents: Vec<&str> = texts.iter().map(|(_, content, _)| content.text.as_str()).collect();
        for ((digest, content, id), chunks) in texts.iter().zip(space.embedder().embed_documents(&documents)?) {
            if chunks.iter().map(|chunk| chunk.span.len()).sum::<usize>() < content.text.len() {
                self.note_refusal(*id, chunks.is_empty());
            }
            let chunks = chunks.into_iter().map(|chunk| Chunk {
                span: content.span_in_episode(chunk.span),
                vector: Quantized::new(&chunk.vector),
            });
            entries.push((*digest, chunks.collect()));
        }
        // Oldest first, as a scan reads them: memory is faster forwards.
        entries.reverse();
        self.keep(&space.record, &entries, lineage).map(|()| entries.len())
    }

    /// A refused text leaves the backlog like any other, with fewer chunks or none, so that it holds up nothing.
    fn note_refusal(&self, episode: EpisodeId, is_whole: bool) {
        let part = if is_whole { "" } else { "part of " };
        let message = format!("the embedding server refused {part}episode {episode}, which only keywords will find");
        tracing::warn!("{message}");
        failures::note(&self.folder, failures::VECTORS, &Error::new(ErrorKind::Model, message));
    }
}

/// The writer's own vector for a revision, if it is of this model.
fn supplied(revision: &Revision, space: &Space) -> Option<Chunk> {
    let embedding = revision.embedding.as_ref()?;
    (space.is_named(embedding.model()) && embedding.vector().len() == space.record.dimensions())
        .then(|| Chunk { span: 0..revision.episode.text.len(), vector: Quantized::new(embedding.vector()) })
}
