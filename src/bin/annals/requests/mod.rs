//! Requests that are the same as a command's flags and as a JSON object, and how each is put to the library.
//!
//! A field's doc comment is both its flag's help and its description in the OpenAPI document.

mod context;
mod facts;
mod filters;
mod log;
mod search;
mod sessions;

use std::str::FromStr;

use annals::{Invalid, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub use context::Context;
pub use facts::{FactList, Facts, Graph};
pub use log::Log;
pub use search::{Answer, Piece, Search};
pub use sessions::Sessions;

/// A time at which something ends, so that a plain date includes its day.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, example = &"2024-03-05")]
pub struct EndTime(pub Time);

impl FromStr for EndTime {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Time::parse_inclusive_end(text).map(Self)
    }
}

impl TryFrom<String> for EndTime {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

/// Reads a filter, of which a blank one is none. Clients that a model drives fill optional fields that way.
fn unless_blank<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(json)?.filter(|name| !name.trim().is_empty()))
}
