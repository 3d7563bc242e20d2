//! What the fact graph adds to a context.

use std::cmp::Reverse;
use std::iter::successors;

use annals_schemas::name::normal;
use annals_schemas::{EpisodeId, Fact, FactKind, Time};
use foldhash::HashSet;

use super::{ContextQuery, Excerpt};
use crate::projection::graph::IndexedTimeline;
use crate::recall::Query;

/// One user's facts as they stand now.
pub(super) struct Beliefs<'a> {
    timeline: &'a IndexedTimeline,
    present: Time,
    query: &'a ContextQuery,
    wing: Option<String>,
}

impl<'a> Beliefs<'a> {
    pub fn new(timeline: &'a IndexedTimeline, now: Time, query: &'a ContextQuery) -> Self {
        Self { timeline, present: timeline.present(now), query, wing: query.wing.as_deref().map(normal) }
    }

    pub fn outdated(&self, episode: EpisodeId) -> Vec<Fact> {
        self.timeline.outdated(episode, self.present).cloned().collect()
    }

    /// The episodes that ended an excerpt's facts, or that assert or end what followed them.
    pub fn replacements(&self, excerpt: &Excerpt) -> Vec<EpisodeId> {
        let mut evidence = Vec::new();
        for fact in &excerpt.outdated {
            evidence.extend(self.line_from(fact).skip(1).flat_map(|fact| &fact.evidence));
            evidence.extend(self.line_from(fact).filter_map(|fact| Some(&fact.ended_by.as_ref()?.evidence)));
        }
        evidence.into_iter().filter_map(|evidence| evidence.episode).collect()
    }

    /// Up to `limit` current facts: those that replaced what `episodes` say, those that the query names, and those
    /// that `episodes` assert. For a brief, all current facts are relevant: instructions first, then attributes and
    /// decisions, and among each the best attested.
    pub fn bearing_on(&self, episodes: &[Excerpt], limit: usize) -> Vec<Fact> {
        let named = if self.query.is_brief() {
            let mut all: Vec<_> = self.timeline.facts().rev().filter(|fact| self.counts(fact)).collect();
            let rank = |fact: &Fact| match fact.kind {
                FactKind::Instruction => 0,
                FactKind::Attribute | FactKind::Decision => 1,
                _ => 2,
            };
            all.sort_by_key(|fact| {
                (rank(fact), self.wing.is_some() && fact.wing.is_none(), Reverse(fact.evidence.len()))
            });
            all
        } else {
            self.timeline.relevant(Query::wording_of(&self.query.text), limit, |fact| self.counts(fact))
        };
        let replacing = episodes.iter().flat_map(|it| &it.outdated).filter_map(|fact| self.line_from(fact).last());
        let ids: HashSet<_> = episodes.iter().map(|it| Some(it.episode.id)).collect();
        let asserted =
            self.timeline.facts().rev().filter(|fact| fact.evidence.iter().any(|it| ids.contains(&it.episode)));

        let mut seen = HashSet::default();
        let facts = replacing.chain(named).chain(asserted).filter(|fact| self.counts(fact) && seen.insert(fact.id));
        facts.take(limit).cloned().collect()
    }

    fn counts(&self, fact: &Fact) -> bool {
        let is_in_wing = || self.wing.as_ref().zip(fact.wing.as_deref()).is_none_or(|(wing, its)| *wing == normal(its));
        fact.holds_at(self.present) && is_in_wing() && !self.query.without_facts.contains(&fact.id)
    }

    /// A fact, and then each that has taken its place so far.
    fn line_from<'f>(&'f self, fact: &'f Fact) -> impl Iterator<Item = &'f Fact> {
        let next = |fact: &&Fact| self.timeline.fact(fact.ended_by.as_ref()?.replaced_by?);
        successors(Some(fact), next).take_while(|fact| fact.valid_from <= self.present)
    }
}
