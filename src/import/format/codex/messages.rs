//! Codex's messages. Most are recorded twice, and much that has the user's role is Codex's own.

use annals_schemas::Role;
use serde_json::Value;

use crate::import::fingerprint::Fingerprint;
use crate::import::format::{Transcript, content, injected};
use crate::import::report::Skip;

/// How many messages may await their second copy at once.
const MAX_UNPAIRED: usize = 32;

/// Whether a message is as the model got it, or as the screen showed it.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    Model,
    Screen,
}

/// Adds a message, unless its copy on the other channel came first, and says whether it is a new prompt.
pub(super) fn read(channel: Channel, role: Role, message: &Value, out: &mut Transcript) -> bool {
    let sources = &message["internal_chat_message_metadata_passthrough"]["content_item_metadata"];
    let (mut texts, mut own_texts) = (Vec::new(), Vec::new());
    for (place, block) in content::items(message.get("content").unwrap_or(&message["message"])).iter().enumerate() {
        let text = content::text_of(block, |reason| out.skip(reason));
        let frames_image = text.starts_with("<image") && text.ends_with('>') || text == "</image>";
        if !frames_image && !text.is_empty() {
            let is_injected = role == Role::User
                && (sources[place]["provenance"]["type"] == "harness" || injected::own_words(&text).is_none());
            own_texts.extend((!is_injected).then(|| text.clone()));
            texts.push(text);
        }
    }
    let whole = texts.join("\n\n");
    let text = request_in(&whole);
    if text.len() < whole.len() {
        out.skip(Skip::Injected);
    }
    if is_second_copy(channel, role, text, out) {
        out.skip(Skip::Repeated);
        return false;
    }
    let Some(mut turn) = out.name(0, role, text.to_owned()) else { return false };
    if own_texts.is_empty() {
        out.skip(Skip::Injected);
        out.leave_out(turn.key);
        return false;
    }
    if own_texts.len() < texts.len() {
        turn.text = request_in(&own_texts.join("\n\n")).to_owned();
    }
    let is_prompt = role == Role::User && turn.role != Role::Tool;
    out.keep(turn);
    is_prompt
}

/// A prompt without the list of open files that an editor puts before it.
fn request_in(text: &str) -> &str {
    let framed = text.strip_prefix("# Context from my IDE").and_then(|it| it.split_once("## My request for Codex:"));
    framed.map_or(text, |(_, request)| request.trim())
}

fn is_second_copy(channel: Channel, role: Role, text: &str, out: &mut Transcript) -> bool {
    let on = |channel| Fingerprint::of([&[channel as u8], role.as_str().as_bytes(), text.trim().as_bytes()]);
    let (own, twin) = match channel {
        Channel::Model => (on(Channel::Model), on(Channel::Screen)),
        Channel::Screen => (on(Channel::Screen), on(Channel::Model)),
    };
    let unpaired = &mut out.thread.unpaired;
    if let Some(place) = unpaired.iter().position(|&seen| seen == twin) {
        unpaired.remove(place);
        return true;
    }
    if unpaired.len() == MAX_UNPAIRED {
        unpaired.pop_front();
    }
    unpaired.push_back(own);
    false
}
