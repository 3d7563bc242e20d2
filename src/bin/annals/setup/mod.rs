//! `annals setup`: tells an agent how to start Annals.

mod claude_code;
mod settings_file;

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde_json::json;

use crate::app::App;
use crate::mcp::SERVER_NAME;

/// Connect an agent: edit Claude Code's settings, or print what another client needs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals setup claude-code\n  annals setup codex >> ~/.codex/config.toml\n\n\
    --store and --user, if given, are written into the settings.")]
pub struct Setup {
    /// The agent to connect
    client: Client,
    /// Take Annals out of Claude Code's settings. The memories stay
    #[arg(long)]
    remove: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    ClaudeDesktop,
}

impl Setup {
    pub fn run(self, app: &App) -> Result<()> {
        let launcher = Launcher::of(app)?;
        let server = launcher.command("mcp");
        let as_json = |server| format!("{:#}\n", json!({"mcpServers": {SERVER_NAME: server}}));
        let (file, snippet) = match self.client {
            Client::ClaudeCode => return claude_code::set_up(app, &launcher, &self),
            Client::Codex => {
                ("~/.codex/config.toml", format!("\n[mcp_servers.{SERVER_NAME}]\n{}", toml::to_string(&server)?))
            }
            Client::Gemini => ("~/.gemini/settings.json", as_json(json!(server))),
            Client::Cursor => ("~/.cursor/mcp.json", as_json(server.over_stdio())),
            Client::ClaudeDesktop => {
                ("claude_desktop_config.json (Settings, Developer, Edit Config)", as_json(json!(server)))
            }
        };
        ensure!(!self.remove, "only Claude Code's settings are edited; delete the \"{SERVER_NAME}\" entry of {file}");
        eprintln!("Add this to {file}, and restart the client:");
        app.print(&json!({"file": file, "snippet": snippet}), |out| write!(out, "{snippet}"))
    }
}

/// How a client starts this program, whatever its own folder and `PATH`.
struct Launcher {
    program: String,
    flags: Vec<String>,
}

/// A command as the clients' settings spell it.
#[derive(Serialize)]
struct Invocation {
    command: String,
    args: Vec<String>,
}

impl Launcher {
    fn of(app: &App) -> Result<Self> {
        let running = env::current_exe().context("cannot tell where this program is")?;
        // A package manager's link on the PATH outlives an upgrade, and the file behind it may not.
        let path = env::var_os("PATH").unwrap_or_default();
        let mut links = env::split_paths(&path).filter_map(|folder| Some(folder.join(running.file_name()?)));
        let link = links.find(|link| link.is_absolute() && same_file::is_same_file(link, &running).unwrap_or(false));

        let mut flags = Vec::new();
        if let Some(store) = &app.globals.store {
            flags.extend(["--store".to_owned(), as_text(std::path::absolute(store)?)?]);
        }
        flags.extend(app.globals.user.iter().map(|user| format!("--user={user}")));
        Ok(Self { program: as_text(link.unwrap_or_else(|| running.clone()))?, flags })
    }

    fn command(&self, subcommand: &str) -> Invocation {
        let args = [subcommand.to_owned()].into_iter().chain(self.flags.iter().cloned()).collect();
        Invocation { command: self.program.clone(), args }
    }
}

impl Invocation {
    /// The entry of an MCP server, for a client that wants its transport named.
    fn over_stdio(&self) -> serde_json::Value {
        json!({"type": "stdio", "command": self.command, "args": self.args})
    }

    fn for_shell(&self) -> Result<String> {
        Ok(shlex::try_join([&self.command].into_iter().chain(&self.args).map(String::as_str))?)
    }
}

fn as_text(path: PathBuf) -> Result<String> {
    let not_text = |path| anyhow!("the path {path:?} is not UTF-8, so no settings file can hold it");
    path.into_os_string().into_string().map_err(not_text)
}
