//! What a person may say of a fact outright.

use annals_schemas::{FactKind, Time};

/// A fact to be stated. The fields mean what [`Fact`](crate::Fact)'s do.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[expect(missing_docs, reason = "each field is described by the method that sets it")]
pub struct NewFact {
    pub subject: String,
    pub predicate: String,
    pub object: String,
    pub qualifier: Option<String>,
    pub wing: Option<String>,
    pub learned_in: Option<String>,
    pub time: Option<Time>,
    pub until: Option<Time>,
    pub replaces: Option<bool>,
    pub kind: FactKind,
}

impl NewFact {
    /// A fact that holds from now. The subject "I" is the user, and the predicate is put in snake case.
    pub fn new(subject: impl Into<String>, predicate: impl Into<String>, object: impl Into<String>) -> Self {
        let (subject, predicate, object) = (subject.into(), predicate.into(), object.into());
        Self {
            subject,
            predicate,
            object,
            qualifier: None,
            wing: None,
            learned_in: None,
            time: None,
            until: None,
            replaces: None,
            kind: FactKind::Attribute,
        }
    }

    /// A fact of another kind than an attribute. Its `text`, which is its object here, should stand alone.
    pub fn sentence(kind: FactKind, subject: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind, ..Self::new(subject, "says", text) }
    }

    /// Narrows its slot, as `database` does for `uses`.
    pub fn qualifier(self, qualifier: impl Into<String>) -> Self {
        Self { qualifier: Some(qualifier.into()), ..self }
    }

    /// Gives it to a project.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(wing.into()), ..self }
    }

    /// Gives it to the project in which it came up, unless it is about the user's own life, such as where they live.
    pub fn learned_in(self, wing: impl Into<String>) -> Self {
        Self { learned_in: Some(wing.into()), ..self }
    }

    /// Says since when it holds.
    pub fn time(self, time: Time) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Says when it stopped holding, or will. That is refused if the same fact is known to begin again later.
    pub fn until(self, until: Time) -> Self {
        Self { until: Some(until), ..self }
    }

    /// Says whether it ends its slot's other values. Otherwise it does if the vocabulary gives the slot one value.
    pub fn replaces(self, replaces: bool) -> Self {
        Self { replaces: Some(replaces), ..self }
    }
}

/// The right value of a fact: an attribute's object, or any other kind's text.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[expect(missing_docs, reason = "each field is described by the method that sets it")]
pub struct Correction {
    pub value: String,
    pub time: Option<Time>,
    pub never_true: bool,
}

impl Correction {
    /// Says that the fact has changed to `value`, as of now.
    pub fn new(value: impl Into<String>) -> Self {
        Self { value: value.into(), time: None, never_true: false }
    }

    /// Says since when the new value holds.
    pub fn time(self, time: Time) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Says that the old value was a mistake. Unless a time is given, the new one takes over its dates.
    pub fn never_true(self) -> Self {
        Self { never_true: true, ..self }
    }
}
