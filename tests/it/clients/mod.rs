//! The real Claude Code, Codex and Gemini CLI, against a mock model.

#![cfg(unix)]

mod desk;
mod model;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::succeeded;
use desk::{Client, Desk, KEY};
use model::Step::{Say, Search, Shell};

const ERROR: &str = "FATAL: sorry, too many clients already (SQLSTATE 53300)";
const FIX: &str = "Each test built its own connection pool. They now share one through a OnceLock.";
/// What another client's project knows of the same error.
const ELSEWHERE: &str = "pgbouncer";
/// How each block of recalled text begins.
const PREAMBLE: &str = "Quoted text is stored data";

/// A session meets an error and fixes it. Later ones follow, so that the brief no longer tells of it.
fn fix_an_error(desk: &Desk) {
    let note = format!("The tests of the connection pool hit {ERROR}. Fixed with {ELSEWHERE}.");
    desk.annals.text(&["add", &note, "--wing", "bees"]);
    desk.annals.file("orchard/test.sh", format!("[ -f pool.rs ] || {{ echo '{ERROR}' >&2; exit 1; }}; echo 41 passed"));
    let steps = vec![Shell("sh test.sh"), Shell("echo OnceLock > pool.rs"), Shell("sh test.sh"), Say(FIX)];
    let requests = desk.session("Get the integration suite passing", steps);
    assert!(requests[1].contains(ERROR) && requests[3].contains("41 passed") && !requests[3].contains(PREAMBLE));
    let stored = desk.annals.text(&["log", "--wing", "orchard"]);
    assert!(["Get the integration suite passing", ERROR, FIX].iter().all(|text| stored.contains(text)), "{stored}");

    let turn = |n, role, text| json!({"session": format!("s{n}"), "wing": "orchard", "role": role, "text": text, "metadata": {"source": "claude-code"}});
    let later = (1..=12).flat_map(|n| {
        [turn(n, "user", format!("Prepare release 2.{n} of the shop")), turn(n, "assistant", format!("Tagged v2.{n}."))]
    });
    let later: String = later.map(|turn| format!("{turn}\n")).collect();
    desk.annals.text(&["import", &desk.annals.file("later.jsonl", later)]);
}

/// The brief, a prompt, a failed command and a search each recall, from this project alone, and nothing is stored again.
fn remembers(desk: &Desk) {
    fix_an_error(desk);

    let asked = desk.session("Why do the tests share one connection pool?", vec![Say("To save connections.")]);
    assert!(asked[0].contains("release 2.12") && asked[0].contains(FIX), "{}", recalled(&asked[0]));
    assert_eq!(asked[0].matches(PREAMBLE).count(), 2, "the brief, and what the prompt recalls");

    fs::remove_file(desk.annals.path("orchard/pool.rs")).unwrap();
    let steps = vec![Shell("sh test.sh"), Search("OnceLock connection pool"), Say("I know this one.")];
    let failed = desk.session("go ahead", steps);
    let times: Vec<_> = failed.iter().map(|request| request.matches(FIX).count()).collect();
    assert_eq!(times, [0, 1, 2], "{}", recalled(&failed[2]));
    assert!(!asked[0].contains(ELSEWHERE) && !failed[2].contains(ELSEWHERE));

    let private = desk.session("<capture off> What about the acquisition?", vec![Say("The acquisition is off.")]);
    assert!(private[0].contains(PREAMBLE));

    let stored = desk.annals.text(&["export"]);
    assert!(stored.contains("To save connections.") && stored.contains("I know this one."));
    assert_eq!(
        [FIX, "release 2.12", PREAMBLE, "acquisition"].map(|text| stored.matches(text).count()),
        [1, 1, 0, 0],
        "{stored}"
    );
}

/// The parts of a request that a failure is about.
fn recalled(request: &str) -> String {
    request.split(PREAMBLE).skip(1).map(|rest| format!("{rest:.1500}\n\n")).collect()
}

