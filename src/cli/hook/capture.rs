//! Bringing a session's new lines into the store.

use std::path::PathBuf;

use annals::{ImportOptions, Memory, Skip};
use anyhow::{Result, bail};
use tokio::time::Instant;

/// How much is read before it is committed, so that a run that is cut off has not worked for nothing.
const INSTALMENT_BYTES: u64 = 4 << 20;

/// Imports what is new in these transcripts, and in the folders that hold their subagents and long tool results.
///
/// It begins no further instalment after `until`, and says whether it came to the end. A transcript that does not
/// exist is no failure: a session may be told to keep none, and one in which nothing was said has none.
pub async fn capture(memory: &Memory, options: ImportOptions, transcripts: &[PathBuf], until: Instant) -> Result<bool> {
    let folders = transcripts.iter().map(|path| path.with_extension("")).filter(|folder| folder.is_dir());
    let files = transcripts.iter().filter(|path| !matches!(path.try_exists(), Ok(false))).cloned();
    let (sources, options) = (files.chain(folders).collect::<Vec<_>>(), options.instalment(INSTALMENT_BYTES));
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
