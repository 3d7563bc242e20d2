//! Where an episode that is already stored was said. The log has only the path of the file that it came from.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::workplace::Workplace;

/// A file that has named no folder by then is no transcript, but perhaps an export of many.
const PROBE_LINES: usize = 100;

/// The fields of a record of Claude Code or Codex that tell of the working folder.
#[derive(Default, Deserialize)]
struct Record {
    cwd: Option<String>,
    git: Option<Git>,
    payload: Option<Box<Record>>,
}

#[derive(Deserialize)]
struct Git {
    repository_url: Option<String>,
}

/// The folders that the session worked in from which `file` comes, in order. It reads no further than it is asked to.
pub(super) fn of_session(file: &Path, session: &str) -> impl Iterator<Item = Workplace> + use<> {
    // A subagent's transcript or a long result is in a folder that is named after the session.
    let own = file.ancestors().find(|folder| folder.ends_with(session));
    let transcript = own.map_or_else(|| file.to_owned(), |folder| folder.with_added_extension("jsonl"));
    let project = transcript.parent().filter(|_| !transcript.exists()).map(Path::to_owned);
    // Gemini CLI writes the folder down once, above all of its sessions.
    let mut markers = file.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root"));
    let marked = markers.find_map(|marker| fs::read_to_string(marker).ok()).map(|folder| Workplace::at(folder.trim()));
    in_transcript(&transcript).chain(marked).chain(project.into_iter().filter_map(|project| named_by(&project)))
}

/// The project that `file` is about, if it is one of Claude Code's notes in `projects/PROJECT/memory`.
pub(crate) fn of_note(file: &Path) -> Option<Workplace> {
    let project = file.parent().filter(|folder| folder.ends_with("memory"))?.parent()?;
    let files = fs::read_dir(project).ok().filter(|_| project.parent().is_some_and(|it| it.ends_with("projects")))?;
    let mut transcripts =
        files.flatten().map(|it| it.path()).filter(|it| it.extension().is_some_and(|it| it == "jsonl"));
    transcripts.find_map(|transcript| in_transcript(&transcript).next()).or_else(|| named_by(project))
}

fn in_transcript(transcript: &Path) -> impl Iterator<Item = Workplace> + use<> {
    let file = File::open(transcript).into_iter();
    let lines = file.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    let (mut remote, mut seen) = (None, HashSet::new());
    let new_folders = lines.enumerate().map_while(move |(number, line)| {
        let record = serde_json::from_slice(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line));
        let mut record: Record = record.unwrap_or_default();
        let Record { cwd, git, .. } = record.payload.take().map_or(record, |payload| *payload);
        remote = git.and_then(|git| git.repository_url).or(remote.take());
        let new = cwd.filter(|cwd| seen.insert(cwd.clone())).map(|folder| Workplace { folder, remote: remote.clone() });
        (number < PROBE_LINES || !seen.is_empty()).then_some(new)
    });
    new_folders.flatten()
}

/// Claude Code deletes old transcripts, but the folder that held them is named after the working folder, with a dash
/// for all but letters and digits. That names a folder of this machine, if just one fits.
fn named_by(project: &Path) -> Option<Workplace> {
    let name = project.file_name()?.to_str()?;
    // `C:\` gives `C--`.
    let fitting = match name.split_once('-').filter(|(drive, _)| cfg!(windows) && drive.len() == 1) {
        Some((drive, rest)) => fitting(Path::new(&format!("{drive}:\\")), rest),
        None => fitting(Path::new("/"), name),
    };
    let [folder] = &fitting[..] else { return None };
    Some(Workplace::at(folder.to_string_lossy()))
}

/// The folders in `parent` whose paths from there are spelled `dashed`, with the worktrees that are gone from them.
fn fitting(parent: &Path, dashed: &str) -> Vec<PathBuf> {
    if dashed.is_empty() {
        return vec![parent.to_owned()];
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let rest = dashed.strip_prefix('-').and_then(|it| it.strip_prefix(&name));
        if let Some(rest) = rest.filter(|_| entry.path().is_dir()) {
            found.extend(fitting(&entry.path(), rest));
        }
    }
    let worktrees = [("--worktrees-", ".worktrees"), ("--claude-worktrees-", ".claude/worktrees")];
    let gone = worktrees.iter().find_map(|(start, folder)| Some(parent.join(folder).join(dashed.strip_prefix(start)?)));
    found.extend(gone.filter(|_| found.is_empty()));
    found
}
