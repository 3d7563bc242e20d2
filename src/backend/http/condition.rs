//! A filter as conditions on the fields of a payload, which each adapter puts in its server's words.

use serde_json::{Value, json};

use crate::backend::Filter;

/// The name of a field, and what it must be.
#[derive(Clone, Copy)]
pub(super) enum Condition<'a> {
    Equal(&'static str, &'a str),
    AnyOf(&'static str, &'a [String]),
    AtLeast(&'static str, i64),
    AtMost(&'static str, i64),
}

impl<'a> Condition<'a> {
    /// That a point is of one of these episodes.
    pub fn episodes(episodes: &'a [String]) -> Self {
        Self::AnyOf("episode", episodes)
    }
}

/// All that a point must meet. The first names the user.
pub(super) fn conditions(filter: &Filter) -> Vec<Condition<'_>> {
    let Filter { user, wing, room, session, roles, since, until } = filter;
    let mut all = vec![Condition::Equal("user", user)];
    for (field, name) in [("wing", wing), ("room", room), ("session", session)] {
        all.extend(name.as_deref().map(|name| Condition::Equal(field, name)));
    }
    all.extend((!roles.is_empty()).then_some(Condition::AnyOf("role", roles)));
    all.extend(since.map(|since| Condition::AtLeast("time", since)));
    all.extend(until.map(|until| Condition::AtMost("time", until)));
    all
}

/// Their conjunction in MongoDB's syntax, which Chroma and Pinecone have taken up.
pub(super) fn in_mongo_syntax(conditions: &[Condition]) -> Value {
    let one = |condition: &Condition| match *condition {
        Condition::Equal(field, name) => json!({ field: { "$eq": name } }),
        Condition::AnyOf(field, names) => json!({ field: { "$in": names } }),
        Condition::AtLeast(field, bound) => json!({ field: { "$gte": bound } }),
        Condition::AtMost(field, bound) => json!({ field: { "$lte": bound } }),
    };
    match conditions {
        // Chroma refuses a conjunction of one.
        [only] => one(only),
        all => json!({ "$and": Vec::from_iter(all.iter().map(one)) }),
    }
}
