//! A filter's JSON form, which follows MongoDB's, as Pinecone's and Chroma's do.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use annals_schemas::{Invalid, Time};
use serde_json::Value;

use super::condition::{Condition, Label};
use crate::projection::keyword::Measure;

type Result<T> = std::result::Result<T, Invalid>;

/// What the names in a filter may stand for.
#[derive(Clone, Copy)]
pub(super) enum Names {
    Any,
    Metadata,
}

#[derive(Clone, Copy)]
enum Field<'a> {
    Label(Label),
    Role,
    Time,
    Metadata(&'a str),
}

/// The conditions of an object, all of which must hold.
pub(super) fn conditions(json: &Value, names: Names) -> Result<Vec<Condition>> {
    let fields = json.as_object().ok_or_else(|| refusal(r#"write an object, such as {"priority": {"$gte": 3}}"#))?;
    let all = |json: &Value| conditions(json, names).map(Condition::All);
    let condition = |(name, value): (&String, &Value)| {
        let each = || match value {
            Value::Array(items) if !items.is_empty() => items.iter().map(all).collect(),
            _ => Err(refusal(format!("{name} takes a list of filters"))),
        };
        match name.as_str() {
            "$and" | "AND" => each().map(Condition::All),
            "$or" | "OR" => each().map(Condition::Any),
            "$not" | "NOT" if value.is_object() => Ok(!all(value)?),
            "$not" | "NOT" | "$nor" => Ok(!Condition::Any(each()?)),
            _ if name.starts_with('$') && matches!(names, Names::Any) => {
                Err(refusal(format!("{name:.60?} is not $and, $or or $not; write metadata.{name:.60} for a key")))
            }
            _ => Field::named(name, names).test(value),
        }
    };
    fields.iter().map(condition).collect()
}

impl<'a> Field<'a> {
    fn named(name: &'a str, names: Names) -> Self {
        match (names, name) {
            (Names::Metadata, _) => Self::Metadata(name),
            (_, "wing") => Self::Label(Label::Wing),
            (_, "room") => Self::Label(Label::Room),
            (_, "session") => Self::Label(Label::Session),
            (_, "speaker") => Self::Label(Label::Speaker),
            (_, "role") => Self::Role,
            (_, "time") => Self::Time,
            _ => Self::Metadata(name.strip_prefix("metadata.").unwrap_or(name)),
        }
    }

    /// From a value, a list of values, or an object of operators.
    fn test(self, json: &Value) -> Result<Condition> {
        let Value::Object(operators) = json else { return self.one_of(json) };
        let (mut all, mut range) = (Vec::new(), (Unbounded, Unbounded));
        for (operator, value) in operators {
            match (operator.strip_prefix('$').unwrap_or(operator), self) {
                ("eq" | "in", _) => all.push(self.one_of(value)?),
                ("ne" | "nin", _) => all.push(!self.one_of(value)?),
                ("not", _) => all.push(!self.test(value)?),
                ("exists", _) => {
                    let is_wanted = value.as_bool().ok_or_else(|| refusal("$exists takes true or false"))?;
                    all.push(if is_wanted { self.present() } else { !self.present() });
                }
                ("gte", Self::Time) => all.push(Condition::Since(start(value)?)),
                ("lt", Self::Time) => all.push(!Condition::Since(start(value)?)),
                ("lte", Self::Time) => all.push(Condition::Until(end(value)?)),
                ("gt", Self::Time) => all.push(!Condition::Until(end(value)?)),
                ("gte", Self::Metadata(_)) => range.0 = Included(measure(value, start)?),
                ("gt", Self::Metadata(_)) => range.0 = Excluded(measure(value, end)?),
                ("lte", Self::Metadata(_)) => range.1 = Included(measure(value, end)?),
                ("lt", Self::Metadata(_)) => range.1 = Excluded(measure(value, start)?),
                ("gte" | "gt" | "lte" | "lt", _) => return Err(refusal("only time and metadata have ranges")),
                _ => {
                    let known = "$eq, $ne, $in, $nin, $gt, $gte, $lt, $lte, $exists or $not";
                    return Err(refusal(format!("{operator:.60?} is not {known}; dots in a key reach deeper")));
                }
            }
        }
        match (self, range) {
            (Self::Metadata(key), (from, to)) if range != (Unbounded, Unbounded) => all.push(within(key, from, to)?),
            _ if all.is_empty() => return Err(refusal("a field needs a value or an operator")),
            _ => {}
        }
        Ok(Condition::All(all))
    }

    fn one_of(self, json: &Value) -> Result<Condition> {
        let values = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice).iter();
        Ok(match self {
            Self::Label(_) if json.is_null() => !self.present(),
            Self::Label(label) => Condition::Named(label, values.map(text).collect::<Result<_>>()?),
            Self::Role => Condition::Roles(values.map(|it| text(it)?.parse()).collect::<Result<_>>()?),
            Self::Time => {
                let during = |it| Ok(Condition::All(vec![Condition::Since(start(it)?), Condition::Until(end(it)?)]));
                Condition::Any(values.map(during).collect::<Result<_>>()?)
            }
            Self::Metadata(key) => Condition::Equal(key.to_owned(), values.map(text).collect::<Result<_>>()?),
        })
    }

    fn present(self) -> Condition {
        match self {
            Self::Label(label) => Condition::Labelled(label),
            Self::Role | Self::Time => Condition::All(Vec::new()),
            Self::Metadata(key) => Condition::Present(key.to_owned()),
        }
    }
}

fn within(key: &str, from: Bound<Measure>, to: Bound<Measure>) -> Result<Condition> {
    match (from, to) {
        (Included(from) | Excluded(from), Included(to) | Excluded(to)) if from.scale != to.scale => {
            Err(refusal("a range runs between two numbers or two times"))
        }
        _ => Ok(Condition::Within(key.to_owned(), from, to)),
    }
}

fn text(json: &Value) -> Result<String> {
    match json {
        Value::String(text) => Ok(text.clone()),
        Value::Array(_) | Value::Object(_) => Err(refusal("give plain values; dots in a key reach deeper")),
        plain => Ok(plain.to_string()),
    }
}

/// A plain date is its first moment.
fn start(json: &Value) -> Result<Time> {
    text(json)?.parse()
}

/// A plain date is its last moment.
fn end(json: &Value) -> Result<Time> {
    Time::parse_inclusive_end(&text(json)?)
}

fn measure(json: &Value, time: fn(&Value) -> Result<Time>) -> Result<Measure> {
    let neither = |_| refusal(format!("a range ends at a number or a time, and {:.60} is neither", json.to_string()));
    match text(json)?.parse() {
        Ok(number) if f64::is_finite(number) => Ok(Measure::of_number(number)),
        _ => time(json).map(Measure::of_time).map_err(neither),
    }
}

fn refusal(cause: impl Into<String>) -> Invalid {
    Invalid::new("filter", cause)
}
