//! What a hook learns from the end of its session's transcript.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

/// How far back a record may begin. One may hold a command's output, which Codex cuts at 1 MiB.
const TAIL_BYTES: u64 = 4 << 20;

/// What `read` makes of the last record that mentions `word`, and that it makes anything of.
pub fn last<T>(transcript: &Path, word: &str, read: impl Fn(Value) -> Option<T>) -> io::Result<Option<T>> {
    let (mut file, mut tail) = (File::open(transcript)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    let tail = String::from_utf8_lossy(&tail);
    Ok(tail.lines().rev().filter(|line| line.contains(word)).find_map(|line| read(serde_json::from_str(line).ok()?)))
}

/// The git branch that Claude Code last recorded. A detached head is on none.
pub fn branch(transcript: &Path) -> Option<String> {
    let branch = last(transcript, "gitBranch", |record| Some(record["gitBranch"].as_str()?.to_owned())).ok()??;
    (!["", "HEAD"].contains(&branch.as_str())).then_some(branch)
}
