//! One model's vectors, kept by content in a file of [frames](crate::frames).
//!
//! They are derived, but dear, so they outlive the projections: a rebuild finds them here. A frame holds whole entries;
//! an entry is a header and its chunks; a chunk is a header and one byte for each dimension.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annals_infer::Dot;
use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use same_file::Handle;

use super::Quantized;
use crate::digest::Digest;
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::frames::{Appender, Frames};
use crate::projection::journal::split;

const FOLDER: &str = "embeddings";
/// How much a file may grow before all of it is read through a new map.
const REMAP_BYTES: usize = 4 << 20;
/// The cache lines of a usual entry. The processor fetches the rest of a longer one unasked.
const PREFETCH_BYTES: usize = 7 * 64;
const BATCH_ENTRIES: usize = 2048;

/// The vector of one part of an episode's text.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Chunk {
    pub span: Range<usize>,
    pub vector: Quantized,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EntryHeader {
    content: Digest,
    chunks: u32,
    dimensions: u32,
}

impl EntryHeader {
    fn entry_bytes(&self) -> usize {
        size_of::<Self>() + self.chunks as usize * self.chunk_bytes()
    }

    #[inline]
    fn chunk_bytes(&self) -> usize {
        size_of::<ChunkHeader>() + self.dimensions as usize
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ChunkHeader {
    start: u32,
    end: u32,
    scale: f32,
}

/// One content's entry.
pub(crate) fn encode(content: Digest, chunks: &[Chunk]) -> Vec<u8> {
    let dimensions = chunks.first().map_or(0, |chunk| chunk.vector.values().len() as u32);
    let mut entry = bytemuck::bytes_of(&EntryHeader { content, chunks: chunks.len() as u32, dimensions }).to_vec();
    for Chunk { span, vector } in chunks {
        let header = ChunkHeader { start: span.start as u32, end: span.end as u32, scale: vector.scale() };
        entry.extend(bytemuck::bytes_of(&header));
        entry.extend(bytemuck::cast_slice(vector.values()));
    }
    entry
}

/// Where one model's vectors are kept.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct EmbeddingFile {
    path: PathBuf,
    /// How long the file was after its last write, kept apart so that a loss can be told from a backlog.
    length_file: PathBuf,
    lock: PathBuf,
}

impl EmbeddingFile {
    pub fn new(store: &Path, model: Digest) -> Self {
        Self {
            path: store.join(FOLDER).join(model.to_string()),
            length_file: store.join("checkpoints").join(format!("embeddings-{model}")),
            lock: store.join("locks").join("embeddings"),
        }
    }

    /// Adds [encoded](encode) entries durably, unless `still_wanted`, which is asked under the lock, says no.
    pub fn append(&self, payload: &[u8], still_wanted: impl FnOnce() -> Result<bool>) -> Result<()> {
        for_each_entry(payload, |_, _| ())?;
        let _lock = Lock::acquire(&self.lock)?;
        if !still_wanted()? {
            return Ok(());
        }
        // The recorded length spares a walk over every frame, unless a writer died or the file was tampered with.
        let recorded = self.recorded_length()?;
        self.check_length().or_else(report)?;
        let end = if recorded == self.length()? { recorded as usize } else { self.mend()? };
        let mut file = Appender::open(&self.path, end)?;
        file.push(payload)?;
        file.finish()?;
        self.record_length()
    }

    /// Rewrites the file with only the entries that `keep` wants, and deletes every other model's.
    pub fn retain_only(&self, keep: impl Fn(Digest) -> bool) -> Result<()> {
        let _lock = Lock::acquire(&self.lock)?;
        self.rewrite(self, keep)?;
        let folder = disk::parent(&self.path);
        disk::remove_ours(folder, |name| is_embedding_file(name) && folder.join(name) != self.path)
    }

    /// Deletes every model's file.
    pub fn remove_all(store: &Path) -> Result<()> {
        disk::remove_ours(&store.join(FOLDER), is_embedding_file)
    }

    /// Replaces another store's file by what is intact in this one.
    pub fn copy_to(&self, other: &Self) -> Result<()> {
        let _locks = (Lock::acquire(&self.lock)?, Lock::acquire(&other.lock)?);
        other.rewrite(self, |_| true)
    }

    /// Visits every intact entry with its content, a few thousand at a time.
    pub fn for_each_batch(&self, mut visit: impl FnMut(&[(Digest, Vec<u8>)]) -> Result<()>) -> Result<()> {
        let (frames, mut batch) = (Lock::acquire(&self.lock).and_then(|_lock| Frames::map(&self.path))?, Vec::new());
        for payload in frames.from(0).flatten().filter_map(|frame| frames.payload(&frame).ok()) {
            for_each_entry(payload, |content, span| batch.push((content, payload[span].to_vec())))?;
            if batch.len() >= BATCH_ENTRIES {
                batch.chunks(BATCH_ENTRIES).try_for_each(&mut visit)?;
                batch.clear();
            }
        }
        visit(&batch)
    }

    /// The contents that have been embedded since the file had `length` bytes.
    pub fn contents_after(&self, length: u64) -> Result<HashSet<Digest>> {
        let _lock = Lock::acquire(&self.lock)?;
        let (frames, mut contents) = (Frames::map(&self.path)?, HashSet::default());
        if (frames.bytes().len() as u64) < length {
            return Err(Error::damaged("the embeddings have shrunk"));
        }
        for frame in frames.from(length as usize) {
            for_each_entry(frames.payload(&frame?)?, |content, _| _ = contents.insert(content))?;
        }
        Ok(contents)
    }

