use std::io::{self, Write};
use std::path::PathBuf;

use annals::BackendStatus;
use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::cli::app::App;
use crate::cli::diagnostics::{note, note_confined, note_no_store};
use crate::cli::hook;
use crate::cli::output::{BAD, GOOD, Inert, count};

/// Show what the store holds, and what is still to be done
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals status --json")]
pub struct Status {}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    store: &'a annals::Status,
    hooks: &'a hook::Health,
}

impl Status {
    pub async fn run(self, app: &App) -> Result<()> {
        let hooks = hook::Health::of(&app.folder()?);
        let status = async { anyhow::Ok(app.memory().await?.status().await?) };
        let status = status.await.inspect_err(|_| hooks.last_failure.iter().for_each(note))?;
        app.print(&Report { store: &status, hooks: &hooks }, |out| {
            writeln!(out, "Store          {} ({})", status.folder.display(), HumanBytes(status.bytes))?;
            if let Some(user) = &status.confined_to {
                writeln!(out, "Role           confined to user {}, who alone is counted", Inert(user.as_str()))?;
            }
            writeln!(out, "Log            {}, format {}", count(status.events, "event"), status.format)?;
            writeln!(out, "Episodes       {} of {}", status.episodes, count(status.users, "user"))?;
            writeln!(out, "Embeddings     {}, {} to do", Inert(&status.embedding_model), status.pending_embeddings)?;
            status.suggested_embedding_model.iter().try_for_each(|model| {
                writeln!(out, "{:14} it reads only English; for the other episodes, run `annals reembed {model}`", "")
            })?;
            super::consolidate::write_status(out, &status.consolidation)?;
            let checkpoints = status.projections.iter().map(|it| format!("{} at {}", it.name, it.checkpoint));
            writeln!(out, "Projections    {}", checkpoints.collect::<Vec<_>>().join(", "))?;
            status.backends.iter().try_for_each(|backend| write_backend(out, backend))?;
            if let Some(unfinished) = &status.unfinished_forgetting {
                writeln!(out, "Forgetting     {BAD}unfinished{BAD:#} in the {}", unfinished.parts.join(", "))?;
                unfinished.last_error.iter().try_for_each(|error| writeln!(out, "{:14} {}", "", Inert(error)))?;
            }
            for target in &status.sync {
                write!(out, "Sync           ")?;
                super::sync::write_target(out, target)?;
            }
            hooks.show(out)
        })
    }
}

fn write_backend(out: &mut dyn Write, status: &BackendStatus) -> io::Result<()> {
    let (heading, unit) = if status.part == "log" { ("Backend", "event") } else { ("Vectors", "vector") };
    write!(out, "{heading:<14} {}", Inert(&status.backend))?;
    status.target.iter().try_for_each(|target| write!(out, " at {}", Inert(target)))?;
    match (status.count, status.lag, status.latency_ms) {
        (Some(number), Some(lag), Some(latency)) => {
            let (number, errors) = (count(number, unit), count(status.errors, "error"));
            writeln!(out, ": {number}, {} behind, {latency:.1} ms, {errors}", count(lag, "event"))?;
        }
        _ if status.reachable => writeln!(out)?,
        _ => writeln!(out, ": {BAD}out of reach{BAD:#}, {}", count(status.errors, "error"))?,
    }
    let mut failure = status.last_error.iter().zip(status.last_error_time);
    failure.try_for_each(|(error, time)| writeln!(out, "{:14} last error, at {time}: {}", "", Inert(error)))
}

/// Check the log, and everything derived from it; exit 1 if anything is damaged
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals verify || annals rebuild")]
pub struct Verify {}

impl Verify {
    pub async fn run(self, app: &App) -> Result<()> {
        let memory = app.open().await?;
        note_no_store(&memory).await?;
        note_confined(&memory);
        let verification = memory.verify().await?;
        app.print(&verification, |out| {
            verification.checks.iter().try_for_each(|check| match &check.damage {
                None => writeln!(out, "{:<11} {GOOD}ok{GOOD:#}", check.part),
                Some(damage) => writeln!(out, "{:<11} {BAD}damaged{BAD:#}: {}", check.part, Inert(damage)),
            })
        })?;
        let damaged: Vec<_> = verification.checks.iter().filter(|it| it.damage.is_some()).map(|it| it.part).collect();
        ensure!(!damaged.contains(&"log"), "the log is damaged");
        ensure!(damaged.is_empty(), "damaged: {}; `annals rebuild` repairs that from the log", damaged.join(", "));
        Ok(())
    }
}

/// Copy what is readable of a damaged log to a new store, and list what is not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals salvage ~/annals-saved")]
pub struct Salvage {
    /// A folder for the new store
    new_store: PathBuf,
}

impl Salvage {
    pub async fn run(self, app: &App) -> Result<()> {
        let new = app.options().open(&self.new_store).await?;
        let salvaged = app.options().open(app.folder()?).await?.salvage(&new).await?;
        app.print(&salvaged, |out| {
            writeln!(out, "Copied {} to {}.", count(salvaged.events, "event"), new.folder().display())?;
            salvaged.lost.iter().try_for_each(|run| match (run.start(), run.end()) {
                (first, last) if first == last => writeln!(out, "{BAD}Lost{BAD:#} event {first}."),
                (first, last) => writeln!(out, "{BAD}Lost{BAD:#} events {first} to {last}."),
            })
        })
    }
}
