//! Projections that live in memory, and are kept on disk as a journal of what each event means to them.
//!
//! Each frame of the journal holds a checkpoint and the entries that lead up to it, so the two commit together.

use std::path::{Path, PathBuf};

use annals_schemas::{Record, Seq};
use bytemuck::{Pod, Zeroable};

use super::{Batches, Projection};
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

    fn load(&mut self, folder: &Path, applied: Seq) -> Result<()> {
        let journal = Frames::map(&path(folder))?;
        for frame in journal.from(0) {
            let frame = frame?;
            if applied > Seq::default() && split::<Position>(&journal.bytes()[frame.span.clone()])?.0.seq() <= applied {
                continue;
            }
            let (_, mut entries) = split::<Position>(journal.payload(&frame)?)?;
            while !entries.is_empty() {
                let (EntryHeader { seq, length }, rest) = split(entries)?;
                let entry;
                (entry, entries) = rest.split_at_checked(length as usize).ok_or_else(cut_short)?;
                if Seq(seq) > applied {
                    self.absorb(Seq(seq), entry)?;
                }
            }
        }
        Ok(())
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
            entries.extend(bytemuck::bytes_of(&EntryHeader { seq: record.seq.0, length: entry.len() as u32 }));
            entries.append(&mut entry);
        }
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
