//! A change to part of a file, which can be written down first and made any number of times.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

/// No manifest or table begins so.
const MAGIC: &[u8; 8] = b"annalsFP";

#[derive(Default)]
pub(crate) struct FilePatch {
    /// Bytes, by where they go. They do not overlap.
    pub writes: Vec<(u64, Vec<u8>)>,
    /// How long the file is afterwards. All that it gains is among the writes.
    pub length: u64,
}

impl FilePatch {
    pub fn write_down(&self, file: &mut File) -> io::Result<()> {
        let mut bytes = [*MAGIC, self.length.to_le_bytes()].concat();
        for (offset, part) in &self.writes {
            bytes.extend([*offset, part.len() as u64].map(u64::to_le_bytes).as_flattened().iter().chain(part));
        }
        file.write_all(&bytes)
    }

    /// None if `file` is something else, and then it is left at its start.
    pub fn read(file: &mut File) -> io::Result<Option<Self>> {
        let mut bytes = Vec::new();
        Read::take(&mut *file, MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes != MAGIC {
            return file.rewind().map(|()| None);
        }
        let number = |file: &mut File| {
            let mut bytes = [0; 8];
            file.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
        };
        let (mut patch, end) = (Self { writes: Vec::new(), length: number(file)? }, file.metadata()?.len());
        while file.stream_position()? < end {
            let (offset, mut part) = (number(file)?, vec![0; number(file)?.min(end) as usize]);
            file.read_exact(&mut part)?;
            patch.writes.push((offset, part));
        }
        Ok(Some(patch))
    }

    pub fn apply(&self, mut file: &File) -> io::Result<()> {
        for (offset, part) in &self.writes {
            file.seek(SeekFrom::Start(*offset)).and_then(|_| file.write_all(part))?;
        }
        file.set_len(self.length).and_then(|()| file.sync_all())
    }

    /// The hash that a file will have, of which `old` is the bytes.
    pub fn hash_after(&self, old: &[u8]) -> blake3::Hash {
        let (mut hasher, mut writes) = (blake3::Hasher::new(), Vec::from_iter(&self.writes));
        writes.sort_unstable_by_key(|(offset, _)| offset);
        let end = (self.length, Vec::new());
        for (offset, part) in writes.into_iter().chain([&end]) {
            hasher.update(old.get(hasher.count() as usize..*offset as usize).unwrap_or_default()).update(part);
        }
        hasher.finalize()
    }
}
