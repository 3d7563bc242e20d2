//! One user's facts through all of time, as a graph: entities are its nodes, and facts its edges.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::limits::MAX_NAME_BYTES;
use annals_schemas::name::{normal, same};
use annals_schemas::{
    Assertion, EpisodeId, Evidence, Explanation, Fact, FactId, Link, Origin, Relation, Seq, Stance, Time,
};
use foldhash::HashMap;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};

use super::claims::{AssertionId, ClaimKey};
use super::names::Aliases;

/// One user's facts through all of time.
#[derive(Default)]
pub struct Timeline {
    /// Edges are in the order in which their facts began.
    pub(super) graph: DiGraph<String, Edge>,
    entities: HashMap<String, NodeIndex>,
    /// For each entity, the facts that name it.
    pub(super) naming: Vec<Vec<EdgeIndex>>,
    pub(crate) corrected: HashMap<EpisodeId, Corrected>,
    aliases: Aliases,
    ids: HashMap<FactId, EdgeIndex>,
    last_said: Option<Time>,
}

/// A fact, and where in the log it comes from.
pub struct Edge {
    /// The fact itself.
    pub fact: Fact,
    pub(super) grounds: Grounds,
    /// Its subject, and then each other entity that it names.
    pub(super) entities: Vec<NodeIndex>,
    /// The texts of the sentences that repeat it.
    pub(super) other_wordings: BTreeSet<String>,
    /// One for each piece of evidence.
    pub(crate) occasions: Vec<Occasion>,
    /// The episode from which it has its id.
    pub(crate) named_in: Option<EpisodeId>,
    /// The revisions that assert it.
    pub sources: Vec<Seq>,
    /// The revision that ended it.
    pub ended_in: Option<Seq>,
    /// The last fact of the same slot and value, which is this one unless the value came back.
    pub latest: EdgeIndex,
}

/// One time that a fact was asserted.
#[derive(Clone)]
pub(crate) struct Occasion {
    pub said: Time,
    pub source: Seq,
    pub episode: Option<EpisodeId>,
    pub key: ClaimKey,
}

/// What was read in an episode, of which a person has ended or retracted some.
#[derive(Default)]
pub(crate) struct Corrected {
    pub assertions: Vec<Assertion>,
    /// The quotes of those that were corrected.
    pub quotes: Vec<String>,
    /// The sentences of those that were never true.
    pub retracted: Vec<String>,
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
    pub(super) fn new(aliases: Aliases, last_said: Option<Time>, corrected: HashMap<EpisodeId, Corrected>) -> Self {
        Self { aliases, last_said, corrected, ..Self::default() }
    }

    /// Adds the fact that began next. A sentence leads to the first entity that it names, or else back to its subject.
    pub(super) fn insert(&mut self, mut edge: Edge) {
        let (fact, index) = (&mut edge.fact, EdgeIndex::new(self.graph.edge_count()));
        let object = fact.kind.is_attribute().then_some(&mut fact.object);
        let names = [&mut fact.subject].into_iter().chain(object).chain(&mut fact.entities);
        for node in names.map(|name| self.enter(name)).collect::<Vec<_>>() {
            if !edge.entities.contains(&node) {
                edge.entities.push(node);
                self.naming[node.index()].push(index);
            }
        }
        if fact.kind.is_attribute() {
            fact.text = fact.assertion(Stance::Holds, fact.valid_from).sentence();
        } else {
            fact.entities = edge.entities[1..].iter().map(|&node| self.graph[node].clone()).collect();
        }
        self.ids.insert(fact.id, index);
        self.graph.add_edge(edge.entities[0], *edge.entities.get(1).unwrap_or(&edge.entities[0]), edge);
    }

