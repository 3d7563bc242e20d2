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

use annals::limits::check_name;
use annals::{Invalid, NewEpisode, Time};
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

/// Gives a new episode to an agent and a run, where those are named.
pub fn for_agent(new: NewEpisode, agent: Option<String>, run: Option<String>) -> Result<NewEpisode, Invalid> {
    agent.iter().try_for_each(|agent| check_name("agent", agent))?;
    run.iter().try_for_each(|run| check_name("run", run))?;
    Ok(run.into_iter().fold(agent.into_iter().fold(new, NewEpisode::agent), NewEpisode::run))
}

/// Reads a filter, of which a blank one is none. Clients that a model drives fill optional fields that way.
fn unless_blank<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(json)?.filter(|name| !name.trim().is_empty()))
}
