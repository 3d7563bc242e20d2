//! The `annals` command.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    annals::cli::run(None, &Vec::from_iter(env::args_os())).into()
}
