//! Walks through the graph. A fact links its subject and object both ways.

use std::collections::BTreeSet;

use annals_schemas::Fact;
use foldhash::{HashMap, HashSet};
use petgraph::algo::astar;
use petgraph::dot::{Config, Dot, RankDir};
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use petgraph::{Incoming, Outgoing};

use super::Timeline;

impl Timeline {
    /// The facts within `hops` of an entity, in the order in which they began. Only facts that `count` are followed.
    pub fn around(&self, entity: &str, hops: usize, counts: impl Fn(&Fact) -> bool) -> Vec<&Fact> {
        let mut frontier = Vec::from_iter(self.entity(entity));
        let mut seen = HashSet::from_iter(frontier.clone());
        let mut found = BTreeSet::new();
        for _ in 0..hops.min(self.graph.node_count()) {
            for node in std::mem::take(&mut frontier) {
                for (edge, other) in self.links(node).filter(|&(edge, _)| counts(&self.graph[edge].fact)) {
                    found.insert(edge);
                    frontier.extend(seen.insert(other).then_some(other));
                }
            }
        }
        found.into_iter().map(|edge| &self.graph[edge].fact).collect()
    }

    /// A shortest chain of facts that `count` from one entity to another.
    pub fn path(&self, from: &str, to: &str, counts: impl Fn(&Fact) -> bool) -> Option<Vec<&Fact>> {
        let (from, to) = (self.entity(from)?, self.entity(to)?);
        let counted = self.graph.filter_map(|_, _| Some(()), |_, edge| counts(&edge.fact).then_some(&edge.fact));
        let counted = counted.into_edge_type::<petgraph::Undirected>();
        let (_, nodes) = astar(&counted, from, |node| node == to, |_| 1_usize, |_| 0)?;
        nodes.array_windows().map(|&[a, b]| counted.find_edge(a, b).map(|edge| counted[edge])).collect()
    }

    /// Each fact that names an entity, with the entity at its other end.
    pub fn links(&self, node: NodeIndex) -> impl Iterator<Item = (EdgeIndex, NodeIndex)> {
        let outgoing = self.graph.edges_directed(node, Outgoing).map(|edge| (edge.id(), edge.target()));
        outgoing.chain(self.graph.edges_directed(node, Incoming).map(|edge| (edge.id(), edge.source())))
    }
}

/// Draws facts in Graphviz's DOT language: an arrow from each subject to its object, dashed if the fact has an end.
pub fn to_dot(facts: &[Fact]) -> String {
    let mut graph = DiGraph::new();
    let mut nodes = HashMap::default();
    for fact in facts {
        let [subject, object] = [&fact.subject, &fact.object]
            .map(|name| *nodes.entry(name).or_insert_with(|| graph.add_node(escape_entities(name))));
        let qualifier = fact.qualifier.as_ref().map(|qualifier| format!(" ({qualifier})")).unwrap_or_default();
        graph.add_edge(subject, object, escape_entities(&format!("{}{qualifier}", fact.predicate)));
    }
    let style = |edge: EdgeIndex| if facts[edge.index()].valid_to.is_some() { "style = dashed " } else { "" };
    let config = [Config::RankDir(RankDir::LR)];
    Dot::with_attr_getters(&graph, &config, &|_, edge| style(edge.id()).into(), &|_, _| String::new()).to_string()
}

/// petgraph escapes quotes and backslashes, but Graphviz also reads `&amp;` and its like in a label.
fn escape_entities(label: &str) -> String {
    label.replace('&', "&amp;")
}