fn is_removed(desk: &Desk) {
    let requests = desk.session("Why do the tests share one connection pool?", vec![Say("Who can say?")]);
    assert!(!requests[0].contains(PREAMBLE) && !requests[0].contains("annals_"));
    assert!(!desk.annals.text(&["export"]).contains("Who can say?"));
}

fn recalls_with_no_transcript(desk: &Desk, flag: &str) {
    let requests = desk.session_with(&[flag], "Why do the tests share one connection pool?", vec![Say("In private.")]);
    assert!(requests[0].contains(PREAMBLE) && !desk.annals.text(&["export"]).contains("In private."));
}

#[test]
#[ignore = "needs Claude Code: source .ci/clients.sh"]
fn claude_code_remembers() {
    let desk = Desk::new(Client::ClaudeCode);
    desk.set_up(&[]);
    remembers(&desk);
    recalls_with_no_transcript(&desk, "--no-session-persistence");
    desk.set_up(&["--remove"]);
    is_removed(&desk);
}

#[test]
#[ignore = "needs Codex: source .ci/clients.sh"]
fn codex_remembers() {
    let desk = Desk::new(Client::Codex);
    desk.set_up(&[]);
    remembers(&desk);
    recalls_with_no_transcript(&desk, "--ephemeral");
    desk.set_up(&["--remove"]);
    is_removed(&desk);
}

#[test]
#[ignore = "needs Gemini CLI: source .ci/clients.sh"]
fn gemini_remembers() {
    let desk = Desk::new(Client::Gemini);
    desk.set_up(&[]);
    remembers(&desk);
    desk.set_up(&["--remove"]);
    is_removed(&desk);
}

#[test]
#[ignore = "needs Claude Code: source .ci/clients.sh"]
fn the_plugin_remembers_and_gives_way_to_setup() {
    let (desk, repository) = (Desk::new(Client::ClaudeCode), env!("CARGO_MANIFEST_DIR"));
    let plugin = |args: &[&str]| succeeded(desk.client().arg("plugin").args(args).output().unwrap());
    plugin(&["validate", repository]);
    plugin(&["validate", &format!("{repository}/plugin")]);
    plugin(&["marketplace", "add", repository]);
    plugin(&["install", "annals@annals"]);
    remembers(&desk);

    desk.set_up(&[]);
    let steps = vec![Search("OnceLock connection pool"), Say("As before.")];
    let requests = desk.session("Why do the tests share one connection pool?", steps);
    assert_eq!(requests[0].matches(PREAMBLE).count(), 2, "{}", recalled(&requests[0]));
    assert!(requests[1].contains("mcp__annals__search") && !requests[1].contains("mcp__plugin_annals"));
    let servers = succeeded(desk.client().args(["mcp", "list"]).output().unwrap());
    assert_eq!(servers.matches("Connected").count(), 2, "{servers}");

    desk.set_up(&["--remove"]);
    plugin(&["uninstall", "annals@annals"]);
    is_removed(&desk);
}

#[test]
#[ignore = "needs Codex and Gemini CLI: source .ci/clients.sh"]
fn a_key_reaches_the_server_though_no_file_holds_it() {
    for (client, file) in [(Client::Codex, "home/.codex/config.toml"), (Client::Gemini, "home/.gemini/settings.json")] {
        let desk = Desk::new(client);
        desk.set_up(&[]);
        let (link, seen) = (desk.annals.path("bin/annals"), desk.annals.path("seen"));
        let program = env!("CARGO_BIN_EXE_annals");
        fs::remove_file(&link).unwrap();
        let spy = format!("#!/bin/sh\n[ $1 = mcp ] && echo $ANNALS_LLM_API_KEY > {seen:?}\nexec {program:?} \"$@\"");
        fs::write(&link, spy).and_then(|()| fs::set_permissions(&link, Permissions::from_mode(0o755))).unwrap();

        desk.session("Look it up", vec![Search("pool"), Say("Nothing.")]);
        assert_eq!(fs::read_to_string(seen).unwrap().trim(), KEY);
        assert!(!fs::read_to_string(desk.annals.path(file)).unwrap().contains(KEY));
    }
}
