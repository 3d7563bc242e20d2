//! Annals in Claude Code's user settings: hooks in `settings.json`, and an MCP server in `.claude.json`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::Launcher;
use super::settings_file::Edit;
use crate::app::App;
use crate::hook::Event;
use crate::mcp::SERVER_NAME;
use crate::output::{BAD, FAINT, GOOD, Inert, STRONG};

/// A backstop only: the hook gives up by itself long before.
const HOOK_TIMEOUT_SECONDS: u32 = 5;

pub(super) fn set_up(app: &App, launcher: &Launcher, remove: bool, dry_run: bool) -> Result<()> {
    let (folder, state_file) = locations()?;
    let hook = (!remove).then(|| launcher.command("hook").for_shell()).transpose()?;
    let server = (!remove).then(|| launcher.command("mcp").over_stdio());
    // Both are planned before either is written, so that a fault in one file leaves both alone.
    let edits = [
        Edit::plan(folder.join("settings.json"), "hooks", |hooks| merge_hooks(hooks, hook.as_deref(), launcher))?,
        Edit::plan(state_file, "mcpServers", |servers| merge_server(servers, server))?,
    ];
    let edits: Vec<_> = edits.into_iter().flatten().collect();
    if !dry_run {
        edits.iter().try_for_each(Edit::write)?;
    }

    let changes: Vec<_> =
        edits.iter().map(|it| json!({"file": it.path.to_string_lossy(), "diff": it.diff()})).collect();
    app.print(&json!({"changes": changes, "written": !dry_run && !edits.is_empty()}), |out| {
        edits.iter().try_for_each(|edit| show(out, edit))?;
        match (edits.is_empty(), dry_run, remove) {
            (true, _, false) => writeln!(out, "Claude Code is already set up."),
            (true, _, true) => writeln!(out, "Claude Code's settings do not mention Annals."),
            (_, true, _) => writeln!(out, "Nothing was written."),
            (_, _, true) => writeln!(out, "Removed Annals from Claude Code. The memories are still in the store."),
            _ => {
                let mut import = launcher.command("import");
                import.command = "annals".to_owned();
                import.args.push(folder.join("projects").display().to_string());
                writeln!(out, "Claude Code remembers from its next session on. To bring in the earlier ones:")?;
                writeln!(out, "  {}", Inert(&import.for_shell().map_err(io::Error::other)?))
            }
        }
    })
}

/// Claude Code's folder, and the file of its own state, which lists the user's MCP servers.
fn locations() -> Result<(PathBuf, PathBuf)> {
    let moved = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let base = moved.clone().or_else(dirs::home_dir).context("this account has no home; set CLAUDE_CONFIG_DIR")?;
    Ok((moved.unwrap_or_else(|| base.join(".claude")), base.join(".claude.json")))
}

/// Leaves each of our events with one hook that runs `command` or, without one, leaves no hook of ours at all.
fn merge_hooks(events: &mut Map<String, Value>, command: Option<&str>, launcher: &Launcher) -> Result<()> {
    for name in Event::ALL.map(Event::name) {
        if command.is_none() && !events.contains_key(name) {
            continue;
        }
        let groups = events.entry(name).or_insert(json!([])).as_array_mut();
        let groups = groups.with_context(|| format!("its \"hooks\" for {name} are not a list"))?;
        let (before, mut unplaced) = (groups.len(), command);
        groups.retain_mut(|group| {
            let Some(hooks) = group.get_mut("hooks").and_then(Value::as_array_mut) else { return true };
            let was_empty = hooks.is_empty();
            hooks.retain_mut(|hook| {
                !is_ours(hook, launcher) || unplaced.take().map(|command| hook["command"] = command.into()).is_some()
            });
            was_empty || !hooks.is_empty()
        });
        let hook = |command| json!({"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS});
        groups.extend(unplaced.map(|command| json!({"hooks": [hook(command)]})));
        if groups.is_empty() && before > 0 {
            events.shift_remove(name);
        }
    }
    Ok(())
}

/// Whether a hook runs `annals hook` and nothing else, from wherever the program was installed.
fn is_ours(hook: &Value, launcher: &Launcher) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let [program, subcommand, flags @ ..] = &words[..] else { return false };
    let is_annals = *program == launcher.program || Path::new(program).file_stem().is_some_and(|it| it == "annals");
    is_annals && subcommand == "hook" && !flags.iter().any(|word| ["&&", "||", "|", ";"].contains(&word.as_str()))
}

/// Puts our server's entry in place, keeping what the user has added to it, such as `env`; or takes it out.
fn merge_server(servers: &mut Map<String, Value>, server: Option<Value>) -> Result<()> {
    let Some(Value::Object(server)) = server else {
        servers.shift_remove(SERVER_NAME);
        return Ok(());
    };
    let entry = servers.entry(SERVER_NAME).or_insert(json!({})).as_object_mut().filter(|it| !it.contains_key("url"));
    let taken =
        || format!("it has another server named \"{SERVER_NAME}\"; `claude mcp remove {SERVER_NAME}` removes it");
    entry.with_context(taken)?.extend(server);
    Ok(())
}

fn show(out: &mut dyn Write, edit: &Edit) -> io::Result<()> {
    writeln!(out, "{STRONG}{}{STRONG:#}", Inert(&edit.path.to_string_lossy()))?;
    for line in edit.diff().lines() {
        let style = match line.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => FAINT,
        };
        writeln!(out, "{style}{}{style:#}", Inert(line))?;
    }
    writeln!(out)
}
