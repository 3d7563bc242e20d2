//! Takes secrets out of text before it reaches the log.
//!
//! A secret is known by its own [shape](shapes), by the [name](names) that it is given or by its place in a
//! [command](commands), never by looking random alone: commit hashes and UUIDs are what people search for.

mod claim;
mod commands;
mod names;
pub(crate) mod private;
mod shapes;
mod typed;
mod values;
mod words;

use std::ops::Range;

use annals_schemas::Metadata;
use serde_json::Value;

use claim::Claim;
pub(crate) use typed::TypedSecrets;
use values::{Setting, is_secret};
use words::MARK;

/// Replaces each secret in `text` with [`MARK`], and returns how many there were.
pub(crate) fn redact(text: &mut String) -> usize {
    replace(text, |_| MARK.to_owned())
}

/// As [`redact`], for every value in a JSON object, where a field's name may say that its value is a secret.
pub(crate) fn redact_fields(fields: &mut Metadata) -> usize {
    // As in `{"name": "DB_PASSWORD", "value": …}`.
    let label = ["name", "key"].iter().find_map(|field| fields.get(*field)?.as_str()).map(str::to_owned);
    let each = fields.iter_mut().map(|(name, value)| {
        redact_field(label.as_ref().filter(|_| name.eq_ignore_ascii_case("value")).unwrap_or(name), value)
    });
    each.sum()
}

/// As [`redact`], for a fact's object, which its predicate or qualifier may say is a secret.
pub(crate) fn redact_object(object: &mut String, predicate: &str, qualifier: Option<&str>) -> usize {
    let setting = |claim| if claim == Claim::Password { Setting::Field } else { Setting::Bare };
    let mut claims = qualifier.into_iter().chain([predicate]).filter_map(Claim::of);
    if !claims.any(|claim| is_secret(claim, setting(claim), object)) {
        return redact(object);
    }
    MARK.clone_into(object);
    1
}

fn redact_field(name: &str, value: &mut Value) -> usize {
    let is_named = |value: &str| Claim::of(name).is_some_and(|claim| is_secret(claim, Setting::Field, value));
    let is_secret = match value {
        Value::Array(items) => return items.iter_mut().map(|item| redact_field(name, item)).sum(),
        Value::Object(fields) => return redact_fields(fields),
        Value::String(text) if !is_named(text) => return redact(text),
        Value::String(_) => true,
        Value::Number(number) => is_named(&number.to_string()),
        Value::Bool(_) | Value::Null => false,
    };
    if is_secret {
        *value = MARK.into();
    }
    is_secret.into()
}

/// As [`redact`], but every line keeps its number.
pub(crate) fn redact_keeping_lines(text: &mut String) -> usize {
    replace(text, |secret| MARK.chars().chain(secret.chars().filter(|&c| c == '\n')).collect())
}

/// What failed a check may have hidden a secret that shows once its neighbour is gone, so this looks again. The limit
/// keeps the time linear.
fn replace(text: &mut String, replacement: impl Fn(&str) -> String) -> usize {
    (0..4).map(|_| replace_once(text, &replacement)).take_while(|&count| count > 0).sum()
}

fn replace_once(text: &mut String, replacement: impl Fn(&str) -> String) -> usize {
    let secrets = secrets(text);
    splice(text, &secrets, replacement);
    secrets.len()
}

/// Replaces `parts` of a text, which are in order and do not overlap.
pub(crate) fn splice(text: &mut String, parts: &[Range<usize>], replacement: impl Fn(&str) -> String) {
    if !parts.is_empty() {
        let (mut spliced, mut copied) = (String::with_capacity(text.len()), 0);
        for part in parts {
            spliced.push_str(&text[copied..part.start]);
            spliced.push_str(&replacement(&text[part.clone()]));
            copied = part.end;
        }
        *text = spliced + &text[copied..];
    }
}

/// The places of the secrets, in order. Those that overlap are one.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = shapes::find(text);
    secrets.extend(names::find(text));
    secrets.extend(commands::find(text));
    secrets.sort_by_key(|secret| secret.start);
    secrets.dedup_by(|next, secret| {
        let overlaps = next.start <= secret.end;
        secret.end = if overlaps { secret.end.max(next.end) } else { secret.end };
        overlaps
    });
    secrets
}

#[cfg(test)]
mod tests;
