//! Putting pseudonyms in the place of what is found.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use annals_infer::{ModelError, Recogniser};
use annals_schemas::limits::{MAX_NAME_BYTES, MAX_SENTENCE_BYTES};
use annals_schemas::{Assertion, Fact, Time};
use foldhash::HashSet;

use super::details::{self, Found};
use super::names::{Names, words};
use super::pseudonym::PseudonymKind::{self, Address, Id, Link, Number, Person};
use super::pseudonym::{Pseudonyms, pseudonyms_in};
use super::slots::{Slot, is_medical};
use super::spans::{places_of, runs};
use crate::ranges::overlap;

/// Pseudonymises one user's assertions. A name or a detail that it has met in any of them is replaced in all.
pub struct Mask {
    pseudonyms: Pseudonyms,
    names: Names,
    /// The pseudonyms that the user's facts have, and those of the details in what has been read.
    given: HashSet<String>,
}

impl Mask {
    /// One that knows no names yet.
    pub fn new(pseudonyms: Pseudonyms) -> Self {
        Self { pseudonyms, names: Names::default(), given: HashSet::default() }
    }

    /// Takes a name for a person's, as a speaker's is, unless it is a pseudonym.
    pub fn know(&mut self, name: &str) {
        if pseudonyms_in(name).next().is_none() {
            self.names.know(name);
        }
    }

    /// Learns from one of the user's facts, for what is read afterwards: a name that has a pseudonym there is a person's,
    /// and that of an illness or a medicine is not.
    pub fn recall(&mut self, fact: &Fact) {
        self.given.extend(pseudonyms_in(&fact.text).map(|span| fact.text[span].to_owned()));
        if is_medical(&fact.predicate) {
            self.names.know_medical(&fact.object);
        }
    }

    /// Takes the other names of people who are known, or of the user, for people's too.
    pub fn know_aliases(&mut self, aliases: &BTreeMap<String, String>) {
        for (name, entity) in aliases.iter().filter(|(name, _)| !name.contains(['\'', '’'])) {
            if entity == Assertion::USER || self.names.knows(entity) || self.names.knows(name) {
                [name, entity].into_iter().for_each(|name| self.names.know(name));
            }
        }
    }

    /// Looks for names and details in assertions, which must all be read before any is masked.
    pub fn read(&mut self, recogniser: &Recogniser, assertions: &[&Assertion]) -> Result<(), ModelError> {
        let mut details_in = BTreeMap::new();
        for assertion in assertions {
            let sentence = assertion.sentence();
            let (slot, details) = (Slot::of(assertion, &sentence), details::find(&sentence));
            let name = slot.as_ref().and_then(Slot::name);
            for Found { span, kind } in slot.and_then(|slot| slot.detail(&details)).iter().chain(&details) {
                self.know_detail(*kind, &sentence[span.clone()]);
            }
            assertion.introduces.values().map(String::as_str).chain(name).for_each(|name| self.know(name));
            // A subject or an entity need not be in the sentence.
            for unsaid in assertion.entities.iter().chain([&assertion.subject]).filter(|it| !sentence.contains(*it)) {
                details_in.entry(unsaid.clone()).or_insert_with(|| details::find(unsaid));
            }
            details_in.insert(sentence, details);
        }
        let sentences = Vec::from_iter(details_in.keys().map(String::as_str));
        for ((sentence, details), chances) in details_in.iter().zip(recogniser.chances(&sentences)?) {
            let taken = details.iter().map(|found| found.span.clone()).chain(pseudonyms_in(sentence));
            self.names.read(sentence, &chances, &Vec::from_iter(taken));
            self.know_given(sentence);
        }
        Ok(())
    }

    /// A street is also known without its number.
    fn know_detail(&mut self, kind: PseudonymKind, detail: &str) {
        let street = detail.split_once(' ').filter(|(house, _)| kind == Address && house.starts_with(char::is_numeric));
        self.given.extend(
            street.map(|(_, street)| street).into_iter().chain([detail]).map(|it| self.pseudonyms.of(kind, it)),
        );
    }

    fn know_given(&mut self, sentence: &str) {
        let spans = Vec::from_iter(words(sentence).map(|(span, _)| span).filter(|_| !self.given.is_empty()));
        for name in runs(&spans, 3).map(|run| &sentence[run]) {
            if self.given.contains(&self.pseudonyms.of(Person, name)) {
                self.names.know(name);
            }
        }
    }

