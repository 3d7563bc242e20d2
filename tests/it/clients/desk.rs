//! A developer's machine in a scratch folder: a home, a repository and one real client, which knows only the mock model.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};

use super::model::{Model, Step};
use crate::support::{Scratch, model_cache, succeeded};

pub const KEY: &str = "made-up-key";

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    ClaudeCode,
    Codex,
    Gemini,
}

pub struct Desk {
    pub annals: Scratch,
    client: Client,
    model: Model,
}

impl Desk {
    pub fn new(client: Client) -> Self {
        let desk = Self { annals: Scratch::new(), client, model: Model::start() };
        for folder in ["home", "bin", "tmp", "orchard"] {
            fs::create_dir(desk.annals.path(folder)).unwrap();
        }
        symlink(env!("CARGO_BIN_EXE_annals"), desk.annals.path("bin/annals")).unwrap();
        desk.run("git", &["init", "--quiet"]);
        match client {
            Client::ClaudeCode => desk.configure_claude_code(),
            Client::Codex => desk.configure_codex(),
            Client::Gemini => desk.configure_gemini(),
        }
        desk
    }

    fn configure_claude_code(&self) {
        let trusted = json!({self.annals.path("orchard").to_str().unwrap(): {"hasTrustDialogAccepted": true}});
        self.annals.file("home/.claude.json", json!({"projects": trusted}).to_string());
    }

    fn configure_codex(&self) {
        let settings = format!(
            "model_provider = 'mock'\ncheck_for_update_on_startup = false\nsandbox_mode = 'workspace-write'\n\
             analytics.enabled = false\nfeatures.plugins = false\nfeatures.apps = false\n\n\
             [model_providers.mock]\nname = 'Mock'\nbase_url = '{}/v1'\nenv_key = 'MOCK_API_KEY'\n",
            self.model.url
        );
        self.annals.file("home/.codex/config.toml", settings);
    }

    fn configure_gemini(&self) {
        let settings = json!({
            // With no model named, it would first ask one which to use.
            "model": {"name": "gemini-2.5-flash"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        });
        self.annals.file("home/.gemini/settings.json", format!("// Ana's settings\n{settings:#}\n"));
        let trusted = json!({self.annals.path("orchard").to_str().unwrap(): "TRUST_FOLDER"});
        self.annals.file("home/.gemini/trustedFolders.json", trusted.to_string());
    }

    /// A program in the repository, which inherits nothing but `PATH`.
    fn command(&self, program: &str) -> Command {
        let clients = PathBuf::from(env::var_os("ANNALS_TEST_CLIENTS").expect("source .ci/clients.sh"));
        let system = env::var_os("PATH").unwrap();
        let path = env::join_paths([self.annals.path("bin"), clients].into_iter().chain(env::split_paths(&system)));
        let mut command = Command::new(program);
        command.env_clear().env("PATH", path.unwrap()).current_dir(self.annals.path("orchard")).stdin(Stdio::null());
        command.env("HOME", self.annals.path("home")).env("TMPDIR", self.annals.path("tmp"));
        command
    }

    #[track_caller]
    pub fn run(&self, program: &str, args: &[&str]) -> String {
        succeeded(self.command(program).args(args).output().unwrap())
    }

    /// The client. Only its environment names the store, so it must pass that on to the hooks and the server.
    pub fn client(&self) -> Command {
        let url = self.model.url.as_str();
        let (program, variables) = match self.client {
            Client::ClaudeCode => {
                let off = ["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"];
                let model = [("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", KEY)];
                ("claude", model.into_iter().chain(off.map(|name| (name, "1"))).collect())
            }
            Client::Codex => ("codex", vec![("MOCK_API_KEY", KEY)]),
            Client::Gemini => ("gemini", vec![("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", KEY)]),
        };
        let mut command = self.command(program);
        command.envs(variables).env("ANNALS_STORE", self.annals.store()).env("HF_HUB_CACHE", model_cache());
        // With no deadline to speak of, since other tests are loading the machine.
        command.envs([("HF_HUB_OFFLINE", "1"), ("ANNALS_LLM_API_KEY", KEY), ("ANNALS_HOOK_DEADLINE_MS", "25000")]);
        command
    }

    pub fn set_up(&self, flags: &[&str]) {
        let name = match self.client {
            Client::ClaudeCode => "claude-code",
            Client::Codex => "codex",
            Client::Gemini => "gemini",
        };
        self.run("annals", &[&["setup", name], flags].concat());
        if self.client == Client::Codex {
            self.trust_codex_hooks();
        }
    }

    /// Does what the user does under `/hooks`, by the requests that Codex's own screen makes.
    fn trust_codex_hooks(&self) {
        let mut server = self
            .client()
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (mut input, output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let mut replies = output.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let mut ask = move |method: &str, params: Value| {
            writeln!(input, "{}", json!({"id": method, "method": method, "params": params})).unwrap();
            replies.find(|reply| reply["id"] == method).unwrap()["result"].take()
        };
        ask("initialize", json!({"clientInfo": {"name": "test", "version": "1"}}));
        let listed = ask("hooks/list", json!({}))["data"][0].take();
        assert_eq!(listed["warnings"], json!([]));
        let trusted =
            |hook: &Value| (hook["key"].as_str().unwrap().to_owned(), json!({"trusted_hash": hook["currentHash"]}));
        let state: Value = listed["hooks"].as_array().unwrap().iter().map(trusted).collect();
        ask(
            "config/batchWrite",
            json!({"edits": [{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state}]}),
        );
        drop(ask);
        server.wait().unwrap();
    }

    /// Runs a session of one prompt, and gives the request that each step answered.
    #[track_caller]
    pub fn session(&self, prompt: &str, steps: Vec<Step>) -> Vec<String> {
        self.session_with(&[], prompt, steps)
    }

    #[track_caller]
    pub fn session_with(&self, flags: &[&str], prompt: &str, steps: Vec<Step>) -> Vec<String> {
        let mode: &[_] = match self.client {
            Client::ClaudeCode => &["--allowedTools=Bash,mcp__annals,mcp__plugin_annals_annals", "--print"],
            Client::Codex => &["exec"],
            Client::Gemini => &["--approval-mode=yolo", "--prompt"],
        };
        let mut client = self.client();
        let requests =
            self.model.play(steps, || drop(succeeded(client.args(mode).arg(prompt).args(flags).output().unwrap())));
        assert_eq!(self.annals.json(&["status"])["hooks"]["last_failure"], Value::Null);
        requests
    }
}
