//! Contact details and identifiers, with addresses, known by their shape or by the words before them.

use std::ops::Range;
use std::sync::LazyLock;

use annals_schemas::name::fold;
use regex::Regex;

use super::addresses;
use super::pseudonym::PseudonymKind::{self, Address, Email, Id, Link, Number, Person};
use super::spans::{is_a_year, is_money, runs, spans};
use crate::english::is_common;
use crate::pattern::pattern;

/// The fewest digits of a number that is taken for somebody's with no word to say so.
const FEWEST_DIGITS: usize = 7;
/// The most words of a detail that is recognised away from what showed it to be one.
const LONGEST_RUN: usize = 5;

/// A part of a text that a pseudonym is to replace.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Found {
    pub span: Range<usize>,
    pub kind: PseudonymKind,
}

macro_rules! month {
    () => {
        r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
    };
}

static EMAIL: LazyLock<Regex> = pattern!(
    r"[\w.+%-]+@[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}|\b[\w.-]{3,}@[a-z]{3,}\b", // a payment address has no dot
    r"|(?i)\b[\w.+-]+(?: dot \w+)* [\[(]?at[\])]? [\w-]+(?: [\[(]?dot[\])]? \w+)+",
);
static LINK: LazyLock<Regex> = pattern!(
    r#"(?i:\b(?:[a-z][a-z+]*://|www\.)|\b(?:[a-z\d-]+\.)+[a-z]{2,4}/)[^\s"<>]*[\w/]"#,
    r"|\B(@\w(?:[\w.-]*\w)?)(?:$|[^\w/])",
    r"|(?i)\b(?:user ?name|handle|login|gamertag|screen name)(?: on \w+)?(?: is| was|:) +(\w(?:[\w.#-]*\w)?)",
);
static ACCOUNT: LazyLock<Regex> = pattern!(
    r"(?i)(?:\b(?:my|his|her|their|our)|['’]s) (?:instagram|insta|ig|tiktok|twitter|x|snapchat|snap|telegram|discord|reddit|github|",
    r"skype|twitch|steam|psn|wechat|venmo|paypal|cash ?app)(?: name| id| account| tag)?(?: is| was|:) +(\w(?:[\w.#-]*\w)?)",
);
static HOME_FOLDER: LazyLock<Regex> = pattern!(r"(?:/home/|[/\\]Users[/\\])([\w.-]*\w)");
static BIRTH: LazyLock<Regex> =
    pattern!(r"(?i)\b(?:born|birth|birthdate|dob|d\.o\.b|birthday|bday)\b( (?:party|gift|present|cake|card|control))?");
static DATE: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:(?:\d{4}|\d\d?)[-./ ]\d\d?[-./ ](?:\d{4}|\d\d?)\b|\d\d?/\d\d?|(?:\d{1,2}(?:st|nd|rd|th)? (?:of )?",
    month!(),
    "|",
    month!(),
    r" (?:the )?\d{1,2}(?:st|nd|rd|th)?\b)(?:,? \d{4})?(?: ['’]?\d\d\b)?)",
);
static SHAPED_CODE: LazyLock<Regex> = pattern!(
    r"\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?\b", // IBAN
    r"|\b[A-Z]{2} \d\d \d\d \d\d [A-D]\b|\b[A-Z]{2}\d\d [A-Z]{3}\b", // British insurance numbers and plates
    r"|(?i)\b[\da-f]{1,4}(?::{1,2}[\da-f]{1,4}){3,7}\b|\b\d{1,3}(?:\.\d{1,3}){3}\b", // IPv6, MAC and IPv4
);
static NAMED_CODE: LazyLock<Regex> = pattern!(
    r"(?i:\b(?:(?:account|policy|member(?:ship)?|customer|employee|student|patient|booking|confirmation|reference|order|",
    r"ticket|case|claim|invoice|card|badge|serial|tracking|flyer|insurance|tax|security|routing|registration|licen[cs]e|",
    r"sort|door|gate|group|phone|room|record|staff|payroll|hospital|client|share|access|alarm|meter|pension|permit|visa)",
    r"(?: (?:number|no\.?|id|code|ref(?:erence)?)\b| ?#)|",
    r"(?:id|pin|ssn|nhs|mrn|vin|passport|plate|extension|ext\.?|booking|reference|policy|badge)\b(?: number| no\.)?|end(?:s|ing)(?: in| with)?)",
    r"(?: is| was|:)?) ?#?((?:[A-Z]{1,4}[ /])?[A-Za-z\d-]*\d[A-Za-z\d/-]*(?: [A-Z\d]{2,}\b)*)",
);
static DISTANT_CODE: LazyLock<Regex> =
    pattern!(r"(?i)\b(?:code|pin|passcode|combination) (?:at|for|to|on|of) [^.;]{1,40}? (?:is|was) (\d{4,})\b");
