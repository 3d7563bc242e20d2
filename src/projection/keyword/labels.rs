//! The terms by which filters find an episode's speaker and metadata. Each starts with `=`, as no word's does.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::Range;

use annals_schemas::name::normal;
use annals_schemas::{Episode, Time};
use serde_json::Value;

use crate::digest::Digest;

/// A number or a time, in a form that sorts as it does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Measure {
    /// Only measures of one scale compare.
    pub scale: char,
    rank: u64,
}

const SIGN: u64 = 1 << 63;

impl Measure {
    pub fn of_number(number: f64) -> Self {
        // Adding zero makes -0 into 0.
        let bits = (number + 0.0).to_bits();
        Self { scale: 'n', rank: if bits & SIGN == 0 { bits | SIGN } else { !bits } }
    }

    pub fn of_time(time: Time) -> Self {
        Self { scale: 't', rank: time.unix_micros().cast_unsigned() ^ SIGN }
    }

    /// That of a number, or of a time that starts as in ISO 8601.
    fn of_text(text: &str) -> Option<Self> {
        let time = || text.as_bytes().get(4).filter(|&&byte| byte == b'-').and_then(|_| text.parse().ok());
        let number = text.parse().ok().filter(|&number| f64::is_finite(number));
        number.map(Self::of_number).or_else(|| time().map(Self::of_time))
    }

    fn term(self, name: &str) -> String {
        format!("{}{}{:016x}", key(name), self.scale, self.rank)
    }
}

pub(super) fn of_episode(episode: &Episode, emit: &mut dyn FnMut(&str)) {
    episode.speaker.iter().for_each(|name| emit(&speaker(name)));
    episode.metadata.iter().for_each(|(name, json)| of_metadata(name, json, emit));
}

pub(crate) fn speaker(name: &str) -> String {
    format!("=s{}", Digest::of(normal(name)))
}

/// The term of episodes whose metadata has anything at `name`.
pub(crate) fn key(name: &str) -> String {
    format!("=k{}", Digest::of(name))
}

/// The term of episodes whose metadata has `text` at `name`.
pub(crate) fn value(name: &str, text: &str) -> String {
    format!("=v{}", Digest::of(format!("{name}\0{text}")))
}

/// The terms of episodes whose metadata has a measure between these at `name`.
pub(crate) fn range(name: &str, from: Bound<Measure>, to: Bound<Measure>) -> Range<String> {
    let scale = match (from, to) {
        (Included(it) | Excluded(it), _) | (_, Included(it) | Excluded(it)) => it.scale,
        (Unbounded, Unbounded) => Measure::of_number(0.0).scale,
    };
    let just_after = |measure: Measure| measure.term(name) + "~";
    let start = match from {
        Included(measure) => measure.term(name),
        Excluded(measure) => just_after(measure),
        Unbounded => Measure { scale, rank: 0 }.term(name),
    };
    start..match to {
        Included(measure) => just_after(measure),
        Excluded(measure) => measure.term(name),
        Unbounded => just_after(Measure { scale, rank: u64::MAX }),
    }
}

/// Dots in a name reach into objects, an array matches by any item, and other values match as JSON spells them.
fn of_metadata(name: &str, json: &Value, emit: &mut dyn FnMut(&str)) {
    emit(&key(name));
    let text = match json {
        Value::Array(items) => return items.iter().for_each(|item| of_metadata(name, item, emit)),
        Value::Object(fields) => {
            return fields.iter().for_each(|(field, item)| of_metadata(&format!("{name}.{field}"), item, emit));
        }
        Value::String(text) => text,
        plain => &plain.to_string(),
    };
    emit(&value(name, text));
    Measure::of_text(text).iter().for_each(|measure| emit(&measure.term(name)));
}
