//! What a caller asks of a search.

use std::fmt;
use std::str::FromStr;

use annals_schemas::{Invalid, Role, Time};

use super::filter::Filter;
use crate::clock::Clock;

/// How a search ranks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// By every signal. If the embedding model cannot be had, by the others, with a notice.
    #[default]
    Hybrid,
    /// By BM25 alone, with no model. Every hit holds a term of the query.
    Keyword,
    /// By cosine alone.
    Vector,
}

impl Mode {
    fn as_str(self) -> &'static str {
        match self {
            Self::Hybrid => "hybrid",
            Self::Keyword => "keyword",
            Self::Vector => "vector",
        }
    }
}

impl FromStr for Mode {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        let mut modes = [Self::Hybrid, Self::Keyword, Self::Vector].into_iter();
        let mode = modes.find(|mode| mode.as_str().eq_ignore_ascii_case(name.trim()));
        mode.ok_or_else(|| Invalid::new("mode", "it is not hybrid, keyword or vector"))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A search: its text, its filters and how it ranks. The text has no syntax, and a hit must pass every filter.
///
/// ```
/// # use annals::{Query, Role};
/// let query = Query::new("why did the deploy fail last week?").wing("billing").role(Role::Assistant).limit(5);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Query {
    pub(super) text: String,
    pub(super) limit: usize,
    pub(super) mode: Mode,
    pub(super) rerank: bool,
    pub(super) explain: bool,
    pub(super) now: Option<Time>,
    pub(super) filter: Filter,
    pub(super) min_relevance: f32,
}

impl Query {
    /// How many hits a search gives unless told otherwise.
    pub const DEFAULT_LIMIT: usize = 10;
    /// The most hits that a search may ask for.
    pub const MAX_LIMIT: usize = 1000;
    /// How much of a query's text is read. A longer one is cut, with a notice.
    pub const MAX_BYTES: usize = 4096;

    /// A hybrid search of all the user's episodes.
    pub fn new(text: impl Into<String>) -> Self {
        let (text, limit, mode, filter) = (text.into(), Self::DEFAULT_LIMIT, Mode::default(), Filter::default());
        Self { text, limit, mode, rerank: false, explain: false, now: None, filter, min_relevance: 0.0 }
    }

    /// Gives at most this many hits. The order does not depend on it.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Gives only hits whose [relevance](crate::Hit::relevance) is at least this.
    pub fn min_relevance(self, probability: f32) -> Self {
        Self { min_relevance: probability, ..self }
    }

    /// Chooses how to rank.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Has a cross-encoder read the best hits again, which is slower and finds more.
    pub fn rerank(self, rerank: bool) -> Self {
        Self { rerank, ..self }
    }

    /// Has each hit list the signals behind its score.
    pub fn explain(self, explain: bool) -> Self {
        Self { explain, ..self }
    }

    /// Says when, and at what UTC offset, the query is asked. It anchors "last week", and never filters.
    pub fn now(self, now: Time) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Keeps to one project or person.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { filter: self.filter.with(Filter::wing(wing)), ..self }
    }

    /// Keeps to one topic.
    pub fn room(self, room: impl Into<String>) -> Self {
        Self { filter: self.filter.with(Filter::room(room)), ..self }
    }

    /// Keeps to one conversation.
    pub fn session(self, session: impl Into<String>) -> Self {
        Self { filter: self.filter.with(Filter::session(session)), ..self }
    }

    /// Keeps to this role, and any others given before.
    pub fn role(self, role: Role) -> Self {
        Self { filter: self.filter.with(Filter::roles([role])), ..self }
    }

    /// Keeps to episodes whose metadata has `value` at `key`.
    ///
    /// Dots in the key reach into objects, an array matches by any item, and other values match as JSON spells them.
    pub fn metadata(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { filter: self.filter.with(Filter::metadata(key, value)), ..self }
    }

    /// Keeps to what was said at or after `time`.
    pub fn since(self, time: Time) -> Self {
        Self { filter: self.filter.with(Filter::since(time)), ..self }
    }

    /// Keeps to what was said at or before `time`.
    pub fn until(self, time: Time) -> Self {
        Self { filter: self.filter.with(Filter::until(time)), ..self }
    }

    /// Keeps to what passes `filter`, as well as any other.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter: self.filter.and(filter), ..self }
    }

    /// With the times of its filter read in the users' zone.
    pub(crate) fn in_zone(self, clock: &Clock) -> Self {
        Self { filter: self.filter.in_zone(clock), ..self }
    }

    pub(crate) fn only_wing(&self) -> Option<&str> {
        self.filter.only_wing()
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        if self.text.trim().is_empty() {
            return Err(Invalid::new("query", "it is empty; `log` lists episodes by filters alone"));
        }
        if self.limit > Self::MAX_LIMIT {
            return Err(Invalid::new("limit", format!("it is {}, and the most is {}", self.limit, Self::MAX_LIMIT)));
        }
        if !(0.0..=1.0).contains(&self.min_relevance) {
            return Err(Invalid::new("min_relevance", format!("it is {}, and not from 0 to 1", self.min_relevance)));
        }
        self.filter.validate()
    }

    /// As much of the text as is read.
    pub(super) fn wording(&self) -> &str {
        Self::wording_of(&self.text)
    }

    pub(super) fn wording_of(text: &str) -> &str {
        let text = text.trim();
        &text[..text.floor_char_boundary(Self::MAX_BYTES)]
    }
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<&String> for Query {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<String> for Query {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}
