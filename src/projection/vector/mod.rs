//! The vector index: each user's revisions, joined by content to one model's [embeddings](embeddings).
//!
//! The index is flat and scanned whole, so filters are exact and there is no graph to corrupt. It depends on the log
//! alone, and not on a model: a revision whose content has no embedding yet simply waits in the backlog.

mod content;
mod embeddings;
mod quantized;

use std::cmp::Reverse;

use annals_infer::Dot;
use annals_schemas::{Change, Record, Seq, UserId};
use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use rayon::prelude::*;

use super::journal::{Fold, split};
use crate::digest::Digest;
use crate::error::Result;
pub(crate) use content::Content;
pub(crate) use embeddings::{Chunk, EmbeddingFile, encode};
use embeddings::{Embeddings, Growth, Scanner};
pub(crate) use quantized::Quantized;

#[derive(Default)]
pub(crate) struct Vectors {
    users: HashMap<Digest, Revisions>,
    embeddings: Embeddings,
    /// Whether every revision has been looked up in `embeddings` as they now are.
    is_joined: bool,
}

/// One user's revisions, in the order of the log.
#[derive(Default)]
struct Revisions {
    all: Vec<Indexed>,
    /// The indexes in `all` of those that may lack an embedding, ascending.
    backlog: Vec<u32>,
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
                self.users.values_mut().for_each(Revisions::unplace);
            }
            growth?;
        }
        for Revisions { all, backlog } in self.users.values_mut() {
            let mut previous = None;
            backlog.retain(|&index| {
                let revision = &mut all[index as usize];
                previous = self.embeddings.offset_of(revision.content, previous);
                revision.offset = previous.unwrap_or(UNPLACED);
                revision.offset == UNPLACED && revision.content != Digest::NONE
            });
        }
        self.is_joined = true;
        Ok(())
    }

    /// Each of the user's embedded revisions with the cosine of its best chunk to `query`, a block at a time.
    pub fn similarities(&self, user: &UserId, query: &Quantized) -> impl ParallelIterator<Item = Vec<(Seq, f32)>> {
        let revisions = self.users.get(&Digest::of(user)).map_or(&[][..], |revisions| &revisions.all);
        revisions.par_chunks(SCAN_BLOCK).map(move |block| {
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

    /// What compares single revisions of a user with `query`.
    pub fn comparer<'a>(&'a self, user: &UserId, query: &'a Quantized) -> Comparer<'a> {
        let revisions = self.users.get(&Digest::of(user)).map_or(&[][..], |revisions| &revisions.all);
        Comparer { revisions, embeddings: self.embeddings.scanner(), query }
    }

    /// The direction that a user's episodes have in common, from a sample that their contents alone decide.
    pub fn centre(&self, user: &UserId, episodes: usize) -> Quantized {
        let (mask, mut sum) = ((episodes / CENTRE_SAMPLE).next_power_of_two() as u64 - 1, Vec::<i32>::new());
        let sample = self.of(Some(user)).flat_map(|it| &it.all).filter(|it| it.content.0 & mask == 0);
        for chunk in sample.filter(|it| it.offset != UNPLACED).filter_map(|it| self.embeddings.chunks(it.offset).next())
        {
            // Integers add up alike in any order.
            let values = chunk.vector.unit().into_iter().map(|value| (value * 1024.0) as i32);
            sum.resize(values.len(), 0);
            sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        Quantized::new(&Vec::from_iter(sum.into_iter().map(|it| it as f32)))
    }

    /// The first vector of any content that has been embedded, an episode's or not.
    pub fn stored(&self, content: Digest) -> Option<Quantized> {
        let offset = self.embeddings.offset_of(content, None)?;
        Some(self.embeddings.chunks(offset).next().map_or_else(|| Quantized::new(&[]), |chunk| chunk.vector))
    }

    pub fn is_live(&self, user: &UserId, seq: Seq) -> bool {
        let revisions = self.users.get(&Digest::of(user));
        revisions.is_some_and(|it| it.index_of(seq).is_some_and(|index| it.all[index].content != Digest::NONE))
    }

    /// How many chunks the live revisions have between them.
    pub fn chunk_count(&self) -> u64 {
        let placed = self.of(None).flat_map(|revisions| &revisions.all).filter(|it| it.offset != UNPLACED);
        placed.map(|revision| self.embeddings.chunks(revision.offset).len() as u64).sum()
    }

    /// A revision's chunks; none if it is superseded or not yet embedded.
    pub fn chunks(&self, user: &UserId, seq: Seq) -> Vec<Chunk> {
        let revisions = self.users.get(&Digest::of(user));
        let offset = revisions.and_then(|revisions| Some(revisions.all[revisions.index_of(seq)?].offset));
        let chunks = offset.filter(|&offset| offset != UNPLACED).map(|offset| self.embeddings.chunks(offset));
        chunks.into_iter().flatten().collect()
    }

    /// Whether a revision has left the backlog. It has no chunks if the model refused its text.
    pub fn is_embedded(&self, user: &UserId, seq: Seq) -> bool {
        let revisions = self.users.get(&Digest::of(user));
        revisions.is_some_and(|it| it.index_of(seq).is_some_and(|index| it.all[index].offset != UNPLACED))
    }

    /// The contents of the live revisions that were embedded with no chunks.
    pub fn refused(&self) -> impl Iterator<Item = Digest> {
        let placed = self.of(None).flat_map(|revisions| &revisions.all).filter(|it| it.offset != UNPLACED);
        placed.filter(|it| self.embeddings.chunks(it.offset).len() == 0).map(|it| it.content)
    }

    /// How many live revisions of one user, or of all, have no embedding.
    pub fn pending(&self, user: Option<&UserId>) -> usize {
        self.of(user).map(|revisions| revisions.backlog.len()).sum()
    }

    /// The newest `limit` of those revisions with their contents, newest first.
    pub fn backlog(&self, user: Option<&UserId>, limit: usize) -> Vec<(Seq, Digest)> {
        let newest = self.of(user).flat_map(|Revisions { all, backlog }| {
            backlog.iter().rev().take(limit).map(|&index| &all[index as usize]).map(|it| Reverse((it.seq, it.content)))
        });
        let mut newest: Vec<_> = newest.collect();
        if newest.len() > limit {
            newest.select_nth_unstable(limit);
            newest.truncate(limit);
        }
        newest.sort_unstable();
        newest.into_iter().map(|Reverse(revision)| revision).collect()
    }

    /// The content of every live revision.
    pub fn contents(&self) -> impl Iterator<Item = Digest> {
        self.of(None).flat_map(|revisions| &revisions.all).map(|it| it.content).filter(|&it| it != Digest::NONE)
    }

    fn of(&self, user: Option<&UserId>) -> impl Iterator<Item = &Revisions> {
        let one = user.and_then(|user| self.users.get(&Digest::of(user)));
        one.into_iter().chain(user.is_none().then(|| self.users.values()).into_iter().flatten())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Comparer<'a> {
    revisions: &'a [Indexed],
    embeddings: Scanner<'a>,
    query: &'a Quantized,
}

impl<'a> Comparer<'a> {
    /// The cosine of a revision's best chunk, if it is live and embedded.
    pub fn cosine(self, seq: Seq) -> Option<f32> {
        self.compare(&self.revisions[self.revisions.binary_search_by_key(&seq, |it| it.seq).ok()?])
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

impl Revisions {
    fn index_of(&self, seq: Seq) -> Option<usize> {
        self.all.binary_search_by_key(&seq, |revision| revision.seq).ok()
    }

    fn unplace(&mut self) {
        self.backlog = (0..self.all.len() as u32).collect();
    }
}

/// A revision's content, or none for a withdrawal, and the revision that it supersedes, or 0. A tombstone has many.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    user: Digest,
    content: Digest,
    supersedes: u64,
}

impl Fold for Vectors {
    const NAME: &str = "vector";
    const VERSION: u32 = 1;

    fn encode(record: &Record, entry: &mut Vec<u8>) -> Result<()> {
        let change = &record.event.change;
        let mut push = |content, Seq(supersedes)| {
            entry.extend(bytemuck::bytes_of(&Entry { user: Digest::of(change.user()), content, supersedes }));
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
            let (Entry { user, content, supersedes }, _) = split(entry)?;
            let revisions = self.users.entry(user).or_default();
            if let Some(index) = (supersedes != 0).then(|| revisions.index_of(Seq(supersedes))).flatten() {
                revisions.all[index] = Indexed { seq: Seq(supersedes), content: Digest::NONE, offset: UNPLACED };
            }
            if content != Digest::NONE {
                revisions.backlog.push(revisions.all.len() as u32);
                revisions.all.push(Indexed { seq, content, offset: UNPLACED });
            }
        }
        self.is_joined = false;
        Ok(())
    }
}
