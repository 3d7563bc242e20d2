//! The `annals` command: thin front ends over the library's public API.

#![expect(clippy::print_stderr, reason = "warnings and errors are this program's to print")]

mod app;
mod commands;
mod diagnostics;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;

/// Long-term memory for AI agents.
#[derive(Parser)]
#[command(version, max_term_width = 120, after_help = "Start with `annals demo`.")]
struct Cli {
    #[command(flatten)]
    globals: app::Globals,
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let Cli { globals, command } = Cli::parse();
    diagnostics::install();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(command.run(app::App::new(globals)));
            // Whatever still runs was abandoned on purpose, and a store survives being left at any moment.
            runtime.shutdown_background();
            outcome
        });
    outcome.map_or_else(|error| diagnostics::report(&error), |()| ExitCode::SUCCESS)
}
