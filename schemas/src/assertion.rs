use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_NAME_BYTES, check_line, check_name};
use crate::{Invalid, Time};

/// One claim about the world, as the log keeps it. Facts and their timelines are computed from these.
///
/// Subject, predicate, qualifier and wing name a *slot*; the object is a value in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assertion {
    /// Who or what it is about. "I" is the speaker's name, or [`Assertion::USER`] if there is none.
    pub subject: String,
    /// The relation, in snake case, such as `lives_in`.
    pub predicate: String,
    /// The value.
    pub object: String,
    /// Narrows the slot: `uses` for a `database` is another slot than `uses` for a `web framework`.
    pub qualifier: Option<String>,
    /// The project that the fact belongs to, if it is a project's.
    pub wing: Option<String>,
    /// What is claimed of the value.
    pub stance: Stance,
    /// Whether the slot takes one value, so that this one ends the one before.
    pub exclusive: bool,
    /// When the claim took effect.
    pub time: Time,
    /// The words of the source that make the claim.
    pub quote: Option<String>,
    /// From 0 to 1.
    pub confidence: f32,
}

impl Assertion {
    /// The subject of what a user with no speaker's name says of themselves.
    pub const USER: &str = "user";

    /// A relation as predicates spell it: `Lives In` is `lives_in`.
    pub fn predicate_named(name: &str) -> String {
        let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("_").to_lowercase()
    }

    /// Checks that each part is one short, printable line.
    pub fn validate(&self) -> Result<(), Invalid> {
        check_line("subject", &self.subject, MAX_NAME_BYTES)?;
        check_line("predicate", &self.predicate, MAX_NAME_BYTES)?;
        check_line("object", &self.object, MAX_NAME_BYTES)?;
        self.qualifier.iter().try_for_each(|qualifier| check_line("qualifier", qualifier, MAX_NAME_BYTES))?;
        self.wing.iter().try_for_each(|wing| check_name("wing", wing))
    }
}

/// What an assertion claims of its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    /// It is true from the assertion's time.
    Holds,
    /// It stopped being true at the assertion's time.
    Ended,
    /// It was never true. Only a person says this, of the fact that was asserted or held at the assertion's time.
    Retracted,
}

/// Who stands behind an assertion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[non_exhaustive]
pub enum Origin {
    /// A model read it in an episode.
    Extracted {
        /// The extractor's identity, with its model.
        by: String,
    },
    /// A person stated it, which outranks any model.
    Stated,
    /// It came from another tool's graph.
    Imported {
        /// That tool.
        from: String,
    },
    /// A model read it in an episode that retention has since erased.
    Kept,
}
