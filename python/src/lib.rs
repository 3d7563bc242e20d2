//! The native half of the Python package: the engine, and the `annals` command.
//!
//! No thread that is started here ever calls into Python, so none can be caught by the interpreter's exit.

mod engine;
mod failure;
mod warnings;

use std::ffi::OsString;
use std::path::PathBuf;

use annals::UserId;
use pyo3::prelude::*;

use failure::Failure;

/// Runs a command line as the `annals` command, and gives its exit code.
#[pyfunction]
fn run_command(py: Python, program: PathBuf, words: Vec<OsString>) -> u8 {
    py.detach(|| annals::cli::run(Some(program), &words))
}

/// A user's name as the engine spells it, if it is one.
#[pyfunction]
fn user_id(name: &str) -> Result<String, Failure> {
    Ok(name.parse::<UserId>()?.to_string())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::engine::Engine;
    #[pymodule_export]
    use super::warnings::take_warnings;
    #[pymodule_export]
    use super::{run_command, user_id};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
