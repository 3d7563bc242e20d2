//! Codex CLI's sessions: lines of `{timestamp, type, payload}` or, in the first versions, the payloads alone.

use std::path::PathBuf;

use annals_schemas::{Invalid, Role};
use serde_json::Value;

use super::blocks::read_blocks;
use super::{Reader, Transcript, content, parent};
use crate::import::fingerprint::Fingerprint;
use crate::import::report::Skip;

/// How many messages may await their second copy at once.
const MAX_UNPAIRED: usize = 32;

pub(super) fn recognises(record: &Value) -> bool {
    let is_line = matches!(record["type"].as_str(), Some("session_meta" | "response_item" | "event_msg"));
    is_line && record["payload"].is_object() || is_bare_header(record)
}

fn is_bare_header(record: &Value) -> bool {
    record["id"].is_string() && record["timestamp"].is_string() && record.get("instructions").is_some()
}

/// Most messages are recorded twice: as the model got them, and as the screen showed them.
#[derive(Clone, Copy)]
enum Channel {
    Model,
    Screen,
}

pub(super) struct Codex {
    pub path: PathBuf,
}

impl Reader for Codex {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let payload = record.get("payload").unwrap_or(&record);
        // A fork copies its parent's header after its own.
        if (record["type"] == "session_meta" || is_bare_header(&record)) && out.thread.session.is_none() {
            out.begin(payload["id"].as_str(), &record["timestamp"]);
            out.thread.is_delegated = !payload["source"]["subagent"].is_null();
            if let Some(cwd) = parent::of_codex(&self.path, payload).as_deref().or(payload["cwd"].as_str()) {
                out.work_in(cwd);
            }
            out.check_out(&payload["git"]["branch"]);
            out.cloned_from(&payload["git"]["repository_url"]);
        }
        if let (Some("session_meta" | "turn_context"), Some(cwd)) = (record["type"].as_str(), payload["cwd"].as_str()) {
            out.step_into(cwd);
        }
        let call = payload["call_id"].as_str();
        out.next_message(call, &record["timestamp"]);
        let (item, name) = (&payload["item"], payload["name"].as_str().unwrap_or("tool"));
        match payload["type"].as_str().unwrap_or_default() {
            "message" => match payload["role"].as_str() {
                Some("user") => message(Channel::Model, Role::User, &payload["content"], out),
                Some("assistant") => message(Channel::Model, Role::Assistant, &payload["content"], out),
                _ => out.skip(Skip::Injected),
            },
            "user_message" => message(Channel::Screen, Role::User, &payload["message"], out),
            "agent_message" if record["type"] == "event_msg" => {
                message(Channel::Screen, Role::Assistant, &payload["message"], out);
            }
            "agent_message" => read_blocks(Role::System, &payload["content"], out),
            "item_completed" if item["type"] == "UserMessage" => {
                message(Channel::Screen, Role::User, &item["content"], out)
            }
            "item_completed" if item["type"] == "AgentMessage" => {
                message(Channel::Screen, Role::Assistant, &item["content"], out);
            }
            "function_call" => {
                let name = match payload["namespace"].as_str() {
                    Some(namespace) => format!("{}__{name}", namespace.trim_end_matches('_')),
                    None => name.to_owned(),
                };
                out.call(0, call, &name, &content::unquote(&payload["arguments"]));
            }
            "custom_tool_call" => out.call(0, call, name, &payload["input"]),
            "local_shell_call" => out.call(0, call, "shell", &payload["action"]),
            "web_search_call" => out.call(0, call, "web_search", &payload["action"]),
            "function_call_output" | "custom_tool_call_output" => {
                // The shell's output may be wrapped, with its exit code, in JSON in a string.
                let wrapped = content::unquote(&payload["output"]);
                let exit_code = wrapped["metadata"]["exit_code"].as_i64();
                let output = if exit_code.is_some() { &wrapped["output"] } else { &payload["output"] };
                out.result(1, call, output, exit_code.is_some_and(|code| code != 0));
            }
            "reasoning" | "agent_reasoning" | "agent_reasoning_raw_content" => out.skip(Skip::Reasoning),
            _ => out.skip(Skip::Bookkeeping),
        }
        Ok(())
    }
}

/// Adds a message, unless its copy on the other channel came first.
fn message(channel: Channel, role: Role, blocks: &Value, out: &mut Transcript) {
    let mut texts = Vec::new();
    for block in content::items(blocks) {
        let text = content::text_of(block, |reason| out.skip(reason));
        let frames_image = text.starts_with("<image") && text.ends_with('>') || text == "</image>";
        if !frames_image && !text.is_empty() {
            texts.push(text);
        }
    }
    let text = texts.join("\n\n");
    let text = match text.strip_prefix("# Context from my IDE").and_then(|it| it.split_once("## My request for Codex:"))
    {
        Some((_, request)) => {
            out.skip(Skip::Injected);
            request.trim().to_owned()
        }
        None => text,
    };
    let on = |channel| Fingerprint::of([&[channel as u8], role.as_str().as_bytes(), text.trim().as_bytes()]);
    let (own, twin) = match channel {
        Channel::Model => (on(Channel::Model), on(Channel::Screen)),
        Channel::Screen => (on(Channel::Screen), on(Channel::Model)),
    };
    let unpaired = &mut out.thread.unpaired;
    if let Some(place) = unpaired.iter().position(|&seen| seen == twin) {
        unpaired.remove(place);
        return out.skip(Skip::Repeated);
    }
    if unpaired.len() == MAX_UNPAIRED {
        unpaired.pop_front();
    }
    unpaired.push_back(own);
    out.say(0, role, text);
}
