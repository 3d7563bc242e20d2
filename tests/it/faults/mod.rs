//! Damage, kills, full disks and hostile input. The seeded simulation is among the library's own tests, since it
//! replaces the disk.

#[cfg(unix)]
mod disk;
#[cfg(unix)]
mod folders;
mod fuzz;
#[cfg(unix)]
mod hostile;
mod isolation;
#[cfg(unix)]
mod kills;
mod log;
mod projections;

use std::process::{Command, Output, Stdio};

use crate::support::Scratch;

/// The binary under one of the shell's `ulimit`s, such as `-f 100`.
#[cfg(unix)]
fn limited(scratch: &Scratch, limit: &str, args: &[&str]) -> Output {
    // With its signal ignored, a write past the limit on files' size fails as one to a full disk does.
    let script = format!(r#"trap '' XFSZ; ulimit {limit} && exec "$0" "$@""#);
    through(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_annals")]), &scratch.command(args))
}

/// Gives `launcher` the arguments and environment of `command`, and runs it.
#[cfg(unix)]
fn through(launcher: &mut Command, command: &Command) -> Output {
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => launcher.env(name, value),
            None => launcher.env_remove(name),
        };
    }
    launcher.args(command.get_args()).stdin(Stdio::null()).output().unwrap()
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && stderr.contains(cause), "{}, not {cause:?}: {stderr}", output.status);
}
