//! The file that starts this program. Under Python that is a script, and not the process's executable.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, io};

static SCRIPT: OnceLock<PathBuf> = OnceLock::new();

pub fn set(script: PathBuf) {
    SCRIPT.get_or_init(|| script);
}

pub fn path() -> io::Result<PathBuf> {
    SCRIPT.get().cloned().map_or_else(env::current_exe, Ok)
}
