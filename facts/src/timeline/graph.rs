//! One user's facts through all of time, as a graph: entities are its nodes, and facts its edges.

use std::collections::BTreeMap;

use annals_schemas::name::normal;
use annals_schemas::{Assertion, Ending, Explanation, Fact, FactId, Seq, Time, UserId};
use foldhash::HashMap;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};

use super::claims::{AssertionId, Claim, LiveAssertions, Order, Topic};
use super::names::Aliases;
use super::rules::{self, Span};

/// One user's facts through all of time.
#[derive(Default)]
pub struct Timeline {
    /// Edges are in the order in which their facts began.
    pub(super) graph: DiGraph<String, Edge>,
    entities: HashMap<String, NodeIndex>,
    aliases: Aliases,
    ids: HashMap<FactId, EdgeIndex>,
    last_said: Option<Time>,
}

/// A fact, and where in the log it comes from.
pub struct Edge {
    /// The fact itself.
    pub fact: Fact,
    grounds: Grounds,
    /// The revisions that assert it.
    pub sources: Vec<Seq>,
    /// The revision that ended it.
    pub ended_in: Option<Seq>,
    /// The last fact of the same slot and value, which is this one unless the value came back.
    pub latest: EdgeIndex,
}

/// The assertions that make a fact what it is.
pub struct Grounds {
    /// Those that assert it.
    pub support: Vec<AssertionId>,
    /// The one that ends it, outright or by asserting another value.
    pub ending: Option<AssertionId>,
}

/// What became of the facts between two timelines.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Difference {
    /// Facts that were not there before.
    pub new: usize,
    /// Facts that have an end and had none, including new ones that a later fact had already replaced.
    pub expired: usize,
}

impl Timeline {
    /// What the rules make of a user's assertions.
    pub fn of(user: &UserId, live: LiveAssertions) -> Self {
        let (groups, aliases) = live.into_parts();
        let claims: Vec<_> = groups.iter().flat_map(|group| group.claims(&aliases)).collect();
        let mut topics: HashMap<&Topic, Vec<&Claim>> = HashMap::default();
        for claim in &claims {
            topics.entry(&claim.topic).or_default().push(claim);
        }
        let mut spans: Vec<_> = topics.into_values().flat_map(rules::spans).collect();
        spans.sort_unstable_by_key(|span| span.first().order());

        let ids: Vec<_> = spans.iter().map(|span| id_of(user, span)).collect();
        let mut supported: HashMap<Order, FactId> = HashMap::default();
        let mut latest = HashMap::default();
        for (index, span) in spans.iter().enumerate() {
            supported.extend(span.support.iter().map(|claim| (claim.order(), ids[index])));
            latest.insert((&span.first().topic, span.first().aim()), EdgeIndex::new(index));
        }

        let last_said = claims.iter().filter(|claim| claim.has_episode()).map(|it| it.group.evidence.said).max();
        let mut timeline = Self { aliases, last_said, ..Self::default() };
        for (span, id) in spans.iter().zip(ids) {
            let first = span.first();
            let replaced_by = span.ended_by.and_then(|claim| supported.get(&claim.order()).copied());
            let mut edge = Edge::of(span, id, replaced_by, latest[&(&first.topic, first.aim())]);
            let subject = timeline.enter(&first.topic.subject, &mut edge.fact.subject);
            let object = timeline.enter(&first.value, &mut edge.fact.object);
            timeline.ids.insert(id, timeline.graph.add_edge(subject, object, edge));
        }
        timeline
    }

    /// Finds or adds an entity, and respells `name` as that entity was first spelled.
    fn enter(&mut self, key: &str, name: &mut String) -> NodeIndex {
        let add = || self.graph.add_node(self.aliases.resolve(name).to_owned());
        let node = *self.entities.entry(key.to_owned()).or_insert_with(add);
        name.clone_from(&self.graph[node]);
        node
    }

    /// Every fact, in the order in which they began.
    pub fn facts(&self) -> impl DoubleEndedIterator<Item = &Fact> {
        self.graph.raw_edges().iter().map(|edge| &edge.weight.fact)
    }

    /// Every fact, with the assertions that make it what it is.
    pub fn facts_with_grounds(&self) -> impl Iterator<Item = (&Fact, &Grounds)> {
        self.graph.edge_weights().map(|edge| (&edge.fact, &edge.grounds))
    }

    /// The fact with this id, ended or not.
    pub fn fact(&self, id: FactId) -> Option<&Fact> {
        self.ids.get(&id).map(|&edge| &self.graph[edge].fact)
    }

    /// The facts whose subject is `subject`, ended or not, latest first.
    pub fn facts_of(&self, subject: &str) -> impl Iterator<Item = &Fact> {
        self.entity(subject).into_iter().flat_map(|node| self.graph.edges(node)).map(|edge| &edge.weight().fact)
    }

