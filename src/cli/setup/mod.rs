//! `annals setup`: tells an agent how to start Annals.

mod flags;
mod json_settings;
mod launcher;
mod plan;
mod settings_file;
mod toml_settings;
mod variables;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::cli::app::App;
use crate::cli::diagnostics::note;
use crate::cli::hook::Client;
use crate::cli::mcp::SERVER_NAME;
use crate::cli::output::Inert;
use crate::cli::shell::Shell;
use flags::Flags;
use launcher::Launcher;
use settings_file::Edit;

/// Connect an agent: edit the settings of Claude Code, Codex or Gemini CLI, or print what another client needs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals setup claude-code\n  annals setup codex --dry-run\n\n\
    --store and --user, if given, are written into the settings. Otherwise those that are there stay.")]
pub struct Setup {
    /// The agent to connect
    client: Agent,
    /// Take Annals out of the agent's settings. The memories stay
    #[arg(long)]
    remove: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Agent {
    ClaudeCode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    ClaudeDesktop,
}

impl Setup {
    pub fn run(self, app: &App) -> Result<()> {
        let launcher = Launcher::of(app, Flags::default())?;
        if !self.remove {
            launcher.check_that_it_lasts()?;
        }
        let server = launcher.server();
        match self.client {
            Agent::ClaudeCode => self.edit(app, Client::ClaudeCode),
            Agent::Codex => self.edit(app, Client::Codex),
            Agent::Gemini => self.edit(app, Client::Gemini),
            Agent::Cursor => self.print_snippet(app, "~/.cursor/mcp.json", server.over_stdio()),
            Agent::ClaudeDesktop => {
                self.print_snippet(app, "claude_desktop_config.json (Settings, Developer, Edit Config)", json!(server))
            }
        }
    }

    fn edit(&self, app: &App, client: Client) -> Result<()> {
        let launcher = Launcher::of(app, plan::earlier_flags(client)?)?;
        // All are planned before any is written, so that a fault in one file leaves the others alone.
        let edits = plan::edits(client, (!self.remove).then_some(&launcher))?;
        let is_written = !self.dry_run && !edits.is_empty();
        if is_written {
            edits.iter().try_for_each(Edit::write)?;
        }

        let mut import = launcher.command("import");
        import.command = "annals".to_owned();
        import.args.push(client.transcripts_folder()?.display().to_string());
        let (name, import) = (client.name(), import.for_shell(Shell::NATIVE)?);
        let changes: Vec<_> =
            edits.iter().map(|it| json!({"file": it.path.to_string_lossy(), "diff": it.diff()})).collect();
        if edits.is_empty() && !self.remove {
            note(format!("{name} is already set up"));
        }
        app.print(&json!({"changes": changes, "written": is_written}), |out| {
            edits.iter().try_for_each(|edit| edit.show(out))?;
            match (edits.is_empty(), self.dry_run, self.remove) {
                (true, _, false) => Ok(()),
                (true, _, true) => writeln!(out, "{name}'s settings do not mention Annals."),
                (_, true, _) => writeln!(out, "Nothing was written."),
                (_, _, true) => writeln!(out, "Removed Annals from {name}. The memories are still in the store."),
                _ => {
                    writeln!(out, "{name} remembers from its next session on. To bring in the earlier ones:")?;
                    writeln!(out, "  {}", Inert(&import))
                }
            }
        })?;
        if client == Client::Codex && is_written && !self.remove {
            eprintln!("One step is left: Codex runs no hook until you trust it. Start codex, and enter /hooks.");
        }
        Ok(())
    }

    fn print_snippet(&self, app: &App, file: &str, server: Value) -> Result<()> {
        ensure!(!self.remove, "this client's settings are not edited; delete the \"{SERVER_NAME}\" entry of {file}");
        let snippet = format!("{:#}\n", json!({"mcpServers": {SERVER_NAME: server}}));
        eprintln!("Add this to {file}, and restart the client:");
        app.print(&json!({"file": file, "snippet": snippet}), |out| write!(out, "{snippet}"))
    }
}
