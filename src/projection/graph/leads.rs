//! What the graph can tell a search: where a query's names lead, which facts bear on it, and what is out of date.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::OnceLock;

use annals_facts::timeline::{Timeline, words};
use annals_schemas::name::fold;
use annals_schemas::{Assertion, EpisodeId, Fact, FactKind, Seq, Time};
use foldhash::{HashMap, HashSet};
use petgraph::graph::{EdgeIndex, NodeIndex};

use crate::projection::keyword::analysis::{Kind, tokens};

/// An entity in more facts than this says nothing about which of them is meant. Nor does the user, ever.
const HUB_FACTS: usize = 64;
/// Words in the longest name that a query is searched for.
const NAME_WORDS: usize = 8;
/// What the entity's being named counts for, beside the rarity of the terms that a fact shares with the query.
const NAMED_WEIGHT: f32 = 2.0;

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
}

impl From<Timeline> for IndexedTimeline {
    fn from(timeline: Timeline) -> Self {
        Self { timeline, lexicon: OnceLock::new() }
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
    /// The facts that have an end, by the episodes that assert them.
    ended: HashMap<EpisodeId, Vec<EdgeIndex>>,
    hubs: HashSet<NodeIndex>,
}

impl Lexicon {
    fn of(timeline: &Timeline) -> Self {
        let graph = timeline.graph();
        let crowded = graph.node_indices().filter(|&node| timeline.naming(node).len() > HUB_FACTS);
        let hubs = crowded.chain(timeline.entity(Assertion::USER)).collect();
        let mut lexicon =
            Self { names: HashMap::default(), terms: HashMap::default(), ended: HashMap::default(), hubs };

        for (name, node) in timeline.names() {
            lexicon.names.entry(words(&name).collect::<Vec<_>>().join(" ")).or_default().push(node);
        }
        for edge in graph.edge_indices() {
            let Fact { kind, text, subject, predicate, qualifier, object, evidence, valid_to, .. } = &graph[edge].fact;
            let text = match kind {
                FactKind::Attribute => {
                    [&predicate.replace('_', " "), qualifier.as_deref().unwrap_or_default(), object].join(" ")
                }
                _ => text.replace(subject, ""),
            };
            for term in telling_terms(&text) {
                lexicon.terms.entry(term).or_default().push(edge);
            }
            for episode in evidence.iter().filter(|_| valid_to.is_some()).filter_map(|evidence| evidence.episode) {
                lexicon.ended.entry(episode).or_default().push(edge);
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

    /// Up to `limit` facts that `count` and that name an entity of `query` or share a term with it, best first.
    pub fn relevant(&self, query: &str, limit: usize, counts: impl Fn(&Fact) -> bool) -> Vec<&Fact> {
        let lexicon = self.lexicon();
        let mut scores = vec![0.0; self.graph().edge_count()];
        let facts = scores.len() as f32;
        for edges in telling_terms(query).iter().filter_map(|term| lexicon.terms.get(term)) {
            let rarity = (facts / edges.len() as f32).ln_1p();
            edges.iter().for_each(|edge| scores[edge.index()] += rarity);
        }
        // A hub's facts only gain on others: its name alone does not make them relevant.
        for node in self.named_in(query) {
            let is_hub = lexicon.hubs.contains(&node);
            for edge in self.naming(node) {
                let score = &mut scores[edge.index()];
                *score += if is_hub && *score == 0.0 { 0.0 } else { NAMED_WEIGHT };
            }
        }
        let mut ranked: Vec<_> =
            self.facts().zip(scores).filter(|&(fact, score)| score > 0.0 && counts(fact)).collect();
        ranked.reverse();
        // Positive floats order as their bits do, and the stable sort leaves ties latest first.
        ranked.sort_by_key(|(_, score)| Reverse(score.to_bits()));
        ranked.into_iter().take(limit).map(|(fact, _)| fact).collect()
    }

    /// The facts of an episode that something else had ended by `time`, unless their values have come back.
    pub fn outdated(&self, episode: EpisodeId, time: Time) -> impl Iterator<Item = &Fact> {
        self.lexicon().ended.get(&episode).into_iter().flatten().filter_map(move |&edge| {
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