    /// The latest fact of `assertion`'s slot and value that had begun by its time.
    pub fn fact_for(&self, assertion: &Assertion) -> Option<&Fact> {
        let slot =
            |qualifier: &Option<String>, wing: &Option<String>| [qualifier, wing].map(|it| it.as_deref().map(normal));
        let linking = self.graph.edges_connecting(self.entity(&assertion.subject)?, self.entity(&assertion.object)?);
        linking.map(|edge| &edge.weight().fact).find(|fact| {
            fact.predicate == assertion.predicate
                && slot(&fact.qualifier, &fact.wing) == slot(&assertion.qualifier, &assertion.wing)
                && fact.valid_from <= assertion.time
        })
    }

    /// The time at which facts are current. What has been said has happened, even if its writer's clock is ahead.
    pub fn present(&self, now: Time) -> Time {
        self.last_said.map_or(now, |said| said.max(now))
    }

    /// A fact with the facts on either side of it, but not yet its episodes.
    pub fn explain(&self, id: FactId) -> Option<Explanation> {
        let successor = |fact: &Fact| fact.ended_by.as_ref()?.replaced_by;
        let mut explanation = Explanation::from(self.fact(id)?.clone());
        explanation.replaced = self.facts().filter(|fact| successor(fact) == Some(id)).cloned().collect();
        explanation.replaced_by = successor(&explanation.fact).and_then(|id| self.fact(id)).cloned();
        Some(explanation)
    }

    /// What has become of the facts since an earlier timeline.
    pub fn since(&self, before: &Self) -> Difference {
        let was_ended = |fact: &Fact| before.fact(fact.id).is_some_and(|earlier| earlier.valid_to.is_some());
        Difference {
            new: self.facts().filter(|fact| before.fact(fact.id).is_none()).count(),
            expired: self.facts().filter(|fact| fact.valid_to.is_some() && !was_ended(fact)).count(),
        }
    }

    /// Each alias, and the name that it was tied to.
    pub fn aliases(&self) -> BTreeMap<String, String> {
        self.aliases.iter().map(|(name, entity)| (name.to_owned(), entity.to_owned())).collect()
    }

    /// Whether `name` is `other`, or stands for it through aliases.
    pub fn stands_for(&self, name: &str, other: &str) -> bool {
        self.aliases.leads_to(name, other)
    }

    /// What every name of one entity has in common.
    pub fn key_of(&self, name: &str) -> String {
        self.aliases.key(name)
    }

    /// The entities and their facts, which are in the order in which they began.
    pub fn graph(&self) -> &DiGraph<String, Edge> {
        &self.graph
    }

    /// Every name of every entity, aliases too, in its normal form.
    pub fn names(&self) -> impl Iterator<Item = (String, NodeIndex)> {
        let aliases = self.aliases.iter().filter_map(|(name, _)| Some((normal(name), self.entity(name)?)));
        self.entities.iter().map(|(name, &node)| (name.clone(), node)).chain(aliases)
    }

    /// The entity that has this name or alias.
    pub fn entity(&self, name: &str) -> Option<NodeIndex> {
        self.entities.get(&self.aliases.key(name)).copied()
    }
}

impl Edge {
    fn of(span: &Span, id: FactId, replaced_by: Option<FactId>, latest: EdgeIndex) -> Self {
        // An episode may assert a value twice, and is still one piece of evidence.
        let mut support = span.support.clone();
        support.sort_by_key(|claim| (claim.group.evidence.said, claim.group.source));
        support.dedup_by_key(|claim| claim.group.source);

        let mut fact = Fact::begun_by(id, span.first().assertion);
        fact.evidence = support.iter().map(|claim| claim.evidence()).collect();
        fact.valid_to = span.ended_by.map(|claim| claim.assertion.time);
        fact.ended_by = span.ended_by.map(|claim| Ending::new(replaced_by, claim.evidence()));
        let revision = |claim: &Claim| claim.has_episode().then_some(claim.group.source);
        let sources = support.into_iter().filter_map(revision).collect();
        let grounds =
            Grounds { support: span.support.iter().map(|it| it.id()).collect(), ending: span.ended_by.map(Claim::id) };
        Self { fact, grounds, sources, ended_in: span.ended_by.and_then(revision), latest }
    }
}

/// A fact is named after the claim that arrived first, so that no later arrival renames it, whichever end it adds to.
///
/// One value cannot be in two spans of one slot at one time, so no two facts get one name.
fn id_of(user: &UserId, span: &Span) -> FactId {
    let earliest = span.support.iter().min_by_key(|claim| (claim.group.arrived, claim.index));
    id_begun_by(user, earliest.unwrap_or(&span.first()).assertion)
}

/// The id of a fact whose first claim to arrive is `assertion`. The recipe is part of the store's format.
pub fn id_begun_by(user: &UserId, assertion: &Assertion) -> FactId {
    let Assertion { subject, predicate, object, qualifier, wing, time, .. } = assertion;
    let [qualifier, wing] = [qualifier, wing].map(|name| name.as_deref().unwrap_or_default());
    let names = [subject, &Assertion::predicate_named(predicate), object, qualifier, wing].map(normal).join("\0");
    let hash = blake3::hash(format!("{user}\0{names}\0{}", time.unix_micros()).as_bytes());
    FactId::from(u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]))
}
