use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::same;
use crate::{Assertion, Episode, EpisodeId, FactId, FactKind, Origin, Stance, Time};

/// Something that held for a stretch of time, and why it is believed.
///
/// A value that ends and later holds again is two facts. An attribute displays as its parts, such as
/// `shop uses Axum (web framework)`, and any other kind as its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Fact {
    /// Its id.
    pub id: FactId,
    /// What sort of thing it says.
    pub kind: FactKind,
    /// One sentence that stands alone.
    pub text: String,
    /// Who or what it is about.
    pub subject: String,
    /// An attribute's relation, or else the text's verb, in snake case.
    pub predicate: String,
    /// An attribute's value, or else what follows the verb.
    pub object: String,
    /// The people, places and things that the text names, besides the subject and an attribute's value.
    pub entities: Vec<String>,
    /// What narrows its slot, such as `database`.
    pub qualifier: Option<String>,
    /// The project that it belongs to.
    pub wing: Option<String>,
    /// The first moment at which it held.
    pub valid_from: Time,
    /// The first moment at which it no longer held. For a plan with a date, that may lie ahead.
    pub valid_to: Option<Time>,
    /// One item for each episode or statement that asserts it, earliest first.
    pub evidence: Vec<Evidence>,
    /// What ended it; none for a plan whose date merely passed.
    pub ended_by: Option<Ending>,
    /// True if a person has put it in every context, false if they have taken it out, and none if they have not said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<bool>,
}

impl Fact {
    /// The fact that `assertion` begins, as yet without evidence or end.
    #[doc(hidden)]
    pub fn begun_by(id: FactId, assertion: &Assertion) -> Self {
        Self {
            id,
            kind: assertion.kind,
            text: assertion.sentence(),
            entities: assertion.entities.clone(),
            subject: assertion.subject.clone(),
            predicate: Assertion::predicate_named(&assertion.predicate),
            object: assertion.object.clone(),
            qualifier: assertion.qualifier.clone(),
            wing: assertion.wing.clone(),
            valid_from: assertion.time,
            valid_to: None,
            evidence: Vec::new(),
            ended_by: None,
            pinned: None,
        }
    }

    /// A plain assertion of this fact's value in its slot, as a correction makes.
    #[doc(hidden)]
    pub fn assertion(&self, stance: Stance, time: Time) -> Assertion {
        let Self { kind, text, subject, predicate, object, qualifier, wing, .. } = self.clone();
        let text = (!kind.is_attribute()).then_some(text);
        Assertion { kind, text, qualifier, wing, stance, ..Assertion::new(subject, predicate, object, time) }
    }

    /// Whether it belongs to the wing of this name, however that is spelled.
    pub fn is_in_wing(&self, name: &str) -> bool {
        self.wing.as_deref().is_some_and(|own| same(own, name))
    }

    /// The member of a shared wing who last asserted it, if the user never has.
    pub fn member(&self) -> Option<&str> {
        self.evidence.iter().try_fold("", |_, evidence| evidence.member.as_deref()).filter(|name| !name.is_empty())
    }

    /// Whether it had begun by `time`, and not ended.
    pub fn holds_at(&self, time: Time) -> bool {
        self.valid_from <= time && self.valid_to.is_none_or(|end| time < end)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.kind.is_attribute() {
            return f.write_str(&self.text);
        }
        write!(f, "{} {} {}", self.subject, self.predicate, self.object)?;
        self.qualifier.iter().try_for_each(|qualifier| write!(f, " ({qualifier})"))
    }
}

/// One occasion on which a fact, or its end, was asserted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Evidence {
    /// The episode that it was read in; none if it was stated or imported, or the episode has expired.
    pub episode: Option<EpisodeId>,
    /// The earlier turns without which the quote cannot be understood.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub draws_on: Vec<EpisodeId>,
    /// The words that make the claim.
    pub quote: Option<String>,
    /// When the episode was said, or when the statement took effect.
    pub said: Time,
    /// When the store learned of it.
    pub recorded: Time,
    /// Who stands behind it.
    pub origin: Origin,
    /// From 0 to 1.
    pub confidence: f32,
    /// The other member of a shared wing whose word it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
}

impl Evidence {
    /// Evidence with no episode or quote, and full confidence.
    #[doc(hidden)]
    pub fn new(origin: Origin, said: Time, recorded: Time) -> Self {
        Self { episode: None, draws_on: Vec::new(), quote: None, said, recorded, origin, confidence: 1.0, member: None }
    }
}

/// Why a fact no longer holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ending {
    /// The fact that took its place; none if it was said outright to have ended.
    pub replaced_by: Option<FactId>,
    /// The assertion that ended it.
    pub evidence: Evidence,
}

impl Ending {
    /// An ending from its parts.
    #[doc(hidden)]
    pub fn new(replaced_by: Option<FactId>, evidence: Evidence) -> Self {
        Self { replaced_by, evidence }
    }
}

/// A fact, with the facts and episodes that it refers to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The fact.
    pub fact: Fact,
    /// The facts whose place it took.
    pub replaced: Vec<Fact>,
    /// The fact that took its place.
    pub replaced_by: Option<Fact>,
    /// The episodes behind its evidence and its end.
    pub episodes: Vec<Episode>,
}

#[doc(hidden)]
impl From<Fact> for Explanation {
    fn from(fact: Fact) -> Self {
        Self { fact, replaced: Vec::new(), replaced_by: None, episodes: Vec::new() }
    }
}
