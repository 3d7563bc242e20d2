//! Mem0's memories, as its `get_all` gives them: a list, alone or under `results`.

use annals_schemas::{Episode, Invalid, Metadata, NewEpisode, Role, Time};
use serde_json::{Value, json};

use super::fields::{self, Fields};
use super::{Format, Reader, Transcript, content};
use crate::import::found::Found;
use crate::store::{Given, Revises};

/// What Mem0 keeps for its own search.
const DERIVED: [&str; 4] = ["hash", "score", "text_lemmatized", "structured_attributes"];

pub(super) fn recognises(record: &Value) -> bool {
    let is_memory = |it: &Value| {
        let has = |field| fields::get(it, field).is_some();
        has("memory") && has("id") && ["user_id", "agent_id", "run_id", "hash"].into_iter().any(has)
    };
    is_memory(record)
        || *record == json!({"results": []})
        || fields::get(record, "results").is_some_and(|list| content::items(list).iter().any(is_memory))
}

pub(super) struct Mem0;

impl Reader for Mem0 {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        let mut fields = Fields::of(record)?;
        let memories = match fields.take("results") {
            Some(Value::Array(memories)) => memories,
            Some(other) => return Err(fields::wrong_type("results", &other, "an array")),
            None => vec![fields.0.into()],
        };
        // Every memory is read, and the first fault is the one reported.
        let results: Vec<_> = memories.into_iter().map(|it| memory(Fields::of(it)?).map(|it| out.add(it))).collect();
        results.into_iter().collect()
    }
}

fn memory(mut fields: Fields) -> Result<Found, Invalid> {
    let mut required = |field| fields.name(field)?.ok_or_else(|| Invalid::new(field, "it is missing"));
    let mut episode = NewEpisode::new(required("memory")?).key(format!("{}:{}", Format::Mem0, required("id")?));
    episode.metadata = match fields.take("metadata") {
        Some(Value::Object(metadata)) => metadata,
        Some(other) => return Err(fields::wrong_type("metadata", &other, "an object")),
        None => Metadata::new(),
    };
    episode = fields.name("agent_id")?.into_iter().fold(episode, NewEpisode::agent);
    // A run's memories are no conversation, so they get no session.
    episode = fields.name("run_id")?.into_iter().fold(episode, |episode, run| episode.metadata(Episode::RUN, run));
    // Only a message that was stored as it came has a role.
    match fields.name("role")? {
        Some(role) => (episode.role, episode.speaker) = (Some(role.parse()?), fields.name("actor_id")?),
        None if fields.name("attributed_to")?.is_some_and(|it| it == "assistant") => {
            episode.role = Some(Role::Assistant)
        }
        None => episode = episode.metadata(Episode::DISTILLED_BY, Format::Mem0.as_str()),
    }
    let created = fields.time()?;
    episode.time = fields.take("updated_at").map(|it| fields::time(&it)).transpose()?.flatten().or(created);
    episode.expires = fields.name("expiration_date")?.map(|day| Time::parse_inclusive_end(&day)).transpose()?;
    let user = fields.name("user_id")?.map(|user| user.parse()).transpose()?;
    for (name, value) in fields.0.into_iter().filter(|(name, value)| !value.is_null() && !DERIVED.contains(&&**name)) {
        episode.metadata.entry(name).or_insert(value);
    }
    let revises = if episode.time.is_some() { Revises::IfLater } else { Revises::Always };
    Ok(Found { given: Given { revises, ..Given::of(&episode) }, user, ..episode.into() })
}
