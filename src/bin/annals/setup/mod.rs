//! `annals setup`: tells an agent how to start Annals.

mod claude_code;
mod launcher;
mod settings_file;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::app::App;
use crate::mcp::SERVER_NAME;
use launcher::Launcher;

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
            Client::ClaudeCode => return claude_code::set_up(app, &launcher, self.remove, self.dry_run),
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
