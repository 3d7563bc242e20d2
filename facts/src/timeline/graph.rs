//! One user's facts through all of time, as a graph: entities are its nodes, and facts its edges.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use annals_schemas::name::normal;
use annals_schemas::{Assertion, EpisodeId, Fact, FactId, Seq, Stance, Time};
use foldhash::HashMap;

use super::claims::{AssertionGroup, AssertionId, Claim, ClaimKey, Order};
use super::names::Aliases;

/// A fact's number in one timeline. Unlike its place among the facts, it stays when an earlier one is added, and it is
/// never given to another, nor to the same once that changes. So an index by serial only ever needs to be extended.
pub type Serial = usize;

/// An entity's number in one timeline, which likewise stays.
pub type EntityId = usize;

/// One user's facts through all of time.
#[derive(Clone, Default)]
pub struct Timeline {
    /// By serial, with none for those that are out of use.
    edges: Vec<Option<Arc<Edge>>>,
    /// By serial, likewise; those that are out of use have any.
    places: Vec<usize>,
    /// The serials in use, in the order in which their facts began.
    order: Vec<Serial>,
    ids: HashMap<FactId, Serial>,
    entities: Vec<Entity>,
    /// By what all of an entity's names have in common.
    entity_ids: HashMap<String, EntityId>,
    pub(super) aliases: Aliases,
    pub(crate) corrected: HashMap<EpisodeId, Corrected>,
    /// When each episode that asserts something was said, and its extraction.
    sayings: BTreeSet<(Time, Seq)>,
}

#[derive(Clone)]
struct Entity {
    key: String,
    /// As the first fact that names it spells it.
    name: String,
    /// The facts that name it, in the order in which they began. Without any, it is as if it were not there.
    naming: Vec<Serial>,
}

/// A fact, and where in the log it comes from.
#[derive(Clone)]
pub struct Edge {
    /// The fact itself.
    pub fact: Fact,
    pub(super) grounds: Grounds,
    /// Its subject, and then each other entity that it names.
    pub(super) entities: Vec<EntityId>,
    /// Those of them that it was given in another spelling.
    pub(super) respelled: Vec<EntityId>,
    /// That of its first claim.
    pub(super) order: Order,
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
    /// Its own.
    pub serial: Serial,
    pub(super) latest: Serial,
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
#[derive(Clone)]
pub(crate) struct Corrected {
    group: Arc<AssertionGroup>,
    /// The places of those among its assertions, and whether each was never true.
    indexes: BTreeMap<usize, bool>,
}

impl Corrected {
    pub fn all_that_was_read(&self) -> &[Assertion] {
        &self.group.assertions
    }

    /// Each assertion that was corrected, and whether it was never true.
    pub fn assertions(&self) -> impl Iterator<Item = (&Assertion, bool)> {
        self.indexes.iter().map(|(&index, &is_retracted)| (&self.group.assertions[index], is_retracted))
    }
}

/// The assertions that make a fact what it is.
#[derive(Clone)]
pub struct Grounds {
    /// Those that assert it.
    pub support: Vec<AssertionId>,
    /// The one that ends it, outright or by asserting another value.
    pub ending: Option<AssertionId>,
}

impl Timeline {
    /// One without facts.
    pub(super) fn new(aliases: Aliases) -> Self {
        let mut timeline = Self::default();
        for (name, _) in aliases.iter() {
            timeline.entity_with(aliases.key(name));
        }
        Self { aliases, ..timeline }
    }

    /// Adds facts, which have the next serials and are in the order in which they began.
    pub(super) fn insert(&mut self, edges: impl Iterator<Item = Edge>) {
        let mut first_moved = self.order.len();
        for mut edge in edges {
            self.spell(&mut edge);
            for &entity in &edge.entities {
                let naming = &mut self.entities[entity].naming;
                naming.insert(place_among(naming, &self.edges, edge.order), edge.serial);
            }
            let place = place_among(&self.order, &self.edges, edge.order);
            self.order.insert(place, edge.serial);
            first_moved = first_moved.min(place);
            self.ids.insert(edge.fact.id, edge.serial);
            self.edges.push(Some(Arc::new(edge)));
        }
        self.renumber(first_moved);
    }

