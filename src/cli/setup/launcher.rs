//! How a client starts this program.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::json;

use super::flags::Flags;
use crate::cli::app::App;
use crate::cli::program;

/// How a client starts this program, whatever its own folder and `PATH`.
pub(super) struct Launcher {
    program: String,
    flags: Vec<String>,
    /// What the user has added to the server's.
    server_flags: Vec<String>,
}

/// A command as the clients' settings spell it.
#[derive(Serialize)]
pub(super) struct Invocation {
    pub command: String,
    pub args: Vec<String>,
}

impl Launcher {
    /// It keeps the `earlier` flags, where no others are given.
    pub fn of(app: &App, earlier: Flags) -> Result<Self> {
        let running = program::path().context("cannot tell where this program is")?;
        // A package manager's link on the PATH outlives an upgrade, and the file behind it may not.
        let path = env::var_os("PATH").unwrap_or_default();
        let mut links = env::split_paths(&path).filter_map(|folder| Some(folder.join(running.file_name()?)));
        let link = links.find(|link| link.is_absolute() && same_file::is_same_file(link, &running).unwrap_or(false));

        let store = app.globals.store.as_ref().map(|store| as_text(std::path::absolute(store)?)).transpose()?;
        let user = app.globals.user.as_ref().map(ToString::to_string);
        let mut flags = store.or(earlier.store).map_or_else(Vec::new, |store| vec!["--store".to_owned(), store]);
        flags.extend(user.or(earlier.user).map(|user| format!("--user={user}")));
        Ok(Self { program: as_text(link.unwrap_or_else(|| running.clone()))?, flags, server_flags: earlier.added })
    }

    pub fn server(&self) -> Invocation {
        let mut server = self.command("mcp");
        server.args.extend_from_slice(&self.server_flags);
        server
    }

    pub fn command(&self, subcommand: &str) -> Invocation {
        let args = [subcommand.to_owned()].into_iter().chain(self.flags.iter().cloned()).collect();
        Invocation { command: self.program.clone(), args }
    }
}

impl Invocation {
    /// The entry of an MCP server, for a client that wants its transport named.
    pub fn over_stdio(&self) -> serde_json::Value {
        json!({"type": "stdio", "command": self.command, "args": self.args})
    }

    pub fn for_shell(&self) -> Result<String> {
        Ok(shlex::try_join([&self.command].into_iter().chain(&self.args).map(String::as_str))?)
    }
}

fn as_text(path: PathBuf) -> Result<String> {
    let not_text = |path| anyhow!("the path {path:?} is not UTF-8, so no settings file can hold it");
    path.into_os_string().into_string().map_err(not_text)
}
