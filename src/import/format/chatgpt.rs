//! ChatGPT's export: each conversation is a tree of messages, of which one branch is the live one.

use std::sync::LazyLock;

use annals_schemas::{Invalid, Role};
use regex::Regex;
use serde_json::{Map, Value};

use super::{Reader, Transcript, content};
use crate::import::report::Skip;

pub(super) fn recognises(record: &Value) -> bool {
    let nodes = record["mapping"].as_object();
    nodes.is_some_and(|nodes| {
        record["current_node"].is_string() || nodes.values().any(|it| it["message"]["author"].is_object())
    })
}

pub(super) struct ChatGpt;

impl Reader for ChatGpt {
    fn read(&mut self, mut record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let Some(Value::Object(mut nodes)) = record.get_mut("mapping").map(Value::take) else {
            return Err(Invalid::new("conversation", "it has no `mapping` of messages"));
        };
        let last = record["current_node"].as_str().filter(|&id| nodes.contains_key(id));
        let mut next = last.map(str::to_owned).or_else(|| latest(&nodes));
        // Each node is taken out as it is visited, so a loop of parents ends.
        let mut branch = Vec::new();
        while let Some((id, node)) = next.and_then(|id| nodes.swap_remove_entry(&id)) {
            next = node["parent"].as_str().map(str::to_owned);
            branch.push((id, node));
        }

        let root = branch.last().map(|(id, _)| id.as_str());
        out.begin(record["conversation_id"].as_str().or(record["id"].as_str()).or(root), &record["create_time"]);
        let before = out.turns();
        for (id, node) in branch.iter().rev().filter(|(_, node)| node["message"].is_object()) {
            out.next_message(Some(id), &node["message"]["create_time"]);
            read_message(&node["message"], out);
        }
        out.entitle(before, &record["title"]);
        for (id, node) in nodes.iter().filter(|(_, node)| node["message"].is_object()) {
            out.next_message(Some(id), &Value::Null);
            out.leaving_out(|out| read_message(&node["message"], out));
            out.skip(Skip::Abandoned);
        }
        Ok(())
    }
}

/// The end of the branch that was written to last.
fn latest(nodes: &Map<String, Value>) -> Option<String> {
    let leaves = nodes.iter().filter(|(_, node)| content::items(&node["children"]).is_empty());
    let time = |node: &Value| node["message"]["create_time"].as_f64().unwrap_or_default();
    leaves.max_by(|(_, one), (_, other)| time(one).total_cmp(&time(other))).map(|(id, _)| id.clone())
}

fn read_message(message: &Value, out: &mut Transcript) {
    let body = &message["content"];
    let is_hidden = message["metadata"]["is_visually_hidden_from_conversation"] == true;
    let role = match (message["author"]["role"].as_str(), body["content_type"].as_str()) {
        (_, Some("thoughts" | "reasoning_recap")) => return out.skip(Skip::Reasoning),
        (_, Some("user_editable_context" | "model_editable_context")) => return out.skip(Skip::Injected),
        (Some("tool"), _) => Role::Tool,
        (Some("user"), _) if !is_hidden => Role::User,
        (Some("assistant"), _) if !is_hidden => Role::Assistant,
        _ => return out.skip(Skip::Injected),
    };
    let text = ["parts", "text", "result"].iter().map(|&field| &body[field]).find(|value| !value.is_null());
    let text = content::text_of(text.unwrap_or(&Value::Null), |reason| out.skip(reason));
    match message["recipient"].as_str().filter(|&recipient| recipient != "all") {
        Some(tool) if role == Role::Assistant => out.call(0, None, tool, &content::unquote(&text.into())),
        _ if role == Role::Assistant => _ = out.say(0, role, without_markers(&text)),
        _ => _ = out.say(0, role, text),
    }
}

/// Drops the markers that the page shows as citations and widgets. One that names an entity leaves the name.
fn without_markers(text: &str) -> String {
    static MARKERS: LazyLock<Regex> = LazyLock::new(|| {
        let entity = r#"\x{e200}entity\x{e202}\["[^"]*", ?"([^"]*)"[^\x{e200}\x{e201}]*\x{e201}"#;
        let other =
            r" ?\x{e200}[^\x{e200}\x{e201}]*\x{e201}|[\x{e203}-\x{e206}]|\x{200b}?【[0-9:]+†[^【】]*】\x{200b}?";
        Regex::new(&format!("( ?){entity}|{other}")).expect("the pattern is valid")
    });
    MARKERS.replace_all(text, "$1$2").into_owned()
}
