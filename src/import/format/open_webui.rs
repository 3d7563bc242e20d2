//! Open WebUI's export: each chat is a tree of messages, of which one branch is the live one.

use std::collections::HashMap;
use std::sync::LazyLock;

use annals_schemas::{Invalid, Role};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::content::{self, items};
use super::{Reader, Transcript, messages};
use crate::import::fingerprint::Fingerprint;
use crate::import::json;
use crate::import::report::Skip;

/// An old export has no `chat` around each. If it lists its messages, it is read as any such list is.
pub(super) fn recognises(record: &Value) -> bool {
    let has_tree = |chat: &Value| chat["history"]["messages"].is_object();
    has_tree(&record["chat"])
        || messages::recognises(&record["chat"]) && record["chat"]["messages"].is_array()
        || has_tree(record) && !messages::recognises(record)
}

#[derive(Default)]
pub(super) struct OpenWebUi {
    /// The account of the first chat. An administrator's export has others' too, whose facts are not the user's.
    account: Option<String>,
}

impl Reader for OpenWebUi {
    fn read(&mut self, mut record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let mut chat = match record.get_mut("chat").filter(|chat| chat.is_object()) {
            Some(chat) => chat.take(),
            None => record.take(),
        };
        let (live, abandoned) = branches(&mut chat).ok_or_else(|| Invalid::new("chat", "it has no `messages`"))?;
        let id = [&record["id"], &chat["id"]].into_iter().find_map(|id| id.as_str().filter(|id| !id.is_empty()));
        let opening = || {
            let first = live.first().map(|(_, message)| message).unwrap_or(&Value::Null);
            let marks = [&record["created_at"], &first["id"], &first["timestamp"], &first["content"]];
            format!("chat-{:.12}", Fingerprint::of(marks.map(Value::to_string)).to_string())
        };
        let time = if record["created_at"].is_null() { &chat["timestamp"] } else { &record["created_at"] };
        out.begin(Some(&id.map_or_else(opening, str::to_owned)), time);
        if live.is_empty() {
            out.skip(Skip::Empty);
        }
        let before = out.turns();
        live.iter().for_each(|(id, message)| read_message(id.as_deref(), message, out));
        out.entitle(before, if record["title"].is_string() { &record["title"] } else { &chat["title"] });
        if let Some(account) = record["user_id"].as_str()
            && self.account.get_or_insert_with(|| account.to_owned()) != account
        {
            let prompts = out.latest(out.turns() - before).filter(|turn| turn.role == Some(Role::User));
            prompts.for_each(|turn| turn.speaker = Some(format!("account {account:.8}")));
        }
        for (id, message) in &abandoned {
            out.leaving_out(|out| read_message(Some(id), message, out));
            out.skip(Skip::Abandoned);
        }
        Ok(())
    }
}

type Branch = Vec<(Option<String>, Value)>;

/// The live messages in order, and all others by their ids. The list beside the tree may be stale, or a stub.
fn branches(chat: &mut Value) -> Option<(Branch, Map<String, Value>)> {
    let has_tree = chat["history"]["messages"].is_object();
    let tree = chat.pointer_mut("/history/messages").and_then(Value::as_object_mut).map(std::mem::take);
    let Some(mut tree) = tree.filter(|tree| !tree.is_empty()) else {
        let list = chat.get_mut("messages").and_then(Value::as_array_mut).map(std::mem::take);
        let list = list.or(has_tree.then(Vec::new))?.into_iter();
        return Some((list.map(|it| (it["id"].as_str().map(str::to_owned), it)).collect(), Map::new()));
    };
    let leaves = tree.iter().filter(|(_, message)| items(&message["childrenIds"]).is_empty());
    let latest = || leaves.max_by_key(|(_, message)| message["timestamp"].as_i64()).map(|(id, _)| id.as_str());
    let last = chat["history"]["currentId"].as_str().filter(|&id| tree.contains_key(id)).or_else(latest);
    // Each message is taken out as it is visited, so a loop of parents ends.
    let (mut next, mut live) = (last.map(str::to_owned), Vec::new());
    while let Some((id, message)) = next.and_then(|id| tree.swap_remove_entry(&id)) {
        next = message["parentId"].as_str().map(str::to_owned);
        live.push((Some(id), message));
    }
    live.reverse();
    Some((live, tree))
}

