use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Invalid;
use crate::invalid::excerpt;

/// What sort of thing a fact says, which decides how it can end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FactKind {
    /// A value in a named slot, which ends when the slot's rules say so.
    #[default]
    Attribute,
    /// Anything else that holds until a later claim replaces it.
    State,
    /// Something that happened. Nothing that is said later ends it.
    Event,
    /// Something intended, until it is done or dropped, or its date passes.
    Plan,
    /// How the listener is to behave, until that is revoked or replaced.
    Instruction,
    /// A choice that was made, until it is reversed.
    Decision,
}

impl FactKind {
    /// Every kind.
    pub const ALL: [Self; 6] =
        [Self::Attribute, Self::State, Self::Event, Self::Plan, Self::Instruction, Self::Decision];

    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Attribute => "attribute",
            Self::State => "state",
            Self::Event => "event",
            Self::Plan => "plan",
            Self::Instruction => "instruction",
            Self::Decision => "decision",
        }
    }

    /// Whether it is a value in a slot. Every other kind is a sentence.
    pub fn is_attribute(&self) -> bool {
        *self == Self::Attribute
    }
}

impl fmt::Display for FactKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for FactKind {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        Self::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            Invalid::new("kind", format!("{} is none of {}", excerpt(name), Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}
