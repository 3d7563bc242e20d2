//! Putting pseudonyms in the place of what is found.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use annals_infer::{ModelError, Recogniser};
use annals_schemas::Assertion;
use annals_schemas::limits::{MAX_NAME_BYTES, MAX_SENTENCE_BYTES};
use foldhash::HashSet;

use super::details::{self, Found};
use super::names::{Names, words};
use super::pseudonym::{PseudonymKind, Pseudonyms, pseudonyms_in};
use crate::english::is_common;

/// Words of a predicate or a qualifier that say what its value is.
const SLOTS: [(PseudonymKind, &str); 4] = [
    (PseudonymKind::Email, "email"),
    (PseudonymKind::Link, "username handle login"),
    (PseudonymKind::Address, "address street postcode zip"),
    (PseudonymKind::Id, "birthday birthdate birth dob phone mobile telephone passport ssn iban id plate pin number"),
];
const SLOTS_OF_PEOPLE: &str = "called name named nickname surname partner relative reports spouse wife husband married";

/// Pseudonymises one user's assertions. A name that it has met in any of them is replaced in all.
pub struct Mask {
    pseudonyms: Pseudonyms,
    names: Names,
    /// The pseudonyms that the user's facts have already.
    given: HashSet<String>,
}

impl Mask {
    /// One that knows no names yet.
    pub fn new(pseudonyms: Pseudonyms) -> Self {
        Self { pseudonyms, names: Names::default(), given: HashSet::default() }
    }

    /// Takes a name for a person's, as a speaker's is.
    pub fn know(&mut self, name: &str) {
        self.names.know(name);
    }

    /// Takes any name that has a pseudonym in this text for a person's, in what is read afterwards.
    pub fn recall(&mut self, text: &str) {
        self.given.extend(pseudonyms_in(text).map(|span| text[span].to_owned()));
    }

    /// Takes the other names of people who are known, or of the user, for people's too.
    pub fn know_aliases(&mut self, aliases: &BTreeMap<String, String>) {
        for (name, entity) in aliases.iter().filter(|(name, _)| !name.contains(['\'', '’'])) {
            if entity == Assertion::USER || self.names.knows(entity) || self.names.knows(name) {
                [name, entity].into_iter().for_each(|name| self.names.know(name));
            }
        }
    }

    /// Looks for names in assertions, which must all be read before any is masked.
    pub fn read(&mut self, recogniser: &Recogniser, assertions: &[&Assertion]) -> Result<(), ModelError> {
        for assertion in assertions {
            let is_a_name = words(&assertion.object).any(|(_, word)| !is_common(word));
            if is_a_name && slot_has(assertion, SLOTS_OF_PEOPLE) && !assertion.object.contains(char::is_numeric) {
                self.names.know(&assertion.object);
            }
            let introduced = assertion.introduces.values().filter(|name| pseudonyms_in(name).next().is_none());
            introduced.for_each(|name| self.names.know(name));
        }
        let sentences = BTreeSet::from_iter(assertions.iter().map(|assertion| assertion.sentence()));
        let sentences = Vec::from_iter(sentences.iter().map(String::as_str));
        for (sentence, chances) in sentences.iter().zip(recogniser.chances(&sentences)?) {
            let taken = details::find(sentence).into_iter().map(|found| found.span).chain(pseudonyms_in(sentence));
            self.names.read(sentence, &chances, &Vec::from_iter(taken));
            self.know_given(sentence);
        }
        Ok(())
    }

    fn know_given(&mut self, sentence: &str) {
        let spans = Vec::from_iter(words(sentence).map(|(span, _)| span).filter(|_| !self.given.is_empty()));
        for run in (1..=3).flat_map(|length| spans.windows(length)) {
            let name = &sentence[run[0].start..run[run.len() - 1].end];
            if self.given.contains(&self.pseudonyms.of(PseudonymKind::Person, name)) {
                self.names.know(name);
            }
        }
    }

    /// The assertion with pseudonyms in all its words but its wing, and without its quote or the turns that it drew on.
    pub fn assertion(&self, old: &Assertion) -> Assertion {
        let sentence = old.sentence();
        let mut found = self.find(&sentence, &sentence);
        found.extend(value_by_slot(old, &sentence, &found));
        let whole = Marked::new(&sentence, found);
        // A part is masked as it is within the sentence, where the words around it may say what it is.
        let part = |part: &String| {
            let within = whole.part(part).map_or_else(|| part.clone(), |marked| self.replaced(&marked));
            clipped(self.replaced(&Marked::new(&within, self.find(&within, &sentence))), MAX_NAME_BYTES)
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
        let names = self.names.find(text, sentence).into_iter().map(|span| Found { span, kind: PseudonymKind::Person });
        details::find(text).into_iter().chain(names).collect()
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

/// Where `text` has `part` as whole words.
fn places_of(part: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(part).map(|(start, part)| start..start + part.len()).filter(|place| {
        !text[..place.start].ends_with(char::is_alphanumeric) && !text[place.end..].starts_with(char::is_alphanumeric)
    })
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The whole value of an attribute whose slot says that it is a detail, unless its shape has said so.
fn value_by_slot(assertion: &Assertion, sentence: &str, found: &[Found]) -> Option<Found> {
    let (&(kind, _), value) = (SLOTS.iter().find(|(_, words)| slot_has(assertion, words))?, &assertion.object);
    let span = places_of(value, sentence).last()?;
    let is_found = found.iter().any(|it| it.kind != PseudonymKind::Person && overlap(&it.span, &span));
    // A "phone" that is a Pixel is no number.
    let is_a_code = value.chars().filter(|c| c.is_numeric()).count() > 2 || assertion.predicate.starts_with("birth");
    let kind = if kind == PseudonymKind::Id { is_a_code.then(|| details::kind_of_code(value))? } else { kind };
    (!is_found).then_some(Found { span, kind })
}

/// The qualifier of what someone uses or likes names a category, such as `email`, and not what the value is.
fn slot_has(assertion: &Assertion, words: &str) -> bool {
    let predicate = Assertion::predicate_named(&assertion.predicate);
    let qualifier = assertion.qualifier.as_deref().filter(|_| ["has", "is"].contains(&&*predicate));
    let qualifier = Assertion::predicate_named(qualifier.unwrap_or_default());
    let mut own = predicate.split('_').chain(qualifier.split('_'));
    assertion.kind.is_attribute() && own.any(|own| words.split(' ').any(|word| word == own))
}

/// A pseudonym may be longer than what it stands for.
fn clipped(mut text: String, bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes));
    text
}
