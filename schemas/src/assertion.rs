use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_NAME_BYTES, MAX_SENTENCE_BYTES, check_line, check_name};
use crate::{EpisodeId, FactId, FactKind, Invalid, Time};

/// One claim about the world, as the log keeps it. Facts and their timelines are computed from these.
///
/// In an attribute, subject, predicate, qualifier and wing name a *slot*, and the object is a value in it. Any other
/// kind is its `text`, of which the predicate and the object are only the verb and what follows it.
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
    /// What sort of claim it is.
    #[serde(default, skip_serializing_if = "FactKind::is_attribute")]
    pub kind: FactKind,
    /// The person's own clause, made to stand alone. An attribute has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// When a plan's date has passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapses: Option<Time>,
    /// The people, places and things that the text names, besides its subject.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entities: Vec<String>,
    /// Each relation that it gives a name to, such as `user's sister`, with that name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub introduces: BTreeMap<String, String>,
    /// The earlier turns that it has words from. It goes when any of them is forgotten.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub draws_on: Vec<EpisodeId>,
    /// The id that its fact already has, where its own parts would give another, or where it ends that fact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeps_id: Option<FactId>,
    /// What links already call it, where its episode's id and its words would now give another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeps_key: Option<String>,
    /// How it bears on claims that were read before it, whether they were said earlier or later.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

/// A verdict on two claims of one matter. The one that was read second holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    /// What this claim is to the other.
    pub relation: Relation,
    /// A hash of the other's words and of its episode's random id, so it tells nothing once that is forgotten.
    pub claim: String,
}

/// What one claim is to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// One says nothing that the other does not, so they are one fact.
    Repeats,
    /// It puts the other out of date.
    Replaces,
    /// The other puts it out of date.
    ReplacedBy,
}

impl Assertion {
    /// The subject of what a user with no speaker's name says of themselves.
    pub const USER: &str = "user";

    /// That a value holds in a slot from `time`, beside any others, with full confidence.
    pub fn new(
        subject: impl Into<String>,
        predicate: impl Into<String>,
        object: impl Into<String>,
        time: Time,
    ) -> Self {
        Self {
            subject: subject.into(),
            predicate: predicate.into(),
            object: object.into(),
            qualifier: None,
            wing: None,
            stance: Stance::Holds,
            exclusive: false,
            time,
            quote: None,
            confidence: 1.0,
            kind: FactKind::Attribute,
            text: None,
            lapses: None,
            entities: Vec::new(),
            introduces: BTreeMap::new(),
            draws_on: Vec::new(),
            keeps_id: None,
            keeps_key: None,
            links: Vec::new(),
        }
    }

    /// It as one sentence: its text, or else its parts.
    pub fn sentence(&self) -> String {
        let from_parts = || sentence_of(&self.subject, &self.predicate, &self.object, self.qualifier.as_deref());
        self.text.clone().unwrap_or_else(from_parts)
    }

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
        self.text.iter().try_for_each(|text| check_line("text", text, MAX_SENTENCE_BYTES))?;
        self.wing.iter().try_for_each(|wing| check_name("wing", wing))
    }
}

/// An attribute as a sentence. Most predicates are verbs; these are the built-in ones that are not.
fn sentence_of(subject: &str, predicate: &str, object: &str, qualifier: Option<&str>) -> String {
    let relation = Assertion::predicate_named(predicate).replace('_', " ");
    let sentence = match (&*relation, qualifier) {
        ("has relative", Some(relative)) => return format!("{subject}'s {relative} is {object}"),
        ("favourite", Some(thing)) => return format!("{subject}'s favourite {thing} is {object}"),
        ("age" | "birthday" | "time zone" | "email" | "partner" | "favourite", _) => {
            format!("{subject}'s {relation} is {object}")
        }
        ("allergic to", _) => format!("{subject} is allergic to {object}"),
        ("member of", _) => format!("{subject} is a member of {object}"),
        ("has condition", _) => format!("{subject} has the condition {object}"),
        ("has pet", _) => format!("{subject} has a pet: {object}"),
        ("takes medication", _) => format!("{subject} takes {object}"),
        ("follows diet" | "restricts diet", _) => format!("{subject}'s diet is {object}"),
        ("decided", _) => format!("{subject} decided on {object}"),
        _ => format!("{subject} {relation} {object}"),
    };
    qualifier.map(|qualifier| format!("{sentence} ({qualifier})")).unwrap_or(sentence)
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
    /// An agent recorded it. By itself, that is not the user's word.
    Reported {
        /// A hash of the words that it quotes from the user, by which their turn is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        citing: Option<String>,
    },
}
