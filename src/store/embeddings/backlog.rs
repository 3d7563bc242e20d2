//! Embedding one user's backlog, newest first, in batches of a bounded size.

use std::ops::Range;

use annals_schemas::{EpisodeId, Revision};
use foldhash::HashSet;

use super::UserEmbeddings;
use super::parts::Unfinished;
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{self, View};
use crate::projection::vector::{Chunk, Content, Quantized};
use crate::store::turn::Turn;
use crate::store::{Space, failures};

/// Users share so many turns. One is held for each batch, so that processes do not repeat each other's work.
const TURNS: u64 = 64;
/// Episodes in one batch. Only those with supplied vectors ever reach it before the bytes run out.
const BATCH_EPISODES: usize = 8192;
/// A batch looks past so many texts that are too long for it.
const LONG_TEXTS_PASSED: usize = 4;

/// How much text one batch may embed.
#[derive(Clone, Copy)]
struct Budget {
    bytes: usize,
    /// Whether a text larger than the whole budget is taken, a piece at a time, once the shorter ones are done.
    takes_pieces: bool,
}

impl Budget {
    /// A second or two of work.
    const BATCH: Self = Self { bytes: 128 << 10, takes_pieces: true };
    /// What a search will wait for when nobody else is embedding, and when somebody is or it is hurried.
    const SEARCH: Self = Self { bytes: 32 << 10, takes_pieces: false };
    const SEARCH_WHILE_BUSY: Self = Self { bytes: 1 << 10, takes_pieces: false };
}

/// A text that is to be embedded.
struct Text {
    digest: Digest,
    content: Content,
    episode: EpisodeId,
}

