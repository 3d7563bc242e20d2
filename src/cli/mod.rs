//! The `annals` command: thin front ends, which use the library's public API alone.
//!
//! They are a module so that the Python package can hold them too. Nothing here is stable.

#![expect(clippy::print_stderr, reason = "warnings and errors are this program's to print")]

mod app;
mod commands;
mod diagnostics;
mod files;
mod hook;
mod mcp;
#[cfg(feature = "serve")]
pub mod operations;
mod output;
mod process;
mod program;
mod progress;
mod requests;
#[cfg(feature = "serve")]
mod serve;
mod setup;
mod shell;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{CommandFactory, Parser};

pub use app::{default_store, shared_options};
use commands::Cli;

/// Runs a command line, which starts with the program's name, and gives its exit code. The process should then end.
///
/// `program` is the file that runs it, unless that is the process's own executable.
pub fn run(program: Option<PathBuf>, words: &[OsString]) -> u8 {
    program.into_iter().for_each(program::set);
    process::with_room(|| parse_and_run(words))
}

fn parse_and_run(words: &[OsString]) -> u8 {
    let Cli { globals, command } = match Cli::try_parse_from(words) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && is_hook(words) => {
            hook::refuse_usage(words, &error);
            return 0;
        }
        Err(error) => error.exit(),
    };
    diagnostics::install();
    let outcome = command.runtime().enable_all().build().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run(app::App::new(globals)));
        // Whatever still runs was abandoned on purpose, and a store survives being left at any moment.
        runtime.shutdown_background();
        outcome
    });
    // Only a process that began in Rust does this as it ends.
    io::stdout().flush().ok();
    outcome.map_or_else(|error| diagnostics::report(&error), |()| 0)
}

/// Whether a command line that does not parse was meant to run the hook.
fn is_hook(words: &[OsString]) -> bool {
    let cli = Cli::command();
    words.iter().skip(1).find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}
