//! Claude.ai's export: conversations with their `chat_messages`.

use annals_schemas::{Invalid, Role};
use serde_json::Value;

use super::blocks::read_blocks;
use super::{Reader, Transcript, content};
use crate::import::report::Skip;

pub(super) fn recognises(record: &Value) -> bool {
    record["chat_messages"].is_array()
}

pub(super) struct ClaudeAi;

impl Reader for ClaudeAi {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let Some(messages) = record["chat_messages"].as_array() else {
            return Err(Invalid::new("conversation", "it has no `chat_messages`"));
        };
        out.begin(record["uuid"].as_str(), &record["created_at"]);
        if messages.is_empty() {
            out.skip(Skip::Empty);
        }
        let before = out.waiting();
        for message in messages {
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
        out.entitle(before, &record["name"]);
        Ok(())
    }
}