impl UserEmbeddings<'_> {
    /// Embeds as much of the backlog as a search can wait for. The caller holds no projection.
    pub fn embed_for_search(&self, space: &Space) -> Result<()> {
        if self.vectors(&space.record)?.backlog().len() == 0 {
            return Ok(());
        }
        let embed = || {
            self.fetch(&space.record, if self.all.is_hurried { BATCH_EPISODES } else { usize::MAX })?;
            let turn = Lock::try_acquire(&lock_path(&self.all.folder, &self.job()))?;
            let has_time = turn.is_some() && !self.all.is_hurried;
            self.embed_batch(space, if has_time { Budget::SEARCH } else { Budget::SEARCH_WHILE_BUSY }).map(drop)
        };
        // Where vectors cannot be kept, the search says how many it lacks.
        embed().or_else(|error: Error| if error.is_unwritable() { Ok(()) } else { Err(error) })
    }

    /// Embeds one batch, unless another process is at it, and says whether there was anything to do.
    pub fn embed_step(&self) -> Result<bool> {
        if self.pending()? == 0 {
            return Ok(false);
        }
        let space = self.all.models.space()?;
        if self.fetch(&space.record, BATCH_EPISODES)? {
            return Ok(true);
        }
        let Some(_turn) = Turn::try_take(&self.all.folder, &*self.all.log, &self.job())? else { return Ok(false) };
        self.embed_batch(&space, Budget::BATCH)
    }

    /// Embeds the whole backlog, and gives how many episodes that was. It tells `report` how many are done.
    pub(super) fn drain(&self, space: &Space, report: impl Fn(usize)) -> Result<usize> {
        let mut total = 0;
        loop {
            let pending = self.vectors(&space.record)?.backlog().len();
            total = total.max(pending);
            report(total - pending);
            if pending == 0 {
                return Ok(total);
            }
            // If its holder has stopped, some work may be done twice, which does no harm.
            let _turn = match Turn::take(&self.all.folder, &*self.all.log, &self.job()) {
                Err(error) if error.is_held_up() => None,
                turn => Some(turn?),
            };
            if !self.fetch(&space.record, BATCH_EPISODES)? {
                self.embed_batch(space, Budget::BATCH)?;
            }
        }
    }

    fn job(&self) -> String {
        format!("embedding-{}", self.owner().0 % TURNS)
    }

    /// Says whether it got any further.
    fn embed_batch(&self, space: &Space, budget: Budget) -> Result<bool> {
        let most = BATCH_EPISODES.min(budget.bytes / 16);
        let backlog = Vec::from_iter(self.vectors(&space.record)?.backlog().take(most).map(|(seq, _)| seq));
        let (view, mut seen) = (self.indexes.log.read()?, HashSet::default());
        let (mut entries, mut texts, mut long, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for read in log::revisions(&view, &backlog) {
            let (_, revision) = read?;
            let (digest, content) = (Content::digest(&revision), Content::of(&revision.episode));
            let text = Text { digest, content, episode: revision.episode.id };
            match supplied(&revision, space) {
                _ if !seen.insert(digest) => {}
                Some(chunk) => entries.push((digest, vec![chunk])),
                None if text.content.text.len() > budget.bytes => long.push(text),
                None => {
                    bytes += text.content.text.len();
                    texts.push(text);
                }
            }
            if bytes >= budget.bytes || long.len() > LONG_TEXTS_PASSED && budget.takes_pieces {
                break;
            }
            long.truncate(if budget.takes_pieces { usize::MAX } else { 0 });
        }
        let lineage = view.lineage();
        drop(view);

        let whole = Vec::from_iter(texts.iter().map(|text| (text, 0..text.content.text.len())));
        entries.extend(texts.iter().map(|text| text.digest).zip(self.embed(space, &whole)?));
        let piece_of = long.first().filter(|_| entries.is_empty());
        entries.extend(piece_of.map(|text| self.embed_piece(space, text, budget.bytes)).transpose()?.flatten());
        // Oldest first, as a scan reads them: memory is faster forwards.
        entries.reverse();
        self.keep(&space.record, &entries, lineage).map(|()| piece_of.is_some() || !entries.is_empty())
    }

    /// Embeds the next piece of a long text, and gives all its vectors if that was the last.
    fn embed_piece(&self, space: &Space, text: &Text, bytes: usize) -> Result<Option<(Digest, Vec<Chunk>)>> {
        let (of, whole) = ((space.record.digest(), text.digest), &text.content.text);
        let begun = self.all.unfinished.lock().remove(&self.owner()).filter(|it| it.of == of);
        let Unfinished { reached, mut chunks, .. } = begun.unwrap_or(Unfinished { of, reached: 0, chunks: Vec::new() });
        let end = reached + length_of_piece(&whole[reached..], bytes);
        chunks.extend(self.embed(space, &[(text, reached..end)])?.into_iter().flatten());
        if end == whole.len() {
            return Ok(Some((text.digest, chunks)));
        }
        self.all.unfinished.lock().insert(self.owner(), Unfinished { of, reached: end, chunks });
        Ok(None)
    }

    /// The chunks of a span of each text.
    fn embed(&self, space: &Space, spans: &[(&Text, Range<usize>)]) -> Result<Vec<Vec<Chunk>>> {
        let documents = Vec::from_iter(spans.iter().map(|(text, span)| &text.content.text[span.clone()]));
        let embedded = spans.iter().zip(space.embedder().embed_documents(&documents)?).map(|((text, span), chunks)| {
            if chunks.iter().map(|chunk| chunk.span.len()).sum::<usize>() < span.len() {
                self.note_refusal(text.episode, chunks.is_empty() && span.len() == text.content.text.len());
            }
            let within = |it: Range<usize>| text.content.span_in_episode(span.start + it.start..span.start + it.end);
            chunks.into_iter().map(|it| Chunk { span: within(it.span), vector: Quantized::new(&it.vector) }).collect()
        });
        Ok(embedded.collect())
    }

    /// A refused text leaves the backlog like any other, with fewer chunks or none, so that it holds up nothing.
    fn note_refusal(&self, episode: EpisodeId, is_whole: bool) {
        let part = if is_whole { "" } else { "part of " };
        let message = format!("the embedding server refused {part}episode {episode}, which only keywords will find");
        tracing::warn!("{message}");
        failures::note(&self.all.folder, failures::VECTORS, &Error::new(ErrorKind::Model, message));
    }
}

/// The writer's own vector for a revision, if it is of this model.
fn supplied(revision: &Revision, space: &Space) -> Option<Chunk> {
    let embedding = revision.embedding.as_ref()?;
    (space.is_named(embedding.model()) && embedding.vector().len() == space.record.dimensions())
        .then(|| Chunk { span: 0..revision.episode.text.len(), vector: Quantized::new(embedding.vector()) })
}

/// Up to `most` bytes of `text`, ending after a line or else a word if one ends in the second half.
fn length_of_piece(text: &str, most: usize) -> usize {
    let piece = &text[..text.floor_char_boundary(most)];
    let ends = ['\n', ' '].into_iter().filter_map(|mark| Some(piece.rfind(mark)? + 1));
    ends.filter(|_| piece.len() < text.len()).find(|&end| end > most / 2).unwrap_or(piece.len())
}
