//! The plain files that Claude Code keeps beside a project's transcripts: long tool results.

use std::io::Read;
use std::path::{Path, PathBuf};

use annals_schemas::{NewEpisode, Role};

use super::format::first_folder;
use super::found::Found;
use super::input::{InputFile, Refusal, Text, has_extension};
use super::project::Workplace;
use super::report::{Skip, Tally};
use super::sink::Sink;
use super::{Format, input, recalled};

/// Whether `file` is named as a subagent's transcript or a long result is.
pub(super) fn is_part_of_a_session(file: &Path) -> bool {
    let is_subagents = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"));
    is_subagents && has_extension(file, &["jsonl"]) || file.parent().is_some_and(|it| it.ends_with("tool-results"))
}

/// The transcript of which `file` is one result, if it is one: `SESSION/tool-results/CALL.txt` beside `SESSION.jsonl`.
pub(super) fn transcript_of(file: &Path) -> Option<PathBuf> {
    let session = file.parent().filter(|folder| folder.ends_with("tool-results"))?.parent()?;
    Some(session.with_added_extension("jsonl")).filter(|transcript| transcript.is_file())
}

/// Reads a result that was too long for its transcript, which holds only its beginning.
pub(super) fn read_result(
    text: Text<impl Read>,
    source: &InputFile,
    transcript: &Path,
    sink: &mut Sink,
) -> Result<Tally, Refusal> {
    let text = input::whole(text, source)?;
    sink.advance(text.len() as u64);
    if text.trim().is_empty() {
        return Ok(Tally::of(Skip::Empty));
    }
    if recalled::is_in(&text) {
        return Ok(Tally::of(Skip::Recalled));
    }
    let [session, call] = [transcript, &source.path].map(|path| path.file_stem().unwrap_or_default().to_string_lossy());
    let format = Format::ClaudeCode.as_str();
    let mut episode = NewEpisode::new(text).role(Role::Tool).time(source.modified).metadata("source", format);
    episode = episode.key(format!("{format}:{session}:{call}")).session(session);
    let (workplace, mut tally) = (first_folder(transcript).map(Workplace::at), Tally::default());
    sink.episode(Found { workplace, ..episode.into() }, &source.shown, &mut tally)?;
    Ok(tally)
}
