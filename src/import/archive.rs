//! Packed files, read in place: exports as they are downloaded, and the sessions that Codex has compressed.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::input::{self, InputFile, Refusal, allowance};
use super::records;
use super::report::{Skip, Tally};
use super::sink::Sink;

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";
/// How many archives may lie one inside another. A large export has two.
const MAX_DEPTH: usize = 3;

/// Reads each JSON entry that has a known format, and each archive within.
pub(super) fn read(file: &File, source: &InputFile, sink: &mut Sink) -> Result<Tally, Refusal> {
    Unzipping { left: allowance(file.metadata()?.len()), sink }.archive(file, source, "", 1)
}

/// Reads a file of JSON that zstd has compressed.
pub(super) fn read_compressed(source: &InputFile, sink: &mut Sink) -> Result<Tally, Refusal> {
    Ok(records::read(input::decode(input::open(&source.path)?)?, source, sink)?.tally)
}

struct Unzipping<'a, 's> {
    /// Entries can share their packed bytes, so the outermost archive has an allowance for all that it holds.
    left: u64,
    sink: &'a mut Sink<'s>,
}

impl Unzipping<'_, '_> {
    /// `place` comes before the names of the entries: the path to this archive within the outermost.
    fn archive(&mut self, file: &File, source: &InputFile, place: &str, depth: usize) -> Result<Tally, Refusal> {
        let mut archive = ZipArchive::new(BufReader::new(file))?;
        let (mut tally, mut is_export) = (Tally::default(), false);
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let name = entry.name()?.replace(char::is_control, " ");
            let is_archive = input::has_extension(Path::new(&name), &["zip"]);
            if !is_archive && !input::has_extension(Path::new(&name), &["json", "jsonl"])
                || name.starts_with("__MACOSX/")
            {
                tally.skip(Skip::UnknownFormat, u64::from(entry.is_file()));
                continue;
            }
            let shown = format!("{}/{name}", source.shown.display()).into();
            let inner = InputFile { shown, path: source.path.clone(), is_named: false, ..*source };
            let size = entry.size();
            let read = if size > allowance(entry.compressed_size()).min(self.left) {
                Err(Refusal::Unreadable(format!("it unpacks to {size} bytes, {}", input::past_the_allowance())))
            } else {
                self.left -= size;
                // An entry that understates its size gets no further than it said.
                self.entry(entry.take(size + 1), &inner, format!("{place}{name}"), is_archive.then_some(depth + 1))
            };
            is_export |= read.as_ref().map_or_else(|it| !it.is_unsuitable(), |it| *it != Tally::of(Skip::Empty));
            tally.add(&read.or_else(|refusal| self.sink.refuse(&inner, refusal))?);
        }
        match is_export {
            true => Ok(tally),
            false => {
                Err(Refusal::unsuitable(Skip::UnknownFormat, "unknown format: this archive holds no conversations"))
            }
        }
    }

    /// An entry that is an archive itself has a `depth`.
    fn entry(
        &mut self,
        mut bytes: impl Read,
        source: &InputFile,
        name: String,
        depth: Option<usize>,
    ) -> Result<Tally, Refusal> {
        let Some(depth) = depth else {
            self.sink.entry = name;
            return Ok(records::read(input::decode(bytes)?, source, self.sink)?.tally);
        };
        if depth > MAX_DEPTH {
            return Err(Refusal::Unreadable(format!(
                "archives nest deeper than the limit of {MAX_DEPTH}; unzip it first"
            )));
        }
        // An archive is read from its end, which a stream does not allow.
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut bytes, &mut copy)?;
        self.archive(&copy, source, &format!("{name}/"), depth)
    }
}

impl From<ZipError> for Refusal {
    fn from(error: ZipError) -> Self {
        Self::Unreadable(format!("cannot unzip it: {error}"))
    }
}
