//! Walks through the graph. A fact links all the entities that it names, both ways.

use std::collections::{BTreeSet, VecDeque};
use std::iter::successors;
use std::slice;

use annals_schemas::Fact;
use foldhash::{HashMap, HashSet};
use petgraph::dot::{Config, Dot, RankDir};
use petgraph::graph::{DiGraph, EdgeIndex};
use petgraph::visit::EdgeRef;

use super::graph::{EntityId, Timeline};

impl Timeline {
    /// The facts within `hops` of an entity, in the order in which they began. Only facts that `count` are followed.
    pub fn around(&self, entity: &str, hops: usize, counts: impl Fn(&Fact) -> bool) -> Vec<&Fact> {
        let mut frontier = Vec::from_iter(self.entity(entity));
        let mut seen = HashSet::from_iter(frontier.clone());
        let mut found = BTreeSet::new();
        for _ in 0..hops.min(self.len()) {
            for node in std::mem::take(&mut frontier) {
                for (edge, other) in self.links(node).filter(|&(edge, _)| counts(&self.at(edge).fact)) {
                    found.insert(edge);
                    frontier.extend(seen.insert(other).then_some(other));
                }
            }
        }
        found.into_iter().map(|edge| &self.at(edge).fact).collect()
    }

    /// A shortest chain of facts that `count` from one entity to another.
    pub fn path(&self, from: &str, to: &str, counts: impl Fn(&Fact) -> bool) -> Option<Vec<&Fact>> {
        let (from, to) = (self.entity(from)?, self.entity(to)?);
        let (mut reached, mut queue) = (HashMap::default(), VecDeque::from([from]));
        while let Some(node) = queue.pop_front().filter(|&node| node != to) {
            for (edge, other) in self.links(node).filter(|&(edge, other)| other != from && counts(&self.at(edge).fact))
            {
                reached.entry(other).or_insert_with(|| {
                    queue.push_back(other);
                    (edge, node)
                });
            }
        }
        let back = successors(reached.get(&to), |(_, node)| reached.get(node));
        let mut facts: Vec<_> = back.map(|&(edge, _)| &self.at(edge).fact).collect();
        facts.reverse();
        (from == to || !facts.is_empty()).then_some(facts)
    }

    /// The place of each fact that names an entity, with each other that it names, or with the same if there is none.
    pub fn links(&self, node: EntityId) -> impl Iterator<Item = (usize, EntityId)> {
        self.naming(node).flat_map(move |edge| {
            let entities = &self.at(edge).entities;
            entities.iter().filter(move |&&other| other != node || entities.len() == 1).map(move |&other| (edge, other))
        })
    }
}

/// Draws facts in Graphviz's DOT language, dashed if they have an end.
///
/// An attribute is an arrow from its subject to its object. A sentence is one to each entity that it names, or else to
/// the words after its verb.
pub fn to_dot(facts: &[Fact]) -> String {
    let (mut graph, mut nodes, mut has_end) = (DiGraph::new(), HashMap::default(), Vec::new());
    for fact in facts {
        let (label, targets) = match (&fact.qualifier, &fact.entities[..]) {
            (Some(qualifier), _) => (format!("{} ({qualifier})", fact.predicate), slice::from_ref(&fact.object)),
            (None, []) => (fact.predicate.clone(), slice::from_ref(&fact.object)),
            (None, entities) => (fact.text.clone(), entities),
        };
        for target in targets {
            let [from, to] = [&fact.subject, target]
                .map(|name| *nodes.entry(name).or_insert_with(|| graph.add_node(escape_entities(name))));
            graph.add_edge(from, to, escape_entities(&label));
            has_end.push(fact.valid_to.is_some());
        }
    }
    let style = |edge: EdgeIndex| if has_end[edge.index()] { "style = dashed " } else { "" };
    let config = [Config::RankDir(RankDir::LR)];
    Dot::with_attr_getters(&graph, &config, &|_, edge| style(edge.id()).into(), &|_, _| String::new()).to_string()
}

/// petgraph escapes quotes and backslashes, but Graphviz also reads `&amp;` and its like in a label.
fn escape_entities(label: &str) -> String {
    label.replace('&', "&amp;")
}