static WORD: LazyLock<Regex> = pattern!(r"[A-Za-z\d]+(?:-[A-Za-z\d]+)*");
static WORD_OR_FIGURES: LazyLock<Regex> = pattern!(r"\w+");
static DIGITS: LazyLock<Regex> = pattern!(r"(?:\+ ?\(?|\(|\b)\d+(?:(?:[ .-]| ?\(|\)[ .-]?)\d+)*\b");
/// Dates, spans of years, decimals, versions and round amounts.
static NOT_A_NUMBER: LazyLock<Regex> = pattern!(
    r"^\(?(?:(?:\d{4}-\d\d(?:-\d\d)?|\d\d?[.-]\d\d?[.-]\d{4}|(?:19|20)\d\d)[ (-]*)+(?: \d{1,2})?$",
    r"|^\(?(?:\d+\.\d+|\d{1,4}(?:\.\d\d?){2}|\d{1,3} ?0{3} ?0{3}|\d+00-\d+00)$",
);
/// Amounts with their units, and times.
static NOT_A_CODE: LazyLock<Regex> = pattern!(r"^\d+(?:-\d+)?(?:-?[a-z]+)+$|^\d{4}-\d\d-\d\d|^\d+x\d+$");

/// The details in a text, which may overlap.
pub(super) fn find(text: &str) -> Vec<Found> {
    let shapes = [(&EMAIL, Email), (&LINK, Link), (&HOME_FOLDER, Person)];
    let shaped = shapes.into_iter().flat_map(|(shape, kind)| spans(shape, text).map(move |span| Found { span, kind }));
    let part = |span: &Range<usize>| &text[span.clone()];
    let codes = (spans(&SHAPED_CODE, text))
        .chain(spans(&NAMED_CODE, text).filter(|span| span.len() > 2 && !is_a_year(part(span))))
        .chain(spans(&DISTANT_CODE, text))
        .chain(spans(&WORD, text).filter(|span| is_code(part(span))))
        .chain(spans(&DIGITS, text).filter(|span| is_number(part(span)) && !is_money(text, span)));
    // "My Instagram is private" names no account.
    let accounts =
        spans(&ACCOUNT, text).filter(|span| !is_common(&fold(part(span)))).map(|span| Found { span, kind: Link });
    let codes = codes.map(|span| Found { kind: kind_of_code(part(&span)), span });
    let births = dates_of_birth(text).map(|span| Found { span, kind: Id });
    let addresses = addresses::find(text).into_iter().map(|span| Found { span, kind: Address });
    shaped.chain(addresses).chain(accounts).chain(births).chain(codes).collect()
}

/// The runs of words that could be a detail, were it known from elsewhere.
pub(super) fn candidates(text: &str) -> Vec<Range<usize>> {
    let words = Vec::from_iter(spans(&WORD_OR_FIGURES, text));
    let is_telling = |part: &str| part.len() > 3 && !is_common(&fold(part)) && !is_a_year(part);
    runs(&words, LONGEST_RUN).filter(|run| is_telling(&text[run.clone()])).collect()
}

/// Every date of a text that speaks of a birth, since that may come before it, or in a question.
pub(super) fn dates_of_birth(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_of_a_birth = BIRTH.captures_iter(text).any(|groups| groups.get(1).is_none());
    spans(&DATE, if is_of_a_birth { text } else { "" })
}

/// What a value that stands alone is: a detail if it has the shape of one or a digit, and else a name.
pub fn kind_of(value: &str) -> PseudonymKind {
    let by_shape = find(value).into_iter().rev().max_by_key(|found| found.span.len()).map(|found| found.kind);
    let is_a_handle = value.contains('_') && !value.contains(' ');
    match by_shape {
        Some(kind @ (Email | Link | Address)) => kind,
        _ if is_a_handle => Link,
        _ if DATE.find(value).is_some_and(|date| date.len() == value.len()) => Id,
        _ if value.contains(char::is_numeric) => kind_of_code(value),
        _ => Person,
    }
}

pub(super) fn kind_of_code(code: &str) -> PseudonymKind {
    if code.contains(char::is_alphabetic) { Id } else { Number }
}

fn digits(text: &str) -> usize {
    text.chars().filter(|c| c.is_numeric()).count()
}

fn is_number(text: &str) -> bool {
    digits(text) >= FEWEST_DIGITS && !NOT_A_NUMBER.is_match(text)
}

/// `X1234567`, `7GH4K2` and `BQRPK4821L` are codes; `RTX4090`, `1080p` and `COVID-19` are not.
fn is_code(word: &str) -> bool {
    let is_a_turn = |pair: &&[u8]| !pair.contains(&b'-') && pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
    let turns = word.as_bytes().windows(2).filter(is_a_turn).count();
    let is_mixed = word.len() >= 6 && turns >= 3 || word.len() >= 10 && turns == 2 && digits(word) >= 4;
    word.contains(char::is_alphabetic) && (digits(word) >= 5 || is_mixed) && !NOT_A_CODE.is_match(word)
}
