//! A file of embeddings, mapped and checked.

use annals_infer::Dot;
use bytemuck::Zeroable;
use foldhash::HashMap;

use super::entry::{self, Chunk, ChunkHeader, EntryHeader, for_each_entry};
use super::{EmbeddingFile, Quantized};
use crate::digest::Digest;
use crate::error::Result;
use crate::frames::Frames;
use crate::projection::journal::split;

/// How much a file may grow before all of it is read through a new map.
const REMAP_BYTES: usize = 4 << 20;
/// The cache lines of a usual entry. The processor fetches the rest of a longer one unasked.
const PREFETCH_BYTES: usize = 7 * 64;

#[derive(Default)]
pub(crate) struct Embeddings {
    frames: Frames,
    /// Where the frames that have been read end.
    end: usize,
    /// An earlier map, and where its frames end. Every page of a new map must be faulted in, which takes as long as
    /// scanning it, so the bulk of the file is still read through this one.
    settled: Frames,
    settled_end: usize,
    offsets: HashMap<Digest, usize>,
}

/// How a file has changed since it was last read.
#[derive(PartialEq)]
pub(crate) enum Growth {
    Extended,
    /// Offsets from before mean nothing now.
    Replaced,
}

impl Embeddings {
    pub fn is_level_with(&self, file: &EmbeddingFile) -> Result<bool> {
        self.frames.is_level_with(&file.or_undivided().path)
    }

    /// Reads what has been added to the file, mending it first if it is damaged.
    pub fn refresh(&mut self, file: &EmbeddingFile) -> Result<Growth> {
        let file = file.or_undivided();
        self.read_on(file).or_else(|error| file.mend_after(error).and_then(|()| self.read_on(file)))
    }

    pub fn bytes(&self) -> usize {
        self.offsets.capacity() * 17
    }

    /// The entry of each of these contents that has one.
    pub fn entries(&self, contents: impl Iterator<Item = Digest>) -> impl Iterator<Item = &[u8]> {
        contents.filter_map(|content| {
            let bytes = self.scanner().bytes_from(self.offset_of(content, None)?)?;
            bytes.get(..split::<EntryHeader>(bytes).ok()?.0.entry_bytes())
        })
    }

    /// Where a content's entry is. It is often right after that of the revision before, at `previous`, and looking
    /// there is far quicker than a lookup.
    pub fn offset_of(&self, content: Digest, previous: Option<usize>) -> Option<usize> {
        let header = |offset| {
            Some(split::<EntryHeader>(self.scanner().bytes_from(offset).filter(|_| offset < self.end)?).ok()?.0)
        };
        let next = previous.and_then(|offset| Some(offset + header(offset)?.entry_bytes()));
        // After a frame's last entry comes the next frame's length, which is no content's digest.
        let next = next.filter(|&next| header(next).is_some_and(|entry| entry.content == content));
        next.or_else(|| self.offsets.get(&content).copied())
    }

    /// A view for reading many entries in a tight loop.
    #[inline]
    pub(super) fn scanner(&self) -> Scanner<'_> {
        Scanner { settled: &self.settled.bytes()[..self.settled_end], all: self.frames.bytes() }
    }

    /// The chunks of the entry at an offset that [`offset_of`](Self::offset_of) gave.
    pub fn chunks(&self, offset: usize) -> impl ExactSizeIterator<Item = Chunk> {
        entry::chunks(self.scanner().bytes_from(offset).unwrap_or_default())
    }

    fn read_on(&mut self, file: &EmbeddingFile) -> Result<Growth> {
        let frames = Frames::map(&file.path)?;
        let is_same_file = frames.is_same_file(&self.frames) && frames.bytes().len() >= self.end;
        if !is_same_file {
            *self = Self::default();
        }
        if self.end - self.settled_end > REMAP_BYTES {
            (self.settled, self.settled_end) = (std::mem::take(&mut self.frames), self.end);
        }
        self.frames = frames;
        for frame in self.frames.from(self.end) {
            let frame = frame?;
            let mut entries = Vec::new();
            for_each_entry(self.frames.payload(&frame)?, |content, span| {
                entries.push((content, frame.span.start + span.start));
            })?;
            if self.offsets.is_empty() {
                // The rest is guessed to be like the first frame, since growing the table costs as much as filling it.
                self.offsets.reserve(entries.len() * (self.frames.bytes().len() / frame.span.end));
            }
            for (content, offset) in entries {
                self.offsets.entry(content).or_insert(offset);
            }
            self.end = frame.span.end;
        }
        Ok(if is_same_file { Growth::Extended } else { Growth::Replaced })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    settled: &'a [u8],
    all: &'a [u8],
}

impl<'a> Scanner<'a> {
    /// Starts to fetch the entry at `offset`, if there is one.
    #[inline(always)]
    pub fn prefetch(self, offset: usize) {
        if let Some(start) = self.bytes_from(offset).and_then(<[u8]>::first_chunk::<PREFETCH_BYTES>) {
            annals_infer::prefetch(start);
        }
    }

    /// The cosine to `query` of the nearest chunk of the entry at `offset`, if there is one.
    #[inline(always)]
    pub fn nearest(self, dot: Dot, query: &Quantized, offset: usize) -> Option<f32> {
        let (header, mut rest) = self.bytes_from(offset)?.split_at_checked(size_of::<EntryHeader>())?;
        let (chunks, mut best) = (bytemuck::pod_read_unaligned::<EntryHeader>(header).chunks, -1.0);
        // With the query's length in place of the entry's, the loop's set-up is the same for every entry.
        for _ in 0..chunks {
            let (header, values);
            (header, rest) = rest.split_at_checked(size_of::<ChunkHeader>())?;
            (values, rest) = rest.split_at_checked(query.values().len())?;
            let scale = bytemuck::pod_read_unaligned::<ChunkHeader>(header).scale;
            let cosine = query.cosine_by(dot, bytemuck::cast_slice(values), scale);
            best = if cosine > best { cosine } else { best };
        }
        (chunks > 0).then_some(best)
    }

    /// The values and the scale of each chunk of the entry at `offset`, if there is one.
    #[inline(always)]
    pub fn vectors(self, offset: usize) -> impl Iterator<Item = (&'a [i8], f32)> {
        let entry = self.bytes_from(offset).and_then(|bytes| split::<EntryHeader>(bytes).ok());
        let (header, rest) = entry.unwrap_or((EntryHeader::zeroed(), &[]));
        rest.chunks_exact(header.chunk_bytes()).take(header.chunks as usize).map(|chunk| {
            let (header, values) = chunk.split_at(size_of::<ChunkHeader>());
            (bytemuck::cast_slice(values), bytemuck::pod_read_unaligned::<ChunkHeader>(header).scale)
        })
    }

    #[inline(always)]
    fn bytes_from(self, offset: usize) -> Option<&'a [u8]> {
        if offset < self.settled.len() { self.settled } else { self.all }.get(offset..)
    }
}
