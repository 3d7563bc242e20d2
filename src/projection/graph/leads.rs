//! What the graph can tell a search: where a query's names lead, which facts bear on it, and what is out of date.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use annals_facts::timeline::{Edge, Timeline, words};
use annals_schemas::name::fold;
use annals_schemas::{Assertion, EpisodeId, Fact, FactKind, Seq, Time};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use petgraph::graph::{EdgeIndex, NodeIndex};

use super::vectors::FactVectors;
use crate::digest::Digest;
use crate::projection::keyword::analysis::{Kind, tokens};
use crate::projection::vector::Quantized;

/// An entity in more facts than this says nothing about which of them is meant. Nor does the user, ever.
const HUB_FACTS: usize = 64;
/// Words in the longest name that a query is searched for.
const NAME_WORDS: usize = 8;

/// An episode that the names in a query lead to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lead {
    /// The revision that was read, which a later one may have superseded.
    pub source: Seq,
    /// 1 if it asserts or ends a fact that names one of the entities, 2 if a fact that names a neighbour of one.
    pub hops: u8,
}

/// A timeline, with the indexes that only searches need. They are made when a search first asks.
#[derive(Default)]
pub(crate) struct IndexedTimeline {
    timeline: Timeline,
    lexicon: OnceLock<Lexicon>,
    vectors: Mutex<Option<Arc<FactVectors>>>,
}

impl From<Timeline> for IndexedTimeline {
    fn from(timeline: Timeline) -> Self {
        Self { timeline, ..Self::default() }
    }
}

impl Deref for IndexedTimeline {
    type Target = Timeline;

    fn deref(&self) -> &Timeline {
        &self.timeline
    }
}

struct Lexicon {
    /// Entities by the words of their names and aliases.
    names: HashMap<String, Vec<NodeIndex>>,
    /// Facts by their terms, other than their subjects'.
    terms: HashMap<String, Vec<EdgeIndex>>,
    /// Facts by the episodes that assert them.
    asserted: HashMap<EpisodeId, Vec<EdgeIndex>>,
    hubs: HashSet<NodeIndex>,
}

impl Lexicon {
    fn of(timeline: &Timeline) -> Self {
        let graph = timeline.graph();
        let crowded = graph.node_indices().filter(|&node| timeline.naming(node).len() > HUB_FACTS);
        let hubs = crowded.chain(timeline.entity(Assertion::USER)).collect();
        let mut lexicon =
            Self { names: HashMap::default(), terms: HashMap::default(), asserted: HashMap::default(), hubs };

        for (name, node) in timeline.names() {
            lexicon.names.entry(words(&name).collect::<Vec<_>>().join(" ")).or_default().push(node);
        }
        for edge in graph.edge_indices() {
            let Fact { kind, text, subject, predicate, qualifier, object, evidence, .. } = &graph[edge].fact;
            let text = match kind {
                FactKind::Attribute => {
                    [&predicate.replace('_', " "), qualifier.as_deref().unwrap_or_default(), object].join(" ")
                }
                _ => text.replace(subject, ""),
            };
            for term in telling_terms(&text) {
                lexicon.terms.entry(term).or_default().push(edge);
            }
            for episode in evidence.iter().filter_map(|evidence| evidence.episode) {
                lexicon.asserted.entry(episode).or_default().push(edge);
            }
        }
        lexicon
    }
}

impl IndexedTimeline {
    /// The episodes behind the facts one and two hops from the entities that `query` names, each once, by source.
    pub fn leads(&self, query: &str) -> Vec<Lead> {
        let mut leads = Vec::new();
        let mut frontier = self.named_in(query);
        for hops in 1..=2 {
            frontier.retain(|node| !self.lexicon().hubs.contains(node));
            for (edge, other) in std::mem::take(&mut frontier).into_iter().flat_map(|node| self.links(node)) {
                let edge = &self.graph()[edge];
                leads.extend(edge.sources.iter().chain(&edge.ended_in).map(|&source| Lead { source, hops }));
                frontier.push(other);
            }
        }
        leads.sort_unstable();
        leads.dedup_by_key(|lead| lead.source);
        leads
    }

    /// The places among [`facts`](Timeline::facts) of those that hold a term, other than in their subject.
    pub fn holding(&self, term: &str) -> impl ExactSizeIterator<Item = usize> {
        self.lexicon().terms.get(term).map_or(&[][..], Vec::as_slice).iter().map(|edge| edge.index())
    }

    /// The places of the facts that name an entity of `query`, unless so many do that it says nothing.
    pub fn naming_any_of(&self, query: &str) -> impl Iterator<Item = usize> {
        let named = self.named_in(query).into_iter().filter(|node| !self.lexicon().hubs.contains(node));
        named.flat_map(|node| self.naming(node)).map(|edge| edge.index())
    }

    /// The places of the facts that an episode asserts.
    pub fn asserted_in(&self, episode: EpisodeId) -> impl Iterator<Item = usize> {
        self.lexicon().asserted.get(&episode).into_iter().flatten().map(|edge| edge.index())
    }

    /// The fact at a place, and where in the log it comes from.
    pub fn at(&self, place: usize) -> &Edge {
        &self.graph()[EdgeIndex::new(place)]
    }

    /// The facts' vectors by `model`, with any that have been `stored` since the last call.
    pub fn vectors(&self, model: Digest, stored: impl Fn(Digest) -> Option<Quantized>) -> Arc<FactVectors> {
        let mut kept = self.vectors.lock();
        kept.take_if(|vectors| vectors.model != model);
        let vectors = kept.get_or_insert_with(|| Arc::new(FactVectors::new(model, self.facts())));
        vectors.fill(stored);
        vectors.clone()
    }

    /// The facts of an episode that something else had ended by `time`, unless their values have come back.
    pub fn outdated(&self, episode: EpisodeId, time: Time) -> impl Iterator<Item = &Fact> {
        self.lexicon().asserted.get(&episode).into_iter().flatten().filter_map(move |&edge| {
            let edge = &self.graph()[edge];
            let by_another = edge.fact.ended_by.as_ref()?.evidence.episode != Some(episode);
            let is_over = edge.fact.valid_to? <= time && !self.graph()[edge.latest].fact.holds_at(time);
            (by_another && is_over).then_some(&edge.fact)
        })
    }

    /// The entities that `query` names. "I" names the user, "Teo's" names Teo, and "my aunt" names "user's aunt".
    fn named_in(&self, query: &str) -> Vec<NodeIndex> {
        let (query, mine) = (fold(query), format!("{}'s", Assertion::USER));
        let spelled = |word| match word {
            "i" | "me" => Assertion::USER,
            "my" | "our" => &mine,
            _ => word,
        };
        let words: Vec<_> = words(&query).map(spelled).collect();
        let mut named = Vec::new();
        for phrase in (1..=NAME_WORDS).flat_map(|length| words.windows(length)).map(|words| words.join(" ")) {
            let spellings = [Some(&*phrase), phrase.strip_suffix("'s")].into_iter().flatten();
            named.extend(spellings.filter_map(|name| self.lexicon().names.get(name)).flatten());
        }
        named.sort_unstable();
        named.dedup();
        named
    }

    fn lexicon(&self) -> &Lexicon {
        self.lexicon.get_or_init(|| Lexicon::of(self))
    }
}

/// The distinct terms of a text, in a fixed order, without those like the `in` of `lives_in`.
fn telling_terms(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    tokens(text, &mut |token| found.extend((token.kind != Kind::Stop).then(|| token.term.to_owned())));
    found.sort_unstable();
    found.dedup();
    found
}
