//! Exports as they are downloaded: zip files, read in place.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::input::{self, InputFile, Refusal};
use super::records;
use super::report::{Skip, Tally};
use super::sink::Sink;

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";
/// How many times its packed size an entry, or all of them, may unpack to. Exports reach about ten.
const MAX_RATIO: u64 = 250;
/// Bytes that may be unpacked at any ratio.
const ALWAYS_ALLOWED: u64 = 16 << 20;

/// Reads each JSON entry that has a known format.
pub(super) fn read(file: &File, source: &InputFile, sink: &mut Sink) -> Result<Tally, Refusal> {
    let allowance = |packed: u64| packed.saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED);
    // Entries can share their packed bytes, so the whole archive has an allowance too.
    let mut left = allowance(file.metadata()?.len());
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let (mut tally, mut is_export) = (Tally::default(), false);
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = entry.name()?.replace(char::is_control, " ");
        if !input::has_extension(Path::new(&name), &["json", "jsonl"]) || name.starts_with("__MACOSX/") {
            tally.skip(Skip::UnknownFormat, u64::from(entry.is_file()));
            continue;
        }
        let shown = format!("{}/{name}", source.shown.display()).into();
        let inner = InputFile { shown, path: source.path.clone(), is_named: false, ..*source };
        let size = entry.size();
        sink.entry = name;
        let read = if size > allowance(entry.compressed_size()).min(left) {
            let cause = format!("it unpacks to {size} bytes, past the limit of {MAX_RATIO} times its packed size");
            Err(Refusal::Unreadable(cause + "; if you trust it, unzip it first"))
        } else {
            left -= size;
            // An entry that understates its size gets no further than it said.
            let text = input::decode(entry.take(size + 1)).map_err(Refusal::from);
            text.and_then(|text| records::read(text, &inner, sink))
        };
        is_export |= read.as_ref().map_or_else(|it| !it.is_unsuitable(), |it| it.tally != Tally::of(Skip::Empty));
        tally.add(&read.map(|summary| summary.tally).or_else(|refusal| sink.refuse(&inner, refusal))?);
    }
    match is_export {
        true => Ok(tally),
        false => Err(Refusal::unsuitable(Skip::UnknownFormat, "unknown format: this archive holds no conversations")),
    }
}

impl From<ZipError> for Refusal {
    fn from(error: ZipError) -> Self {
        Self::Unreadable(format!("cannot unzip it: {error}"))
    }
}
