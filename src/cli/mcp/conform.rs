//! Bringing a call's arguments into the form that its tool's schema gives, wherever it is plain what they mean.
//!
//! Models fill optional fields with blanks, quote numbers and guess at names, and clients add fields of their own.

use annals::{Time, UserMemory};
use rmcp::model::{JsonObject, Tool};
use serde_json::Value;

use super::place::EVERY_WING;
use super::reply::Refusal;

/// What clients add to every call, or have their models add. So is any name that starts with an underscore.
const CLIENTS_OWN: &str = "wait_for_previous description explanation reason reasoning thought intent task_progress \
    tool_action tool_summary tool_call_id request_heartbeat random_string";

/// What a write may lose and still mean the same.
const LABELS: &str = "category confidence importance priority source tags";

/// What a note cannot be saved without, and `remember` does not take.
const CONDITIONS: &str = "dry_run date time timestamp since until valid_from valid_to expires_at ttl";

/// Fields, and the other names that models give them. Case and underscores never count.
const SYNONYMS: [(&str, &str); 20] = [
    ("filter", "filters where"),
    ("query", "q question text search"),
    ("text", "content note memory rule"),
    ("limit", "k top_k n_results max_results count"),
    ("budget", "max_tokens"),
    ("wing", "project"),
    ("room", "topic"),
    ("role", "roles"),
    ("session", "session_id"),
    ("since", "after from start start_date start_time from_date date_from valid_from valid_at"),
    ("until", "before to end end_date end_time to_date date_to valid_to valid_until invalid_at"),
    ("as_of", "at date time valid_at"),
    ("time", "at date until end_date ended_at valid_to"),
    ("about", "entity subject"),
    ("id", "episode_id fact_id"),
    ("episodes", "id ids episode episode_id episode_ids"),
    ("fact", "fact_id"),
    ("file", "path file_path"),
    ("quote", "evidence user_words"),
    ("reverses", "replaces supersedes"),
];

const MICROS_A_DAY: i64 = 86_400_000_000;

/// A call's arguments as its tool takes them.
#[derive(Default)]
pub struct Conformed {
    pub arguments: JsonObject,
    /// The names of those that the tool does not have, of which the model should be told.
    pub ignored: Vec<String>,
}

/// What cannot be understood is left as it is, for the tool to refuse.
///
/// An unknown argument is ignored only where it cannot change what is written or erased.
pub fn conform(tool: &Tool, memory: &UserMemory, given: JsonObject) -> Result<Conformed, Refusal> {
    let (user, now) = (memory.id(), memory.local_time(Time::now()));
    let none = JsonObject::new();
    let fields = tool.input_schema.get("properties").and_then(Value::as_object).unwrap_or(&none);
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    let hints = tool.annotations.clone().unwrap_or_default();
    let (only_reads, is_destructive) = (hints.read_only_hint == Some(true), hints.destructive_hint == Some(true));
    let may_ignore = |name: &str| match &*tool.name {
        "remember" => !is_among(name, CONDITIONS),
        _ => only_reads || (!is_destructive && is_among(name, LABELS)),
    };

    // A field under its own name comes before any other name for it.
    let mut given = Vec::from_iter(with_day_as_span(unwrapped(given, fields), fields));
    given.sort_by_key(|(name, _)| !fields.contains_key(name));
    let mut conformed = Conformed::default();
    for (name, value) in given {
        match field_named(&name, fields).filter(|(field, _)| !conformed.arguments.contains_key(*field)) {
            Some((field, schema)) => {
                let is_required = required.is_some_and(|names| names.iter().any(|name| name == field));
                let value = match value {
                    value if is_required => Some(typed(field, schema, value)),
                    // `false` says "none". `true` names nothing, so the tool refuses it.
                    Value::Bool(is_set) if schema["type"] != "boolean" => is_set.then_some(value),
                    // A decision, a fix or a preference is a note.
                    value if tool.name == "remember" && field == "kind" => {
                        Some(typed(field, schema, value)).filter(|kind| kind == "diary" || kind == "quote")
                    }
                    value => optional(field, typed(field, schema, value), only_reads, now),
                };
                conformed.arguments.extend(value.map(|value| (field.clone(), value)));
            }
            None if is_blank(&value) || name.starts_with('_') || is_among(&name, CLIENTS_OWN) => {}
            None if is_among(&name, "user user_id") && value == user.as_str() => {}
            None if is_among(&name, "user user_id") => {
                return Err(Refusal(format!("these tools act for the user {user} alone; leave `{name}` out")));
            }
            None if may_ignore(&name) => conformed.ignored.push(name),
            None => {
                let known = fields.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(Refusal(format!(
                    "nothing was changed, since `{name}` is not understood; give only {known}"
                )));
            }
        }
    }
    // A filter on wings is a request for them.
    if conformed.arguments.get("filter").is_some_and(names_wings) {
        conformed.arguments.entry("wing").or_insert(EVERY_WING.into());
    }
    Ok(conformed)
}

