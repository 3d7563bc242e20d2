//! Projects and privacy, with real git repositories and invented transcripts.

mod capture;
mod upgrade;
mod wings;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use annals::Time;
use serde_json::{Value, json};

use crate::support::{Scratch, files_under, succeeded};

/// Runs git in a folder beside the store, deaf to the developer's own settings.
fn git(scratch: &Scratch, folder: &str, arguments: &str) {
    fs::create_dir_all(scratch.path(folder)).unwrap();
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    for setting in ["user.name=Ana", "user.email=ana@example.com", "protocol.file.allow=always"] {
        git.args(["-c", setting]);
    }
    succeeded(git.args(arguments.split(' ')).current_dir(scratch.path(folder)).output().unwrap());
}

pub fn repository(scratch: &Scratch, folder: &str, origin: Option<&str>) {
    git(scratch, folder, "init -b main");
    git(scratch, folder, "commit --allow-empty -m Begin");
    origin.into_iter().for_each(|url| git(scratch, folder, &format!("remote add origin {url}")));
}

/// A Claude Code session, with its transcript where Claude Code keeps it.
struct Session {
    id: String,
    cwd: PathBuf,
    transcript: PathBuf,
}

impl Session {
    /// `folder` is beside the store, unless it is absolute.
    fn new(scratch: &Scratch, id: &str, folder: &str) -> Self {
        let cwd = scratch.path(folder);
        let dashed = cwd.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let transcript = scratch.file(&format!("claude/projects/{dashed}/{id}.jsonl"), "").into();
        Self { id: id.to_owned(), cwd, transcript }
    }

    fn subagent(&self) -> Self {
        let transcript = self.transcript.with_extension("").join("subagents/agent-1.jsonl");
        fs::create_dir_all(transcript.parent().unwrap()).unwrap();
        Self { id: self.id.clone(), cwd: self.cwd.clone(), transcript }
    }

    fn long_result(&self, text: &str) {
        let folder = self.transcript.with_extension("").join("tool-results");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("toolu_1.txt"), text).unwrap();
    }

    fn write(&self, role: &str, content: Value, time: Time) -> &Self {
        let record = json!({"type": role, "uuid": uuid::Uuid::new_v4(), "sessionId": self.id, "cwd": self.cwd,
            "timestamp": time, "message": {"role": role, "content": content}});
        writeln!(OpenOptions::new().create(true).append(true).open(&self.transcript).unwrap(), "{record}").unwrap();
        self
    }

    fn says(&self, text: &str) -> &Self {
        self.write("user", text.into(), Time::now())
    }

    fn replies(&self, text: &str) -> &Self {
        self.write("assistant", json!([{"type": "text", "text": text}]), Time::now())
    }

    fn runs(&self, command: &str, output: &str) -> &Self {
        let id = uuid::Uuid::new_v4();
        let call = json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]);
        self.write("assistant", call, Time::now());
        self.write("user", json!([{"type": "tool_result", "tool_use_id": id, "content": output}]), Time::now())
    }

    /// Runs the hook that captures.
    fn stops(&self, scratch: &Scratch) {
        let event = json!({"hook_event_name": "Stop", "session_id": self.id, "cwd": self.cwd,
            "transcript_path": self.transcript});
        let output = scratch.run_with_input(&["hook", "--deadline-ms", "60000"], event.to_string());
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
}

/// Has a session in `folder` whose one turn is its own id.
fn work(scratch: &Scratch, id: &str, folder: &str) -> Session {
    let session = Session::new(scratch, id, folder);
    session.says(id);
    session
}

fn codex(scratch: &Scratch, id: &str, cwd: &Path, remote: &str) -> String {
    let header = json!({"type": "session_meta", "timestamp": Time::now(),
        "payload": {"id": id, "cwd": cwd, "git": {"branch": "main", "repository_url": remote}}});
    let turn =
        json!({"type": "event_msg", "timestamp": Time::now(), "payload": {"type": "user_message", "message": id}});
    scratch.file(&format!("codex/rollout-{id}.jsonl"), format!("{header}\n{turn}\n"))
}

fn import(scratch: &Scratch, path: impl AsRef<Path>, flags: &[&str]) -> Value {
    scratch.json(&[&["import", "--no-wait", scratch.path("").join(path).to_str().unwrap()], flags].concat())
}

fn capture(scratch: &Scratch, action: &str, folder: &str, flags: &[&str]) -> Value {
    scratch.json(&[&["capture", action, scratch.path(folder).to_str().unwrap()], flags].concat())
}

fn wing_of(scratch: &Scratch, folder: &str) -> String {
    capture(scratch, "status", folder, &[])["wing"].as_str().unwrap().to_owned()
}

fn episodes(scratch: &Scratch) -> Vec<Value> {
    scratch.text(&["export"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Every stored text, sorted.
fn texts(scratch: &Scratch) -> Vec<String> {
    let mut texts: Vec<_> = episodes(scratch).iter().map(|it| it["text"].as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}

/// `wing: text` for every episode but tools', sorted.
fn filed(scratch: &Scratch) -> Vec<String> {
    let line = |it: &Value| format!("{}: {}", it["wing"].as_str().unwrap_or("-"), it["text"].as_str().unwrap());
    let mut lines: Vec<_> = episodes(scratch).iter().filter(|it| it["role"] != "tool").map(line).collect();
    lines.sort();
    lines
}

#[track_caller]
fn assert_nowhere(scratch: &Scratch, text: &str) {
    for file in files_under(&scratch.store()) {
        let bytes = fs::read(&file).unwrap();
        assert!(memchr::memmem::find(&bytes, text.as_bytes()).is_none(), "{} has {text}", file.display());
    }
}
