//! The vector index: a user's revisions, joined by content to one model's [embeddings](embeddings).
//!
//! The index is flat and scanned whole, if large then first by its [signs](signs), so there is no graph to corrupt. It depends on the log
//! alone, and not on a model: a revision whose content has no embedding yet simply waits in the backlog.

mod content;
mod embeddings;
mod entry;
mod file;
mod quantized;
mod signs;

use std::sync::OnceLock;

use annals_infer::Dot;
use annals_schemas::{Change, Record, Seq};
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::journal::{Fold, split};
use super::seq_map::SeqMap;
use crate::digest::Digest;
use crate::error::Result;
pub(crate) use content::Content;
pub(crate) use embeddings::Embeddings;
use embeddings::{Growth, Scanner};
pub(crate) use entry::{Chunk, decode, encode};
pub(crate) use file::{EmbeddingFile, Entries, FOLDER as EMBEDDINGS};
pub(crate) use quantized::Quantized;
use signs::Signs;

#[derive(Default)]
pub(crate) struct Vectors {
    /// In the order of the log.
    revisions: SeqMap<Indexed>,
    /// How many are not superseded.
    live: usize,
    /// The indexes in `revisions` of those that may lack an embedding, ascending.
    backlog: Vec<u32>,
    embeddings: Embeddings,
    /// Whether every revision has been looked up in `embeddings` as they now are.
    is_joined: bool,
    /// Made when first wanted, and again once its sample changes.
    centre: OnceLock<Centre>,
}

/// What a user's vectors have in common, from a sample that their contents alone decide.
struct Centre {
    /// The sample is of the contents that have none of these bits.
    mask: u64,
    mean: Vec<f32>,
    direction: Quantized,
    signs: OnceLock<Signs>,
}

struct Indexed {
    seq: Seq,
    /// [`Digest::NONE`] once the revision is superseded.
    content: Digest,
    /// Where its embedding is, or [`UNPLACED`].
    offset: usize,
}

const UNPLACED: usize = usize::MAX;
/// About how many revisions stand for all in their centre.
const CENTRE_SAMPLE: usize = 256;
/// Revisions that a thread scans at once.
const SCAN_BLOCK: usize = 4096;
/// How many revisions ahead the scan asks for memory.
const SCAN_AHEAD: usize = 24;

impl Vectors {
    pub fn is_joined_to(&self, file: &EmbeddingFile) -> bool {
        self.is_joined && self.embeddings.is_level_with(file).unwrap_or(false)
    }

    /// Takes in the embeddings that `file` has gained, and finds those of the backlog.
    pub fn join(&mut self, file: &EmbeddingFile) -> Result<()> {
        if !self.embeddings.is_level_with(file)? {
            let growth = self.embeddings.refresh(file).inspect_err(|_| self.embeddings = Embeddings::default());
            if !matches!(growth, Ok(Growth::Extended)) {
                self.backlog = (0..self.revisions.len() as u32).collect();
                self.centre.take();
            }
            growth?;
        }
        let (mut previous, mut placed) = (None, Vec::new());
        self.backlog.retain(|&index| {
            let revision = &mut self.revisions[index as usize];
            previous = self.embeddings.offset_of(revision.content, previous);
            revision.offset = previous.unwrap_or(UNPLACED);
            placed.extend(previous.and(self.centre.get()).map(|_| index));
            revision.offset == UNPLACED && revision.content != Digest::NONE
        });
        self.backlog.shrink_to_fit();
        placed.iter().for_each(|&index| self.note_change_of(self.revisions[index as usize].content));
        if let Some(signs) = self.centre.get_mut().and_then(|centre| centre.signs.get_mut()) {
            signs.extend(vectors_of(placed.into_iter(), &self.revisions, self.embeddings.scanner()));
        }
        self.is_joined = true;
        Ok(())
    }

    /// Each embedded revision with the cosine of its best chunk to `query`, a block at a time.
    pub fn similarities(&self, query: &Quantized) -> impl ParallelIterator<Item = Vec<(Seq, f32)>> {
        self.revisions.par_chunks(SCAN_BLOCK).map(move |block| {
            let mut cosines = Vec::with_capacity(block.len());
            Dot::with(
                #[inline(always)]
                |dot| {
                    let embeddings = self.embeddings.scanner();
                    for (at, revision) in block.iter().enumerate() {
                        if let Some(later) = block.get(at + SCAN_AHEAD) {
                            embeddings.prefetch(later.offset);
                        }
                        if let Some(cosine) = embeddings.nearest(dot, query, revision.offset) {
                            cosines.push((revision.seq, cosine));
                        }
                    }
                },
            );
            cosines
        })
    }

