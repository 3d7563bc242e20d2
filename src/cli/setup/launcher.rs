//! How a client starts this program.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde_json::json;

use super::flags::Flags;
use crate::cli::app::App;
use crate::cli::program;
use crate::cli::shell::Shell;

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

    /// Fails if the program is in a cache, since the hooks would stop, unseen, once that was cleaned.
    pub fn check_that_it_lasts(&self) -> Result<()> {
        let program = dunce::canonicalize(&self.program).unwrap_or_else(|_| self.program.clone().into());
        let Some((runner, installer)) = runner_of(&program) else { return Ok(()) };
        bail!(
            "{runner} runs Annals from a cache, which may be deleted at any time, so no agent can be set up with it: \
             install the same package with `{installer}`, and run `annals setup` from there"
        )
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

    pub fn for_shell(&self, shell: Shell) -> Result<String> {
        shell.join([&self.command].into_iter().chain(&self.args))
    }
}

/// The tool in whose cache a program is, if any, and its command that installs one for good.
fn runner_of(program: &Path) -> Option<(&'static str, &'static str)> {
    program.ancestors().find_map(|entry| {
        // Cargo's folder and every environment that uv makes have such a tag too.
        let tag = fs::read_to_string(entry.parent()?.join("CACHEDIR.TAG")).ok()?;
        let name = entry.file_name()?.to_str()?;
        if ["archive-v", "builds-v", "environments-v"].iter().any(|bucket| name.starts_with(bucket)) {
            return Some(("uv", "uv tool install"));
        }
        (tag.contains("pipx") && entry.join("pyvenv.cfg").exists()).then_some(("pipx", "pipx install"))
    })
}

/// Windows takes slashes too, and no shell takes those for escapes.
fn as_text(path: PathBuf) -> Result<String> {
    let not_text = |path| anyhow!("the path {path:?} is not UTF-8, so no settings file can hold it");
    let text = dunce::simplified(&path).as_os_str().to_owned().into_string().map_err(not_text)?;
    Ok(if cfg!(windows) && !text.starts_with(r"\\?\") { text.replace('\\', "/") } else { text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_in_a_runners_cache_is_told_from_one_that_is_installed() {
        let runner = |tagged: &str, tag: &str, environment: &str| {
            let home = tempfile::tempdir().unwrap();
            let environment = home.path().join(environment);
            fs::create_dir_all(&environment).and_then(|()| fs::write(environment.join("pyvenv.cfg"), "")).unwrap();
            fs::write(home.path().join(tagged).join("CACHEDIR.TAG"), tag).unwrap();
            runner_of(&environment.join("bin/annals")).map(|(runner, _)| runner)
        };
        assert_eq!(runner("uv", "Signature", "uv/archive-v0/x1"), Some("uv"));
        assert_eq!(runner("pipx", "# created by pipx", "pipx/1f2e"), Some("pipx"));
        assert_eq!(runner("uv/tools/annals", "Signature", "uv/tools/annals"), None);
        assert_eq!(runner("target", "# created by cargo", "target/venv"), None);
        assert_eq!(runner("archive-v2/venv", "Signature", "archive-v2/venv"), None);
    }
}
