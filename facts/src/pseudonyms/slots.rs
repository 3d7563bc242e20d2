//! What a value is, as its attribute's slot says, or the question that it answers.

use std::ops::Range;
use std::sync::LazyLock;

use annals_schemas::Assertion;
use regex::Regex;

use super::details::{self, Found};
use super::names::words;
use super::pseudonym::PseudonymKind::{self, Address, Email, Id, Link, Person};
use super::spans::places_of;
use crate::english::is_plain_word;
use crate::pattern::pattern;
use crate::ranges::overlap;

/// Words of a predicate, a qualifier or a question that say what its value is.
const DETAILS: [(PseudonymKind, &str); 4] = [
    (Email, "email"),
    (Link, "username handle login"),
    (Address, "address street postcode zip"),
    (Id, "birthday birthdate birth dob phone mobile telephone passport ssn iban id plate pin number reference"),
];
const PEOPLE: &str = "called name named nickname surname partner relative reports spouse wife husband married";
const MEDICAL: [&str; 3] = ["has_condition", "takes_medication", "allergic_to"];

/// A short reply, as it is retold with its question.
static REPLY: LazyLock<Regex> =
    pattern!(r"^Asked “(.+?)”, .+? said: (?:(?i:it['’]?s|it is|that['’]?s|sure|yes),? )*(.+)");
static FIGURES: LazyLock<Regex> = pattern!(r"\S*\d(?:.*\d)?[\w-]*");

/// The words of an assertion, and the value in its `sentence` that they describe.
pub(super) struct Slot<'a> {
    words: String,
    sentence: &'a str,
    value: Range<usize>,
    is_a_reply: bool,
}

impl<'a> Slot<'a> {
    pub fn of(assertion: &Assertion, sentence: &'a str) -> Option<Self> {
        if let Some(parts) = REPLY.captures(sentence) {
            let words = Assertion::predicate_named(&parts[1]);
            return Some(Self { words, sentence, value: parts.get(2)?.range(), is_a_reply: true });
        }
        let predicate = Assertion::predicate_named(&assertion.predicate);
        // The qualifier of what someone uses or likes names a category, such as `email`, and not what the value is.
        let qualifier = assertion.qualifier.as_deref().filter(|_| ["has", "is"].contains(&&*predicate));
        let words = Assertion::predicate_named(&format!("{predicate} {}", qualifier.unwrap_or_default()));
        let value = places_of(&assertion.object, sentence).last().filter(|_| assertion.kind.is_attribute())?;
        Some(Self { words, sentence, value, is_a_reply: false })
    }

    /// The value, if it is somebody's name.
    pub fn name(&self) -> Option<&'a str> {
        let value = &self.sentence[self.value.clone()];
        let is_named = if self.is_a_reply {
            self.has("name surname") && words(value).all(|(_, word)| !is_plain_word(&word.to_lowercase()))
        } else {
            self.has(PEOPLE) && words(value).any(|(_, word)| !is_plain_word(word))
        };
        (is_named && !value.contains(char::is_numeric)).then_some(value)
    }

    /// The value, if it is a detail, unless its shape has said so.
    pub fn detail(&self, found: &[Found]) -> Option<Found> {
        let &(kind, _) = DETAILS.iter().find(|(_, list)| self.has(list))?;
        let (value, mut span) = (&self.sentence[self.value.clone()], self.value.clone());
        let is_found = found.iter().any(|it| it.kind != Person && overlap(&it.span, &span));
        let digits = value.chars().filter(|c| c.is_numeric()).count();
        let kind = match kind {
            // Only a part of it may have an address's shape.
            Address if self.is_a_reply => (digits > 0).then_some(kind)?,
            _ if is_found => return None,
            Email | Link if self.is_a_reply => (!value.contains(' ')).then_some(kind)?,
            Id if self.is_a_reply => {
                let figures = FIGURES.find(value).filter(|_| digits > 2)?;
                span = span.start + figures.start()..span.start + figures.end();
                details::kind_of_code(figures.as_str())
            }
            // A "phone" that is a Pixel is no number.
            Id => (digits > 2 || self.words.starts_with("birth")).then(|| details::kind_of_code(value))?,
            _ => kind,
        };
        Some(Found { span, kind })
    }

    fn has(&self, list: &str) -> bool {
        self.words.split('_').any(|own| list.split(' ').any(|word| word == own))
    }
}

/// Whether a predicate's values are illnesses or medicines.
pub(super) fn is_medical(predicate: &str) -> bool {
    MEDICAL.contains(&predicate)
}
