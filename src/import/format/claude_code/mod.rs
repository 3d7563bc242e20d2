//! Claude Code's sessions: a record a line, of which only some are messages.

mod branches;
mod queue;

use std::path::{Path, PathBuf};

use annals_schemas::{Invalid, Role};
use serde_json::Value;

use super::blocks::read_blocks;
use super::{Reader, Transcript, content, injected, parent};
use crate::import::report::Skip;
use branches::Branches;
use queue::Queue;

/// Agents that the harness starts for its own ends, by how their ids begin.
const HARNESS_AGENTS: [&str; 2] = ["acompact-", "aprompt_suggestion-"];

pub(super) fn recognises(record: &Value) -> bool {
    match record["type"].as_str() {
        Some("user" | "assistant") => !record["message"]["content"].is_null(),
        Some("file-history-snapshot") => true,
        Some(_) => record["sessionId"].is_string() || record["leafUuid"].is_string(),
        None => false,
    }
}

pub(super) struct ClaudeCode {
    path: PathBuf,
    /// The id of the reply whose text is the latest episode. Each block of a reply has its own line.
    reply: Option<String>,
    branches: Branches,
    queue: Queue,
}

impl ClaudeCode {
    pub(super) fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), reply: None, branches: Branches::default(), queue: Queue::default() }
    }

    /// Notes whose words a record has, and where they were said.
    fn place(&self, record: &Value, message: &Value, out: &mut Transcript) {
        let (thread, is_sidechain) = (&mut out.thread, record["isSidechain"] == true);
        // A subagent belongs to its parent's project, wherever it works.
        match record["cwd"].as_str() {
            Some(cwd) if !is_sidechain => thread.checkout.work_in(cwd),
            Some(cwd) => {
                if thread.checkout.workplace().is_none() {
                    let session = record["sessionId"].as_str().unwrap_or_default();
                    thread.checkout.work_in(parent::of_claude_code(&self.path, session, cwd).as_deref().unwrap_or(cwd));
                }
                thread.checkout.step_into(cwd);
            }
            None => {}
        }
        thread.checkout.switch_to(&record["gitBranch"]);
        let origin = message["origin"]["kind"].as_str();
        thread.is_subagent = is_sidechain;
        thread.is_delegated = origin.map_or(is_sidechain, |kind| kind != "human");
        // Whoever sent a prompt also answers the agent's questions about it.
        if is_prompt(record) {
            thread.is_scripted =
                origin != Some("human") && record["entrypoint"].as_str().is_some_and(|it| it.starts_with("sdk"));
        }
    }

    fn read_message(&mut self, role: Role, record: &Value, message: &Value, content: &Value, out: &mut Transcript) {
        self.place(record, message, out);
        out.next_message(record["uuid"].as_str(), &record["timestamp"]);
        let reply = record["message"]["id"].as_str();
        let has = |kind: &str| content::items(content).iter().any(|block| block["type"] == kind);
        if is_injected(record) || message["isMeta"] == true && !has("tool_result") {
            out.skip(Skip::Injected);
        } else if let Some(command) = content.as_str().and_then(slash_command) {
            out.say(0, role, command);
        } else if reply.is_some() && reply == self.reply.as_deref() && !has("tool_use") {
            let more = content::text_of(content, |reason| out.skip(reason));
            if let Some(episode) = out.latest(1).next().filter(|_| !more.trim().is_empty()) {
                episode.text.extend(["\n\n", &more]);
            }
        } else {
            read_blocks(role, content, out);
        }
    }
}

impl Reader for ClaudeCode {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let (kind, attachment) = (record["type"].as_str().unwrap_or_default(), &record["attachment"]);
        let is_queued = kind == "attachment" && attachment["type"] == "queued_command";
        let is_message = is_queued || matches!(kind, "user" | "assistant");
        if let Some(session) =
            record["sessionId"].as_str().filter(|&id| is_message && Some(id) != out.thread.session.as_deref())
        {
            if out.thread.session.is_some() {
                self.take_back(out);
                self.branches = Branches::default();
                out.begin(Some(session), &Value::Null);
            }
            out.thread.session = Some(session.to_owned());
        }
        let (before, is_prompt) = (out.turns(), is_prompt(&record));
        self.branches.note(&record, is_prompt, out);
        if is_prompt {
            self.queue = Queue::default();
        }
        match kind {
            "assistant" => self.read_message(Role::Assistant, &record, &record, &record["message"]["content"], out),
            "user" => self.read_message(Role::User, &record, &record, &record["message"]["content"], out),
            "queue-operation" => self.queue.read(&record, out),
            _ if is_queued => {
                self.queue.note_attachment(&attachment["prompt"], out);
                self.read_message(Role::User, &record, attachment, &attachment["prompt"], out);
            }
            _ => {
                out.next_message(None, &record["timestamp"]);
                out.skip(Skip::Bookkeeping);
            }
        }
        if out.turns() > before {
            let ends_in_text = out.latest(1).all(|episode| episode.role == Some(Role::Assistant));
            self.reply = record["message"]["id"].as_str().filter(|_| ends_in_text).map(str::to_owned);
        }
        Ok(())
    }

    fn held_back(&self) -> usize {
        usize::from(self.reply.is_some())
    }

    fn is_settled(&self) -> bool {
        self.reply.is_none() && self.queue.is_empty()
    }

    fn take_back(&self, out: &mut Transcript) {
        self.branches.take_back(out);
    }
}

/// Whether a record is something that the user asked of the main agent, to which a session can be rewound.
fn is_prompt(record: &Value) -> bool {
    let content = &record["message"]["content"];
    let is_asked = || {
        let text = content::text_of(content, drop);
        // A command that the harness carries out itself begins with its name.
        text.starts_with("<command-message>")
            || !injected::is_shell_output(&text) && injected::own_words(&text).is_some()
    };
    record["type"] == "user"
        && record["isSidechain"] != true
        && record["isMeta"] != true
        && !is_injected(record)
        && !content::items(content).iter().any(|block| block["type"] == "tool_result")
        && is_asked()
}

fn is_injected(record: &Value) -> bool {
    let agent = record["agentId"].as_str().unwrap_or_default();
    record["isCompactSummary"] == true
        || record["isApiErrorMessage"] == true
        || record["message"]["model"] == "<synthetic>"
        || HARNESS_AGENTS.iter().any(|prefix| agent.starts_with(prefix))
}

/// A slash command as it was typed, if it has arguments: those are the user's own words.
fn slash_command(text: &str) -> Option<String> {
    let inside = |tag| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim());
    let arguments = text.starts_with("<command-").then(|| inside("command-args"))?.filter(|it| !it.is_empty())?;
    Some(format!("{} {arguments}", inside("command-name")?))
}
