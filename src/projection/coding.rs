//! An episode's part in a coding agent's work, by the metadata that an import gives it.

use annals_schemas::{Episode, Role};
use serde_json::Value;

use crate::digest::Digest;

/// The `source` of coding agents' transcripts.
const CODING_AGENTS: [&str; 3] = ["claude-code", "codex", "gemini"];
/// The tools that edit, and the lines of their calls that name a file. Format 1 stored those calls without `files`.
const EDITORS: [&str; 7] = ["Edit", "Write", "MultiEdit", "NotebookEdit", "write_file", "replace", "apply_patch"];
const PATH_HEADINGS: [&str; 6] =
    ["file_path: ", "notebook_path: ", "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// Where harnesses keep their own notes, such as plans.
const HARNESS_FOLDERS: [&str; 2] = ["/.claude/plans/", "/.gemini/tmp/"];

/// What a call edits, if anything, without a harness's own notes.
pub(crate) fn edited_files(Episode { role, metadata, text, .. }: &Episode) -> Vec<&str> {
    let is_an_editor = || metadata.get("tool").and_then(Value::as_str).is_some_and(|tool| EDITORS.contains(&tool));
    let path_in = |line| PATH_HEADINGS.iter().find_map(|heading| str::strip_prefix(line, heading)).map(str::trim);
    let mut files = match metadata.get("files") {
        _ if *role != Role::Tool => Vec::new(),
        Some(Value::Array(files)) => files.iter().filter_map(Value::as_str).collect(),
        _ if is_an_editor() => text.lines().filter_map(path_in).collect(),
        _ => Vec::new(),
    };
    files.retain(|file| !HARNESS_FOLDERS.iter().any(|folder| file.contains(folder)));
    files
}

/// Stands for the first file that an episode edits, by its name and its folder's, which every clone shares.
pub(super) fn edited_file(episode: &Episode) -> Digest {
    let end = |path: &&str| path.rsplit(['/', '\\']).take(2).collect::<Vec<_>>().join("/");
    Digest::of_optional(edited_files(episode).first().map(end))
}

pub(crate) fn is_coding(episode: &Episode) -> bool {
    episode.metadata.get("source").and_then(Value::as_str).is_some_and(|source| CODING_AGENTS.contains(&source))
}
