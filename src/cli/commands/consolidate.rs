use std::collections::BTreeMap;
use std::io::{self, Write};

use annals::{ConsolidationStatus, EpisodeId, Usage};
use anyhow::{Result, bail};
use indicatif::HumanCount;
use serde_json::json;

use crate::cli::app::App;
use crate::cli::diagnostics::note_confined;
use crate::cli::output::{Inert, count};

const RETRY: &str = "`annals consolidate --retry` asks again";

/// Read the episodes that have not been read for facts: every user's, or with --user one user's
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals consolidate && annals facts")]
pub struct Consolidate {
    /// Read every episode again, as after a change of model or vocabulary; your corrections stand
    #[arg(long)]
    redo: bool,
    /// Also ask again for the episodes that were given up, as when the model refused them
    #[arg(long, conflicts_with_all = ["redo", "explain"])]
    retry: bool,
    /// Record no fact, and show what becomes of each clause of this episode
    #[arg(long, value_name = "EPISODE", conflicts_with = "redo")]
    explain: Option<EpisodeId>,
}

impl Consolidate {
    pub async fn run(self, app: &App) -> Result<()> {
        if let Some(id) = self.explain {
            return explain(app, id).await;
        }
        let memory = app.memory().await?;
        if app.globals.user.is_none() {
            note_confined(&memory);
        }
        let done = match app.globals.user.as_ref().map(|user| memory.user(user)).transpose()? {
            None if self.redo => memory.reconsolidate().await,
            None if self.retry => memory.retry_consolidation().await,
            None => memory.consolidate().await,
            Some(user) if self.redo => user.reconsolidate().await,
            Some(user) if self.retry => user.retry_consolidation().await,
            Some(user) => user.consolidate().await,
        }?;
        app.print(&done, |out| {
            let (episodes, new) = (count(done.episodes, "episode"), count(done.new_facts, "new fact"));
            writeln!(out, "Read {episodes}: {new}, {} expired, {} rejected.", done.expired, done.rejected)?;
            if !done.passed_over.is_empty() {
                writeln!(out, "Clauses passed over: {}.", counts(&done.passed_over))?;
            }
            if !done.given_up.is_empty() {
                writeln!(out, "Episodes given up: {}; {RETRY}.", counts(&done.given_up))?;
            }
            Ok(())
        })?;
        if let Some(error) = done.last_error {
            let later = if self.redo || !done.given_up.is_empty() { "" } else { ", and will be tried again" };
            bail!("{} could not be read{later}: {error}", count(done.failed, "episode"));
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
    if !status.given_up.is_empty() {
        writeln!(out, "  given up     {}; {RETRY}", counts(&status.given_up))?;
    }
    for (model, &Usage { input, output, .. }) in &status.tokens_spent {
        writeln!(out, "  tokens       {} in, {} out, by {}", HumanCount(input), HumanCount(output), Inert(model))?;
    }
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
