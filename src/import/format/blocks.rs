//! A message of several blocks, as several episodes.

use annals_schemas::Role;
use serde_json::Value;

use super::Transcript;
use super::content::{items, join};
use crate::import::report::Skip;

/// Adds a message's blocks in order: each run of text as one episode, and each tool call and result as its own.
pub(super) fn read_blocks(role: Role, content: &Value, out: &mut Transcript) {
    let kind =
        |block: &Value| ["tool_use", "server_tool_use", "tool_result"].into_iter().find(|&it| block["type"] == it);
    if items(content).is_empty() {
        out.skip(Skip::Empty);
    }
    let runs = items(content).chunk_by(|one, next| kind(one).is_none() && kind(next).is_none());
    for (part, run) in runs.enumerate() {
        let block = &run[0];
        match kind(block) {
            Some("tool_result") => {
                out.result(part, block["tool_use_id"].as_str(), &block["content"], block["is_error"] == true);
            }
            Some(_) => out.call(part, block["id"].as_str(), block["name"].as_str().unwrap_or("tool"), &block["input"]),
            None => {
                if let Some(text) = join(run, |reason| out.skip(reason)) {
                    out.say(part, role, text);
                }
            }
        }
    }
}
