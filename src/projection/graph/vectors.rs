//! What is embedded for a fact, and the vectors that a timeline's facts have.

use std::sync::{Arc, OnceLock};

use annals_facts::timeline::{Serial, Timeline};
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

/// One model's.
#[derive(Clone)]
pub(crate) struct FactVectors {
    pub(super) model: Digest,
    /// By serial, with none for one that was out of use when it was taken in.
    entries: Vec<Option<Arc<Entry>>>,
    /// The serial of the fact at each of the timeline's places.
    order: Vec<Serial>,
}

struct Entry {
    wording: Wording,
    vector: OnceLock<Quantized>,
    standing: OnceLock<[f32; 2]>,
}

impl FactVectors {
    pub(super) fn new(model: Digest, timeline: &Timeline) -> Self {
        let mut vectors = Self { model, entries: Vec::new(), order: Vec::new() };
        vectors.catch_up(timeline);
        vectors
    }

    /// Takes in the facts that `timeline` has gained.
    pub(super) fn catch_up(&mut self, timeline: &Timeline) {
        let first = self.entries.len();
        self.entries.resize(timeline.serials().end, None);
        for edge in timeline.edges_from(first) {
            let entry = Entry { wording: Wording::of(&edge.fact), vector: OnceLock::new(), standing: OnceLock::new() };
            self.entries[edge.serial] = Some(Arc::new(entry));
        }
        timeline.serials_in_order().clone_into(&mut self.order);
    }

    /// Takes in the vectors that have been `stored` since it last looked.
    pub(super) fn fill(&self, stored: impl Fn(Digest) -> Option<Quantized>) {
        for Entry { wording, vector, .. } in self.without_vectors() {
            stored(wording.content).into_iter().for_each(|found| drop(vector.set(found)));
        }
    }

    /// None if the fact at `place` is yet to be embedded, or a server refused it.
    pub fn get(&self, place: usize) -> Option<&Quantized> {
        self.at(place)?.vector.get().filter(|vector| !vector.values().is_empty())
    }

    /// What `judge` makes of a fact's wording and vector. It is asked once for each.
    pub fn standing(&self, place: usize, judge: impl FnOnce(&str, &Quantized) -> [f32; 2]) -> Option<[f32; 2]> {
        let (Entry { wording, standing, .. }, vector) = (self.at(place)?, self.get(place)?);
        Some(*standing.get_or_init(|| judge(&wording.text, vector)))
    }

    /// In the order of the timeline's facts.
    pub fn missing(&self) -> impl DoubleEndedIterator<Item = &Wording> {
        self.without_vectors().map(|it| &it.wording)
    }

    fn at(&self, place: usize) -> Option<&Entry> {
        self.entries[self.order[place]].as_deref()
    }

    fn without_vectors(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        (0..self.order.len()).filter_map(|place| self.at(place)).filter(|it| it.vector.get().is_none())
    }
}