    /// Removes the facts that begin with any of `claims`, and what was noted of those. Gives the entities they named.
    pub(super) fn take_out(&mut self, claims: &[Claim]) -> Vec<EntityId> {
        let (mut entities, mut first_moved) = (Vec::new(), self.order.len());
        for claim in claims {
            if let Some(episode) = claim.group.episode
                && let Some(corrected) = self.corrected.get_mut(&episode)
                && corrected.indexes.remove(&claim.index).is_some()
                && corrected.indexes.is_empty()
            {
                self.corrected.remove(&episode);
            }
            let place = place_among(&self.order, &self.edges, claim.order());
            let edge = self.order.get(place).and_then(|&serial| self.edges[serial].clone());
            let Some(edge) = edge.filter(|edge| edge.order == claim.order()) else { continue };
            for &entity in &edge.entities {
                let naming = &mut self.entities[entity].naming;
                naming.remove(place_among(naming, &self.edges, edge.order));
            }
            entities.extend(&edge.entities);
            self.ids.remove(&edge.fact.id);
            self.edges[self.order.remove(place)] = None;
            first_moved = first_moved.min(place);
        }
        self.renumber(first_moved);
        entities
    }

    fn renumber(&mut self, first: usize) {
        self.places.resize(self.edges.len(), 0);
        self.order.iter().enumerate().skip(first).for_each(|(place, &serial)| self.places[serial] = place);
    }

    /// Finds the entities that a fact names, and spells each as it is already spelled, if any other fact names it.
    fn spell(&mut self, Edge { fact, entities, respelled, .. }: &mut Edge) {
        let object = fact.kind.is_attribute().then_some(&mut fact.object);
        for name in [&mut fact.subject].into_iter().chain(object).chain(&mut fact.entities) {
            let id = self.entity_with(self.aliases.key(name));
            let (entity, spelling) = (&mut self.entities[id], self.aliases.resolve(name));
            if !entities.contains(&id) {
                entities.push(id);
                if entity.naming.is_empty() {
                    spelling.clone_into(&mut entity.name);
                }
                respelled.extend((entity.name != spelling).then_some(id));
            }
            name.clone_from(&entity.name);
        }
        if fact.kind.is_attribute() {
            fact.text = fact.assertion(Stance::Holds, fact.valid_from).sentence();
        } else {
            fact.entities = entities[1..].iter().map(|&id| self.entities[id].name.clone()).collect();
        }
    }

    fn entity_with(&mut self, key: String) -> EntityId {
        *self.entity_ids.entry(key).or_insert_with_key(|key| {
            self.entities.push(Entity { key: key.clone(), name: String::new(), naming: Vec::new() });
            self.entities.len() - 1
        })
    }

    /// Whether an entity's spelling is not that of the first fact that names it.
    pub(super) fn is_misspelled(&self, entity: EntityId) -> bool {
        self.naming(entity).next().is_some_and(|first| self.at(first).respelled.contains(&entity))
    }

    pub(super) fn note_correction(&mut self, group: &Arc<AssertionGroup>, index: usize, is_retracted: bool) {
        if let Some(episode) = group.evidence.episode {
            let nothing = || Corrected { group: group.clone(), indexes: BTreeMap::new() };
            self.corrected.entry(episode).or_insert_with(nothing).indexes.insert(index, is_retracted);
        }
    }

    pub(super) fn note_saying(&mut self, group: &AssertionGroup) {
        if group.evidence.episode.is_some() && !group.assertions.is_empty() {
            self.sayings.insert((group.evidence.said, group.event));
        }
    }

    pub(super) fn forget_saying(&mut self, group: &AssertionGroup) {
        self.sayings.remove(&(group.evidence.said, group.event));
    }

