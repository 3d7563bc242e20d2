//! Facts and assertions in the form in which they are compared.

use std::collections::BTreeSet;

use annals_schemas::name::normal;
use annals_schemas::{Assertion, FactKind};

use crate::english::content_stems;
use crate::timeline::{Occasion, Timeline};

/// A fact or a new assertion, as it is compared.
pub(super) struct Claim {
    /// Without the name of a speaker whom it is not about.
    pub text: String,
    pub kind: FactKind,
    /// The subject as it is spelled, and what all its names have in common.
    pub name: String,
    pub subject: String,
    /// Those of the text, less its subject's.
    pub stems: BTreeSet<String>,
    /// The stems of an attribute's value.
    pub value: Vec<String>,
    pub occasions: Vec<Occasion>,
    entities: Vec<String>,
    wing: Option<String>,
    /// Whether anyone could change it: "the launch is in May", unlike "Ana has two dogs".
    is_shared: bool,
}

impl Claim {
    pub fn new(assertion: &Assertion, occasions: Vec<Occasion>, timeline: &Timeline) -> Self {
        let key = |name: &String| timeline.key_of(name);
        let (sentence, kind) = (assertion.sentence(), assertion.kind);
        let unattributed =
            sentence.split_once(": ").filter(|(speaker, _)| speaker.split(' ').count() <= 2).map(|(_, it)| it);
        let text = unattributed.unwrap_or(&sentence).to_owned();
        let own = content_stems(&assertion.subject);
        Self {
            stems: content_stems(&text)
                .into_iter()
                .filter(|stem| !own.contains(stem) && stem != Assertion::USER)
                .collect(),
            text,
            kind,
            name: assertion.subject.clone(),
            subject: key(&assertion.subject),
            value: if kind.is_attribute() { content_stems(&assertion.object) } else { Vec::new() },
            occasions,
            entities: assertion.entities.iter().map(key).collect(),
            wing: assertion.wing.as_deref().map(normal),
            is_shared: unattributed.is_some() || kind == FactKind::Decision,
        }
    }

    pub fn may_concern(&self, other: &Self) -> bool {
        let is_everywhere = |claim: &Self| claim.kind.is_attribute() && claim.wing.is_none();
        let names = |claim: &Self, other: &Self| claim.is_shared && claim.entities.contains(&other.subject);
        (self.wing == other.wing || is_everywhere(self) || is_everywhere(other))
            && (self.subject == other.subject
                || self.is_shared && other.is_shared
                || names(self, other)
                || names(other, self))
    }
}
