//! What each client's settings need, for its hooks and for the MCP server.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::flags::Flags;
use super::launcher::Launcher;
use super::settings_file::Edit;
use super::{json_settings, toml_settings, variables};
use crate::cli::files;
use crate::cli::hook::{Client, Moment};
use crate::cli::mcp::SERVER_NAME;

/// A backstop only: the hook gives up by itself long before.
const TIMEOUT_SECONDS: u32 = 30;
/// The most that Codex allows at a session's end.
const END_TIMEOUT_SECONDS: u32 = 3;

/// The flags of the server that is set up already, with the hooks' store and user where it names none.
pub fn earlier_flags(client: Client) -> Result<Flags> {
    let read = |file: PathBuf| -> Result<String> {
        let bytes = files::read_if_present(&file)?.unwrap_or_default();
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    };
    let (servers, hooks) = (read(client.servers_file()?)?, read(client.hooks_file()?)?);
    let args = match client {
        Client::Codex => toml_settings::server_args(&servers),
        _ => json_settings::server_args(client, &servers),
    };
    let server = Flags::of("mcp", &args.unwrap_or_default());
    let hook = Flags::of_hook(&json_settings::hook_command(client, &hooks).unwrap_or_default());
    Ok(Flags { store: server.store.or(hook.store), user: server.user.or(hook.user), added: server.added })
}

/// The edits that make `client` start Annals through `launcher` or, without one, not at all.
pub fn edits(client: Client, launcher: Option<&Launcher>) -> Result<Vec<Edit>> {
    let command = launcher.map(|launcher| hook_command(client, launcher)).transpose()?;
    let hooks = |text: &str| {
        json_settings::edit(client, text, "hooks", |events| {
            client.events().iter().try_for_each(|&(event, moment)| {
                json_settings::merge_hook(
                    client,
                    events,
                    event,
                    command.as_deref().map(|command| hook_group(client, moment, command)),
                )
            })
        })
    };
    let server = |text: &str| match (client, launcher) {
        (Client::Codex, Some(launcher)) => toml_settings::with_server(text, &launcher.server(), &variables::all()),
        (Client::Codex, None) => toml_settings::without_server(text),
        _ => {
            let entry = launcher.map(|launcher| server_entry(client, launcher));
            json_settings::edit(client, text, "mcpServers", |servers| {
                json_settings::merge_server(servers, entry.as_ref())
            })
        }
    };
    let (hooks_file, servers_file) = (client.hooks_file()?, client.servers_file()?);
    let edits = if hooks_file == servers_file {
        vec![Edit::plan(hooks_file, |text| server(&hooks(text)?))?]
    } else {
        vec![Edit::plan(hooks_file, hooks)?, Edit::plan(servers_file, server)?]
    };
    Ok(edits.into_iter().flatten().collect())
}

fn hook_command(client: Client, launcher: &Launcher) -> Result<String> {
    let mut hook = launcher.command("hook");
    match client {
        Client::ClaudeCode => {}
        Client::Codex => hook.args.extend(["--client", "codex"].map(str::to_owned)),
        Client::Gemini => hook.args.extend(["--client", "gemini"].map(str::to_owned)),
    }
    let command = hook.for_shell(client.shell())?;
    let is_literal = client != Client::Gemini || !command.contains('$');
    ensure!(
        is_literal,
        "Gemini CLI would read the $ in `{command}` as a variable; choose a path and a user without one"
    );
    Ok(command)
}

fn hook_group(client: Client, moment: Moment, command: &str) -> Value {
    let seconds = if moment == Moment::End { END_TIMEOUT_SECONDS } else { TIMEOUT_SECONDS };
    let hook = json!({"type": "command", "command": command, "timeout": seconds});
    match (client, moment) {
        (Client::Codex, Moment::Tool) => json!({"matcher": "Bash", "hooks": [hook]}),
        (Client::Gemini, _) => {
            json!({"hooks": [{"name": SERVER_NAME, "type": "command", "command": command, "timeout": seconds * 1000}]})
        }
        _ => json!({"hooks": [hook]}),
    }
}

fn server_entry(client: Client, launcher: &Launcher) -> Value {
    let server = launcher.server();
    if client != Client::Gemini {
        return server.over_stdio();
    }
    let env: Value = variables::secret().iter().map(|name| (name, format!("${name}"))).collect();
    json!({"command": server.command, "args": server.args, "env": env})
}
