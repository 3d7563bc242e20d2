//! Requests that are the same as a command's flags and as a JSON object, and how each is put to the library.
//!
//! A field's doc comment is both its flag's help and its description in the OpenAPI document.

mod context;
mod facts;
mod log;
mod search;

use std::str::FromStr;

use annals::{Invalid, Time};
use schemars::JsonSchema;
use serde::Deserialize;

pub use context::Context;
pub use facts::{FactList, Facts, Graph};
pub use log::Log;
pub use search::{Answer, Piece, Search};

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
