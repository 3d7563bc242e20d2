//! Writing the turns of a chat, in the shape that models' APIs and agent frameworks give them.

use annals::{Added, Invalid, Metadata, NewEpisode, Role, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::adding::{MAX_EPISODES, check_count};
use super::caller::Caller;
use super::error::Result;
use crate::cli::requests::{EndTime, for_agent};

/// As much as one request could hold if each message had its own.
const MAX_COPIED_BYTES: usize = 64 << 20;

/// The other fields apply to each message. With neither a session nor a run, they are a new conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"messages": [{"role": "user", "content": "I keep bees."}], "agent": "gardener"}))]
pub struct Add {
    /// The new turns, in order. Those of a system or a developer, those with no text and those that were forgotten are skipped
    #[schemars(length(max = MAX_EPISODES))]
    messages: Vec<Message>,
    /// The conversation it belongs to, whose turns are ordered as written [default: the run]
    session: Option<String>,
    /// When it was said [default: now]
    time: Option<Time>,
    /// The project or person it is about
    wing: Option<String>,
    /// The topic within the wing
    room: Option<String>,
    /// The agent that it belongs to
    agent: Option<String>,
    /// The run of that agent
    run: Option<String>,
    /// When to forget it; a plain date means its end
    expires: Option<EndTime>,
    /// Any object to keep with it
    metadata: Option<Metadata>,
}

/// Any other field, such as `tool_calls`, is ignored.
#[derive(Deserialize, JsonSchema)]
struct Message {
    /// user, assistant, tool, system or developer
    #[schemars(example = &"user")]
    role: Option<String>,
    /// For an item that has no role: human or ai, as LangChain has it, or anything else that is no turn
    r#type: Option<String>,
    content: Option<Content>,
    /// Who said it, where several people talk
    name: Option<String>,
    /// Its own id: the same one again, in the same session or run, changes nothing
    id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it must be a string, or a list of strings and objects")]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

/// Only text is kept: no image, call or reasoning.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Part {
    Text(String),
    Typed { r#type: Option<String>, text: Option<String> },
}

#[derive(Serialize, JsonSchema)]
pub struct AddedMessages {
    /// One for each message that was not skipped, in order.
    episodes: Vec<Added>,
    /// How many were skipped.
    skipped: usize,
}

pub async fn add(user: Caller, request: Add) -> Result<AddedMessages> {
    let Add { messages, session, time, wing, room, agent, run, expires, metadata } = request;
    let count = messages.len();
    check_count("messages", count)?;
    let mut each = NewEpisode::default();
    (each.session, each.time, each.expires) = (session, time, expires.map(|end| end.0));
    (each.wing, each.room, each.metadata) = (wing, room, metadata.unwrap_or_default());
    let mut each = for_agent(each, agent, run)?;
    let metadata_bytes = json!(each.metadata).to_string().len();
    if metadata_bytes * count > MAX_COPIED_BYTES {
        let cause =
            format!("it is kept with each of {count} messages, and the limit for all is {MAX_COPIED_BYTES} bytes");
        return Err(Invalid::new("metadata", cause).into());
    }
    user.check_room_for(count, metadata_bytes * count).await?;

    // Ids such as "1" hold only within what the caller has named.
    let scope = json!([each.metadata.get(annals::Episode::AGENT), each.session]);
    each.session.get_or_insert_with(|| format!("chat-{}", Uuid::new_v4().simple()));
    let mut episodes = Vec::new();
    for Message { role, r#type, content, name, id } in messages {
        let role = match (role, r#type) {
            (Some(role), _) => Role::of_message(&role)?,
            (None, Some(kind)) => Role::of_message(&kind).unwrap_or(Role::System),
            (None, None) => return Err(Invalid::new("role", "a message has none").into()),
        };
        // Only an assistant may say nothing, as when it calls a tool. A user's words must be in some other field.
        if role == Role::User && content.is_none() {
            return Err(Invalid::new("content", "a user's message has none").into());
        }
        let text = content.map(Content::into_text).unwrap_or_default();
        if role != Role::System && !text.trim().is_empty() {
            let mut new = each.clone().role(role);
            (new.text, new.speaker) = (text, name.filter(|name| role != Role::Tool && !name.trim().is_empty()));
            new.key = id.filter(|_| !scope[1].is_null()).map(|id| format!("message:{}", json!([scope, id])));
            episodes.push(new);
        }
    }
    let episodes = Vec::from_iter(user.add_new(episodes).await?.into_iter().flatten());
    Ok(AddedMessages { skipped: count - episodes.len(), episodes })
}

impl Content {
    fn into_text(self) -> String {
        let text = |part| match part {
            Part::Text(text) => Some(text),
            Part::Typed { r#type, text } => {
                text.filter(|_| r#type.is_none_or(|it| matches!(&*it, "text" | "input_text" | "output_text")))
            }
        };
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => Vec::from_iter(parts.into_iter().filter_map(text)).join("\n\n"),
        }
    }
}
