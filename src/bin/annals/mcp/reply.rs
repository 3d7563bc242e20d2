//! What the tools answer: short JSON lines inside a `<memory>` block, each of bounded length.

use std::fmt::Write as _;

use annals::{Episode, Evidence, Fact, Time, UserMemory};
use rmcp::model::{ContentBlock, IntoContents};
use serde_json::{Value, json};

use crate::output;

/// The most of a quote, a path or a fact's wording that is shown.
const DETAIL_BYTES: usize = 300;

pub type Reply = Result<String, Refusal>;

/// Why a call failed, in words that the model can act on.
pub struct Refusal(pub String);

impl From<annals::Error> for Refusal {
    fn from(error: annals::Error) -> Self {
        Self(error.hint().map_or_else(|| error.to_string(), |hint| format!("{error}; {hint}")))
    }
}

impl IntoContents for Refusal {
    fn into_contents(self) -> Vec<ContentBlock> {
        self.0.into_contents()
    }
}

/// Stored data, a value a line. Nothing in it can close the block, and an import of the transcript skips the block.
pub fn block(values: impl IntoIterator<Item = Value>) -> String {
    let mut lines = String::new();
    for mut value in values {
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        lines.extend([&value.to_string().replace("</", r"<\/"), "\n"]);
    }
    if lines.is_empty() { lines } else { format!("<memory>\n{lines}</memory>") }
}

/// A block or, if it is empty, what to say `instead`; and then the notices.
pub fn with_notices(block: String, instead: &str, notices: impl IntoIterator<Item = String>) -> String {
    let mut text = if block.is_empty() { instead.to_owned() } else { block };
    for notice in notices {
        _ = write!(text, "\nNote: {notice}{}", if notice.ends_with('?') { "" } else { "." });
    }
    text
}

/// An episode's labels, with the part of its text that is shown.
pub fn episode(user: &UserMemory, episode: &Episode, text: &str) -> Value {
    let path = episode.metadata.get("path").and_then(Value::as_str).map(|path| clipped(path, DETAIL_BYTES));
    let line = episode.metadata.get("line_start").filter(|line| line.is_u64());
    let Episode { id, time, role, speaker, wing, room, session, .. } = episode;
    json!({
        "id": id, "time": to_the_minute(user.local_time(*time)), "role": role, "speaker": speaker, "wing": wing,
        "room": room, "session": session, "path": path, "line": line, "text": text,
    })
}

/// A turn beside the episode that was asked for, whose labels it shares.
pub fn neighbour(episode: &Episode, bytes: usize) -> Value {
    json!({"id": episode.id, "role": episode.role, "speaker": episode.speaker, "text": clipped(&episode.text, bytes)})
}

pub fn fact(fact: &Fact) -> Value {
    let quote = fact.evidence.iter().rev().find_map(|evidence| evidence.quote.as_deref());
    json!({
        "id": fact.id, "kind": fact.kind, "text": clipped(&fact.text, DETAIL_BYTES),
        "fact": fact.kind.is_attribute().then(|| fact.to_string()), "wing": fact.wing, "pinned": fact.pinned,
        "since": fact.valid_from.date().to_string(), "until": fact.valid_to.map(|end| end.date().to_string()),
        "quote": quote.map(|quote| clipped(quote, DETAIL_BYTES)),
    })
}

/// Evidence, under the name of what it shows.
pub fn evidence(user: &UserMemory, shows: &str, evidence: &Evidence) -> Value {
    json!({
        shows: evidence.origin, "said": to_the_minute(user.local_time(evidence.said)), "episode": evidence.episode,
        "quote": evidence.quote.as_deref().map(|quote| clipped(quote, DETAIL_BYTES)),
    })
}

pub fn clipped(text: &str, bytes: usize) -> String {
    let shown = &text[..text.floor_char_boundary(bytes)];
    if shown.len() < text.len() { format!("{shown}…") } else { shown.to_owned() }
}

/// As the clock read where it was said, with its offset.
fn to_the_minute(time: Time) -> String {
    let [day, minute, offset] = output::parts_of(time);
    format!("{day}T{minute}{offset}")
}