    /// Finds or adds an entity, and respells `name` as that entity was first spelled.
    fn enter(&mut self, name: &mut String) -> NodeIndex {
        let add = || {
            self.naming.push(Vec::new());
            self.graph.add_node(self.aliases.resolve(name).to_owned())
        };
        let node = *self.entities.entry(self.aliases.key(name)).or_insert_with(add);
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

    /// Where among the [`facts`](Self::facts) the one with this id is.
    pub fn place_of(&self, id: FactId) -> Option<usize> {
        self.ids.get(&id).map(|edge| edge.index())
    }

    /// The facts whose subject is `subject`, ended or not, latest first.
    pub fn facts_of(&self, subject: &str) -> impl Iterator<Item = &Fact> {
        self.entity(subject).into_iter().flat_map(|node| self.graph.edges(node)).map(|edge| &edge.weight().fact)
    }

    /// The latest fact of `assertion`'s slot and value that had begun by its time.
    pub fn fact_for(&self, assertion: &Assertion) -> Option<&Fact> {
        let slot =
            |qualifier: &Option<String>, wing: &Option<String>| [qualifier, wing].map(|it| it.as_deref().map(normal));
        if let Some(text) = &assertion.text {
            // A fuller wording may stand for this one.
            let is_stated = |it: &Evidence| it.origin == Origin::Stated && it.said == assertion.time;
            let own = || {
                self.facts()
                    .rev()
                    .filter(|fact| !fact.kind.is_attribute() && slot(&None, &fact.wing) == slot(&None, &assertion.wing))
            };
            let worded = own().find(|fact| same(&fact.text, text) && fact.valid_from <= assertion.time);
            return worded.or_else(|| own().find(|fact| fact.evidence.iter().any(is_stated)));
        }
        let linking = self.graph.edges_connecting(self.entity(&assertion.subject)?, self.entity(&assertion.object)?);
        linking.map(|edge| &edge.weight().fact).find(|fact| {
            fact.kind.is_attribute()
                && fact.predicate == assertion.predicate
                && slot(&fact.qualifier, &fact.wing) == slot(&assertion.qualifier, &assertion.wing)
                && fact.valid_from <= assertion.time
        })
    }

    /// The attributes that rest on nothing but a sentence's own clauses.
    pub fn attributes_within<'a>(&'a self, sentence: &'a Fact) -> impl Iterator<Item = &'a Fact> {
        let is_within = |part: &Evidence| {
            let holds = |whole: &Evidence| {
                whole.quote.as_ref().zip(part.quote.as_ref()).is_some_and(|(whole, it)| whole.contains(it))
            };
            sentence.evidence.iter().any(|whole| whole.episode == part.episode && holds(whole))
        };
        let restated =
            self.facts_of(&sentence.subject).filter(|it| it.kind.is_attribute() && sentence.text.contains(&it.object));
        restated.filter(move |it| !sentence.kind.is_attribute() && it.evidence.iter().all(is_within))
    }

    /// What was read in an episode and, by a person's word, was never true.
    pub fn retracted_in(&self, episode: EpisodeId) -> &[String] {
        self.corrected.get(&episode).map_or(&[], |corrected| &corrected.retracted)
    }

    /// The links with which a statement replaces a fact.
    pub fn links_replacing(&self, id: FactId) -> impl Iterator<Item = Link> {
        let occasions = self.ids.get(&id).into_iter().flat_map(|&edge| &self.graph[edge].occasions);
        occasions.map(|occasion| Link { relation: Relation::Replaces, claim: occasion.key.clone() })
    }

    /// What ends or retracts a fact: one assertion for each of its wordings, so that each can be forgotten alone.
    pub fn overruling(&self, fact: &Fact, stance: Stance, time: Time) -> Vec<Assertion> {
        let own = Assertion { keeps_id: (stance == Stance::Ended).then_some(fact.id), ..fact.assertion(stance, time) };
        let others = self.ids.get(&fact.id).into_iter().flat_map(|&edge| &self.graph[edge].other_wordings);
        let worded = |text: &String| {
            let (predicate, object) = ("says".to_owned(), text[..text.floor_char_boundary(MAX_NAME_BYTES)].to_owned());
            Assertion { text: Some(text.clone()), predicate, object, ..own.clone() }
        };
        [own.clone()].into_iter().chain(others.map(worded)).collect()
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
        let was_ended = |fact: &Fact| before.fact(fact.id).is_some_and(|earlier| earlier.ended_by.is_some());
        Difference {
            new: self.facts().filter(|fact| before.fact(fact.id).is_none()).count(),
            expired: self.facts().filter(|fact| fact.ended_by.is_some() && !was_ended(fact)).count(),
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
