//! Which assertions survive, and the order in which the rules take them.

use annals_schemas::name::normal;
use annals_schemas::{Assertion, Change, EpisodeId, Event, Evidence, FactId, Origin, Seq, Stance, Time};
use foldhash::HashMap;

use super::names::Aliases;

/// All that one episode or statement asserts.
pub(super) struct AssertionGroup {
    /// The extraction or statement.
    event: Seq,
    /// The revision that was read, or the statement's own event.
    pub source: Seq,
    /// The event that first told of it. Reading an episode again does not move this.
    pub arrived: Seq,
    /// Without the quote and confidence, which are each assertion's own.
    pub evidence: Evidence,
    pub assertions: Vec<Assertion>,
    /// The episode that was read, though it has expired.
    pub episode: Option<EpisodeId>,
}

/// An event, and the place of an assertion among its own.
pub type AssertionId = (Seq, usize);

/// A later group with the same key supersedes an earlier one.
#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    Episode(EpisodeId),
    Keyed(String),
    Unkeyed(Seq),
}

/// What is left standing of one user's events, which are taken in the log's order.
#[derive(Default)]
pub struct LiveAssertions {
    groups: HashMap<GroupKey, AssertionGroup>,
    aliases: Aliases,
    pub(super) pins: HashMap<FactId, bool>,
}

impl LiveAssertions {
    /// Takes in the next event.
    pub fn take_in(&mut self, seq: Seq, Event { recorded, change }: Event) {
        let (from, source, evidence, assertions) = match change {
            Change::Extraction(it) => {
                let origin = if it.is_kept { Origin::Kept } else { Origin::Extracted { by: it.extractor } };
                let mut evidence = Evidence::new(origin, it.said, recorded);
                evidence.episode = (!it.is_kept).then_some(it.episode);
                (GroupKey::Episode(it.episode), it.source, evidence, it.assertions)
            }
            Change::Statement(it) => {
                let evidence = Evidence::new(it.origin, it.assertion.time, recorded);
                (it.key.map_or(GroupKey::Unkeyed(seq), GroupKey::Keyed), seq, evidence, vec![it.assertion])
            }
            Change::Alias(it) => return self.aliases.set(it.name, it.entity),
            Change::Pin(it) => return self.pins.extend([(it.fact, it.is_pinned)]),
            _ => return,
        };
        let arrived = self.groups.get(&from).map_or(seq, |earlier| earlier.arrived);
        let episode = if let GroupKey::Episode(id) = from { Some(id) } else { None };
        self.groups.insert(from, AssertionGroup { event: seq, source, arrived, evidence, assertions, episode });
    }

    /// Takes in that an episode now asserts nothing.
    pub fn drop_episode(&mut self, episode: EpisodeId) {
        self.groups.remove(&GroupKey::Episode(episode));
    }

    pub(super) fn into_parts(mut self) -> (Vec<AssertionGroup>, Aliases) {
        let assertions = self.groups.values().flat_map(|group| &group.assertions);
        self.aliases.add_implied(assertions.flat_map(|assertion| &assertion.introduces));
        (self.groups.into_values().collect(), self.aliases)
    }
}

impl AssertionGroup {
    pub fn claims<'a>(&'a self, aliases: &Aliases) -> impl Iterator<Item = Claim<'a>> {
        self.assertions.iter().enumerate().map(move |(index, assertion)| {
            let wing = assertion.wing.as_deref().map(normal);
            let (topic, value) = match &assertion.text {
                Some(text) => (Topic { subject: String::new(), predicate: normal(text), wing }, String::new()),
                None => {
                    let predicate = Assertion::predicate_named(&assertion.predicate);
                    (
                        Topic { subject: aliases.key(&assertion.subject), predicate, wing },
                        aliases.key(&assertion.object),
                    )
                }
            };
            let Assertion { stance, time, .. } = *assertion;
            Claim {
                assertion,
                group: self,
                index,
                topic,
                qualifier: assertion.qualifier.as_deref().map(normal),
                value,
                stance,
                time,
            }
        })
    }

    /// What a [`Link`](annals_schemas::Link) calls one of its assertions.
    pub fn key_of(&self, assertion: &Assertion) -> ClaimKey {
        match self.episode {
            Some(episode) => claim_key(episode, assertion),
            None => hash(&format!("{}\0{}", self.evidence.recorded.unix_micros(), normal(&assertion.sentence()))),
        }
    }
}

/// What a [`Link`](annals_schemas::Link) calls an assertion.
pub(crate) type ClaimKey = String;

/// The key of an assertion that was read in `episode`. The recipe is part of the store's format.
pub(crate) fn claim_key(episode: EpisodeId, assertion: &Assertion) -> ClaimKey {
    hash(&format!("{episode}\0{}", normal(&assertion.sentence())))
}

fn hash(text: &str) -> ClaimKey {
    blake3::hash(text.as_bytes()).to_hex()[..24].to_owned()
}

/// The slots that differ by qualifier alone. Or else one sentence, which stands in place of the predicate.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Topic {
    subject: String,
    predicate: String,
    wing: Option<String>,
}

impl Topic {
    pub fn is_a_sentence(&self) -> bool {
        self.subject.is_empty()
    }
}

/// A surviving assertion, with its names in the form in which they compare.
#[derive(Clone)]
pub(super) struct Claim<'a> {
    pub assertion: &'a Assertion,
    pub group: &'a AssertionGroup,
    pub index: usize,
    pub topic: Topic,
    pub qualifier: Option<String>,
    pub value: String,
    /// The assertion's own, unless this claim is only the ending that it brings to another topic.
    pub stance: Stance,
    pub time: Time,
}

/// A claim's place among all: by valid time, and within that as said, but with a person's word last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Order(Time, bool, Seq, usize);

impl<'a> Claim<'a> {
    /// This claim as the end of `other`, at `time`.
    pub fn as_end_of(&self, other: &Claim, time: Time) -> Self {
        let (topic, qualifier, value) = (other.topic.clone(), other.qualifier.clone(), other.value.clone());
        Self { topic, qualifier, value, stance: Stance::Ended, time, ..*self }
    }

    pub fn id(&self) -> AssertionId {
        (self.group.event, self.index)
    }

    pub fn order(&self) -> Order {
        Order(self.time, self.is_a_persons(), self.group.source, self.index)
    }

    /// The slot within the topic, and the value.
    pub fn aim(&self) -> (Option<&str>, &str) {
        (self.qualifier.as_deref(), &self.value)
    }

    pub fn is_a_persons(&self) -> bool {
        self.group.evidence.origin == Origin::Stated
    }

    /// Whether a model read it in an episode, which may have expired since.
    pub fn is_a_models(&self) -> bool {
        matches!(self.group.evidence.origin, Origin::Extracted { .. } | Origin::Kept)
    }

    pub fn has_episode(&self) -> bool {
        self.group.evidence.episode.is_some()
    }

    /// Whether this was written or said before a person made `correction`, however late a model read it.
    pub fn predates(&self, correction: &Claim) -> bool {
        let (this, correction) = (self.group, correction.group);
        this.source < correction.source || (!self.is_a_persons() && this.evidence.said <= correction.evidence.recorded)
    }

    pub fn evidence(&self) -> Evidence {
        let mut evidence = self.group.evidence.clone();
        (evidence.quote, evidence.confidence) = (self.assertion.quote.clone(), self.assertion.confidence);
        evidence.draws_on.clone_from(&self.assertion.draws_on);
        evidence
    }
}
