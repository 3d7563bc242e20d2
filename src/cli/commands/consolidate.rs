use std::collections::BTreeMap;
use std::io::{self, Write};

use annals::{ConsolidationStatus, EpisodeId};
use anyhow::{Result, bail};
use serde_json::json;

use crate::cli::app::App;
use crate::cli::output::{Inert, count};

/// Read the episodes that have not been read for facts: every user's, or with --user one user's
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals consolidate && annals facts")]
pub struct Consolidate {
    /// Read every episode again, as after a change of model or vocabulary; your corrections stand
    #[arg(long)]
    redo: bool,
    /// Record nothing, and show what becomes of each clause of this episode
    #[arg(long, value_name = "EPISODE", conflicts_with = "redo")]
    explain: Option<EpisodeId>,
}

impl Consolidate {
    pub async fn run(self, app: &App) -> Result<()> {
        if let Some(id) = self.explain {
            return explain(app, id).await;
        }
        let memory = app.memory().await?;
        let done = match (&app.globals.user, self.redo) {
            (None, false) => memory.consolidate().await,
            (None, true) => memory.reconsolidate().await,
            (Some(user), false) => memory.user(user)?.consolidate().await,
            (Some(user), true) => memory.user(user)?.reconsolidate().await,
        }?;
        app.print(&done, |out| {
            let (episodes, new) = (count(done.episodes, "episode"), count(done.new_facts, "new fact"));
            writeln!(out, "Read {episodes}: {new}, {} expired, {} rejected.", done.expired, done.rejected)?;
            let passed_over = Some(counts(&done.passed_over)).filter(|counts| !counts.is_empty());
            passed_over.map_or(Ok(()), |counts| writeln!(out, "Clauses passed over: {counts}."))
        })?;
        if let Some(error) = done.last_error {
            bail!("{} could not be read, and will be tried again: {error}", count(done.failed, "episode"));
        }
        Ok(())
    }
}

async fn explain(app: &App, id: EpisodeId) -> Result<()> {
    let clauses = app.user().await?.read_for_facts(id).await?;
    app.print(&json!({ "clauses": clauses }), |out| {
        clauses.iter().try_for_each(|it| writeln!(out, "{:12}  {}", it.passed_over.unwrap_or("kept"), Inert(&it.words)))
    })
}

fn counts(by_reason: &BTreeMap<String, u64>) -> String {
    Vec::from_iter(by_reason.iter().map(|(reason, count)| format!("{count} {reason}"))).join(", ")
}

/// Writes consolidation's lines of `status`.
pub fn write_status(out: &mut dyn Write, status: &ConsolidationStatus) -> io::Result<()> {
    let rate = status.episodes_per_second.map(|rate| format!(" at {rate:.1} a second")).unwrap_or_default();
    writeln!(out, "Consolidation  {} read{rate}, {} to do", status.episodes, status.backlog)?;
    for (label, by_reason) in [("rejected", &status.rejections), ("passed over", &status.passed_over)] {
        if !by_reason.is_empty() {
            writeln!(out, "  {label:12} {}", Inert(&counts(by_reason)))?;
        }
    }
    if let Some((error, time)) = status.last_error.as_ref().zip(status.last_error_time) {
        writeln!(out, "  last error   {time}: {}", Inert(error))?;
    }
    Ok(())
}
