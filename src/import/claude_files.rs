//! The plain files that Claude Code keeps beside a project's transcripts: long tool results, and its own notes.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use annals_schemas::{NewEpisode, Role};

use super::format::first_folder;
use super::input::{InputFile, Refusal, Text, has_extension};
use super::report::{Skip, Tally};
use super::sink::Sink;
use super::{Format, input, project_wing, recalled};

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
    episode.wing = wing_of(transcript);
    sink.prefer_given_labels(&mut episode);
    let mut tally = Tally::default();
    sink.episode(episode.into(), &source.shown, &mut tally)?;
    Ok(tally)
}

/// The project that `file` is about, if it is one of the notes in `projects/PROJECT/memory`.
pub(super) fn wing_of_note(file: &Path) -> Option<String> {
    let project = file.parent().filter(|folder| folder.ends_with("memory"))?.parent()?;
    let files = fs::read_dir(project).ok().filter(|_| project.parent().is_some_and(|it| it.ends_with("projects")))?;
    files.flatten().map(|it| it.path()).filter(|it| has_extension(it, &["jsonl"])).find_map(|it| wing_of(&it))
}

fn wing_of(transcript: &Path) -> Option<String> {
    project_wing(&first_folder(transcript)?).map(str::to_owned)
}
