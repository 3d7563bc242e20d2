//! What an episode is indexed under.

use annals_schemas::Episode;
use serde_json::Value;

use super::analysis;
use crate::digest::Digest;

/// Calls `emit` with each term of an episode: those of its speaker and text, and one for each value in its metadata.
pub(super) fn of_episode(episode: &Episode, emit: &mut dyn FnMut(&str)) {
    if let Some(speaker) = &episode.speaker {
        analysis::terms(speaker, emit);
    }
    analysis::terms(&episode.text, emit);
    for (key, value) in &episode.metadata {
        of_metadata(key, value, emit);
    }
}

/// The term of episodes whose metadata has `value` at `key`.
///
/// Dots in a key reach into objects, an array matches by any item, and other values match as JSON spells them.
pub(crate) fn metadata_term(key: &str, value: &str) -> String {
    format!("={}", Digest::of(format!("{key}\0{value}")))
}

fn of_metadata(key: &str, value: &Value, emit: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => emit(&metadata_term(key, text)),
        Value::Array(items) => items.iter().for_each(|item| of_metadata(key, item, emit)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, item)| of_metadata(&format!("{key}.{name}"), item, emit))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => emit(&metadata_term(key, &value.to_string())),
    }
}
