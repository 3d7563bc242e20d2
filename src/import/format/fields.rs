//! The fields of a record that a person or a script may have written, where a wrong value is worth an error.

use annals_schemas::{Invalid, Metadata, Time};
use serde::Deserialize;
use serde_json::Value;

/// The names under which a record gives its time.
pub(super) const TIME: [&str; 4] = ["time", "timestamp", "created_at", "date"];

/// Looks a field up in any letter case. Null is the same as absent.
pub(super) fn get<'a>(record: &'a Value, name: &str) -> Option<&'a Value> {
    let mut fields = record.as_object()?.iter();
    fields.find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null()).map(|(_, value)| value)
}

/// The fields of a record that have yet to be taken.
pub(super) struct Fields(pub Metadata);

impl Fields {
    pub fn of(record: Value) -> Result<Self, Invalid> {
        match record {
            Value::Object(fields) => Ok(Self(fields)),
            other => Err(wrong_type("record", &other, "an object")),
        }
    }

    /// Takes a field, in any letter case. Null is the same as absent.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        let key = self.0.keys().find(|key| key.eq_ignore_ascii_case(name))?.clone();
        self.0.shift_remove(&key).filter(|value| !value.is_null())
    }

    /// Takes a name or an id, trimmed. A number is its digits, and a blank is the same as absent.
    pub fn name(&mut self, field: &'static str) -> Result<Option<String>, Invalid> {
        self.take(field).map_or(Ok(None), |value| name(field, &value))
    }

    pub fn time(&mut self) -> Result<Option<Time>, Invalid> {
        TIME.iter().find_map(|name| self.take(name)).map_or(Ok(None), |value| time(&value))
    }
}

pub(super) fn name(field: &'static str, value: &Value) -> Result<Option<String>, Invalid> {
    match value {
        Value::String(name) => Ok(Some(name.trim().to_owned()).filter(|name| !name.is_empty())),
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Err(wrong_type(field, other, "a string")),
    }
}

pub(super) fn time(value: &Value) -> Result<Option<Time>, Invalid> {
    name("time", value)?.map(|time| time.parse()).transpose()
}

pub(super) fn numbers(field: &'static str, value: &Value) -> Result<Vec<f32>, Invalid> {
    Vec::deserialize(value).map_err(|_| Invalid::new(field, "it must be an array of numbers"))
}

pub(super) fn wrong_type(field: &'static str, value: &Value, wanted: &str) -> Invalid {
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    };
    Invalid::new(field, format!("it is {found}, and must be {wanted}"))
}
