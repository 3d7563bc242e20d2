//! Imports one file: as little of it as the ledger allows, by whichever reader its content calls for.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::document::{self, KnownFiles};
use super::input::{self, InputFile, Refusal, Text};
use super::ledger::{self, Entry, Resume};
use super::records::{self, Resumed, Summary};
use super::report::{Skip, Tally};
use super::sink::Sink;
use super::{Format, archive, claude_files, json, palace};

/// `root` is the folder of the project that the file belongs to.
pub(super) fn import(
    source: &InputFile,
    root: &Path,
    known_files: &mut Option<KnownFiles>,
    sink: &mut Sink,
) -> Result<Tally, Refusal> {
    let mut file = File::open(&source.path)?;
    let metadata = file.metadata()?;
    let (stamp, failed_before) = (ledger::stamp(&metadata), sink.report.failed);
    // Naming a file asks for its contents to stand, whatever was written since. Only a transcript is taken on trust.
    let known = sink.ledger.get(&source.path, &*sink.target.log.read()?)?;
    let known = known.filter(|entry| !sink.options.is_forced && (!source.is_named || entry.resume.is_some()));
    // A folder that was moved away and back, or ignored for a while, looks unchanged.
    let is_level = |entry: &Entry| known_files.as_ref().is_some_and(|it| it.has(&source.path, entry.tally.episodes));
    let known = known.filter(|entry| !entry.is_document || is_level(entry));
    // The ledger has no names of what an archive held.
    let known = known.filter(|_| !(sink.options.lists_skipped && source.has_extension(&["zip"])));
    let forgotten = known.as_ref().map_or(0, |entry| entry.forgotten);
    let resume = match known {
        Some(entry) if stamp.is_some() && entry.stamp == stamp => {
            sink.pass_over(entry.tally.episodes, forgotten);
            return Ok(entry.tally);
        }
        known => known.and_then(|entry| entry.resume),
    };
    if sink.has_read_enough() {
        return Ok(Tally::of(Skip::Postponed));
    }

    let head = input::head_of(&file)?;
    // Places are counted in the decoded text, which is the file's own bytes only in UTF-8.
    let start = Encoding::for_bom(&head).map_or(Some(0), |(encoding, mark)| (encoding == UTF_8).then_some(mark as u64));
    let mut is_document = false;
    let Summary { tally, point } = match resume.zip(start) {
        Some((Resume { point, proof }, start)) if ledger::proof(&file, start + point.place.bytes)? == proof => {
            file.seek(SeekFrom::Start(start + point.place.bytes))?;
            let passed = point.tally.episodes;
            match records::resume(BufReader::with_capacity(64 << 10, &file), source, point, sink)? {
                Resumed::Read(summary) => {
                    sink.pass_over(passed, forgotten);
                    *summary
                }
                Resumed::ReachesBack(known) => {
                    file.rewind()?;
                    records::read_again(input::decode(&file)?, known, source, sink)?
                }
            }
        }
        _ if head.starts_with(input::ZSTD_MAGIC)
            && (source.is_named || source.path.to_string_lossy().ends_with(".jsonl.zst")) =>
        {
            archive::read_compressed(source, sink)?.into()
        }
        _ if let Some(format) = document::packed_format(&head, &file, source) => {
            is_document = true;
            read_document((format, &file), source, root, known_files, sink)?.into()
        }
        _ if head.starts_with(input::ZIP_MAGIC) && (source.is_named || source.has_extension(&["zip"])) => {
            archive::read(&file, source, sink)?.into()
        }
        // A database changes without its file changing, so it is never entered in the ledger.
        _ if head.starts_with(palace::MAGIC) && (source.is_named || palace::is_palace_file(&source.path)) => {
            want(Format::MemPalace, sink)?;
            return palace::read(&head, source, sink);
        }
        _ if let Some(transcript) = claude_files::transcript_of(&source.path) => {
            want(Format::ClaudeCode, sink)?;
            file.rewind()?;
            claude_files::read_result(input::decode(&file)?, source, &transcript, sink)?.into()
        }
        _ => {
            file.rewind()?;
            let text = input::decode(&file)?;
            is_document = !is_json(&text, source, sink.options.format);
            match is_document {
                true => read_document((Format::Text, &file), source, root, known_files, sink)?.into(),
                false => {
                    known_files.as_mut().map_or(Ok(()), |known_files| known_files.withdraw(&source.path, sink))?;
                    records::read(text, source, sink)?
                }
            }
        }
    };
    let resume = point
        .zip(start)
        .map(|(point, start)| ledger::proof(&file, start + point.place.bytes).map(|proof| Resume { point, proof }));
    let stamp = stamp.filter(|_| !tally.skipped.contains_key(&Skip::Postponed));
    // A file with faults is read and reported again, until it is mended. Nobody mends a transcript.
    if resume.is_some() || sink.report.failed == failed_before {
        let resume = resume.transpose()?;
        sink.remember(&source.path, Entry { stamp, tally: tally.clone(), forgotten: 0, is_document, resume });
    }
    Ok(tally)
}

/// Imports JSON that can be read only once.
pub(super) fn import_stream(stream: impl Read, source: &InputFile, sink: &mut Sink) -> Result<Tally, Refusal> {
    let text = input::decode(stream)?;
    if document::is_pdf(&text.head) || [input::ZIP_MAGIC, input::ZSTD_MAGIC].iter().any(|it| text.head.starts_with(it))
    {
        return Err(Refusal::unsuitable(
            Skip::UnknownFormat,
            "a PDF, Word, zip or zstd file cannot be read from a stream; name the file",
        ));
    }
    Ok(records::read(text, source, sink)?.tally)
}

fn is_json(text: &Text<impl Read>, source: &InputFile, wanted: Option<Format>) -> bool {
    match wanted {
        Some(format) if format.is_of_documents() => false,
        Some(_) if source.is_named => true,
        _ => source.has_extension(&["json", "jsonl", "ndjson"]) || json::begins_with_object(&text.head),
    }
}

fn read_document(
    (format, file): (Format, &File),
    source: &InputFile,
    root: &Path,
    known_files: &mut Option<KnownFiles>,
    sink: &mut Sink,
) -> Result<Tally, Refusal> {
    want(format, sink)?;
    let known_files = KnownFiles::once(known_files, sink)?;
    let read = document::read((format, file), source, root, known_files, sink);
    // If it was text before, that text is gone.
    if matches!(&read, Err(Refusal::Unsuitable { reason, .. }) if *reason != Skip::Generated) {
        known_files.withdraw(&source.path, sink)?;
    }
    read
}

/// Turns down a file of `format` if another was asked for.
fn want(format: Format, sink: &Sink) -> Result<(), Refusal> {
    sink.options
        .format
        .filter(|&wanted| wanted != format)
        .map_or(Ok(()), |wanted| Err(Refusal::mismatch(format, wanted)))
}