    /// The assertion with pseudonyms in all its words but its wing, and without its quote or the turns that it drew on.
    ///
    /// One that is dated by a birth is dated by when it was `said`.
    pub fn assertion(&self, old: &Assertion, said: Time) -> Assertion {
        let sentence = old.sentence();
        let mut found = self.find(&sentence, &sentence);
        found.extend(Slot::of(old, &sentence).and_then(|slot| slot.detail(&found)));
        let birth = details::dates_of_birth(&sentence).next().map(|_| said);
        let whole = Marked::new(&sentence, found);
        // A part is masked as it is within the sentence, where the words around it may say what it is.
        let part = |part: &String| {
            let within = whole.part(part).map_or_else(|| part.clone(), |marked| self.replaced(&marked));
            let read_in = if sentence.contains(part) { &sentence } else { part };
            clipped(self.replaced(&Marked::new(&within, self.find(&within, read_in))), MAX_NAME_BYTES)
        };
        let relation = old.predicate.replace('_', " ");
        let mut entities = Vec::from_iter(old.entities.iter().map(part));
        entities.dedup();
        Assertion {
            subject: part(&old.subject),
            predicate: Some(part(&relation))
                .filter(|it| *it != relation)
                .map_or_else(|| old.predicate.clone(), |it| Assertion::predicate_named(&it)),
            object: part(&old.object),
            qualifier: old.qualifier.as_ref().map(part),
            text: old.text.as_ref().map(|_| clipped(self.replaced(&whole), MAX_SENTENCE_BYTES)),
            introduces: old.introduces.iter().map(|(relation, name)| (part(relation), part(name))).collect(),
            entities,
            time: birth.unwrap_or(old.time),
            lapses: old.lapses.map(|lapses| birth.unwrap_or(lapses)),
            quote: None,
            draws_on: Vec::new(),
            ..old.clone()
        }
    }

    /// An entity's name, with the pseudonyms that it has in assertions.
    pub fn name(&self, name: &str) -> String {
        clipped(self.replaced(&Marked::new(name, self.find(name, name))), MAX_NAME_BYTES)
    }

    fn find(&self, text: &str, sentence: &str) -> Vec<Found> {
        let names = self.names.find(text, sentence).into_iter().map(|span| Found { span, kind: Person });
        let known = details::candidates(text).into_iter().filter_map(|span| {
            let is_given = |kind: &_| self.given.contains(&self.pseudonyms.of(*kind, &text[span.clone()]));
            [Address, Number, Id, Link].into_iter().find(is_given).map(|kind| Found { span, kind })
        });
        details::find(text).into_iter().chain(known).chain(names).collect()
    }

    fn replaced(&self, marked: &Marked) -> String {
        let (mut replaced, mut copied) = (String::new(), marked.shown.start);
        for Found { span, kind } in marked.found.iter().filter(|found| overlap(&found.span, &marked.shown)) {
            replaced.push_str(&marked.text[copied..span.start.max(copied)]);
            replaced.push_str(&self.pseudonyms.of(*kind, &marked.text[span.clone()]));
            copied = span.end.min(marked.shown.end);
        }
        replaced + &marked.text[copied..marked.shown.end]
    }
}

/// A text, and what is to be replaced in it.
#[derive(Clone)]
struct Marked<'a> {
    text: &'a str,
    /// In order, and apart.
    found: Vec<Found>,
    /// The part of the text that is wanted.
    shown: Range<usize>,
}

impl<'a> Marked<'a> {
    /// Of those that overlap, the first and longest takes in the others. A pseudonym stays as it is.
    fn new(text: &'a str, mut found: Vec<Found>) -> Self {
        for given in pseudonyms_in(text) {
            found.retain(|it| it.span.start < given.start || it.span.end > given.end);
        }
        found.sort_by_key(|it| (it.span.start, Reverse(it.span.end)));
        found.dedup_by(|next, first| {
            let overlaps = next.span.start < first.span.end;
            first.span.end = if overlaps { first.span.end.max(next.span.end) } else { first.span.end };
            overlaps
        });
        Self { text, found, shown: 0..text.len() }
    }

    /// Some words of the text, where they have something to be replaced.
    fn part(&self, part: &str) -> Option<Self> {
        let places = places_of(part, self.text);
        let shown = places.into_iter().find(|place| self.found.iter().any(|found| overlap(&found.span, place)))?;
        Some(Self { shown, ..self.clone() })
    }
}

/// A pseudonym may be longer than what it stands for.
fn clipped(mut text: String, bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes));
    text
}