    /// What compares single revisions with `query`.
    pub fn comparer<'a>(&'a self, query: &'a Quantized) -> Comparer<'a> {
        Comparer { revisions: &self.revisions, embeddings: self.embeddings.scanner(), query }
    }

    /// The revisions that their signs put nearest to `query`: about so many, and then those that make up the second count.
    /// Some may be superseded.
    pub fn seeming_nearest(&self, query: &Quantized, counts: [usize; 2]) -> [Vec<Seq>; 2] {
        let Centre { mean, signs, .. } = self.sampled();
        if mean.is_empty() {
            return [self.placed().map(|it| it.seq).collect(), Vec::new()];
        }
        let signs = signs.get_or_init(|| {
            let mut signs = Signs::around(mean);
            signs.extend(vectors_of(0..self.revisions.len() as u32, &self.revisions, self.embeddings.scanner()));
            signs
        });
        signs.nearest(query, counts).map(|found| found.into_iter().map(|it| self.revisions[it as usize].seq).collect())
    }

    /// The direction that the episodes have in common.
    pub fn centre(&self) -> &Quantized {
        &self.sampled().direction
    }

    fn sampled(&self) -> &Centre {
        self.centre.get_or_init(|| {
            let (mask, mut sum, mut count) = (self.sample_mask(), Vec::<i32>::new(), 0.0);
            let sample = self.placed().filter(|it| it.content.0 & mask == 0);
            for chunk in sample.filter_map(|it| self.embeddings.chunks(it.offset).next()) {
                // Integers add up alike in any order.
                let values = chunk.vector.unit().into_iter().map(|value| (value * 1024.0) as i32);
                sum.resize(values.len(), 0);
                sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                count += 1024.0;
            }
            let sum = Vec::from_iter(sum.into_iter().map(|it| it as f32));
            let mean = sum.iter().map(|sum| sum / count).collect();
            Centre { mask, mean, direction: Quantized::new(&sum), signs: OnceLock::new() }
        })
    }

    fn sample_mask(&self) -> u64 {
        (self.live / CENTRE_SAMPLE).next_power_of_two() as u64 - 1
    }

    /// Drops the centre if a content's coming or going changes its sample.
    fn note_change_of(&mut self, content: Digest) {
        let mask = self.sample_mask();
        if self.centre.get().is_some_and(|centre| centre.mask != mask || content.0 & mask == 0) {
            self.centre.take();
        }
    }

    /// The chunks of any content that has been embedded, an episode's or not. It has none if the model refused it.
    pub fn stored(&self, content: Digest) -> Option<impl Iterator<Item = Chunk>> {
        Some(self.embeddings.chunks(self.embeddings.offset_of(content, None)?))
    }

    /// How many chunks the live revisions have between them.
    pub fn chunk_count(&self) -> u64 {
        self.placed().map(|revision| self.embeddings.chunks(revision.offset).len() as u64).sum()
    }

    /// A revision's chunks; none if it is superseded or not yet embedded.
    pub fn chunks(&self, seq: Seq) -> Vec<Chunk> {
        let offset = self.revisions.get(seq).map(|it| it.offset).filter(|&it| it != UNPLACED);
        offset.into_iter().flat_map(|offset| self.embeddings.chunks(offset)).collect()
    }

    /// The contents of the live revisions that were embedded with no chunks.
    pub fn refused(&self) -> impl Iterator<Item = Digest> {
        self.placed().filter(|it| self.embeddings.chunks(it.offset).len() == 0).map(|it| it.content)
    }

    /// The live revisions that have no embedding, with their contents, newest first.
    pub fn backlog(&self) -> impl ExactSizeIterator<Item = (Seq, Digest)> {
        self.backlog.iter().rev().map(|&index| &self.revisions[index as usize]).map(|it| (it.seq, it.content))
    }

    /// Whether there were any, when it was last joined.
    pub fn is_behind(&self) -> bool {
        self.is_joined && !self.backlog.is_empty()
    }

    /// The content of every live revision.
    pub fn contents(&self) -> impl Iterator<Item = Digest> {
        self.revisions.iter().map(|it| it.content).filter(|&it| it != Digest::NONE)
    }

