//! Codex CLI's sessions: lines of `{timestamp, type, payload}` or, in the first versions, the payloads alone.

mod messages;
mod output;
mod replay;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use annals_schemas::{Invalid, Role, Time};
use serde_json::Value;

use super::blocks::read_blocks;
use super::thread::Replay;
use super::{Format, Reader, Thread, Transcript, content, parent};
use crate::import::input;
use crate::import::json::{self, LineOffset};
use crate::import::report::{Skip, Tally};
use messages::Channel;

pub(super) fn recognises(record: &Value) -> bool {
    let is_line = matches!(record["type"].as_str(), Some("session_meta" | "response_item" | "event_msg"));
    is_line && record["payload"].is_object() || is_bare_header(record)
}

fn is_bare_header(record: &Value) -> bool {
    record["id"].is_string() && record["timestamp"].is_string() && record.get("instructions").is_some()
}

#[derive(Default)]
pub(super) struct Codex {
    path: PathBuf,
    /// The number of each prompt's turn, in this session and in the one that it is a fork of.
    prompts: Vec<usize>,
    original_prompts: Vec<usize>,
}

impl Codex {
    pub(super) fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }
}

impl Reader for Codex {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let payload = record.get("payload").unwrap_or(&record);
        if payload["type"] == "thread_rolled_back" && !payload["num_turns"].is_u64() {
            return Err(Invalid::new("num_turns", "it must be a whole number, so no turn was taken back"));
        }
        let is_header = record["type"] == "session_meta" || is_bare_header(&record);
        if is_header && out.thread.session.is_none() {
            self.begin(payload, &record["timestamp"], out);
            take_back_reverted(&self.path, &record, out);
        } else if is_header && payload["id"].as_str() != out.thread.session.as_deref() && out.is_at_beginning() {
            self.begin_replay(payload, out);
        } else {
            replay::follow(&record, &mut out.thread);
        }
        let Some(mut replay) = out.thread.replay.take() else {
            read_line(&record, &record["timestamp"], &mut self.prompts, out);
            return Ok(());
        };
        // The fork's own keys rest on the copy. Its turns are the parent's, and get the keys that they have there.
        out.leaving_out(|out| read_line(&record, &record["timestamp"], &mut self.prompts, out));
        match &mut replay.original {
            Some(original) => {
                std::mem::swap(&mut out.thread, original);
                read_line(&record, &Value::Null, &mut self.original_prompts, out);
                std::mem::swap(&mut out.thread, original);
            }
            None => out.skip(Skip::Repeated),
        }
        out.thread.replay = Some(replay);
        Ok(())
    }
}

impl Codex {
    fn begin(&self, header: &Value, time: &Value, out: &mut Transcript) {
        out.begin(header["id"].as_str(), time);
        let (thread, eldest) = (&mut out.thread, parent::of_codex(&self.path, header));
        thread.is_subagent = !header["source"]["subagent"].is_null();
        thread.is_delegated = thread.is_subagent;
        thread.is_scripted = matches!(header["source"].as_str(), Some("exec" | "mcp"));
        thread.parent_session =
            eldest.as_ref().and_then(|it| it["id"].as_str()).or(parent::named_in(header)).map(str::to_owned);
        if let Some(cwd) = eldest.as_ref().and_then(|it| it["cwd"].as_str()).or(header["cwd"].as_str()) {
            thread.checkout.work_in(cwd);
        }
        thread.checkout.switch_to(&header["git"]["branch"]);
        thread.checkout.cloned_from(&header["git"]["repository_url"]);
    }

    /// A subagent gets only part of its parent's history, and a fork of a fork has two sessions' in one.
    fn begin_replay(&self, header: &Value, out: &mut Transcript) {
        let (mut fork, mut replay) = (out.thread.clone(), Replay::default());
        if !fork.is_subagent && fork.replay.is_none() {
            self.begin(header, &header["timestamp"], out);
            out.thread.time = out.thread.time.or(fork.time);
            replay.original = Some(Box::new(out.thread.clone()));
        }
        fork.replay = Some(replay);
        out.thread = fork;
    }
}

