//! Gemini CLI's sessions: one object with its `messages`, or a header line followed by messages and patches.

mod history;

use std::path::Path;
use std::sync::LazyLock;

use annals_schemas::{Invalid, Role};
use regex::Regex;
use serde_json::Value;

use super::{Reader, Transcript, content};
use crate::import::report::Skip;
use history::History;

/// A command that failed is a call that succeeded, with this line in its result.
static FAILED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^Exit Code: -?[1-9]\d*$").expect("the pattern is valid"));

pub(super) fn recognises(record: &Value) -> bool {
    record["sessionId"].is_string() && (record["projectHash"].is_string() || record["startTime"].is_string())
}

pub(super) struct Gemini {
    project: Option<String>,
    history: History,
}

impl Gemini {
    /// A session holds only a hash of its project's path. Newer versions write the path down above the `chats` folder.
    pub(super) fn beside(path: &Path) -> Self {
        let mut markers = path.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root"));
        Self { project: markers.find_map(|marker| std::fs::read_to_string(marker).ok()), history: History::default() }
    }
}

impl Reader for Gemini {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        if recognises(&record) {
            out.begin(record["sessionId"].as_str(), &record["startTime"]);
            out.thread.is_subagent = record["kind"] == "subagent";
            out.thread.is_delegated = out.thread.is_subagent;
            self.history = History::default();
            if let Some(project) = &self.project {
                out.thread.checkout.work_in(project.trim());
            }
        }
        let listed = record.get("$set").unwrap_or(&record)["messages"].as_array();
        for message in listed.map_or(std::slice::from_ref(&record), Vec::as_slice) {
            let first = out.turns();
            read_message(message, out);
            self.history.note(message, first..out.turns());
        }
        if let Some(id) = record["$rewindTo"].as_str() {
            self.history.rewind_to(id, out);
        } else if let Some(ids) = record["$patch"]["removeIds"].as_array() {
            self.history.remove(&ids.iter().filter_map(Value::as_str).collect(), out);
        } else if let Some(kept) = record["$set"]["messages"].as_array() {
            self.history.retain(&kept.iter().filter_map(|it| it["id"].as_str()).collect(), out);
        }
        Ok(())
    }
}

/// A message is written again whenever it changes, under the same id, and so updates its episodes.
fn read_message(message: &Value, out: &mut Transcript) {
    let role = match message["type"].as_str() {
        Some("user") => Role::User,
        Some("gemini" | "model") => Role::Assistant,
        _ => return out.skip(Skip::Bookkeeping),
    };
    out.next_message(message["id"].as_str(), &message["timestamp"]);
    content::items(&message["thoughts"]).iter().for_each(|_| out.skip(Skip::Reasoning));

    // `content` has the text of every file that the user mentioned; `displayContent` is what was typed.
    let parts = ["displayContent", "content", "parts"].iter().map(|&field| &message[field]).find(|it| !it.is_null());
    let mut text = String::new();
    for part in parts.into_iter().flat_map(content::items) {
        if part.get("functionCall").or(part.get("functionResponse")).is_some() {
            out.skip(Skip::Repeated);
        } else {
            text += &content::text_of(part, |reason| out.skip(reason));
        }
    }
    if let Some(start) = text.find("--- Content from referenced files ---").filter(|_| role == Role::User) {
        text.truncate(text[..start].trim_end().len());
        out.skip(Skip::Injected);
    }
    let calls = content::items(&message["toolCalls"]);
    if calls.is_empty() || !text.trim().is_empty() {
        out.say(0, role, text);
    }
    for (call, part) in calls.iter().zip((1..).step_by(2)) {
        let id = call["id"].as_str();
        out.call(part, id, call["name"].as_str().unwrap_or("tool"), &call["args"]);
        if let Some(output) = output(call, out) {
            let has_failed = call["name"] == "run_shell_command" && FAILED.is_match(&output);
            let is_error = has_failed || matches!(call["status"].as_str(), Some("error" | "cancelled"));
            out.result(part + 1, id, &unwrapped(output).into(), is_error);
        }
    }
}

/// What a call returned, if it has returned.
fn output(call: &Value, out: &mut Transcript) -> Option<String> {
    let parts = content::items(&call["result"]).iter().map(|part| match &part["functionResponse"]["response"] {
        Value::Null => part.clone(),
        response => content::spell_out(response.get("output").unwrap_or(response)).into(),
    });
    (!call["result"].is_null()).then(|| content::text_of(&parts.collect(), |reason| out.skip(reason)))
}

/// Takes off the tags in which the model is given a result, and the id of a command's process.
fn unwrapped(output: String) -> String {
    let inside = output.strip_prefix("<untrusted_context>\n").and_then(|it| it.rsplit_once("\n</untrusted_context>"));
    let Some((inside, after)) = inside else { return output };
    let process = inside.rsplit_once("\nProcess Group PGID: ").filter(|(_, id)| id.parse::<u32>().is_ok());
    format!("{}{after}", process.map_or(inside, |(rest, _)| rest))
}