    /// How many facts there are, ended or not.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// Every fact, in the order in which they began.
    pub fn facts(&self) -> impl DoubleEndedIterator<Item = &Fact> {
        self.edges().map(|edge| &edge.fact)
    }

    /// Every fact with where it comes from, in the same order.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> + ExactSizeIterator {
        self.order.iter().map(|&serial| in_use(&self.edges, serial))
    }

    /// The fact at a place among those.
    pub fn at(&self, place: usize) -> &Edge {
        in_use(&self.edges, self.order[place])
    }

    /// Where among the [`facts`](Self::facts) the one with this id is.
    pub fn place_of(&self, id: FactId) -> Option<usize> {
        self.ids.get(&id).map(|&serial| self.places[serial])
    }

    /// How many facts had begun by `time`. They are the first.
    pub(super) fn begun_by(&self, time: Time) -> usize {
        self.order.partition_point(|&serial| in_use(&self.edges, serial).fact.valid_from <= time)
    }

    /// The serials that have been given so far.
    pub fn serials(&self) -> Range<Serial> {
        0..self.edges.len()
    }

    /// The serial of the fact at each place.
    pub fn serials_in_order(&self) -> &[Serial] {
        &self.order
    }

    /// The facts with this serial or a later one, by serial.
    pub fn edges_from(&self, first: Serial) -> impl Iterator<Item = &Edge> {
        self.edges[first..].iter().flatten().map(|edge| &**edge)
    }

    /// The place of the fact with this serial, unless that is out of use.
    pub fn place_of_serial(&self, serial: Serial) -> Option<usize> {
        self.edges[serial].as_ref().map(|_| self.places[serial])
    }

    /// The places of those of `serials` that are in use, in order.
    pub fn places_of(&self, serials: &[Serial]) -> Vec<usize> {
        let mut places: Vec<_> = serials.iter().filter_map(|&serial| self.place_of_serial(serial)).collect();
        places.sort_unstable();
        places
    }

    /// The last fact of the same slot and value, which is the same one unless the value came back.
    pub fn latest_stay(&self, edge: &Edge) -> &Fact {
        &in_use(&self.edges, edge.latest).fact
    }

    /// The places of the facts that name an entity, in order.
    pub fn naming(&self, entity: EntityId) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        self.entities[entity].naming.iter().map(|&serial| self.places[serial])
    }

    /// The time at which facts are current. What has been said has happened, even if its writer's clock is ahead.
    pub fn present(&self, now: Time) -> Time {
        self.sayings.last().map_or(now, |&(said, _)| said.max(now))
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

    /// Each alias in its normal form, with its entity. They stay the same while a timeline is amended.
    pub fn aliased_entities(&self) -> impl Iterator<Item = (String, EntityId)> {
        self.aliases.iter().map(|(name, _)| (normal(name), self.entity_ids[&self.aliases.key(name)]))
    }

    /// The entities from the `first` on, each with its own name in its normal form.
    pub fn entities_from(&self, first: EntityId) -> impl Iterator<Item = (&str, EntityId)> {
        self.entities[first..].iter().map(|entity| &*entity.key).zip(first..)
    }

    /// The entity that has this name or alias.
    pub fn entity(&self, name: &str) -> Option<EntityId> {
        self.entity_ids.get(&self.aliases.key(name)).copied().filter(|&id| !self.entities[id].naming.is_empty())
    }
}

fn in_use(edges: &[Option<Arc<Edge>>], serial: Serial) -> &Edge {
    edges[serial].as_ref().expect("a timeline lists only the serials that are in use")
}

/// Where a fact that begins at `order` is or belongs among `serials`. Most come last.
fn place_among(serials: &[Serial], edges: &[Option<Arc<Edge>>], order: Order) -> usize {
    let is_earlier = |&serial: &Serial| in_use(edges, serial).order < order;
    if serials.last().is_none_or(is_earlier) { serials.len() } else { serials.partition_point(is_earlier) }
}