/// The words are part 0, whatever else a later export has of the message.
fn read_message(id: Option<&str>, message: &Value, out: &mut Transcript) {
    out.next_message(id, &message["timestamp"]);
    let Some(role) = message["role"].as_str().and_then(|role| Role::of_message(role).ok()) else {
        return out.skip(Skip::Bookkeeping);
    };
    let (mut text, mut parts) = (content::text_of(&message["content"], |reason| out.skip(reason)), 1..);
    if role == Role::Assistant {
        let output = items(&message["output"]);
        let written = read_output(output, &mut parts, out);
        let calls = output.is_empty().then_some(&mut parts);
        text = without_details(if text.trim().is_empty() { &written } else { &text }, calls, out);
    }
    out.say(0, role, text);
    for (file, part) in items(&message["files"]).iter().zip(parts) {
        let Some(text) = file["file"]["data"]["content"].as_str().or(file["content"].as_str()) else {
            out.skip(Skip::Media);
            continue;
        };
        if let Some(episode) = out.say(part, Role::Document, text.to_owned()) {
            episode.metadata.insert("path".to_owned(), file["name"].clone());
        }
    }
}

type Parts = std::ops::RangeFrom<usize>;

/// Adds the calls among the items in which newer versions keep a reply, and gives its words.
fn read_output(output: &[Value], parts: &mut Parts, out: &mut Transcript) -> String {
    let mut words = Vec::new();
    for (item, part) in output.iter().zip(parts) {
        let call = item["call_id"].as_str();
        match item["type"].as_str() {
            Some("message") => words.push(content::text_of(&item["content"], |reason| out.skip(reason))),
            Some("function_call") => {
                out.call(part, call, item["name"].as_str().unwrap_or("tool"), &content::unquote(&item["arguments"]));
            }
            Some("function_call_output") => out.result(part, call, &item["output"], false),
            Some("reasoning") => out.skip(Skip::Reasoning),
            _ => out.skip(Skip::Bookkeeping),
        }
    }
    words.join("\n\n")
}

/// A reply without what the page folds away. Given `parts`, it counts the thinking among that, and adds the calls.
fn without_details(reply: &str, mut parts: Option<&mut Parts>, out: &mut Transcript) -> String {
    static FOLDED: LazyLock<Regex> = LazyLock::new(|| {
        let details = r#"<details((?:\s+[\w-]+="[^"]*")*?\s+type="(?:reasoning|tool_calls|code_interpreter)"(?:\s+[\w-]+="[^"]*")*)\s*>"#;
        Regex::new(&format!(r"(?s){details}.*?(?:</details>\s*|\z)|\A\s*<think>.*?</think>"))
            .expect("the pattern is valid")
    });
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w-]+)="([^"]*)""#).expect("the pattern is valid"));
    let rest = FOLDED.replace_all(reply, |folded: &Captures| {
        let Some(parts) = &mut parts else { return "" };
        let attributes = ATTRIBUTE.captures_iter(folded.get(1).map_or("", |it| it.as_str())).map(|it| it.extract().1);
        let attributes: HashMap<_, _> = attributes.map(|[name, value]| (name, value)).collect();
        match attributes.get("type").copied() {
            Some("tool_calls") => {
                let (call, name) = (attributes.get("id").copied(), attributes.get("name").unwrap_or(&"tool"));
                let [arguments, result] =
                    ["arguments", "result"].map(|it| attributes.get(it).map(|it| escaped_json(it)));
                let [first, second] = [(); 2].map(|()| parts.next().unwrap_or_default());
                out.call(first, call, name, &content::unquote(&arguments.unwrap_or_default()));
                result.iter().for_each(|it| out.result(second, call, &content::spell_out(it).into(), false));
            }
            Some("code_interpreter") => out.skip(Skip::Bookkeeping),
            _ => out.skip(Skip::Reasoning),
        }
        ""
    });
    rest.trim().to_owned()
}

/// An attribute that holds JSON.
fn escaped_json(attribute: &str) -> Value {
    let text = quick_xml::escape::unescape(attribute).unwrap_or(attribute.into());
    json::parse(&text).unwrap_or_else(|_| text.into())
}
