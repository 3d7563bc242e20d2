//! Reading facts: what holds, what held, and why.

use std::collections::BTreeSet;
use std::sync::Arc;

use annals_facts::cited;
use annals_schemas::name::normal;
use annals_schemas::{
    Assertion, Change, EpisodeId, Evidence, Explanation, Fact, FactId, FactKind, Origin, Time, UserId,
};

use super::{UserMemory, parts};
use crate::error::{Error, ErrorKind, Result};
use crate::log::Key;
use crate::projection::graph::IndexedTimeline;
use crate::recall::{self, Filter};
use crate::store::Store;

/// Which facts are wanted. The default is all that hold now.
///
/// ```
/// # use annals::FactQuery;
/// let last_spring = FactQuery::default().about("Teo").hops(2).as_of("2024-04-01".parse()?);
/// # Ok::<(), annals::Invalid>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[expect(missing_docs, reason = "each field is described by the method that sets it")]
pub struct FactQuery {
    pub about: Option<String>,
    pub hops: usize,
    pub wing: Option<String>,
    pub as_of: Option<Time>,
    pub known_at: Option<Time>,
    pub history: bool,
    pub kinds: Vec<FactKind>,
    pub read_in: Option<EpisodeId>,
    pub filter: Filter,
}

impl Default for FactQuery {
    fn default() -> Self {
        Self {
            about: None,
            hops: 1,
            wing: None,
            as_of: None,
            known_at: None,
            history: false,
            kinds: Vec::new(),
            read_in: None,
            filter: Filter::default(),
        }
    }
}

impl FactQuery {
    /// Only the facts that name this entity, by any of its names.
    pub fn about(self, entity: impl Into<String>) -> Self {
        Self { about: Some(entity.into()), ..self }
    }

    /// Widens [`about`](Self::about) to the entity's neighbourhood: 2 adds its neighbours' facts, and so on.
    pub fn hops(self, hops: usize) -> Self {
        Self { hops, ..self }
    }

    /// Only one project's facts.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(wing.into()), ..self }
    }

    /// Only facts of this kind, or of any other that is given so.
    pub fn kind(mut self, kind: FactKind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// Only the facts that this episode asserts.
    pub fn read_in(self, episode: EpisodeId) -> Self {
        Self { read_in: Some(episode), ..self }
    }

    /// Only the facts that were read in an episode which passes `filter`, such as an [agent's](Filter::agent).
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter: self.filter.and(filter), ..self }
    }

    /// What was true at `time`.
    pub fn as_of(self, time: Time) -> Self {
        Self { as_of: Some(time), ..self }
    }

    /// What the store believed at `time`, leaving out all that it has learned since.
    pub fn known_at(self, time: Time) -> Self {
        Self { known_at: Some(time), ..self }
    }

    /// Facts that have ended, too.
    pub fn history(self) -> Self {
        Self { history: true, ..self }
    }

    /// The timeline that the query asks about, and the test of which of its facts count.
    fn open(&self, store: &Store, user: &UserId) -> Result<(Arc<IndexedTimeline>, impl Fn(&Fact) -> bool)> {
        let [as_of, known_at] = [self.as_of, self.known_at].map(|time| time.map(|time| store.clock.local(time)));
        let (timeline, now) = match known_at {
            Some(time) => (store.indexes.of(user).graph()?.timeline_known_at(time)?, time.min(store.clock.now())),
            None => (store.indexes.timeline(user)?, store.clock.now()),
        };
        let (time, wing) = (as_of.unwrap_or(timeline.present(now)), self.wing.as_deref().map(normal));
        let passing = || recall::facts_read_in(&parts::recall(store, user), &timeline, self.filter.clone());
        let passing = (!self.filter.is_empty()).then(passing).transpose()?;
        let counts = move |fact: &Fact| {
            let has_begun = as_of.is_none_or(|time| fact.valid_from <= time);
            let is_in_time = if self.history { has_begun } else { fact.holds_at(time) };
            let is_of_kind = self.kinds.is_empty() || self.kinds.contains(&fact.kind);
            let is_read_in = self.read_in.is_none() || fact.evidence.iter().any(|it| it.episode == self.read_in);
            let passes = passing.as_ref().is_none_or(|facts| facts.contains(&fact.id));
            is_in_time
                && is_of_kind
                && is_read_in
                && passes
                && (wing.is_none() || wing == fact.wing.as_deref().map(normal))
        };
        Ok((timeline, counts))
    }
}

