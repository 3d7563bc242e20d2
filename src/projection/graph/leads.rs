//! What the graph can tell a search: where a query's names lead, which facts bear on it, and what is out of date.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use annals_facts::timeline::{Edge, EntityId, LiveAssertions, Serial, Timeline, words};
use annals_facts::{Known, LinkIndex};
use annals_schemas::name::fold;
use annals_schemas::{Assertion, EpisodeId, Fact, FactKind, Seq, Time, UserId};
use foldhash::HashMap;
use parking_lot::Mutex;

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

/// A timeline, with the indexes that only searches and consolidation need. Each is made when it is first asked for.
#[derive(Default)]
pub(crate) struct IndexedTimeline {
    timeline: Arc<Timeline>,
    lexicon: OnceLock<Lexicon>,
    link_index: OnceLock<Arc<LinkIndex>>,
    vectors: Mutex<Option<Arc<FactVectors>>>,
}

impl From<Timeline> for IndexedTimeline {
    fn from(timeline: Timeline) -> Self {
        Self { timeline: Arc::new(timeline), ..Self::default() }
    }
}

impl Clone for IndexedTimeline {
    fn clone(&self) -> Self {
        Self {
            timeline: self.timeline.clone(),
            lexicon: self.lexicon.clone(),
            link_index: self.link_index.clone(),
            vectors: Mutex::new(self.vectors.lock().clone()),
        }
    }
}

impl Deref for IndexedTimeline {
    type Target = Timeline;

    fn deref(&self) -> &Timeline {
        &self.timeline
    }
}

/// It still lists serials that have gone out of use.
#[derive(Clone, Default)]
struct Lexicon {
    /// Entities by the words of their names and aliases.
    names: HashMap<String, Vec<EntityId>>,
    /// Facts by their terms, other than their subjects'.
    terms: HashMap<String, Vec<Serial>>,
    /// Facts by the episodes that assert them.
    asserted: HashMap<EpisodeId, Vec<Serial>>,
    /// The first that it has yet to take in.
    next_entity: EntityId,
    next_serial: Serial,
}

impl Lexicon {
    fn of(timeline: &Timeline) -> Self {
        let mut lexicon = Self::default();
        timeline.aliased_entities().for_each(|(alias, entity)| lexicon.add_name(&alias, entity));
        lexicon.catch_up(timeline);
        lexicon
    }

    fn add_name(&mut self, name: &str, entity: EntityId) {
        self.names.entry(words(name).collect::<Vec<_>>().join(" ")).or_default().push(entity);
    }

    fn catch_up(&mut self, timeline: &Timeline) {
        for (name, entity) in timeline.entities_from(self.next_entity) {
            self.add_name(name, entity);
            self.next_entity = entity + 1;
        }
        for Edge { fact, serial, .. } in timeline.edges_from(self.next_serial) {
            let Fact { kind, text, subject, predicate, qualifier, object, evidence, .. } = fact;
            let text = match kind {
                FactKind::Attribute => {
                    [&predicate.replace('_', " "), qualifier.as_deref().unwrap_or_default(), object].join(" ")
                }
                _ => text.replace(subject, ""),
            };
            for term in telling_terms(&text) {
                self.terms.entry(term).or_default().push(*serial);
            }
            for episode in evidence.iter().filter_map(|evidence| evidence.episode) {
                self.asserted.entry(episode).or_default().push(*serial);
            }
        }
        self.next_serial = timeline.serials().end;
    }
}

impl IndexedTimeline {
    /// Takes in what `live` has since this was made from it, or last caught up.
    pub(super) fn catch_up(&mut self, user: &UserId, live: &mut LiveAssertions) {
        if !Arc::make_mut(&mut self.timeline).amend(user, live) {
            *self = Timeline::of(user, live).into();
        }
        if let Some(lexicon) = self.lexicon.get_mut() {
            lexicon.catch_up(&self.timeline);
        }
        if let Some(index) = self.link_index.get_mut() {
            Arc::make_mut(index).catch_up(&self.timeline);
        }
        if let Some(vectors) = self.vectors.get_mut() {
            Arc::make_mut(vectors).catch_up(&self.timeline);
        }
    }

    /// The facts, for new ones to be linked to.
    pub fn known(&self) -> Known {
        let index = self.link_index.get_or_init(|| {
            let mut index = LinkIndex::default();
            index.catch_up(self);
            Arc::new(index)
        });
        Known::new(self.timeline.clone(), index.clone())
    }

    /// The episodes behind the facts one and two hops from the entities that `query` names, each once, by source.
    pub fn leads(&self, query: &str) -> Vec<Lead> {
        let mut leads = Vec::new();
        let mut frontier = self.named_in(query);
        for hops in 1..=2 {
            frontier.retain(self.is_telling());
            for (place, other) in std::mem::take(&mut frontier).into_iter().flat_map(|entity| self.links(entity)) {
                let edge = self.at(place);
                leads.extend(edge.sources.iter().chain(&edge.ended_in).map(|&source| Lead { source, hops }));
                frontier.push(other);
            }
        }
        leads.sort_unstable();
        leads.dedup_by_key(|lead| lead.source);
        leads
    }

    /// The places among [`facts`](Timeline::facts) of those that hold a term, other than in their subject.
    pub fn holding(&self, term: &str) -> impl Iterator<Item = usize> {
        self.lexicon().terms.get(term).into_iter().flatten().filter_map(|&serial| self.place_of_serial(serial))
    }

    /// The places of the facts that name an entity of `query`, unless so many do that it says nothing.
    pub fn naming_any_of(&self, query: &str) -> impl Iterator<Item = usize> {
        self.named_in(query).into_iter().filter(self.is_telling()).flat_map(|entity| self.naming(entity))
    }

    /// The places of the facts that an episode asserts, in order.
    pub fn asserted_in(&self, episode: EpisodeId) -> impl Iterator<Item = usize> {
        self.places_of(self.lexicon().asserted.get(&episode).map_or(&[], Vec::as_slice)).into_iter()
    }

    /// The facts' vectors by `model`, with any that have been `stored` since the last call.
    pub fn vectors(&self, model: Digest, stored: impl Fn(Digest) -> Option<Quantized>) -> Arc<FactVectors> {
        let mut kept = self.vectors.lock();
        kept.take_if(|vectors| vectors.model != model);
        let vectors = kept.get_or_insert_with(|| Arc::new(FactVectors::new(model, self)));
        vectors.fill(stored);
        vectors.clone()
    }

    /// The facts of an episode that something else had ended by `time`, unless their values have come back.
    pub fn outdated(&self, episode: EpisodeId, time: Time) -> impl Iterator<Item = &Fact> {
        self.asserted_in(episode).map(|place| self.at(place)).filter_map(move |edge| {
            let by_another = edge.fact.ended_by.as_ref()?.evidence.episode != Some(episode);
            let is_over = edge.fact.valid_to? <= time && !self.latest_stay(edge).holds_at(time);
            (by_another && is_over).then_some(&edge.fact)
        })
    }

    /// The test of whether an entity is neither the user nor another hub.
    fn is_telling(&self) -> impl Fn(&EntityId) -> bool {
        let user = self.entity(Assertion::USER);
        move |&entity| Some(entity) != user && self.naming(entity).len() <= HUB_FACTS
    }

    /// The entities that `query` names. "I" names the user, "Teo's" names Teo, and "my aunt" names "user's aunt".
    fn named_in(&self, query: &str) -> Vec<EntityId> {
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
