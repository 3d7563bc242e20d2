//! An append-only file of checksummed frames.
//!
//! A frame is a 16-byte header (the payload's length, its CRC-32, and a CRC-32 of those two) and the payload. A crash
//! can leave the last frame unfinished: readers stop before it, and the next writer goes on in a copy without it. Any
//! other fault is damage. Writers hold a lock. A file only ever grows, so readers need none.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use crate::disk::{self, FileId};
use crate::error::{Error, IoContext, Result};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    length: u64,
    payload_checksum: u32,
    checksum: u32,
}

impl Header {
    fn own_checksum(&self) -> u32 {
        crc32fast::hash(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)])
    }
}

/// A file of frames as it was when it was mapped.
#[derive(Default)]
pub(crate) struct Frames(Option<(Mmap, FileId)>);

/// Where a payload lies in its file.
pub(crate) struct Frame {
    pub span: Range<usize>,
    checksum: u32,
}

impl Frames {
    /// A file that is not there has no frames.
    pub fn map(path: &Path) -> Result<Self> {
        let file = disk::if_present(File::open(path)).at("open", path)?;
        let map = |file: File| Ok((annals_infer::map_file(&file)?, FileId::of(&file)?));
        file.map(map).transpose().at("map", path).map(Self)
    }

    /// Whether they were mapped from the same file, of whatever length.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.id() == other.id()
    }

    /// Whether the file at `path` is this one, and has not grown.
    pub fn is_level_with(&self, path: &Path) -> Result<bool> {
        let file = disk::if_present(FileId::at(path)).at("read", path)?;
        Ok(file == self.id().zip(Some(self.bytes().len() as u64)))
    }

    fn id(&self) -> Option<FileId> {
        self.0.as_ref().map(|&(_, id)| id)
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], |(bytes, _)| bytes)
    }

    /// The finished frames from byte `start` on. It reads only their headers, and ends at the first damaged one.
    pub fn from(&self, start: usize) -> impl Iterator<Item = Result<Frame>> + '_ {
        let mut next = Some(start);
        std::iter::from_fn(move || {
            let at = next.take()?;
            let start = at + size_of::<Header>();
            let header: Header = bytemuck::pod_read_unaligned(self.bytes().get(at..start)?);
            if header.checksum != header.own_checksum() {
                return Some(Err(Error::damaged(format!("the header at byte {at} fails its checksum"))));
            }
            let end = start.checked_add(header.length as usize).filter(|&end| end <= self.bytes().len())?;
            next = Some(end);
            Some(Ok(Frame { span: start..end, checksum: header.payload_checksum }))
        })
    }

    /// A frame's payload, once it has passed its checksum.
    pub fn payload(&self, frame: &Frame) -> Result<&[u8]> {
        let payload = &self.bytes()[frame.span.clone()];
        if crc32fast::hash(payload) != frame.checksum {
            return Err(Error::damaged(format!("the frame at byte {} fails its checksum", frame.span.start)));
        }
        Ok(payload)
    }
}

/// Adds frames to a file.
pub(crate) struct Appender<'a> {
    file: File,
    path: &'a Path,
}

impl<'a> Appender<'a> {
    /// Writes on from `end`, the end of the last finished frame.
    pub fn open(path: &'a Path, end: usize) -> Result<Self> {
        disk::unshare(&disk::open_or_create(path)?, path)?;
        let mut file = disk::open_or_create(path)?;
        if file.seek(SeekFrom::End(0)).at("read", path)? != end as u64 {
            let (old, copy) = (File::open(path).at("open", path)?, path.with_extension(disk::UNSHARED));
            disk::remove(&copy)?;
            file = disk::open_or_create(&copy)?;
            io::copy(&mut old.take(end as u64), &mut file).and_then(|_| file.sync_data()).at("write", &copy)?;
            disk::rename(&copy, path)?;
        }
        Ok(Self { file, path })
    }

    pub fn push(&mut self, payload: &[u8]) -> Result<()> {
        let mut header =
            Header { length: payload.len() as u64, payload_checksum: crc32fast::hash(payload), checksum: 0 };
        header.checksum = header.own_checksum();
        let written = self.file.write_all(bytemuck::bytes_of(&header)).and_then(|()| self.file.write_all(payload));
        written.at("write", self.path)
    }

    /// Makes the frames durable.
    pub fn finish(self) -> Result<()> {
        self.file.sync_data().at("write", self.path)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn payloads(path: &Path) -> Result<Vec<Vec<u8>>> {
        let frames = Frames::map(path)?;
        frames.from(0).map(|frame| frames.payload(&frame?).map(<[u8]>::to_vec)).collect()
    }

    #[test]
    fn a_torn_end_is_ignored_and_any_flipped_bit_is_damage() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("frames");
        let mut appender = Appender::open(&path, 0).unwrap();
        appender.push(b"first").and_then(|()| appender.push(b"second")).unwrap();
        let whole = std::fs::read(&path).unwrap();

        for length in size_of::<Header>() + 5..whole.len() {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert_eq!(payloads(&path).unwrap(), [b"first"]);
        }
        for bit in 0..whole.len() * 8 {
            let mut flipped = whole.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(&path, flipped).unwrap();
            assert!(payloads(&path).is_err(), "bit {bit}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_spliced_file_gives_no_payload_that_was_not_written(written: [Vec<u8>; 3], ends: [Index; 2], stray: Vec<u8>) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut appender = Appender::open(file.path(), 0).unwrap();
            written.iter().for_each(|payload| appender.push(payload).unwrap());
            let mut bytes = std::fs::read(&file).unwrap();
            let [a, b] = ends.map(|end| end.index(bytes.len() + 1));
            bytes.splice(a.min(b)..a.max(b), stray);
            std::fs::write(&file, bytes).unwrap();
            prop_assert!(payloads(file.path()).unwrap_or_default().iter().all(|payload| written.contains(payload)));
        }
    }
}