    fn placed(&self) -> impl Iterator<Item = &Indexed> {
        self.revisions.iter().filter(|it| it.offset != UNPLACED)
    }
}

/// Each chunk of these revisions, with its revision and its scale.
fn vectors_of<'a>(
    indexes: impl Iterator<Item = u32>,
    revisions: &'a [Indexed],
    embeddings: Scanner<'a>,
) -> impl Iterator<Item = (u32, &'a [i8], f32)> {
    indexes.flat_map(move |index| {
        embeddings.vectors(revisions[index as usize].offset).map(move |(values, scale)| (index, values, scale))
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Comparer<'a> {
    revisions: &'a SeqMap<Indexed>,
    embeddings: Scanner<'a>,
    query: &'a Quantized,
}

impl<'a> Comparer<'a> {
    /// The cosine of a revision's best chunk, if it is live and embedded.
    pub fn cosine(self, seq: Seq) -> Option<f32> {
        self.compare(self.revisions.get(seq)?)
    }

    /// The same for many, which is quicker, since their memory is asked for ahead.
    pub fn cosines(self, seqs: &[Seq]) -> Vec<Option<f32>> {
        let mut cosines = vec![None; seqs.len()];
        let tasks = cosines.par_chunks_mut(SCAN_BLOCK / 4).zip(seqs.par_chunks(SCAN_BLOCK / 4));
        tasks.for_each(|(cosines, seqs)| {
            let offsets =
                Vec::from_iter(seqs.iter().map(|&it| self.revisions.get(it).map_or(UNPLACED, |it| it.offset)));
            for (at, cosine) in cosines.iter_mut().enumerate() {
                self.embeddings.prefetch(offsets.get(at + SCAN_AHEAD / 2).copied().unwrap_or(UNPLACED));
                *cosine = self.embeddings.nearest(Dot::default(), self.query, offsets[at]);
            }
        });
        cosines
    }

    /// Those of the revisions after `seq`.
    pub fn after(self, seq: Seq) -> impl Iterator<Item = (Seq, f32)> + use<'a> {
        let later = &self.revisions[self.revisions.partition_point(|it| it.seq <= seq)..];
        later.iter().filter_map(move |revision| Some((revision.seq, self.compare(revision)?)))
    }

    fn compare(self, revision: &Indexed) -> Option<f32> {
        self.embeddings.nearest(Dot::default(), self.query, revision.offset)
    }
}

/// A revision's content, or none for a withdrawal, and the revision that it supersedes, or 0. A tombstone has many.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    content: Digest,
    supersedes: u64,
}

impl Fold for Vectors {
    const NAME: &str = "vector";
    const VERSION: u32 = 2;

    fn encode(record: &Record, entry: &mut Vec<u8>) -> Result<()> {
        let change = &record.event.change;
        let mut push = |content, Seq(supersedes)| {
            entry.extend(bytemuck::bytes_of(&Entry { content, supersedes }));
        };
        match change {
            Change::Episode(revision) => push(Content::digest(revision), revision.replaces.unwrap_or_default()),
            Change::Withdrawal(withdrawal) => push(Digest::NONE, withdrawal.replaces),
            Change::Tombstone(it) => it.episodes.iter().for_each(|&(_, latest)| push(Digest::NONE, latest)),
            _ => {}
        }
        Ok(())
    }

    fn absorb(&mut self, seq: Seq, entry: &[u8]) -> Result<()> {
        for entry in entry.chunks(size_of::<Entry>()) {
            let (Entry { content, supersedes }, _) = split(entry)?;
            if let Some(old) = self.revisions.get_mut(Seq(supersedes)).filter(|it| it.content != Digest::NONE) {
                let gone = std::mem::replace(old, Indexed { content: Digest::NONE, offset: UNPLACED, ..*old });
                self.live -= 1;
                self.note_change_of(gone.content);
            }
            if content != Digest::NONE {
                self.backlog.push(self.revisions.len() as u32);
                self.revisions.push(seq, Indexed { seq, content, offset: UNPLACED });
                self.live += 1;
                self.note_change_of(content);
            }
        }
        self.is_joined = false;
        Ok(())
    }

    fn bytes(&self) -> usize {
        let signs = self.centre.get().and_then(|centre| centre.signs.get());
        self.revisions.bytes() + self.embeddings.bytes() + signs.map_or(0, Signs::bytes)
    }
}
