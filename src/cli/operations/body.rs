//! Reads a request's JSON object, whatever its `Content-Type` says.

use std::borrow::Cow;
use std::sync::LazyLock;

use annals::UserId;
use regex::bytes::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::{Error, Result};

// The request of an operation that needs nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// No body is an empty object. Any object may name its `user`, who must be the one that it acts for.
pub fn parse<T: DeserializeOwned>(user: &UserId, body: &[u8]) -> Result<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let body = whole_characters(if body.is_empty() { b"{}" } else { body });
    let not_an_object = |cause| Error::Malformed(format!("the body is not a JSON object: {cause}"));
    let mut fields: Map<String, Value> = serde_json::from_slice(&body).map_err(not_an_object)?;
    confirm(user, typed::<Option<UserId>>(fields.shift_remove("user").unwrap_or_default())?.as_ref())?;
    typed(fields.into())
}

/// Refuses a request that says that it is another user's.
pub fn confirm(user: &UserId, named: Option<&UserId>) -> Result<()> {
    match named {
        Some(named) if named != user => Err(Error::OtherUser { user: user.clone(), named: named.clone() }),
        _ => Ok(()),
    }
}

/// A refusal names the field by its path, such as `episodes[2].time`.
fn typed<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|cause| Error::Malformed(cause.to_string()))
}

/// Replaces half of a surrogate pair with U+FFFD. JavaScript sends one when a string was cut inside an emoji.
fn whole_characters(json: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[dD][89a-fA-F][[:xdigit:]]{2}",
        )
        .ok()
    });
    const REPLACEMENT: &[u8] = br"\ufffd";
    let mend = |escape: &Captures| if escape[0].len() == REPLACEMENT.len() { REPLACEMENT } else { &escape[0] }.to_vec();
    ESCAPE.as_ref().map_or(json.into(), |escape| escape.replace_all(json, mend))
}
