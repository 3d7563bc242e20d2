//! Which assertions survive of one user's events, and what has changed among them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use annals_schemas::{Change, EpisodeId, Event, EventId, Evidence, FactId, Origin, Seq};
use foldhash::HashMap;

use super::claims::AssertionGroup;
use super::names::Aliases;
use super::ties::Ties;

/// A later group with the same key supersedes an earlier one.
#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    Episode(EpisodeId),
    Keyed(String),
    Unkeyed(Seq),
}

/// What is left standing of one user's events.
///
/// An episode's are taken in the log's order. Statements, aliases and pins count in the order of their ids, however they came.
#[derive(Default)]
pub struct LiveAssertions {
    /// By their events.
    pub(super) groups: BTreeMap<Seq, Arc<AssertionGroup>>,
    events: HashMap<GroupKey, Seq>,
    /// Each name, and the entity that it was tied to or none.
    stated_aliases: BTreeMap<EventId, (String, Option<String>)>,
    /// How many assertions introduce each relation by each name.
    introductions: BTreeMap<(String, String), usize>,
    pub(super) pins: HashMap<FactId, (EventId, bool)>,
    pub(super) changes: Changes,
    /// Among the claims as they were before the `changes`. They are found when a timeline is first amended.
    pub(super) ties: Option<Ties>,
}

/// What has been taken in since a timeline was last made or amended.
#[derive(Default)]
pub(super) struct Changes {
    pub added: BTreeMap<Seq, Arc<AssertionGroup>>,
    /// Those that were there before, and are gone.
    pub removed: BTreeMap<Seq, Arc<AssertionGroup>>,
    pub pinned: Vec<FactId>,
    /// Whether a name may now stand for another entity.
    pub are_of_names: bool,
}

impl LiveAssertions {
    /// Takes in the next event.
    pub fn take_in(&mut self, seq: Seq, event: Event) {
        let (id, recorded, is_of_format_1) = (event.id_at(seq), event.first_recorded(), event.id.is_none());
        let (from, (source, source_id), first_read, mut evidence, assertions) = match event.change {
            Change::Extraction(it) => {
                let source = (it.source, it.source_id(recorded));
                let origin = if it.is_kept { Origin::Kept } else { Origin::Extracted { by: it.extractor } };
                let mut evidence = Evidence::new(origin, it.said, recorded);
                evidence.episode = (!it.is_kept).then_some(it.episode);
                (GroupKey::Episode(it.episode), source, it.first_read, evidence, it.assertions)
            }
            Change::Statement(it) => {
                let evidence = Evidence::new(it.origin, it.assertion.time, recorded);
                (it.key.map_or(GroupKey::Unkeyed(seq), GroupKey::Keyed), (seq, id), None, evidence, vec![it.assertion])
            }
            Change::Alias(it) => {
                self.changes.are_of_names = true;
                return self.stated_aliases.extend([(id, (it.name, it.entity))]);
            }
            Change::Pin(it) => {
                self.changes.pinned.push(it.fact);
                let latest = self.pins.entry(it.fact).or_default();
                *latest = (id, it.is_pinned).max(*latest);
                return;
            }
            _ => return,
        };
        evidence.member = event.arrival.and_then(|arrival| arrival.member);
        let episode = if let GroupKey::Episode(id) = from { Some(id) } else { None };
        let rival = self.events.get(&from).map(|event| &self.groups[event]);
        if evidence.episode.is_none() && rival.is_some_and(|it| it.evidence.episode.is_none() && it.id > id) {
            return;
        }
        let arrived = first_read.or(rival.filter(|_| is_of_format_1).map(|it| it.arrived)).unwrap_or(id);
        let earlier = self.events.insert(from, seq);
        self.add(Arc::new(AssertionGroup {
            event: seq,
            id,
            source,
            source_id,
            arrived,
            evidence,
            assertions,
            episode,
        }));
        if let Some(event) = earlier {
            self.remove(event);
        }
    }

    /// Takes in that an episode now asserts nothing.
    pub fn drop_episode(&mut self, episode: EpisodeId) {
        if let Some(event) = self.events.remove(&GroupKey::Episode(episode)) {
            self.remove(event);
        }
    }

    /// Those that were stated, and those that introductions imply.
    pub(super) fn aliases(&self) -> Aliases {
        let mut aliases = Aliases::default();
        self.stated_aliases.values().cloned().for_each(|(name, entity)| aliases.set(name, entity));
        aliases.add_implied(self.introductions.keys().map(|(relation, name)| (relation, name)));
        aliases
    }

    fn add(&mut self, group: Arc<AssertionGroup>) {
        for introduction in introductions(&group) {
            let count = self.introductions.entry(introduction).or_default();
            self.changes.are_of_names |= *count == 0;
            *count += 1;
        }
        self.changes.added.insert(group.event, group.clone());
        self.groups.insert(group.event, group);
    }

    fn remove(&mut self, event: Seq) {
        let Some(group) = self.groups.remove(&event) else { return };
        for introduction in introductions(&group) {
            if let Entry::Occupied(mut count) = self.introductions.entry(introduction) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                    self.changes.are_of_names = true;
                }
            }
        }
        if self.changes.added.remove(&event).is_none() {
            self.changes.removed.insert(event, group);
        }
    }
}

fn introductions(group: &AssertionGroup) -> impl Iterator<Item = (String, String)> {
    let introduced = group.assertions.iter().flat_map(|assertion| &assertion.introduces);
    introduced.map(|(relation, name)| (relation.clone(), name.clone()))
}
