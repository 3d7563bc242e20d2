//! The `annals` command: thin front ends over the library's public API.

#![expect(clippy::print_stderr, reason = "warnings and errors are this program's to print")]

mod app;
mod commands;
mod diagnostics;
mod files;
mod hook;
mod mcp;
mod output;
mod progress;
mod requests;
#[cfg(feature = "serve")]
mod serve;
mod setup;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::Cli;

fn main() -> ExitCode {
    let Cli { globals, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && is_hook() => return hook::refuse_usage(&error),
        Err(error) => error.exit(),
    };
    diagnostics::install();
    let outcome = command.runtime().enable_all().build().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run(app::App::new(globals)));
        // Whatever still runs was abandoned on purpose, and a store survives being left at any moment.
        runtime.shutdown_background();
        outcome
    });
    outcome.map_or_else(|error| diagnostics::report(&error), |()| ExitCode::SUCCESS)
}

/// Whether a command line that does not parse was meant to run the hook.
fn is_hook() -> bool {
    let cli = Cli::command();
    std::env::args_os().skip(1).find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}