    pub fn verify(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.lock)?;
        let frames = Frames::map(&self.path)?;
        frames.from(0).try_for_each(|frame| frames.payload(&frame?).map(drop))?;
        self.check_length()
    }

    fn check_length(&self) -> Result<()> {
        match (self.length()?, self.recorded_length()?) {
            (length, recorded) if length < recorded => {
                Err(Error::damaged(format!("it has {length} bytes, though {recorded} were written")))
            }
            _ => Ok(()),
        }
    }

    /// Makes the file sound again, and gives its length. What is lost returns to the backlog.
    fn mend(&self) -> Result<usize> {
        self.rewrite(self, |_| true)?;
        Ok(self.length()? as usize)
    }

    /// Fills this file with what is intact and wanted in `source`. The file is a new one, so that those who have mapped
    /// the old can go on reading it.
    fn rewrite(&self, source: &Self, keep: impl Fn(Digest) -> bool) -> Result<()> {
        let (frames, staging) = (Frames::map(&source.path)?, self.path.with_extension("new"));
        let mut copy = Appender::open(&staging, 0)?;
        for payload in frames.from(0).flatten().filter_map(|frame| frames.payload(&frame).ok()) {
            let mut kept = Vec::new();
            for_each_entry(payload, |content, span| {
                if keep(content) {
                    kept.extend(&payload[span]);
                }
            })?;
            if !kept.is_empty() {
                copy.push(&kept)?;
            }
        }
        copy.finish()?;
        // Or a kill before the new length is recorded would make the shorter file look like a loss.
        disk::remove(&self.length_file)?;
        disk::rename(&staging, &self.path)?;
        self.record_length()
    }

    pub fn length(&self) -> Result<u64> {
        Ok(disk::if_present(fs::metadata(&self.path)).at("read", &self.path)?.map_or(0, |file| file.len()))
    }

    fn recorded_length(&self) -> Result<u64> {
        Ok(disk::read_if_present(&self.length_file)?
            .and_then(|bytes| bytes.try_into().ok())
            .map_or(0, u64::from_le_bytes))
    }

    fn record_length(&self) -> Result<()> {
        disk::replace(&self.length_file, &self.length()?.to_le_bytes())
    }

    fn identity(&self) -> Result<Option<Handle>> {
        disk::if_present(Handle::from_path(&self.path)).at("open", &self.path)
    }
}

/// A file of embeddings, mapped and checked.
#[derive(Default)]
pub(super) struct Embeddings {
    frames: Frames,
    identity: Option<Handle>,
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
pub(super) enum Growth {
    Extended,
    /// Offsets from before mean nothing now.
    Replaced,
}

impl Embeddings {
    pub fn is_level_with(&self, file: &EmbeddingFile) -> Result<bool> {
        Ok(self.identity == file.identity()? && self.frames.bytes().len() as u64 == file.length()?)
    }

    /// Reads what has been added to the file, mending it first if it is damaged.
    pub fn refresh(&mut self, file: &EmbeddingFile) -> Result<Growth> {
        let _lock = Lock::acquire(&file.lock)?;
        match self.read_on(file) {
            Err(error) => report(error).and_then(|()| file.mend()).and_then(|_| self.read_on(file)),
            read => read,
        }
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
    pub fn scanner(&self) -> Scanner<'_> {
        Scanner { settled: &self.settled.bytes()[..self.settled_end], all: self.frames.bytes() }
    }

    /// The chunks of the entry at an offset that [`offset_of`](Self::offset_of) gave.
    pub fn chunks(&self, offset: usize) -> impl ExactSizeIterator<Item = Chunk> {
        let (header, rest) = self.scanner().bytes_from(offset).unwrap_or_default().split_at(size_of::<EntryHeader>());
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

    fn read_on(&mut self, file: &EmbeddingFile) -> Result<Growth> {
        let (identity, frames) = (file.identity()?, Frames::map(&file.path)?);
        let is_same_file = identity == self.identity && frames.bytes().len() >= self.end;
        if !is_same_file {
            *self = Self::default();
        }
        if self.end - self.settled_end > REMAP_BYTES {
            (self.settled, self.settled_end) = (std::mem::take(&mut self.frames), self.end);
        }
        (self.identity, self.frames) = (identity, frames);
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

    #[inline(always)]
    fn bytes_from(self, offset: usize) -> Option<&'a [u8]> {
        if offset < self.settled.len() { self.settled } else { self.all }.get(offset..)
    }
}

/// Whether `name` is a model's digest, or that of a file being rewritten.
fn is_embedding_file(name: &str) -> bool {
    let (name, stage) = name.split_once('.').unwrap_or((name, "new"));
    u64::from_str_radix(name, 16).is_ok_and(|digest| Digest(digest).to_string() == name)
        && ["new", disk::UNSHARED].contains(&stage)
}

/// Tells of damage that is about to be mended, and passes on any other error.
fn report(error: Error) -> Result<()> {
    if error.kind() != ErrorKind::Damaged {
        return Err(error);
    }
    tracing::warn!("some stored embeddings will be computed again, because their file is damaged: {error}");
    Ok(())
}

fn for_each_entry(payload: &[u8], mut visit: impl FnMut(Digest, Range<usize>)) -> Result<()> {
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
