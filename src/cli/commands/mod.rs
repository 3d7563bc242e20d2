//! The commands. Each is a struct of its flags, with a `run`.

mod add;
mod browse;
mod capture;
mod completions;
mod consolidate;
mod context;
mod correct;
mod demo;
mod export;
mod facts;
mod forget;
mod health;
mod import;
mod index;
mod migrate;
mod pseudonyms;
mod reclaim;
mod relabel;
mod role;
mod search;
mod sessions;
mod snapshot;
mod sync;
mod update;

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use tokio::runtime;

use crate::cli::app::{App, Globals};

/// Long-term memory for AI agents.
#[derive(Parser)]
#[command(version, max_term_width = 120, after_help = "Examples:\n  annals demo\n  annals search \"where is home?\"")]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Demo),
    Add(add::Add),
    Import(import::Import),
    Search(search::Search),
    #[command(visible_alias = "wake-up")]
    Context(context::Context),
    Export(export::Export),
    Log(browse::Log),
    Sessions(sessions::Sessions),
    Wings(browse::Wings),
    Update(update::Update),
    History(update::History),
    Relabel(relabel::Relabel),
    Facts(facts::Facts),
    Fact(correct::Fact),
    Why(facts::Why),
    Graph(facts::Graph),
    Alias(correct::Alias),
    Forget(forget::Forget),
    Pseudonyms(pseudonyms::Pseudonyms),
    Reclaim(reclaim::Reclaim),
    Snapshot(snapshot::Snapshot),
    Restore(snapshot::Restore),
    Sync(sync::Sync),
    Consolidate(consolidate::Consolidate),
    Setup(crate::cli::setup::Setup),
    Capture(capture::Capture),
    Mcp(crate::cli::mcp::Mcp),
    Hook(crate::cli::hook::Hook),
    #[cfg(feature = "serve")]
    Serve(crate::cli::serve::Serve),
    #[cfg(feature = "serve")]
    Token(crate::cli::serve::Token),
    #[cfg(feature = "serve")]
    Ui(crate::cli::serve::Ui),
    Status(health::Status),
    Verify(health::Verify),
    Salvage(health::Salvage),
    Rebuild(index::Rebuild),
    Reembed(index::Reembed),
    Migrate(migrate::Migrate),
    Role(role::Role),
    Completions(completions::Completions),
}

impl Command {
    /// One thread starts soonest. A server has one a core.
    pub fn runtime(&self) -> runtime::Builder {
        match self {
            #[cfg(feature = "serve")]
            Self::Serve(_) | Self::Ui(_) => {
                let mut builder = runtime::Builder::new_multi_thread();
                // Admission bounds the threads. In a pool that could fill, reads would queue behind stuck writes.
                builder.max_blocking_threads(1 << 20);
                builder
            }
            _ => runtime::Builder::new_current_thread(),
        }
    }

    pub async fn run(self, app: App) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(&app, run_line).await,
            Self::Add(command) => command.run(&app).await,
            Self::Import(command) => command.run(&app).await,
            Self::Search(command) => command.run(&app).await,
            Self::Context(command) => command.run(&app).await,
            Self::Export(command) => command.run(&app).await,
            Self::Log(command) => command.run(&app).await,
            Self::Sessions(command) => command.run(&app).await,
            Self::Capture(command) => command.run(&app).await,
            Self::Wings(command) => command.run(&app).await,
            Self::Update(command) => command.run(&app).await,
            Self::History(command) => command.run(&app).await,
            Self::Relabel(command) => command.run(&app).await,
            Self::Facts(command) => command.run(&app).await,
            Self::Fact(command) => command.run(&app).await,
            Self::Why(command) => command.run(&app).await,
            Self::Graph(command) => command.run(&app).await,
            Self::Alias(command) => command.run(&app).await,
            Self::Forget(command) => command.run(&app).await,
            Self::Pseudonyms(command) => command.run(&app).await,
            Self::Reclaim(command) => command.run(&app).await,
            Self::Snapshot(command) => command.run(&app).await,
            Self::Restore(command) => command.run(&app).await,
            Self::Sync(command) => command.run(&app).await,
            Self::Consolidate(command) => command.run(&app).await,
            Self::Setup(command) => command.run(&app),
            Self::Mcp(command) => command.run(&app).await,
            Self::Hook(command) => command.run(app).await,
            #[cfg(feature = "serve")]
            Self::Serve(command) => command.run(&app).await,
            #[cfg(feature = "serve")]
            Self::Token(command) => command.run(&app).await,
            #[cfg(feature = "serve")]
            Self::Ui(command) => command.run(&app).await,
            Self::Status(command) => command.run(&app).await,
            Self::Verify(command) => command.run(&app).await,
            Self::Salvage(command) => command.run(&app).await,
            Self::Rebuild(command) => command.run(&app).await,
            Self::Reembed(command) => command.run(&app).await,
            Self::Migrate(command) => command.run(&app).await,
            Self::Role(command) => command.run(&app).await,
            Self::Completions(command) => command.run(&app, Cli::command()),
        }
    }
}

async fn run_line(arguments: Vec<PathBuf>, app: App) -> Result<()> {
    let Cli { command, .. } = Cli::try_parse_from(["annals".into()].into_iter().chain(arguments))?;
    Box::pin(command.run(app)).await
}
