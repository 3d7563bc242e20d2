//! Finds the few facts that a new one may bear on, by the rare words that they share.

use std::collections::BTreeSet;

use annals_schemas::name::normal;
use annals_schemas::{Assertion, FactKind, Stance};
use foldhash::HashMap;

use crate::english::content_stems;
use crate::timeline::{Occasion, Timeline};

/// How many facts a new one is compared with.
const NEAREST: usize = 6;
/// Of the facts that have a word, only this many of the latest are looked at.
const FACTS_A_WORD: usize = 500;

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

pub(super) struct Neighbours {
    claims: Vec<Claim>,
    by_stem: HashMap<String, Vec<usize>>,
    /// What each alias stands for, both in their normal form.
    aliases: HashMap<String, String>,
}

impl Neighbours {
    pub fn of(timeline: &Timeline) -> Self {
        let aliases = timeline.aliases().keys().map(|name| (normal(name), timeline.key_of(name))).collect();
        let mut neighbours = Self { claims: Vec::new(), by_stem: HashMap::default(), aliases };
        for edge in timeline.graph().edge_weights() {
            let assertion = Assertion {
                entities: edge.fact.entities.clone(),
                ..edge.fact.assertion(Stance::Holds, edge.fact.valid_from)
            };
            neighbours.add(neighbours.claim(&assertion, edge.occasions.clone()));
        }
        neighbours
    }

    pub fn claim(&self, assertion: &Assertion, occasions: Vec<Occasion>) -> Claim {
        let key = |name: &String| self.aliases.get(&normal(name)).cloned().unwrap_or_else(|| normal(name));
        let (sentence, kind) = (assertion.sentence(), assertion.kind);
        let unattributed =
            sentence.split_once(": ").filter(|(speaker, _)| speaker.split(' ').count() <= 2).map(|(_, it)| it);
        let text = unattributed.unwrap_or(&sentence).to_owned();
        let own = content_stems(&assertion.subject);
        Claim {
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

    pub fn add(&mut self, claim: Claim) {
        for stem in &claim.stems {
            self.by_stem.entry(stem.clone()).or_default().push(self.claims.len());
        }
        self.claims.push(claim);
    }

    /// Ended facts count too, so that a chain of changes holds when one in its middle is forgotten.
    pub fn nearest(&self, new: &Claim) -> impl Iterator<Item = &Claim> {
        let mut scores = HashMap::<usize, f32>::default();
        for holders in new.stems.iter().filter_map(|stem| self.by_stem.get(stem)) {
            let rarity = (self.claims.len() as f32 / holders.len() as f32).ln_1p();
            holders.iter().rev().take(FACTS_A_WORD).for_each(|&index| *scores.entry(index).or_default() += rarity);
        }
        let scored = scores.into_iter().filter(|&(index, _)| self.claims[index].may_concern(new));
        let mut ranked: Vec<_> =
            scored.map(|(index, score)| (score / (self.claims[index].stems.len() as f32).sqrt(), index)).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        ranked.into_iter().take(NEAREST).map(|(_, index)| &self.claims[index])
    }
}

impl Claim {
    fn may_concern(&self, other: &Self) -> bool {
        let is_everywhere = |claim: &Self| claim.kind.is_attribute() && claim.wing.is_none();
        let names = |claim: &Self, other: &Self| claim.is_shared && claim.entities.contains(&other.subject);
        (self.wing == other.wing || is_everywhere(self) || is_everywhere(other))
            && (self.subject == other.subject
                || self.is_shared && other.is_shared
                || names(self, other)
                || names(other, self))
    }
}
