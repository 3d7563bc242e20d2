//! Projections that live in memory, and are kept on disk as a journal of what each event means to them.
//!
//! Each frame of the journal holds a checkpoint and the entries that lead up to it, so the two commit together.

use std::path::{Path, PathBuf};

use annals_schemas::{Record, Seq};
use bytemuck::{Pod, Zeroable};

use super::{Batches, Patch, Projection};
use crate::error::{Error, Result};
use crate::frames::{Appender, Frame, Frames};
use crate::log::Position;

/// State that is a fold over one short entry for each event. Every `Fold` is a [`Projection`].
pub(crate) trait Fold: Default + Send + Sync {
    const NAME: &str;
    const VERSION: u32;

    /// Writes all that the fold needs of `record`: nothing, if the event does not concern it.
    fn encode(record: &Record, entry: &mut Vec<u8>) -> Result<()>;

    /// Takes in an entry that [`encode`](Self::encode) wrote, whether just now or into the journal.
    fn absorb(&mut self, seq: Seq, entry: &[u8]) -> Result<()>;

    /// As for a [`Projection`].
    fn settle(&mut self) {}

    /// Likewise.
    fn bytes(&self) -> usize;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct EntryHeader {
    seq: u64,
    length: u32,
}

impl<F: Fold> Projection for F {
    const NAME: &str = F::NAME;
    const VERSION: u32 = F::VERSION;

    fn checkpoint(folder: &Path) -> Result<Position> {
        let journal = Frames::map(&path(folder))?;
        last_frame(&journal)?.map_or(Ok(Position::default()), |frame| Ok(split(journal.payload(&frame)?)?.0))
    }

    fn extend(folder: &Path, batches: &mut Batches) -> Result<()> {
        let path = path(folder);
        let end = last_frame(&Frames::map(&path)?)?.map_or(0, |frame| frame.span.end);
        let mut journal = Appender::open(&path, end)?;
        for batch in batches {
            let batch = batch?;
            let mut payload = bytemuck::bytes_of(&batch.end).to_vec();
            encode_all::<F>(&batch.records, &mut payload)?;
            journal.push(&payload)?;
        }
        journal.finish()
    }

    fn patch(from: &Path, to: &Path, Patch { edited, replacements, checkpoint }: &Patch) -> Result<()> {
        let (old, path, mut replacements) = (Frames::map(&path(from))?, path(to), &replacements[..]);
        let (mut new, mut frames) = (Appender::open(&path, 0)?, old.from(0).peekable());
        while let Some(frame) = frames.next() {
            let (end, entries) = split::<Position>(old.payload(&frame?)?)?;
            let is_within = frames.peek().is_some() && end.seq() < checkpoint.seq();
            let mut payload = bytemuck::bytes_of(if is_within { &end } else { checkpoint }).to_vec();
            for_each_entry(entries, |seq, entry| {
                if edited.binary_search(&seq).is_err() {
                    push_entry(seq, entry, &mut payload);
                    return Ok(());
                }
                let (earlier, later) = replacements.split_at(replacements.partition_point(|it| it.seq <= seq));
                replacements = later;
                encode_all::<F>(earlier, &mut payload)
            })?;
            new.push(&payload)?;
        }
        new.finish()
    }

    fn audit(folder: &Path, batches: &mut Batches) -> Result<()> {
        let (mut stored, mut expected) = (blake3::Hasher::new(), blake3::Hasher::new());
        let journal = Frames::map(&path(folder))?;
        for frame in journal.from(0) {
            stored.update(split::<Position>(journal.payload(&frame?)?)?.1);
        }
        for batch in batches {
            let mut entries = Vec::new();
            encode_all::<F>(&batch?.records, &mut entries)?;
            expected.update(&entries);
        }
        if stored.finalize() == expected.finalize() { Ok(()) } else { Err(Error::damaged("it differs from the log")) }
    }

    fn load(&mut self, folder: &Path, applied: Seq) -> Result<Position> {
        let (journal, mut checkpoint) = (Frames::map(&path(folder))?, Position::default());
        for frame in journal.from(0) {
            let frame = frame?;
            checkpoint = split(&journal.bytes()[frame.span.clone()])?.0;
            if applied == Seq::default() || checkpoint.seq() > applied {
                let (_, entries) = split::<Position>(journal.payload(&frame)?)?;
                for_each_entry(entries, |seq, entry| if seq > applied { self.absorb(seq, entry) } else { Ok(()) })?;
            }
        }
        Fold::settle(self);
        Ok(checkpoint)
    }

    fn settle(&mut self) {
        Fold::settle(self);
    }

    fn bytes(&self) -> usize {
        Fold::bytes(self)
    }

    fn apply(&mut self, record: &Record) -> Result<()> {
        let mut entry = Vec::new();
        F::encode(record, &mut entry)?;
        if entry.is_empty() { Ok(()) } else { self.absorb(record.seq, &entry) }
    }
}

/// Reads a plain value off the front of an entry.
#[inline]
pub(crate) fn split<T: Pod>(bytes: &[u8]) -> Result<(T, &[u8])> {
    let (value, rest) = bytes.split_at_checked(size_of::<T>()).ok_or_else(cut_short)?;
    Ok((bytemuck::pod_read_unaligned(value), rest))
}

fn encode_all<F: Fold>(records: &[Record], entries: &mut Vec<u8>) -> Result<()> {
    let mut entry = Vec::new();
    for record in records {
        F::encode(record, &mut entry)?;
        if !entry.is_empty() {
            push_entry(record.seq, &entry, entries);
            entry.clear();
        }
    }
    Ok(())
}

fn push_entry(seq: Seq, entry: &[u8], entries: &mut Vec<u8>) {
    entries.extend(bytemuck::bytes_of(&EntryHeader { seq: seq.0, length: entry.len() as u32 }));
    entries.extend(entry);
}

fn for_each_entry(mut entries: &[u8], mut visit: impl FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
    while !entries.is_empty() {
        let (EntryHeader { seq, length }, rest) = split(entries)?;
        let entry;
        (entry, entries) = rest.split_at_checked(length as usize).ok_or_else(cut_short)?;
        visit(Seq(seq), entry)?;
    }
    Ok(())
}

fn last_frame(journal: &Frames) -> Result<Option<Frame>> {
    journal.from(0).last().transpose()
}

fn path(folder: &Path) -> PathBuf {
    folder.join("journal")
}

fn cut_short() -> Error {
    Error::damaged("an entry is cut short")
}
