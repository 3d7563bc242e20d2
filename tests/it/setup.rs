//! `annals setup`, on a temporary home folder.

#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::{Scratch, feed, files_under, succeeded};

const PROGRAM: &str = env!("CARGO_BIN_EXE_annals");
const SETTINGS: &str = "home/.claude/settings.json";
const STATE: &str = "home/.claude.json";
const CODEX: &str = "home/.codex/config.toml";
const CODEX_HOOKS: &str = "home/.codex/hooks.json";
const GEMINI: &str = "home/.gemini/settings.json";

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
    assert_eq!(events, ["SessionStart", "UserPromptSubmit", "PostToolUseFailure", "Stop", "PreCompact", "SessionEnd"]);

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
    assert_eq!(succeeded(setup(&annals, &["claude-code"])), "", "nothing is left to change");
    succeeded(setup(&annals, &["claude-code", "--user", "ben"]));
    let changed = read(&annals, SETTINGS);
    assert_eq!((changed.matches(" hook ").count(), changed.matches("--user=ben").count()), (6, 6));

    succeeded(setup(&annals, &["claude-code", "--remove"]));
    assert_eq!((read(&annals, SETTINGS), read(&annals, STATE)), (settings, state.to_owned()));
    assert!(annals.path(SETTINGS).is_symlink());
    assert_eq!(fs::metadata(linked).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_it_cannot_edit_leaves_all_alone() {
    let cases = [
        (STATE, "{\n  \"a\": 1,\n}", "line 2"),
        (SETTINGS, "{} // Claude Code reads no comments", "line 1"),
        (GEMINI, "[]", "not a JSON object"),
        (GEMINI, r#"{"mcpServers": {"annals": {"httpUrl": "https://annals.test"}}}"#, "another server"),
        (CODEX_HOOKS, "{", "line 1"),
        (CODEX, "model = 'a'\nmodel = 'b'", "line 2"),
        (CODEX, "mcp_servers = 1", "not a table"),
        (CODEX, "[mcp_servers.annals]\nurl = 'https://annals.test'", "another server"),
        (STATE, r#"{"mcpServers": {"annals": {"type": "http", "url": "https://annals.test"}}}"#, "another server"),
        (SETTINGS, r#"{"hooks": []}"#, "not an object"),
        (SETTINGS, r#"{"hooks": {"Stop": "say done"}}"#, "not a list"),
    ];
    for (file, contents, cause) in cases {
        let annals = Scratch::new();
        let client = ["codex", "gemini"].into_iter().find(|client| file.contains(client)).unwrap_or("claude-code");
        let (path, output) = (annals.file(file, contents), setup(&annals, &[client]));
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
    for (client, variable, file) in
        [("codex", "CODEX_HOME", "hooks.json"), ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json")]
    {
        succeeded(command(&annals, &[client]).env(variable, annals.path("moved")).output().unwrap());
        assert!(parse(&read(&annals, &format!("moved/{file}")))["hooks"]["SessionStart"].is_array());
    }
    assert!(!annals.path("home").exists());
}

#[test]
fn codex_keeps_its_comments_and_is_told_the_names_of_variables_alone() {
    let styles = [
        "# Mine\r\nmodel = 'o9' # for now\r\n\r\n[mcp_servers.maps]\r\ncommand = 'maps'\r\n\r\n[tui]\r\n# theme = 1\r\n",
        "mcp_servers.maps.command = 'maps'\n",
        "mcp_servers = { maps = { command = 'maps' }}\n",
    ];
    for settings in styles {
        let annals =
            Scratch::with_variables(vec![("ANNALS_LLM_API_KEY", "hush".into()), ("PGPASSWORD", "hush".into())]);
        annals.file(CODEX, settings);
        succeeded(setup(&annals, &["codex", "--dry-run"]));
        assert_eq!((read(&annals, CODEX), files_under(&annals.path("home")).len()), (settings.to_owned(), 1));

        assert!(String::from_utf8(setup(&annals, &["codex"]).stderr).unwrap().contains("/hooks"));
        let servers = toml::from_str::<Value>(&read(&annals, CODEX)).unwrap()["mcp_servers"].take();
        assert_eq!(servers["annals"]["args"], json!(["mcp", "--store", annals.store()]));
        for name in ["ANNALS_LLM_API_KEY", "PGPASSWORD", "ANNALS_OFFLINE", "ANNALS_RETENTION_DAYS", "XDG_DATA_HOME"] {
            assert!(servers["annals"]["env_vars"].as_array().unwrap().contains(&name.into()), "{name}");
        }
        assert!(!read(&annals, CODEX).contains("hush"));
        assert_eq!(read(&annals, CODEX_HOOKS).matches("--client codex").count(), 6);
        assert_eq!(succeeded(setup(&annals, &["codex"])), "", "nothing is left to change");

        succeeded(setup(&annals, &["codex", "--remove"]));
        assert_eq!((read(&annals, CODEX), parse(&read(&annals, CODEX_HOOKS))), (settings.to_owned(), json!({})));
    }
}

#[test]
fn a_server_that_was_pasted_into_codex_is_taken_over() {
    let annals = Scratch::new();
    let theirs = "model = 'o9'\n# effort = 'high'\n";
    annals.file(CODEX, format!("{theirs}\n[mcp_servers.annals]\ncommand = '/old/annals'\nenv_vars = ['MINE']\n"));
    let appending = File::options().append(true).open(annals.path(CODEX)).unwrap();
    succeeded(command(&annals, &["codex"]).stdout(appending).output().unwrap());
    let server = &toml::from_str::<Value>(&read(&annals, CODEX)).unwrap()["mcp_servers"]["annals"];
    assert_eq!([&server["command"], &server["env_vars"][0]], [PROGRAM, "MINE"]);
    succeeded(setup(&annals, &["codex", "--remove"]));
    assert_eq!(read(&annals, CODEX), theirs);
}

#[test]
fn gemini_keeps_its_comments_and_what_was_added_to_the_server() {
    let annals = Scratch::with_variables(vec![("ANNALS_LLM_API_KEY", "hush".into())]);
    let settings = "// Mine\n{\n  \"hooks\": {\n    /* Later */\n    \"BeforeTool\": [] // none yet\n  }\n}\n";
    annals.file(GEMINI, settings);
    let mut gemini = command(&annals, &["gemini"]);
    succeeded(gemini.env("https_proxy", "http://ana:hush@proxy.test").env_remove("SSL_CERT_FILE").output().unwrap());
    let written = read(&annals, GEMINI);
    assert!(written.contains("$https_proxy") && !written.contains("SSL_CERT_FILE"), "{written}");
    assert_eq!(written.matches("--client gemini").count(), 5);
    assert!(written.contains(r#""ANNALS_LLM_API_KEY": "$ANNALS_LLM_API_KEY""#) && !written.contains("hush"));
    annals.file(GEMINI, written.replace("$ANNALS_LLM_API_KEY", "$MY_KEY").replace("30000", "9000"));
    assert_eq!(succeeded(gemini.output().unwrap()), "", "nothing is left to change");
    succeeded(setup(&annals, &["gemini", "--remove"]));
    assert_eq!(read(&annals, GEMINI), settings);

    let refusal = setup(&annals, &["gemini", "--user", "$USER"]);
    assert!(!refusal.status.success() && String::from_utf8(refusal.stderr).unwrap().contains("as a variable"));
}

#[test]
fn the_plugin_has_the_hooks_that_setup_writes_and_gives_way_to_them() {
    let annals = Scratch::new();
    let plugin_runs = || {
        let mut hook = annals.command(&["hook", "--plugin", "--deadline-ms", "120000"]);
        succeeded(feed(hook.env("HOME", annals.path("home")), r#"{"hook_event_name": "SessionStart"}"#));
        fs::remove_dir_all(annals.store()).is_ok()
    };
    assert!(plugin_runs());
    succeeded(setup(&annals, &["claude-code"]));
    assert!(!plugin_runs());

    let mut settings = parse(&read(&annals, SETTINGS));
    for groups in settings["hooks"].as_object_mut().unwrap().values_mut() {
        groups[0]["hooks"][0]["command"] = "annals hook --plugin".into();
    }
    assert_eq!(parse(include_str!("../../plugin/hooks/hooks.json")), settings);
    assert_eq!(parse(include_str!("../../plugin/.claude-plugin/plugin.json"))["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn other_clients_get_a_snippet_in_their_own_format() {
    let annals = Scratch::new();
    let server = json!({"command": PROGRAM, "args": ["mcp", "--store", annals.store()]});
    let snippet = |client| succeeded(setup(&annals, &[client]));
    assert_eq!(parse(&snippet("claude-desktop")), json!({"mcpServers": {"annals": server}}));
    assert_eq!(parse(&snippet("cursor"))["mcpServers"]["annals"]["type"], "stdio");
    assert!(!annals.path("home").exists());
}

#[test]
fn a_second_run_keeps_the_flags_that_are_there_unless_others_are_given() {
    for (client, hooks, servers) in
        [("claude-code", SETTINGS, STATE), ("codex", CODEX_HOOKS, CODEX), ("gemini", GEMINI, GEMINI)]
    {
        let annals = Scratch::new();
        let again = |args: &[&str]| {
            let mut bare = Command::new(PROGRAM);
            bare.env_clear().env("HOME", annals.path("home")).args(["setup", client]).args(args);
            succeeded(bare.output().unwrap())
        };
        again(&["--store", "/work/ana's store", "--user", "ana"]);
        annals.file(servers, read(&annals, servers).replace(r#""--user=ana""#, r#""--user=ana", "--wing", "shop""#));
        assert_eq!(again(&[]), "", "{client} has nothing left to change");

        annals.file(hooks, read(&annals, hooks).replacen(" hook ", " hook --budget 500 ", 1));
        again(&["--user", "ben"]);
        let written = read(&annals, hooks) + &read(&annals, servers);
        assert!(["--wing", "--budget 500", "--user=ben", "s store"].iter().all(|it| written.contains(it)), "{written}");
        assert!(!written.contains("--user=ana"), "{written}");
    }
}

#[test]
fn removal_keeps_a_comment_that_is_all_that_is_left() {
    let annals = Scratch::new();
    let settings = "{\n  \"mcpServers\": {\n    // none yet\n  }\n}\n";
    annals.file(GEMINI, settings);
    succeeded(setup(&annals, &["gemini"]));
    succeeded(setup(&annals, &["gemini", "--remove"]));
    assert_eq!(read(&annals, GEMINI), settings);
}
