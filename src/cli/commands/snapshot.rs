use std::path::PathBuf;

use annals::SnapshotOptions;
use anyhow::Result;

use crate::cli::app::App;
use crate::cli::output::{Inert, count};

/// Write the store as Parquet tables, to a folder or S3; with --user, only that user's part
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals snapshot backups/monday\n  annals snapshot backups/tuesday --base backups/monday\n  annals snapshot s3://backups/annals/monday"
)]
pub struct Snapshot {
    /// A folder that is new or empty, or s3://BUCKET/PATH
    target: PathBuf,
    /// Write only what has happened since this snapshot
    #[arg(long, value_name = "SNAPSHOT")]
    base: Option<PathBuf>,
    /// Write only the facts, with pseudonyms for people and their details, for analysis
    #[arg(long, alias = "pseudonymize", conflicts_with = "base")]
    pseudonymise: bool,
}

impl Snapshot {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut options = SnapshotOptions::default().pseudonymise(self.pseudonymise);
        (options.user, options.base) = (app.globals.user.clone(), self.base);
        let manifest = app.memory().await?.snapshot(&self.target, options).await?;
        app.print(&manifest, |out| {
            let whose = manifest.user.as_ref().map_or("every user".to_owned(), |user| format!("the user {user} alone"));
            let kind = if self.pseudonymise { "pseudonymised " } else { "" };
            writeln!(out, "Wrote a {kind}snapshot of {} to {}.", Inert(&whose), self.target.display())?;
            manifest.tables.iter().try_for_each(|(name, table)| writeln!(out, "{:>10}  {name}", table.rows))
        })
    }
}

/// Fill an empty store from a snapshot
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals --store restored restore backups/monday backups/tuesday")]
pub struct Restore {
    /// A full snapshot, and any increments of it: folders or s3:// URLs
    #[arg(required = true, value_name = "SNAPSHOT")]
    sources: Vec<PathBuf>,
}

impl Restore {
    pub async fn run(self, app: &App) -> Result<()> {
        let restored = app.memory().await?.restore(self.sources).await?;
        app.print(&restored, |out| {
            writeln!(out, "Restored {} from {}.", count(restored.episodes, "episode"), count(restored.events, "event"))
        })
    }
}
