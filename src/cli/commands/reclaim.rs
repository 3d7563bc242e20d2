use annals::Reclaimed;
use anyhow::Result;

use crate::cli::app::App;
use crate::cli::diagnostics::note_no_store;
use crate::cli::output::count;

/// Free the room of imported files' passages that have since been replaced or withdrawn
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals reclaim --dry-run\n  annals reclaim")]
pub struct Reclaim {
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
}

impl Reclaim {
    pub async fn run(self, app: &App) -> Result<()> {
        let memory = app.memory().await?;
        note_no_store(&memory).await?;
        let user = memory.user(app.user_id())?;
        let reclaimed = if self.dry_run { user.preview_reclaim().await } else { user.reclaim().await }?;
        app.print(&reclaimed, |out| {
            if reclaimed == Reclaimed::default() {
                return writeln!(out, "There is nothing to reclaim.");
            }
            writeln!(
                out,
                "{} {} of text, in {} and {}.",
                if self.dry_run { "Would reclaim" } else { "Reclaimed" },
                count(reclaimed.bytes, "byte"),
                count(reclaimed.superseded, "earlier revision"),
                count(reclaimed.withdrawn, "withdrawn passage"),
            )
        })
    }
}
