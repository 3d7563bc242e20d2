//! What a caller asks of a context.

use annals_schemas::{EpisodeId, FactId, Time};
use foldhash::HashSet;

use crate::clock::Clock;
use crate::recall::filter::Filter;

/// What a prompt needs to be reminded of, and in how many tokens.
///
/// ```
/// # use annals::ContextQuery;
/// let for_a_turn = ContextQuery::new("Why is the deploy failing?").session("tuesday").budget(800);
/// let for_a_start = ContextQuery::brief().wing("billing");
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct ContextQuery {
    /// Blank for the brief.
    pub(super) text: String,
    pub(super) budget: usize,
    pub(super) session: Option<String>,
    pub(super) filter: Filter,
    pub(super) has_standing: bool,
    pub(super) is_for_coding: bool,
    pub(super) is_an_error: bool,
    pub(super) branch: Option<String>,
    pub(super) now: Option<Time>,
    /// A conversation that the prompt holds, and the time from which it does, if not all.
    pub(super) without_session: Option<(String, Option<Time>)>,
    pub(super) without_episodes: HashSet<EpisodeId>,
    pub(super) without_facts: HashSet<FactId>,
}

impl ContextQuery {
    /// How many tokens a context may take unless told otherwise.
    pub const DEFAULT_BUDGET: usize = 1500;

    /// The facts and episodes that bear on `text`. Blank text asks for the [`brief`](Self::brief).
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            budget: Self::DEFAULT_BUDGET,
            session: None,
            filter: Filter::default(),
            has_standing: true,
            is_for_coding: false,
            is_an_error: false,
            branch: None,
            now: None,
            without_session: None,
            without_episodes: HashSet::default(),
            without_facts: HashSet::default(),
        }
    }

    /// The opening brief: the current facts, and how the latest conversations began and ended. It loads no model.
    pub fn brief() -> Self {
        Self::new("")
    }

    /// What fixed the error that a failed command has just printed, if that has been seen before, and nothing else. It
    /// loads no model.
    pub fn error(output: impl Into<String>) -> Self {
        Self { is_an_error: true, has_standing: false, ..Self::new(output) }
    }

    /// Keeps the text within this many tokens, as [`Context::tokens`](crate::Context::tokens) counts them.
    pub fn budget(self, tokens: usize) -> Self {
        Self { budget: tokens, ..self }
    }

    /// Adds this conversation's latest turns, as working memory.
    pub fn session(self, session: impl Into<String>) -> Self {
        Self { session: Some(session.into()), ..self }
    }

    /// Keeps to one project's episodes, and to the facts that are its own or no project's.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { filter: self.filter.with(Filter::wing(wing)), ..self }
    }

    /// Keeps to the episodes and facts that are no project's.
    pub fn no_wing(self) -> Self {
        self.filter(Filter::no_wing())
    }

    /// Says which git branch the agent is on. Earlier work on it comes first.
    pub fn branch(self, name: impl Into<String>) -> Self {
        Self { branch: Some(name.into()), ..self }
    }

    /// Keeps to the episodes that pass `filter`, as well as any other, and to the facts that were read in them.
    ///
    /// The standing part keeps to it too, but for pinned facts and whatever it asks of the time alone.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter: self.filter.and(filter), ..self }
    }

    /// Leaves out the standing part. Its facts are still recalled when they are relevant.
    pub fn without_standing(self) -> Self {
        Self { has_standing: false, ..self }
    }

    /// Says that the prompt is a coding agent's. Personal facts, such as health, then stand only if they are pinned, and
    /// are otherwise recalled when they bear on it.
    pub fn for_coding(self) -> Self {
        Self { is_for_coding: true, ..self }
    }

    /// Says when, and at what UTC offset, the query is asked. It anchors "last week", and what a brief counts as recent.
    pub fn now(self, now: Time) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Recalls no episode from this conversation, for a prompt that already holds it.
    pub fn without_session(self, session: impl Into<String>) -> Self {
        Self { without_session: Some((session.into(), None)), ..self }
    }

    /// Recalls nothing that this conversation said from `time` on, for a prompt that has dropped its earlier turns.
    pub fn without_session_since(self, session: impl Into<String>, time: Time) -> Self {
        Self { without_session: Some((session.into(), Some(time))), ..self }
    }

    /// Leaves out these episodes, such as those of an earlier context in the same prompt.
    pub fn without_episodes(mut self, ids: impl IntoIterator<Item = EpisodeId>) -> Self {
        self.without_episodes.extend(ids);
        self
    }

    /// Leaves out these facts.
    pub fn without_facts(mut self, ids: impl IntoIterator<Item = FactId>) -> Self {
        self.without_facts.extend(ids);
        self
    }

    /// With the times of its filter read in the users' zone.
    pub(crate) fn in_zone(self, clock: &Clock) -> Self {
        Self { filter: self.filter.in_zone(clock), ..self }
    }

    pub(crate) fn only_wing(&self) -> Option<&str> {
        self.filter.only_wing()
    }

    /// The conversation that is going on, if it is named.
    pub(super) fn conversation(&self) -> Option<&str> {
        self.session.as_deref().or(self.without_session.as_ref().map(|(session, _)| session.as_str()))
    }

    /// The episodes that the prompt holds, by their conversation.
    pub(super) fn held(&self) -> Option<Filter> {
        let (session, since) = self.without_session.clone()?;
        Some(since.map(Filter::since).into_iter().fold(Filter::session(session), Filter::and))
    }

    pub(super) fn is_brief(&self) -> bool {
        self.text.trim().is_empty() && !self.is_an_error
    }
}

impl From<&str> for ContextQuery {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<&String> for ContextQuery {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<String> for ContextQuery {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}
