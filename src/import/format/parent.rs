//! Finds the project of the session that started a subagent, which is the subagent's too.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::import::json::{self, LineOffset};

/// How far a transcript is read in search of its working folder.
const PROBE_BYTES: u64 = 4 << 20;
/// How many subagents deep a Codex session may be.
const MAX_DEPTH: usize = 8;

/// The folder that a Claude Code session began in.
pub(in crate::import) fn first_folder(transcript: &Path) -> Option<String> {
    first_of(transcript, |record| Some(record["cwd"].as_str()?.to_owned()))
}

/// The project of the Claude Code subagent whose transcript is at `path`.
///
/// Its session's transcript is beside it or in a folder above. If that is gone, the folder that held it is still named
/// after the project, with a dash for all but letters and digits.
pub(super) fn of_claude_code(path: &Path, session: &str, cwd: &str) -> Option<String> {
    let folders = || path.ancestors().skip(1);
    let name = format!("{session}.jsonl");
    let is_own_name = Path::new(&name).file_name().is_some_and(|it| it == name.as_str());
    let mut transcripts = folders().map(|folder| folder.join(&name)).filter(|it| is_own_name && it.is_file());
    transcripts.find_map(|transcript| first_folder(&transcript)).or_else(|| {
        let mut above = cwd.rmatch_indices(['/', '\\']).map(|(end, _)| &cwd[..end]).filter(|it| !it.is_empty());
        let is_project = |it: &&str| {
            let dashed = it.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            folders().any(|folder| folder.ends_with(&dashed))
        };
        above.find(is_project).map(str::to_owned)
    })
}

/// The project of the Codex session at `path`, whose header is `header`, if it is a subagent whose parent is at hand.
pub(super) fn of_codex(path: &Path, header: &Value) -> Option<String> {
    let parent = |header: &Value| {
        let named = [&header["source"]["subagent"]["thread_spawn"]["parent_thread_id"], &header["parent_thread_id"]];
        let ending = format!("{}.jsonl", named.into_iter().find_map(Value::as_str)?);
        // Sessions are filed under `sessions/YEAR/MONTH/DAY`, and the parent may have begun on an earlier day.
        let all = path.ancestors().skip(2).take(3).find(|folder| folder.ends_with("sessions"));
        let file = find(path.parent()?, &ending, 0).or_else(|| find(all?, &ending, 3))?;
        first_of(&file, |record| record.get("payload").cloned())
    };
    let eldest = std::iter::successors(parent(header), parent).take(MAX_DEPTH).last()?;
    eldest["cwd"].as_str().map(str::to_owned)
}

/// A file whose name has this `ending`, at most `depth` folders below `folder`.
fn find(folder: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| match entry.file_type().ok()? {
        kind if kind.is_dir() => find(&entry.path(), ending, depth.checked_sub(1)?),
        kind => (kind.is_file() && entry.file_name().to_str()?.ends_with(ending)).then(|| entry.path()),
    })
}

/// What `pick` makes of the first record of a transcript that it makes something of.
fn first_of<T>(transcript: &Path, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let (lines, mut picked) = (BufReader::new(File::open(transcript).ok()?.take(PROBE_BYTES)), None);
    let read = json::read_lines(lines, LineOffset::default(), |record| {
        picked = record.value.ok().and_then(|record| pick(&record));
        if picked.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    read.ok().and(picked)
}
