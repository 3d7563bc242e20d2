//! Claude Code's sessions: a record a line, of which only some are messages.

use std::path::{Path, PathBuf};

use annals_schemas::{Invalid, Role};
use serde_json::Value;

use super::blocks::read_blocks;
use super::{Reader, Transcript, content, parent};
use crate::import::report::Skip;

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
}

impl ClaudeCode {
    pub(super) fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), reply: None }
    }
}

impl Reader for ClaudeCode {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let (role, message, content) = match record["type"].as_str() {
            Some("assistant") => (Role::Assistant, &record, &record["message"]["content"]),
            Some("user") => (Role::User, &record, &record["message"]["content"]),
            // What is typed while the agent works is recorded only like this.
            Some("attachment") if record["attachment"]["type"] == "queued_command" => {
                (Role::User, &record["attachment"], &record["attachment"]["prompt"])
            }
            _ => {
                out.next_message(None, &record["timestamp"]);
                out.skip(Skip::Bookkeeping);
                return Ok(());
            }
        };
        if let Some(session) = record["sessionId"].as_str().filter(|&id| Some(id) != out.thread.session.as_deref()) {
            if out.thread.session.is_some() {
                out.begin(Some(session), &Value::Null);
            }
            out.thread.session = Some(session.to_owned());
        }
        // A subagent belongs to its parent's project, wherever it works.
        match record["cwd"].as_str() {
            Some(cwd) if record["isSidechain"] != true => out.work_in(cwd),
            Some(cwd) if !out.has_project() => {
                let session = record["sessionId"].as_str().unwrap_or_default();
                out.work_in(parent::of_claude_code(&self.path, session, cwd).as_deref().unwrap_or(cwd));
            }
            _ => {}
        }
        record["cwd"].as_str().into_iter().for_each(|cwd| out.step_into(cwd));
        out.check_out(&record["gitBranch"]);
        out.next_message(record["uuid"].as_str(), &record["timestamp"]);
        out.thread.is_delegated =
            message["origin"]["kind"].as_str().map_or(record["isSidechain"] == true, |kind| kind != "human");

        let (before, reply) = (out.waiting(), record["message"]["id"].as_str());
        let has = |kind: &str| content::items(content).iter().any(|block| block["type"] == kind);
        if is_injected(&record) || message["isMeta"] == true && !has("tool_result") {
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
        if out.waiting() > before {
            let ends_in_text = out.latest(1).all(|episode| episode.role == Some(Role::Assistant));
            self.reply = reply.filter(|_| ends_in_text).map(str::to_owned);
        }
        Ok(())
    }

    fn held_back(&self) -> usize {
        usize::from(self.reply.is_some())
    }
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
