//! Bringing a session's new lines into the store.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use annals::{Format, ImportOptions, Memory, Skip, UserId};
use anyhow::{Result, bail};
use tokio::time::Instant;

use super::state::Sessions;

/// How much is read before it is committed, so that a run that is cut off has not worked for nothing.
const INSTALMENT_BYTES: u64 = 4 << 20;
/// How many of a project's latest sessions a new one looks in on.
const EARLIER_SESSIONS: usize = 4;

/// Imports what is new in these transcripts, and in the folders that hold their subagents and long tool results.
///
/// It begins no further instalment after `until`, and says whether it came to the end.
pub async fn capture(memory: &Memory, user: UserId, transcripts: &[PathBuf], until: Instant) -> Result<bool> {
    let folders = transcripts.iter().map(|path| path.with_extension("")).filter(|folder| folder.is_dir());
    let sources: Vec<_> = transcripts.iter().cloned().chain(folders).collect();
    let options = ImportOptions::default().user(user).format(Format::ClaudeCode).instalment(INSTALMENT_BYTES);
    let mut problem = None;
    loop {
        let report = memory.import(&sources, options.clone()).await?;
        problem = problem.or(report.problems.into_iter().next());
        let is_complete = !report.skipped.contains_key(&Skip::Postponed);
        if is_complete || Instant::now() >= until {
            return problem.map_or(Ok(is_complete), |problem| bail!("{problem}"));
        }
    }
}

/// The latest transcripts beside `transcript` of sessions that had the hook.
///
/// A transcript is written a little after the fact, so a session that was killed may have left its last turn unread.
pub fn earlier(transcript: &Path, sessions: &Sessions) -> Vec<PathBuf> {
    let siblings = transcript.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let had_hook = |path: &Path| {
        let session = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".jsonl"));
        session.is_some_and(|session| sessions.get(session).is_some())
    };
    let mut earlier: Vec<_> = siblings.map(|file| file.path()).filter(|path| had_hook(path)).collect();
    earlier.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|file| file.modified()).ok()));
    earlier.truncate(EARLIER_SESSIONS);
    earlier
}
