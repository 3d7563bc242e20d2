//! Claude.ai's export: conversations with their `chat_messages`, and [projects](claude_projects).

use std::collections::{HashMap, HashSet};

use annals_schemas::{Invalid, Role, Time};
use serde::Deserialize;
use serde_json::Value;

use super::blocks::read_blocks;
use super::{Reader, Transcript, claude_projects, content};
use crate::import::report::Skip;

pub(super) fn recognises(record: &Value) -> bool {
    record["chat_messages"].is_array() || claude_projects::recognises(record)
}

pub(super) struct ClaudeAi;

impl Reader for ClaudeAi {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        if claude_projects::recognises(&record) {
            return claude_projects::read(record, out);
        }
        let Some(messages) = record["chat_messages"].as_array() else {
            return Err(Invalid::new("conversation", "it has no `chat_messages`"));
        };
        out.begin(record["uuid"].as_str(), &record["created_at"]);
        if messages.is_empty() {
            out.skip(Skip::Empty);
        }
        let (before, live) = (out.turns(), live_branch(messages, record["current_leaf_message_uuid"].as_str()));
        for message in messages {
            if live.as_ref().zip(message["uuid"].as_str()).is_some_and(|(live, id)| !live.contains(id)) {
                out.leaving_out(|out| read_message(message, out));
                out.skip(Skip::Abandoned);
            } else {
                read_message(message, out);
            }
        }
        out.entitle(before, &record["name"]);
        Ok(())
    }
}

/// The ids of the messages that lead to `leaf`, or else to the latest, if the export has the whole tree.
fn live_branch<'a>(messages: &'a [Value], leaf: Option<&'a str>) -> Option<HashSet<&'a str>> {
    let link = |message: &'a Value| message["uuid"].as_str().zip(message["parent_message_uuid"].as_str());
    let parents: HashMap<_, _> = messages.iter().map(link).collect::<Option<_>>()?;
    // Each version of the first prompt follows the same id, which is no message's.
    let is_first =
        |message: &&Value| message["parent_message_uuid"].as_str().is_none_or(|it| !parents.contains_key(it));
    let top = &messages.iter().find(is_first)?["parent_message_uuid"];
    if messages.iter().filter(is_first).any(|it| it["sender"] != "human" || it["parent_message_uuid"] != *top) {
        return None;
    }
    let has_replies: HashSet<_> = parents.values().copied().collect();
    let leaves = messages.iter().filter(|it| it["uuid"].as_str().is_some_and(|id| !has_replies.contains(id)));
    let latest =
        || leaves.max_by_key(|it| Time::deserialize(&it["created_at"]).ok().map(Time::unix_micros))?["uuid"].as_str();
    let mut next = leaf.filter(|leaf| parents.contains_key(leaf)).or_else(latest);
    let mut live = HashSet::from([next?]);
    while let Some(&parent) = next.and_then(|id| parents.get(id)) {
        next = live.insert(parent).then_some(parent);
    }
    Some(live)
}

fn read_message(message: &Value, out: &mut Transcript) {
    out.next_message(message["uuid"].as_str(), &message["created_at"]);
    let role = if message["sender"] == "human" { Role::User } else { Role::Assistant };
    // Older exports have only `text`. Newer ones keep it, flattened, beside the blocks.
    let blocks = content::items(&message["content"]);
    let is_blank = blocks.iter().all(|block| block["text"] == "");
    read_blocks(role, &message[if is_blank { "text" } else { "content" }], out);
    for (attachment, part) in content::items(&message["attachments"]).iter().zip(blocks.len().max(1)..) {
        let text = attachment["extracted_content"].as_str().unwrap_or_default().to_owned();
        if let Some(episode) = out.say(part, Role::Document, text) {
            episode.metadata.insert("path".to_owned(), attachment["file_name"].clone());
        }
    }
    content::items(&message["files"]).iter().for_each(|_| out.skip(Skip::Media));
}
