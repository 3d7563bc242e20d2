//! Gemini CLI's sessions: one object with its `messages`, or a header line followed by messages and patches.

use std::path::Path;

use annals_schemas::{Invalid, Role};
use serde_json::Value;

use super::{Reader, Transcript, content};
use crate::import::report::Skip;

pub(super) fn recognises(record: &Value) -> bool {
    record["sessionId"].is_string() && (record["projectHash"].is_string() || record["startTime"].is_string())
}

pub(super) struct Gemini {
    project: Option<String>,
}

impl Gemini {
    /// A session holds only a hash of its project's path. Newer versions write the path down above the `chats` folder.
    pub(super) fn beside(path: &Path) -> Self {
        let mut markers = path.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root"));
        Self { project: markers.find_map(|marker| std::fs::read_to_string(marker).ok()) }
    }
}

impl Reader for Gemini {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        if recognises(&record) {
            out.begin(record["sessionId"].as_str(), &record["startTime"]);
            out.thread.is_delegated = record["kind"] == "subagent";
            if let Some(project) = &self.project {
                out.work_in(project.trim());
            }
        }
        match record.get("$set").unwrap_or(&record)["messages"].as_array() {
            Some(messages) => messages.iter().for_each(|message| read_message(message, out)),
            None => read_message(&record, out),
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
        if let Some(output) = output(call) {
            out.result(part + 1, id, &output, call["status"] == "error");
        }
    }
}

/// What a call returned, as content, if it has returned.
fn output(call: &Value) -> Option<Value> {
    let unwrapped = content::items(&call["result"]).iter().map(|part| match &part["functionResponse"]["response"] {
        Value::Null => part.clone(),
        response => content::spell_out(response.get("output").unwrap_or(response)).into(),
    });
    (!call["result"].is_null()).then(|| unwrapped.collect())
}