impl UserMemory {
    /// The facts that `query` asks for, in the order in which they began.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// use annals::{FactQuery, NewFact};
    ///
    /// ana.add_fact(NewFact::new("I", "lives_in", "Leeds").time("2019-06-01".parse()?)).await?;
    /// ana.add_fact(NewFact::new("I", "lives_in", "Lisbon")).await?;
    /// assert_eq!(ana.facts(FactQuery::default()).await?[0].object, "Lisbon");
    /// assert_eq!(ana.facts(FactQuery::default().as_of("2020-01-01".parse()?)).await?[0].object, "Leeds");
    /// # Ok(()) }
    /// ```
    pub async fn facts(&self, query: FactQuery) -> Result<Vec<Fact>> {
        self.blocking(move |store, user| {
            let (timeline, counts) = query.open(store, user)?;
            Ok(match &query.about {
                Some(name) => timeline.around(entity(name), query.hops, counts).into_iter().cloned().collect(),
                None => timeline.facts().filter(|fact| counts(fact)).cloned().collect(),
            })
        })
        .await
    }

    /// A shortest chain of facts from one entity to another, if there is one, at the time and in the wing of `query`.
    pub async fn path(
        &self,
        from: impl Into<String>,
        to: impl Into<String>,
        query: FactQuery,
    ) -> Result<Option<Vec<Fact>>> {
        let (from, to) = (from.into(), to.into());
        self.blocking(move |store, user| {
            let (timeline, counts) = query.open(store, user)?;
            Ok(timeline.path(entity(&from), entity(&to), counts).map(|facts| facts.into_iter().cloned().collect()))
        })
        .await
    }

    /// Why a fact is believed, and what ended it.
    pub async fn why(&self, id: FactId) -> Result<Explanation> {
        self.blocking(move |store, user| {
            let mut explanation = store.indexes.timeline(user)?.explain(id).ok_or_else(|| no_such_fact(user, id))?;
            let Fact { evidence, ended_by, .. } = &explanation.fact;
            let evidence = evidence.iter().chain(ended_by.as_ref().map(|ending| &ending.evidence));
            let view = store.log.read()?;
            for episode in
                evidence.flat_map(|it| it.episode.iter().chain(&it.draws_on)).copied().collect::<BTreeSet<_>>()
            {
                if let Some(Change::Episode(revision)) = view.find(&Key::id(user, episode))?.map(|it| it.event.change) {
                    explanation.episodes.push(revision.episode);
                }
            }
            quote_turns(&mut explanation);
            Ok(explanation)
        })
        .await
    }
}

/// Gives each statement that a turn bore out that turn's words.
fn quote_turns(Explanation { fact, episodes, .. }: &mut Explanation) {
    let citations: Vec<_> = citations(fact).map(|(_, citation)| citation.to_owned()).collect();
    for evidence in fact.evidence.iter_mut().filter(|it| it.origin == Origin::Stated) {
        if let Some(turn) = episodes.iter().find(|it| evidence.draws_on.contains(&it.id)) {
            evidence.quote = citations.iter().find_map(|it| cited(it, &turn.text)).map(str::to_owned);
            (evidence.episode, evidence.draws_on) = (Some(turn.id), Vec::new());
        }
    }
}

/// Each of a fact's reports that quotes the user, with its citation.
pub(super) fn citations(fact: &Fact) -> impl Iterator<Item = (&Evidence, &str)> {
    fact.evidence.iter().filter_map(|evidence| match &evidence.origin {
        Origin::Reported { citing } => Some((evidence, citing.as_deref()?)),
        _ => None,
    })
}

/// The entity that a person means by a name, which may be "I" or "me".
pub(super) fn entity(name: &str) -> &str {
    match name.trim() {
        "I" | "i" | "me" | "Me" => Assertion::USER,
        name => name,
    }
}

pub(super) fn no_such_fact(user: &UserId, id: FactId) -> Error {
    Error::new(ErrorKind::NotFound, format!("the user {user} has no fact {id}"))
        .with_hint("`annals facts --history` lists them all, except those that were retracted")
}
