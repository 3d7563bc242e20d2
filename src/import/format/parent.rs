//! Finds the transcripts that one goes back to: that of the session that started a subagent, whose project is the
//! subagent's too, and a session's own earlier files.

use std::fs;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::import::input;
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

/// The id of the Codex session that started the one with this `header`.
pub(super) fn named_in(header: &Value) -> Option<&str> {
    let named = [&header["source"]["subagent"]["thread_spawn"]["parent_thread_id"], &header["parent_thread_id"]];
    named.into_iter().find_map(Value::as_str)
}

/// The header of the first session above the one at `path`, if that is a Codex subagent whose parent is at hand.
pub(super) fn of_codex(path: &Path, header: &Value) -> Option<Value> {
    let parent = |header: &Value| {
        let ending = format!("{}.jsonl", named_in(header)?);
        let is_parent = |name: &str| name.trim_end_matches(".zst").ends_with(&ending);
        let beside = files(path.parent()?, 0, &is_parent).pop();
        first_of(&beside.or_else(|| codex_files(path, &is_parent).pop())?, |record| record.get("payload").cloned())
    };
    std::iter::successors(parent(header), parent).take(MAX_DEPTH).last()
}

/// The files that a Codex session was written to before the one at `path`. Each later one has a second id in its name.
pub(super) fn earlier_parts(path: &Path, session: &str) -> Vec<PathBuf> {
    match path.file_name().and_then(|name| name.to_str()).filter(|name| name.contains(&format!("-{session}_"))) {
        Some(own) => codex_files(path, &|name| name.contains(session) && name < own),
        None => Vec::new(),
    }
}

/// Sessions are filed under `sessions/YEAR/MONTH/DAY`, and one may go on for days.
fn codex_files(path: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Vec<PathBuf> {
    match path.ancestors().skip(2).take(3).find(|folder| folder.ends_with("sessions")) {
        Some(all) => files(all, 3, is_wanted),
        None => path.parent().map(|folder| files(folder, 0, is_wanted)).unwrap_or_default(),
    }
}

/// The files with a wanted name, at most `depth` folders below `folder`.
fn files(folder: &Path, depth: usize, is_wanted: &dyn Fn(&str) -> bool) -> Vec<PathBuf> {
    let within = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() && depth > 0 => files(&entry.path(), depth - 1, is_wanted),
        Ok(kind) if kind.is_file() && entry.file_name().to_str().is_some_and(is_wanted) => vec![entry.path()],
        _ => Vec::new(),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(within).collect()
}

/// What `pick` makes of the first record of a transcript that it makes something of.
fn first_of<T>(transcript: &Path, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let (lines, mut picked) = (input::open(transcript).ok()?.take(PROBE_BYTES), None);
    let read = json::read_lines(lines, LineOffset::default(), |record| {
        picked = record.value.ok().and_then(|record| pick(&record));
        if picked.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    read.ok().and(picked)
}
