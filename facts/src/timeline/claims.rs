//! Assertions as the rules see them, and the order in which those take them.

use std::fmt::Display;

use annals_schemas::name::normal;
use annals_schemas::{Assertion, EpisodeId, EventId, Evidence, FactId, Origin, Seq, Stance, Time, UserId};

use super::names::Aliases;

/// All that one episode or statement asserts.
pub(super) struct AssertionGroup {
    /// The extraction or statement.
    pub event: Seq,
    /// Its id. Only ids put groups in order, since sequence numbers differ from store to store.
    pub id: EventId,
    /// The revision that was read, or the statement's own event.
    pub source: Seq,
    pub source_id: EventId,
    /// The event that first told of it. Reading an episode again does not move this.
    pub arrived: EventId,
    /// Without the quote and confidence, which are each assertion's own.
    pub evidence: Evidence,
    pub assertions: Vec<Assertion>,
    /// The episode that was read, though it has expired.
    pub episode: Option<EpisodeId>,
}

/// An event, and the place of an assertion among its own.
pub type AssertionId = (Seq, usize);

impl AssertionGroup {
    pub fn claims<'a>(&'a self, aliases: &Aliases) -> impl Iterator<Item = Claim<'a>> {
        (0..self.assertions.len()).map(|index| self.claim(index, aliases))
    }

    pub fn claim(&self, index: usize, aliases: &Aliases) -> Claim<'_> {
        let assertion = &self.assertions[index];
        let wing = assertion.wing.as_deref().map(normal);
        let (topic, value) = match &assertion.text {
            Some(text) => (Topic { subject: String::new(), predicate: normal(text), wing }, String::new()),
            None => {
                let predicate = Assertion::predicate_named(&assertion.predicate);
                (Topic { subject: aliases.key(&assertion.subject), predicate, wing }, aliases.key(&assertion.object))
            }
        };
        let (qualifier, Assertion { stance, time, .. }) = (assertion.qualifier.as_deref().map(normal), assertion);
        Claim { assertion, group: self, index, topic, qualifier, value, stance: *stance, time: *time }
    }

    /// What a [`Link`](annals_schemas::Link) calls one of its assertions.
    pub fn key_of(&self, assertion: &Assertion) -> ClaimKey {
        match self.episode {
            Some(episode) => claim_key(episode, assertion),
            None => statement_key(self.evidence.recorded, assertion),
        }
    }
}

/// What a [`Link`](annals_schemas::Link) calls an assertion.
pub(crate) type ClaimKey = String;

/// The key of an assertion that was read in `episode`. The recipe is part of the store's format.
pub fn claim_key(episode: EpisodeId, assertion: &Assertion) -> ClaimKey {
    key(episode, assertion)
}

/// That of an assertion that was stated, and first `recorded` then.
pub fn statement_key(recorded: Time, assertion: &Assertion) -> ClaimKey {
    key(recorded.unix_micros(), assertion)
}

/// The id of a fact whose first claim to arrive is `assertion`. The recipe is part of the store's format.
pub fn id_begun_by(user: &UserId, assertion: &Assertion) -> FactId {
    let Assertion { subject, predicate, object, qualifier, wing, time, text, keeps_id, .. } = assertion;
    let [qualifier, wing] = [qualifier, wing].map(|name| name.as_deref().unwrap_or_default());
    let names = match text {
        Some(text) => [text, wing].map(normal).join("\0"),
        None => [subject, &Assertion::predicate_named(predicate), object, qualifier, wing].map(normal).join("\0"),
    };
    let hash = blake3::hash(format!("{user}\0{names}\0{}", time.unix_micros()).as_bytes());
    keeps_id.unwrap_or_else(|| FactId::from(u64::from_le_bytes(hash.as_bytes().as_chunks().0[0])))
}

fn key(occasion: impl Display, assertion: &Assertion) -> ClaimKey {
    let hash = || blake3::hash(format!("{occasion}\0{}", normal(&assertion.sentence())).as_bytes());
    assertion.keeps_key.clone().unwrap_or_else(|| hash().to_hex()[..24].to_owned())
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
pub(super) struct Order(Time, bool, EventId, usize);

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
        Order(self.time, self.is_a_persons(), self.group.source_id, self.index)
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

    /// Whether it is an ending that may name its value loosely, as people do ("the Civic"). A statement is exact.
    pub fn is_loose(&self) -> bool {
        self.is_a_models() && self.assertion.stance == Stance::Ended
    }

    pub fn has_episode(&self) -> bool {
        self.group.evidence.episode.is_some()
    }

    /// Whether this was written or said before a person made `correction`, however late a model read it.
    pub fn predates(&self, correction: &Claim) -> bool {
        let (this, correction) = (self.group, correction.group);
        this.source_id < correction.source_id
            || (!self.is_a_persons() && this.evidence.said <= correction.evidence.recorded)
    }

    pub fn evidence(&self) -> Evidence {
        let mut evidence = self.group.evidence.clone();
        (evidence.quote, evidence.confidence) = (self.assertion.quote.clone(), self.assertion.confidence);
        evidence.draws_on.clone_from(&self.assertion.draws_on);
        evidence
    }
}