/// The day of a listing of sessions is the time from its start to its end.
fn with_day_as_span(mut given: JsonObject, fields: &JsonObject) -> JsonObject {
    if fields.contains_key("branch")
        && let Some(day) = given.shift_remove("day").or_else(|| given.shift_remove("date"))
    {
        for end in ["since", "until"] {
            given.entry(end).or_insert(day.clone());
        }
    }
    given
}

fn names_wings(filter: &Value) -> bool {
    let is_required = |all: &Value| all.as_array().is_some_and(|all| all.iter().any(names_wings));
    let is_in_each = |any: &Value| any.as_array().is_some_and(|any| !any.is_empty() && any.iter().all(names_wings));
    !is_blank(&filter["wing"]) || is_required(&filter["$and"]) || is_in_each(&filter["$or"])
}

/// Some adapters send `{"kwargs": …}` or the like, with the arguments inside as an object or as its JSON.
fn unwrapped(given: JsonObject, fields: &JsonObject) -> JsonObject {
    let only = given.iter().next().filter(|(name, _)| given.len() == 1 && field_named(name, fields).is_none());
    let wrapped = only.filter(|(name, _)| is_among(name, "arguments args kwargs input params parameters"));
    match wrapped.map(|(_, value)| parsed(value.clone())) {
        Some(Value::Object(inner)) => inner,
        _ => given,
    }
}

fn field_named<'a>(name: &str, fields: &'a JsonObject) -> Option<(&'a String, &'a Value)> {
    let is_synonym_of = |field: &str| SYNONYMS.iter().any(|&(own, others)| own == field && is_among(name, others));
    fields
        .iter()
        .find(|(field, _)| is_among(name, field))
        .or_else(|| fields.iter().find(|(field, _)| is_synonym_of(field)))
}

fn is_among(name: &str, names: &str) -> bool {
    let letters = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    names.split_whitespace().any(|other| letters(other) == letters(name))
}

/// A value as the type that its field has.
fn typed(field: &str, schema: &Value, value: Value) -> Value {
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("integer", value) => match parsed(value) {
            Value::Number(number) => {
                number.as_f64().filter(|&it| it >= 0.0).map_or(number.into(), |it| (it as u64).into())
            }
            value => value,
        },
        ("boolean", value) => match plain(&value).trim().to_lowercase().as_str() {
            "true" | "yes" | "1" => true.into(),
            "false" | "no" | "0" => false.into(),
            _ => value,
        },
        ("object", value) => parsed(value),
        // A short id may be all digits.
        ("array", value) => {
            match Some(parsed(value.clone())).filter(|it| !it.is_number()).unwrap_or(plain(&value).into()) {
                Value::String(text) if !is_blank(&text.as_str().into()) => text.split(',').map(str::trim).collect(),
                Value::Array(items) => items.into_iter().filter(|item| !is_blank(item)).collect(),
                value => value,
            }
        }
        (_, Value::Array(items)) if items.len() == 1 || ["query", "role"].contains(&field) => {
            typed(field, schema, items.iter().map(plain).collect::<Vec<_>>().join(", ").into())
        }
        (_, Value::String(word)) if schema.get("enum").is_some() => word.trim().to_lowercase().into(),
        (_, value @ (Value::Number(_) | Value::Bool(_))) => value.to_string().into(),
        (_, value) => value,
    }
}

/// An optional field's value, unless it stands for the default.
fn optional(field: &str, value: Value, only_reads: bool, now: Time) -> Option<Value> {
    match (field, plain(&value).trim().to_lowercase().as_str()) {
        _ if is_blank(&value) => None,
        ("limit" | "budget", "0" | "-1") | ("role", "any" | "all") => None,
        ("room" | "session" | "role" | "about", "*") if only_reads => None,
        // The start of today may be before the fact that is being replaced or ended.
        ("since" | "time", "now" | "today") if !only_reads => None,
        ("since" | "time", words) => Some(span_of(words, now).map_or(value, |[first, _]| first.into())),
        ("until" | "as_of", words) => Some(span_of(words, now).map_or(value, |[_, last]| last.into())),
        _ => Some(value),
    }
}

/// The first and last of the times that `words` name, if they are "now", "today", "yesterday", a year or a month.
fn span_of(words: &str, now: Time) -> Option<[String; 2]> {
    let is_a_time = |text: &String| text.parse::<Time>().is_ok();
    let yesterday = Time::from_unix_micros(now.unix_micros() - MICROS_A_DAY, now.offset_seconds()).ok()?;
    let both = |time: String| [time.clone(), time];
    let span = match (words, words.len()) {
        ("now", _) => both(now.to_string()),
        ("today", _) => both(now.date().to_string()),
        ("yesterday", _) => both(yesterday.date().to_string()),
        (year, 4) => [format!("{year}-01-01"), format!("{year}-12-31")],
        (month, 7) => [format!("{month}-01"), (28..=31).map(|day| format!("{month}-{day}")).rfind(is_a_time)?],
        _ => return None,
    };
    span.iter().all(is_a_time).then_some(span)
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => ["", "null", "None", "undefined"].contains(&text.trim()),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The JSON in a string, if it holds any.
fn parsed(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

/// A string without its quotes, or anything else as JSON.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
