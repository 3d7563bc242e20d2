//! Episodes as `export` writes them, and as MemPalace's users keep them, with their labels inside `metadata`.

use std::collections::HashMap;

use annals_schemas::{Embedding, Invalid, Metadata, NewEpisode, name};
use serde_json::Value;
use uuid::Uuid;

use super::fields::{self, Fields};
use super::{Reader, Transcript};
use crate::import::fingerprint::Fingerprint;
use crate::import::found::{Found, Naming};
use crate::store::{DEFAULT_EMBEDDING_MODEL, Given};

/// Bytes up to which a turn, such as "yes", is told from its like only by what it answers.
const SHORT_TURN: usize = 80;

pub(super) fn recognises(record: &Value) -> bool {
    let has = |field| fields::get(record, field).is_some();
    has("text") || (has("content") || has("document")) && has("metadata") && !has("role")
}

pub(super) fn has_only_own_fields(record: &Value) -> bool {
    let own =
        "text content document id key user session role speaker wing room metadata embedding embedding_model expires";
    let is_own = |name: &String| own.split(' ').chain(fields::TIME).any(|own| own.eq_ignore_ascii_case(name));
    record.as_object().is_some_and(|record| record.keys().all(is_own))
}

#[derive(Default)]
pub(super) struct Episodes {
    /// How often each episode without a key has come.
    seen: HashMap<Fingerprint, u32>,
    /// The latest text of each session.
    latest: HashMap<Fingerprint, Fingerprint>,
}

impl Reader for Episodes {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let mut fields = Fields::of(record)?;
        let text = match ["text", "content", "document"].iter().find_map(|name| fields.take(name)) {
            Some(Value::String(text)) => text,
            Some(other) => return Err(fields::wrong_type("text", &other, "a string")),
            None => return Err(Invalid::new("text", "it is missing")),
        };
        let (user, session) = (fields.name("user")?, fields.name("session")?);
        // Noted before the other fields can fail, so that mending this line does not change the next one's key.
        let conversation = Fingerprint::of([&user, &session].map(|name| name.as_deref().unwrap_or_default()));
        let (id, key) = (fields.name("id")?, fields.name("key")?);
        let exported_id = id.as_deref().filter(|_| key.is_some()).and_then(|id| id.parse().ok());
        let mut naming = match (&key, &id) {
            (None, None) => Naming::Derived,
            (None, Some(id)) if Uuid::try_parse(id).is_err() => Naming::RowId,
            _ => Naming::Exact,
        };
        let key = key.or(id);
        let is_turn = key.is_none() && session.is_some();
        let before = is_turn.then(|| self.latest.insert(conversation, Fingerprint::of([&text]))).flatten();

        let mut episode = NewEpisode::new(text);
        episode.session = session;
        episode.role = fields.name("role")?.map(|role| role.parse()).transpose()?;
        episode.speaker = fields.name("speaker")?;
        episode.time = fields.time()?;
        episode.wing = fields.name("wing")?;
        episode.room = fields.name("room")?;
        let model = fields.name("embedding_model")?.unwrap_or_else(|| DEFAULT_EMBEDDING_MODEL.to_owned());
        let vector = fields.take("embedding").map(|vector| fields::numbers("embedding", &vector)).transpose()?;
        episode.embedding = vector.map(|vector| Embedding::new(model, vector)).transpose()?;
        episode.metadata = match fields.take("metadata") {
            Some(Value::Object(metadata)) => metadata,
            Some(other) => return Err(fields::wrong_type("metadata", &other, "an object")),
            None => Metadata::new(),
        };
        // Only in our own export is a label that is null meant to be, and `expires` an order to forget.
        match exported_id {
            Some(_) => episode.expires = fields.name("expires")?.map(|time| time.parse()).transpose()?,
            None => label_from_metadata(&mut episode)?,
        }
        for (name, value) in fields.0 {
            episode.metadata.entry(name).or_insert(value);
        }
        episode.key = key.or_else(|| {
            let spelt = [&episode.wing, &episode.room].map(Option::clone);
            let normal = spelt.each_ref().map(|label| label.as_deref().map(name::normal));
            if normal != spelt {
                naming = Naming::Formerly(self.derive_key(conversation, before, &episode, &spelt));
            }
            Some(self.derive_key(conversation, before, &episode, &normal))
        });
        let user = user.map(|user| user.parse()).transpose()?;
        out.add(Found { given: Given::of(&episode), naming, user, id: exported_id, ..episode.into() });
        Ok(())
    }
}

impl Episodes {
    /// A key from what the line states and how often it has come, so that lines may be added, mended or removed
    /// around it.
    fn derive_key(
        &mut self,
        conversation: Fingerprint,
        before: Option<Fingerprint>,
        episode: &NewEpisode,
        [wing, room]: &[Option<String>; 2],
    ) -> String {
        let time = episode.time.map(|time| time.unix_micros().to_string());
        let before = before.filter(|_| time.is_none() && episode.text.len() <= SHORT_TURN).map(|it| it.to_string());
        let stated = [&episode.session, &episode.speaker, wing, room, &time, &before];
        let stated = stated.into_iter().map(|field| field.as_deref().unwrap_or_default());
        let fingerprint = Fingerprint::of(stated.chain([episode.role.unwrap_or_default().as_str(), &episode.text]));
        let count = self.seen.entry(conversation.then([fingerprint.to_string()])).or_default();
        *count += 1;
        format!("episodes:{fingerprint}#{count}")
    }
}

fn label_from_metadata(episode: &mut NewEpisode) -> Result<(), Invalid> {
    let given = |name| episode.metadata.get(name).filter(|value| !value.is_null());
    for (field, label) in [("wing", &mut episode.wing), ("room", &mut episode.room)] {
        if let (None, Some(value)) = (&label, given(field)) {
            *label = fields::name(field, value)?;
        }
    }
    if let (None, Some(value)) = (episode.time, given("timestamp")) {
        episode.time = fields::time(value)?;
    }
    Ok(())
}
