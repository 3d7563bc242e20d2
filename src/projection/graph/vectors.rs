//! What is embedded for a fact, and the vectors that a timeline's facts have.

use std::sync::OnceLock;

use annals_schemas::{Assertion, Fact};

use crate::digest::Digest;
use crate::projection::keyword::analysis::in_first_person;
use crate::projection::vector::Quantized;

/// A fact as its user would say it, which is how they will ask for it.
pub(crate) struct Wording {
    pub text: String,
    /// The name under which its vector is kept.
    pub content: Digest,
}

impl Wording {
    pub fn of(fact: &Fact) -> Self {
        let text = in_first_person(&fact.text, Assertion::USER);
        Self { content: Digest::of(format!("fact\0{text}")), text }
    }
}

/// One model's, in the order of the timeline's facts.
pub(crate) struct FactVectors {
    pub(super) model: Digest,
    facts: Vec<Entry>,
}

struct Entry {
    wording: Wording,
    vector: OnceLock<Quantized>,
    standing: OnceLock<[f32; 2]>,
}

impl FactVectors {
    pub(super) fn new<'a>(model: Digest, facts: impl Iterator<Item = &'a Fact>) -> Self {
        let entry = |fact| Entry { wording: Wording::of(fact), vector: OnceLock::new(), standing: OnceLock::new() };
        Self { model, facts: facts.map(entry).collect() }
    }

    /// Takes in the vectors that have been `stored` since it last looked.
    pub(super) fn fill(&self, stored: impl Fn(Digest) -> Option<Quantized>) {
        for Entry { wording, vector, .. } in self.facts.iter().filter(|it| it.vector.get().is_none()) {
            stored(wording.content).into_iter().for_each(|found| drop(vector.set(found)));
        }
    }

    /// None if the fact at `place` is yet to be embedded, or a server refused it.
    pub fn get(&self, place: usize) -> Option<&Quantized> {
        self.facts[place].vector.get().filter(|vector| !vector.values().is_empty())
    }

    /// What `judge` makes of a fact's wording and vector. It is asked once for each.
    pub fn standing(&self, place: usize, judge: impl FnOnce(&str, &Quantized) -> [f32; 2]) -> Option<[f32; 2]> {
        let (Entry { wording, standing, .. }, vector) = (&self.facts[place], self.get(place)?);
        Some(*standing.get_or_init(|| judge(&wording.text, vector)))
    }

    pub fn missing(&self) -> impl DoubleEndedIterator<Item = &Wording> {
        self.facts.iter().filter(|it| it.vector.get().is_none()).map(|it| &it.wording)
    }
}
