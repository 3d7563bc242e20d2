//! Packed files, read in place: exports as they are downloaded, and the sessions that Codex has compressed.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::input::{self, InputFile, Refusal, allowance};
use super::report::{Skip, Tally};
use super::sink::Sink;
use super::{records, rosters};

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

/// The names and indexes of an archive's files: by name, so that a channel's days are in order.
fn entries(archive: &mut ZipArchive<impl Read + Seek>) -> Result<Vec<(String, usize)>, Refusal> {
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        // Slack writes UTF-8 without saying so.
        let name = str::from_utf8(entry.name_raw()).map(Into::into).or_else(|_| entry.name())?;
        entries.extend(entry.is_file().then(|| (name.replace(char::is_control, " "), index)));
    }
    entries.sort();
    Ok(entries)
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
        let entries = entries(&mut archive)?;
        let shown = |name: &str| PathBuf::from(format!("{}/{name}", source.shown.display()));
        for (name, index) in entries.iter().filter(|(name, _)| rosters::is_roster(Path::new(name))) {
            let entry = archive.by_index(*index)?;
            let size = entry.size().min(allowance(entry.compressed_size())).min(self.left / 2);
            self.left -= size;
            self.sink.rosters.learn(&shown(name), Ok(entry.take(size)));
        }
        for (name, index) in entries {
            let (entry, shown) = (archive.by_index(index)?, shown(&name));
            let is_archive = input::has_extension(Path::new(&name), &["zip"]);
            if !is_archive && !input::has_extension(Path::new(&name), &["json", "jsonl"])
                || name.starts_with("__MACOSX/")
            {
                tally.add(&self.sink.skip_file(&shown, Skip::UnknownFormat));
                continue;
            }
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
            tally.add(&self.sink.settle(&inner, read)?);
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