fn read_line(record: &Value, time: &Value, prompts: &mut Vec<usize>, out: &mut Transcript) {
    let payload = record.get("payload").unwrap_or(record);
    if let (Some("session_meta" | "turn_context"), Some(cwd)) = (record["type"].as_str(), payload["cwd"].as_str()) {
        out.thread.checkout.step_into(cwd);
    }
    // A session that a script began may be resumed by a person.
    if let Some(trigger) = payload["turn_attribution"].get("turn_trigger") {
        out.thread.is_scripted = trigger == "exec";
    }
    let call = payload["call_id"].as_str();
    out.next_message(call, time);
    let (item, name) = (&payload["item"], payload["name"].as_str().unwrap_or("tool"));
    let mut message = |channel, role, message, out: &mut Transcript| {
        let turn = out.turns();
        prompts.extend(messages::read(channel, role, message, out).then_some(turn));
    };
    match payload["type"].as_str().unwrap_or_default() {
        "message" => match payload["role"].as_str() {
            Some("user") => message(Channel::Model, Role::User, payload, out),
            Some("assistant") => message(Channel::Model, Role::Assistant, payload, out),
            _ => out.skip(Skip::Injected),
        },
        "user_message" => message(Channel::Screen, Role::User, payload, out),
        "agent_message" if record["type"] == "event_msg" => message(Channel::Screen, Role::Assistant, payload, out),
        "agent_message" => read_blocks(Role::System, &payload["content"], out),
        "item_completed" if item["type"] == "UserMessage" => message(Channel::Screen, Role::User, item, out),
        "item_completed" if item["type"] == "AgentMessage" => message(Channel::Screen, Role::Assistant, item, out),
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
            let (text, is_error) = output::unwrap(&payload["output"], |reason| out.skip(reason));
            out.result(1, call, &text.into(), is_error);
        }
        "thread_rolled_back" => roll_back(&payload["num_turns"], prompts, out),
        "reasoning" | "agent_reasoning" | "agent_reasoning_raw_content" => out.skip(Skip::Reasoning),
        _ => out.skip(Skip::Bookkeeping),
    }
}

/// Takes back the last `count` prompts, with all that followed.
fn roll_back(count: &Value, prompts: &mut Vec<usize>, out: &mut Transcript) {
    let count = count.as_u64().and_then(|count| usize::try_from(count).ok()).unwrap_or_default();
    if count > prompts.len() {
        out.reach_back();
    }
    if let Some(first) = prompts.drain(prompts.len().saturating_sub(count)..).next() {
        out.take_back(first..out.turns(), Skip::Abandoned);
    }
    out.skip(Skip::Bookkeeping);
}

/// Later versions take turns back by going on in a new file, whose lines are numbered from the first that is dropped.
fn take_back_reverted(path: &Path, header: &Value, out: &mut Transcript) {
    let Some(first) = header["ordinal"].as_u64() else { return };
    for file in parent::earlier_parts(path, header["payload"]["id"].as_str().unwrap_or_default()) {
        let mut earlier = Transcript::new(Format::Codex, Time::now(), Thread::default(), Tally::default());
        let mut codex = Codex::default();
        let take = |record: json::Record| {
            let Ok(record) = record.value else { return ControlFlow::Continue(()) };
            match record["ordinal"].as_u64() >= Some(first) {
                true => earlier.leaving_out(|earlier| drop(codex.read(record, earlier))),
                false => drop(codex.read(record, &mut earlier)),
            }
            earlier.finish();
            ControlFlow::Continue(())
        };
        // A file that cannot be read is reported when it is imported itself.
        if input::open(&file).and_then(|lines| json::read_lines(lines, LineOffset::default(), take)).is_ok() {
            out.take_back_elsewhere(earlier.unwanted().0);
        }
    }
}
