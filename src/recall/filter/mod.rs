//! Which episodes count. Filters are exact, and apply before any candidate is cut.

mod condition;
mod json;
mod rows;

use std::ops::{Bound, Not, RangeBounds};
use std::str::FromStr;

use annals_schemas::{Episode, Invalid, Role, Time};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::clock::Clock;
use crate::projection::keyword::Measure;
use condition::{Condition, Label};
pub(super) use rows::RowFilter;

/// A test of an episode's labels, time and metadata. The default passes every episode.
///
/// ```
/// # use annals::{Filter, Role};
/// let built = Filter::any([Filter::wing("shop"), Filter::metadata_in("priority", 3.0..)]).and(!Filter::roles([Role::Tool]));
/// let read: Filter = r#"{"$or": [{"wing": "shop"}, {"priority": {"$gte": 3}}], "role": {"$ne": "tool"}}"#.parse()?;
/// # Ok::<(), annals::Invalid>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Filter(Vec<Condition>);

impl Filter {
    /// The most conditions in a filter. A set of values is one.
    pub const MAX_CONDITIONS: usize = 256;

    /// In this project or person, however its name is spelled.
    pub fn wing(name: impl Into<String>) -> Self {
        Condition::Named(Label::Wing, vec![name.into()]).into()
    }

    /// In no project or person.
    pub fn no_wing() -> Self {
        (!Condition::Labelled(Label::Wing)).into()
    }

    /// In this topic.
    pub fn room(name: impl Into<String>) -> Self {
        Condition::Named(Label::Room, vec![name.into()]).into()
    }

    /// In this conversation.
    pub fn session(name: impl Into<String>) -> Self {
        Condition::Named(Label::Session, vec![name.into()]).into()
    }

    /// Of this [agent](crate::NewEpisode::agent).
    pub fn agent(name: impl Into<String>) -> Self {
        Self::metadata(Episode::AGENT, name)
    }

    /// Of this [run](crate::NewEpisode::run).
    pub fn run(name: impl Into<String>) -> Self {
        Self::metadata(Episode::RUN, name)
    }

    /// Said by this person.
    pub fn speaker(name: impl Into<String>) -> Self {
        Condition::Named(Label::Speaker, vec![name.into()]).into()
    }

    /// Of one of these roles.
    pub fn roles(roles: impl IntoIterator<Item = Role>) -> Self {
        Condition::Roles(Vec::from_iter(roles)).into()
    }

    /// Said at or after `time`.
    pub fn since(time: Time) -> Self {
        Condition::Since(time).into()
    }

    /// Said at or before `time`.
    pub fn until(time: Time) -> Self {
        Condition::Until(time).into()
    }

    /// With `value` at `key` in its metadata.
    ///
    /// Dots in the key reach into objects, an array matches by any item, and other values match as JSON spells them.
    pub fn metadata(key: impl Into<String>, value: impl Into<String>) -> Self {
        Condition::Equal(key.into(), vec![value.into()]).into()
    }

    /// With a number in `range` at `key` in its metadata.
    pub fn metadata_in(key: impl Into<String>, range: impl RangeBounds<f64>) -> Self {
        let measure = |bound: Bound<&f64>| bound.map(|&number| Measure::of_number(number));
        Condition::Within(key.into(), measure(range.start_bound()), measure(range.end_bound())).into()
    }

    /// Passes what any of `filters` does.
    pub fn any(filters: impl IntoIterator<Item = Self>) -> Self {
        Condition::Any(filters.into_iter().map(|filter| Condition::All(filter.0)).collect()).into()
    }

    /// Passes what both do.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend((!other.0.is_empty()).then_some(Condition::All(other.0)));
        self
    }

    /// Reads the [JSON form](Self::from_str) with every name as a key of the metadata, even `wing` or `time`.
    pub fn of_metadata(json: &Value) -> Result<Self, Invalid> {
        json::conditions(json, json::Names::Metadata).map(Self)
    }

    /// As [`and`](Self::and), but in place of an earlier call's wing, room, session or time, and beside its roles.
    pub(super) fn with(mut self, other: Self) -> Self {
        for new in other.0 {
            match (self.0.iter_mut().find(|old| old.is_of_a_kind_with(&new)), new) {
                (Some(Condition::Roles(old)), Condition::Roles(new)) => old.extend(new),
                (Some(old), new) => *old = new,
                (None, new) => self.0.push(new),
            }
        }
        self
    }

    /// With its times read in the users' zone.
    pub(crate) fn in_zone(mut self, clock: &Clock) -> Self {
        self.0.iter_mut().for_each(|condition| condition.set_zone(clock));
        self
    }

    /// The one wing that it keeps to, if it does.
    pub(crate) fn only_wing(&self) -> Option<&str> {
        self.only(Label::Wing)
    }

    /// Whether it keeps to [no wing](Self::no_wing).
    pub(super) fn is_outside_wings(&self) -> bool {
        self.required().into_iter().any(Condition::is_outside_wings)
    }

    /// Without what it asks of nothing but the time.
    pub(super) fn at_any_time(&self) -> Self {
        Self(self.required().into_iter().filter(|it| !it.is_only_of_time()).cloned().collect())
    }

    /// Without the one wing, or the lack of one, that it keeps to.
    pub(super) fn in_any_wing(&self) -> Self {
        let is_of_the_wing = |it: &Condition| it.only(Label::Wing).is_some() || it.is_outside_wings();
        Self(self.required().into_iter().filter(|it| !is_of_the_wing(it)).cloned().collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        let count: usize = self.0.iter().map(Condition::count).sum();
        if count > Self::MAX_CONDITIONS {
            let cause =
                format!("it has {count} conditions, and the most is {}; a set counts as one", Self::MAX_CONDITIONS);
            return Err(Invalid::new("filter", cause));
        }
        match self.times() {
            (Some(since), Some(until)) if since > until => {
                Err(Invalid::new("time range", format!("since {since} is later than until {until}")))
            }
            _ => Ok(()),
        }
    }

    fn only(&self, label: Label) -> Option<&str> {
        self.required().into_iter().find_map(|condition| condition.only(label))
    }

    fn times(&self) -> (Option<Time>, Option<Time>) {
        self.required().into_iter().fold((None, None), |(since, until), condition| match *condition {
            Condition::Since(time) => (Some(time), until),
            Condition::Until(time) => (since, Some(time)),
            _ => (since, until),
        })
    }

    /// The conditions that every episode must meet.
    fn required(&self) -> Vec<&Condition> {
        self.0.iter().flat_map(Condition::parts).collect()
    }
}

impl From<Condition> for Filter {
    fn from(condition: Condition) -> Self {
        Self(vec![condition])
    }
}

impl Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        (!Condition::All(self.0)).into()
    }
}

impl FromStr for Filter {
    type Err = Invalid;

    /// Reads a JSON object in the manner of MongoDB, which the manual's page on search describes.
    fn from_str(json: &str) -> Result<Self, Invalid> {
        let json = serde_json::from_str(json).map_err(|it| Invalid::new("filter", format!("it is not JSON: {it}")))?;
        json::conditions(&json, json::Names::Any).map(Self)
    }
}

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json::conditions(&Value::deserialize(json)?, json::Names::Any).map(Self).map_err(de::Error::custom)
    }
}
