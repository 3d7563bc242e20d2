//! `annals setup`, on a temporary home folder.

#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::{Scratch, feed, files_under, succeeded};

const PROGRAM: &str = env!("CARGO_BIN_EXE_annals");
const SETTINGS: &str = "home/.claude/settings.json";
const STATE: &str = "home/.claude.json";

fn command(annals: &Scratch, args: &[&str]) -> Command {
    let mut command = annals.command(&[&["setup"], args].concat());
    command.env("HOME", annals.path("home")).env_remove("PATH");
    command
}

fn setup(annals: &Scratch, args: &[&str]) -> Output {
    command(annals, args).output().unwrap()
}

fn read(annals: &Scratch, file: &str) -> String {
    fs::read_to_string(annals.path(file)).unwrap()
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[test]
fn the_hook_that_it_writes_runs_in_a_shell_whatever_the_names() {
    let annals = Scratch::new();
    let store = annals.path("Ana's $HOME; store").display().to_string();
    let args = ["claude-code", "--store", &store, "--user", "Ana \"B\""];
    assert!(succeeded(setup(&annals, &[&args[..], &["--dry-run"]].concat())).contains("+    \"PreCompact\": ["));
    assert!(!annals.path("home").exists());
    succeeded(setup(&annals, &args));

    let server = json!({"type": "stdio", "command": PROGRAM, "args": ["mcp", "--store", store, "--user=Ana \"B\""]});
    assert_eq!(parse(&read(&annals, STATE)), json!({"mcpServers": {"annals": server}}));
    let hooks = parse(&read(&annals, SETTINGS))["hooks"].take();
    let events: Vec<_> = hooks.as_object().unwrap().keys().collect();
    assert_eq!(events, ["SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"]);

    let transcript = annals.file("a.jsonl", r#"{"type": "user", "message": {"content": "Hello"}}"#);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", hooks["Stop"][0]["hooks"][0]["command"].as_str().unwrap()])
        .env("ANNALS_HOOK_DEADLINE_MS", "120000");
    succeeded(feed(&mut shell, json!({"hook_event_name": "Stop", "transcript_path": transcript}).to_string()));
    assert!(annals.text(&[&["export"], &args[1..]].concat()).contains("Hello"));
}

#[test]
fn what_is_there_stays_and_removal_restores_it_to_the_byte() {
    let annals = Scratch::new();
    let theirs = json!({"hooks": [{"type": "command", "command": "say done"}]});
    let settings = json!({"model": "opus", "hooks": {"Stop": [theirs], "Notification": []}, "theme": "dark"});
    let settings = format!("{settings:#}\n").replace("  ", "\t").replace('\n', "\r\n");
    let state = "{\n  \"history\": [\"\\ud83d\", 1.50],\n  \"token\": \"hush\",\n  \"tips\": {}\n}";
    let linked = annals.file("dotfiles/settings.json", &settings);
    fs::set_permissions(&linked, Permissions::from_mode(0o640)).unwrap();
    annals.file(STATE, state);
    fs::create_dir(annals.path("home/.claude")).unwrap();
    symlink(&linked, annals.path(SETTINGS)).unwrap();

    let shown = succeeded(setup(&annals, &["claude-code"]));
    assert!(shown.contains("SessionStart") && shown.contains("mcpServers") && !shown.contains("hush"), "{shown}");
    assert_eq!(parse(&read(&annals, SETTINGS))["hooks"]["Stop"][0], theirs);
    assert_eq!(succeeded(setup(&annals, &["claude-code"])), "Claude Code is already set up.\n");
    succeeded(setup(&annals, &["claude-code", "--user", "ben"]));
    let changed = read(&annals, SETTINGS);
    assert_eq!((changed.matches(" hook ").count(), changed.matches("--user=ben").count()), (5, 5));

    succeeded(setup(&annals, &["claude-code", "--remove"]));
    assert_eq!((read(&annals, SETTINGS), read(&annals, STATE)), (settings, state.to_owned()));
    assert!(annals.path(SETTINGS).is_symlink());
    assert_eq!(fs::metadata(linked).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_it_cannot_edit_leaves_both_alone() {
    let cases = [
        (STATE, "{\n  \"a\": 1,\n}", "line 3"),
        (STATE, r#"{"mcpServers": {"annals": {"type": "http", "url": "https://annals.test"}}}"#, "another server"),
        (SETTINGS, r#"{"hooks": []}"#, "not an object"),
        (SETTINGS, r#"{"hooks": {"Stop": "say done"}}"#, "not a list"),
    ];
    for (file, contents, cause) in cases {
        let annals = Scratch::new();
        let (path, output) = (annals.file(file, contents), setup(&annals, &["claude-code"]));
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && stderr.contains(&path) && stderr.contains(cause), "{stderr}");
        assert_eq!((read(&annals, file), files_under(&annals.path("home")).len()), (contents.to_owned(), 1));
    }
}

#[test]
fn it_follows_a_moved_configuration_and_a_link_on_the_path() {
    let annals = Scratch::new();
    annals.file("moved/settings.json", "\u{feff}\r\n");
    fs::create_dir(annals.path("bin")).unwrap();
    symlink(PROGRAM, annals.path("bin/annals")).unwrap();
    let variables = [("CLAUDE_CONFIG_DIR", annals.path("moved")), ("PATH", annals.path("bin"))];
    succeeded(command(&annals, &["claude-code"]).envs(variables).output().unwrap());
    assert!(parse(&read(&annals, "moved/settings.json"))["hooks"]["Stop"].is_array());
    let server = &parse(&read(&annals, "moved/.claude.json"))["mcpServers"]["annals"];
    assert_eq!(server["command"], json!(annals.path("bin/annals")));
    assert!(!annals.path("home").exists());
}

#[test]
fn other_clients_get_a_snippet_in_their_own_format() {
    let annals = Scratch::new();
    let server = json!({"command": PROGRAM, "args": ["mcp", "--store", annals.store()]});
    let snippet = |client| succeeded(setup(&annals, &[client]));
    assert_eq!(toml::from_str::<Value>(&snippet("codex")).unwrap(), json!({"mcp_servers": {"annals": server}}));
    for client in ["gemini", "claude-desktop"] {
        assert_eq!(parse(&snippet(client)), json!({"mcpServers": {"annals": server}}));
    }
    assert_eq!(parse(&snippet("cursor"))["mcpServers"]["annals"]["type"], "stdio");
    assert!(!annals.path("home").exists());
}
