//! Lists of `{role, content}`, as chat APIs take them: a message a record, or a conversation a record.

use annals_schemas::{Invalid, Role, Time};
use serde_json::Value;

use super::blocks::read_blocks;
use super::fields::{self, Fields};
use super::{Reader, Transcript, content};

/// The most turns of an opening.
const MAX_OPENING: usize = 16;

pub(super) fn recognises(record: &Value) -> bool {
    let is_message = |it: &Value| fields::get(it, "role").is_some() && fields::get(it, "content").is_some();
    is_message(record)
        || fields::get(record, "messages").is_some_and(|list| content::items(list).iter().any(is_message))
}

/// A conversation with no id is named for its opening, up to the first reply: many begin with the same prompt.
#[derive(Default)]
pub(super) struct Messages {
    /// How many turns wait for their session's name.
    opening: usize,
}

impl Reader for Messages {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let mut fields = Fields::of(record)?;
        let session = ["session", "session_id", "conversation_id"].into_iter().map(|field| fields.name(field));
        let session = session.filter_map(Result::transpose).next().transpose()?;
        let Some(messages) = fields.take("messages") else {
            if session.is_some() && session != out.thread.session {
                self.opening = 0;
                out.begin(session.as_deref(), &Value::Null);
            }
            return self.read_message(fields, out);
        };
        self.opening = 0;
        out.begin(session.or(fields.name("id")?).as_deref(), &time(&mut fields)?);
        let Value::Array(messages) = messages else {
            return Err(fields::wrong_type("messages", &messages, "an array"));
        };
        // Every message is read, and the first fault is the one reported.
        let results: Vec<_> = messages.into_iter().map(|it| self.read_message(Fields::of(it)?, out)).collect();
        results.into_iter().collect()
    }

    fn held_back(&self) -> usize {
        self.opening
    }
}

impl Messages {
    fn read_message(&mut self, mut message: Fields, out: &mut Transcript) -> Result<(), Invalid> {
        let role = message.name("role")?.ok_or_else(|| Invalid::new("role", "it is missing"))?;
        let role = Role::of_message(&role)?;
        let (body, calls) = (message.take("content"), message.take("tool_calls").unwrap_or_default());
        if body.is_none() && calls.is_null() {
            return Err(Invalid::new("content", "it is missing"));
        }
        // The message is kept even if its time is wrong, since the keys of all that follow rest on it.
        let time = time(&mut message);
        out.next_message(None, time.as_ref().unwrap_or(&Value::Null));

        let before = out.turns();
        match body {
            Some(body) if role == Role::Tool => out.result(0, message.name("tool_call_id")?.as_deref(), &body, false),
            Some(body) => read_blocks(role, &body, out),
            None => {}
        }
        for call in content::items(&calls) {
            let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
            out.call(0, call["id"].as_str(), name.as_str().unwrap_or("tool"), &content::unquote(arguments));
        }
        let said = out.turns() - before;
        if let Some(speaker) = message.name("speaker")?.or(message.name("name")?).filter(|_| role != Role::Tool) {
            out.latest(said).for_each(|episode| episode.speaker = Some(speaker.clone()));
        }
        if out.thread.session.is_none() {
            self.opening += said;
            let session = Some(format!("chat-{:.12}", out.thread.chain.to_string()));
            out.latest(self.opening).for_each(|episode| episode.session.clone_from(&session));
            if role == Role::Assistant || self.opening >= MAX_OPENING {
                (out.thread.session, self.opening) = (session, 0);
            }
        }
        time.map(drop)
    }
}

/// A plain date stays one, to be read in the user's zone.
fn time(fields: &mut Fields) -> Result<Value, Invalid> {
    let spelled = |time: Time| if time.is_plain_date() { time.date().to_string() } else { time.to_string() };
    Ok(fields.time()?.map(spelled).into())
}
