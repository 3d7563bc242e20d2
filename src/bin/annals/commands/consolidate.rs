use std::io::{self, Write};

use annals::ConsolidationStatus;
use anyhow::{Result, bail};

use crate::app::App;
use crate::output::{Inert, count};

/// Read the episodes that have not been read for facts: every user's, or with --user one user's
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals consolidate && annals facts")]
pub struct Consolidate {
    /// Read every episode again, as after a change of model or vocabulary; your corrections stand
    #[arg(long)]
    redo: bool,
}

impl Consolidate {
    pub async fn run(self, app: &App) -> Result<()> {
        let memory = app.memory().await?;
        let done = match (&app.globals.user, self.redo) {
            (None, false) => memory.consolidate().await,
            (None, true) => memory.reconsolidate().await,
            (Some(user), false) => memory.user(user)?.consolidate().await,
            (Some(user), true) => memory.user(user)?.reconsolidate().await,
        }?;
        app.print(&done, |out| {
            let (episodes, new) = (count(done.episodes, "episode"), count(done.new_facts, "new fact"));
            writeln!(out, "Read {episodes}: {new}, {} expired, {} rejected.", done.expired, done.rejected)
        })?;
        if let Some(error) = done.last_error {
            bail!("{} could not be read, and will be tried again: {error}", count(done.failed, "episode"));
        }
        Ok(())
    }
}

/// Writes consolidation's lines of `status`.
pub fn write_status(out: &mut dyn Write, status: &ConsolidationStatus) -> io::Result<()> {
    let rate = status.episodes_per_second.map(|rate| format!(" at {rate:.1} a second")).unwrap_or_default();
    writeln!(out, "Consolidation  {} read{rate}, {} to do", status.episodes, status.backlog)?;
    if !status.rejections.is_empty() {
        let counts: Vec<_> = status.rejections.iter().map(|(check, count)| format!("{count} {check}")).collect();
        writeln!(out, "  rejected     {}", Inert(&counts.join(", ")))?;
    }
    if let Some((error, time)) = status.last_error.as_ref().zip(status.last_error_time) {
        writeln!(out, "  last error   {time}: {}", Inert(error))?;
    }
    Ok(())
}
