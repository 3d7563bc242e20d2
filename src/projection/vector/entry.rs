//! One content's vectors as bytes: a header and its chunks, each of which is a header and one byte for each dimension.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Quantized;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::projection::journal::split;

/// The vector of one part of an episode's text.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Chunk {
    pub span: Range<usize>,
    pub vector: Quantized,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct EntryHeader {
    pub content: Digest,
    pub chunks: u32,
    dimensions: u32,
}

impl EntryHeader {
    pub fn entry_bytes(&self) -> usize {
        size_of::<Self>() + self.chunks as usize * self.chunk_bytes()
    }

    #[inline]
    pub fn chunk_bytes(&self) -> usize {
        size_of::<ChunkHeader>() + self.dimensions as usize
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ChunkHeader {
    start: u32,
    end: u32,
    pub scale: f32,
}

/// One content's entry.
pub(crate) fn encode(content: Digest, chunks: &[Chunk]) -> Vec<u8> {
    let dimensions = chunks.first().map_or(0, |chunk| chunk.vector.values().len() as u32);
    let mut entry = bytemuck::bytes_of(&EntryHeader { content, chunks: chunks.len() as u32, dimensions }).to_vec();
    for Chunk { span, vector } in chunks {
        let header = ChunkHeader { start: span.start as u32, end: span.end as u32, scale: vector.scale() };
        entry.extend(bytemuck::bytes_of(&header));
        entry.extend_from_slice(bytemuck::cast_slice(vector.values()));
    }
    entry
}

/// Each of some consecutive entries.
pub(crate) fn decode(entries: &[u8]) -> Result<Vec<(Digest, Vec<Chunk>)>> {
    let mut decoded = Vec::new();
    for_each_entry(entries, |content, span| decoded.push((content, chunks(&entries[span]).collect())))?;
    Ok(decoded)
}

/// Those of the whole entry that `bytes` begin with.
pub(super) fn chunks(bytes: &[u8]) -> impl ExactSizeIterator<Item = Chunk> {
    let (header, rest) = bytes.split_at(size_of::<EntryHeader>());
    let entry: EntryHeader = bytemuck::pod_read_unaligned(header);
    (0..entry.chunks as usize).map(move |index| {
        let (header, values) =
            rest[index * entry.chunk_bytes()..][..entry.chunk_bytes()].split_at(size_of::<ChunkHeader>());
        let ChunkHeader { start, end, .. } = bytemuck::pod_read_unaligned(header);
        Chunk {
            span: start as usize..end as usize,
            vector: Quantized::from_values(bytemuck::cast_slice(values).to_vec()),
        }
    })
}

pub(super) fn for_each_entry(payload: &[u8], mut visit: impl FnMut(Digest, Range<usize>)) -> Result<()> {
    let mut start = 0;
    while start < payload.len() {
        let (header, _) = split::<EntryHeader>(&payload[start..])?;
        let end = start + header.entry_bytes();
        if end > payload.len() {
            return Err(Error::damaged("an embedding is cut short"));
        }
        visit(header.content, start..end);
        start = end;
    }
    Ok(())
}
