//! The one grammar of dates in English prose. It says what words name; search and facts each reckon when that was.

use std::ops::Range;

use jiff::Span;
use jiff::civil::{Date, Weekday};

use super::Time;

/// Words after which a lone month or four digits are a date, unlike those in "may I" or "port 2022".
const LEAD_INS: &str = "in during of since from between before after until by early mid late summer winter spring fall";
/// From January.
pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// From Monday.
pub const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// From one.
pub const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];

/// A unit of the calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    /// So many of them, unless that is beyond the calendar.
    pub fn times(self, count: i16) -> Option<Span> {
        match self {
            Self::Day => Span::new().try_days(count).ok(),
            Self::Week => Span::new().try_weeks(count).ok(),
            Self::Month => Span::new().try_months(count).ok(),
            Self::Year => Span::new().try_years(count).ok(),
        }
    }
}

/// What a phrase names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phrase {
    /// A year, a month and a day, as far as they are said: "5th of March", "March 2023", "2023-03-05", "in 2023".
    Calendar(Option<i16>, Option<i8>, Option<i8>),
    /// "Today", "last night", "the day before yesterday".
    DaysAgo(i16),
    /// "Three weeks ago".
    Ago(i16, Unit),
    /// "The past week", "the last three days".
    Past(i16, Unit),
    /// "This week".
    This(Unit),
    /// "Last week".
    Last(Unit),
    /// "Last weekend".
    LastWeekend,
    /// "Last March".
    LastMonth(i8),
    /// "Last Friday", "on Friday", "since Friday".
    Weekday(Weekday),
    /// "Tomorrow", "in three weeks".
    Ahead(i16, Unit),
    /// "Next week".
    Next(Unit),
    /// "This weekend" is 0 weeks ahead, and "next weekend" 1.
    WeekendAhead(i16),
    /// "Next March".
    NextMonth(i8),
    /// "Next Friday", "this Friday", "by Friday".
    ComingWeekday(Weekday),
}

/// Splits a text in small letters at punctuation, except within a date in figures.
pub fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric() && !"-/.".contains(c)) {
        let run = run.trim_matches(['-', '/', '.']);
        let is_figures = !run.contains(char::is_alphabetic);
        words.extend(run.split(|c: char| !is_figures && !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    }
    words
}

/// Each phrase among [`words`], in order, and which of them it takes.
pub fn phrases(words: &[&str]) -> Vec<(Phrase, Range<usize>)> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let is_led_in = words[..at].last().is_some_and(|&word| LEAD_INS.split(' ').any(|it| it == word));
        let read = calendar(is_led_in, &words[at..]).or_else(|| relative(&words[at..]));
        let end = read.map_or(at + 1, |(_, rest)| words.len() - rest.len());
        found.extend(read.map(|(phrase, _)| (phrase, at..end)));
        at = end;
    }
    found
}

/// The length of time that `words` begin with, such as "a couple of weeks", and the words after it.
pub fn length<'a>(words: &'a [&'a str]) -> Option<(i16, Unit, &'a [&'a str])> {
    let ([number, "of", name, rest @ ..] | [number, name, rest @ ..]) = words else { return None };
    let count = match *number {
        "a" => 1,
        "couple" => 2,
        "few" | "several" => 3,
        _ => place_among(&NUMBERS, number).map(i16::from).or_else(|| number.parse().ok())?,
    };
    Some((count, unit(name)?, rest))
}

/// Whether a word is a month's whole name.
pub fn is_month(word: &str) -> bool {
    place_among(&MONTHS, word).is_some()
}

type Read<'a> = Option<(Phrase, &'a [&'a str])>;

fn calendar<'a>(is_led_in: bool, words: &'a [&'a str]) -> Read<'a> {
    let (day, month, rest) = match words {
        [d, "of", m, rest @ ..] | [d, m, rest @ ..] | [m, d, rest @ ..] if day(d).is_some() && month(m).is_some() => {
            (day(d), month(m)?, rest)
        }
        [m, "of", rest @ ..] | [m, rest @ ..] if month(m).is_some() => (None, month(m)?, rest),
        [word, rest @ ..] => return Some((in_figures(word, is_led_in)?, rest)),
        [] => return None,
    };
    let year = rest.first().and_then(|word| year(word));
    // Without a year, any day of a leap year will do.
    Date::new(year.unwrap_or(2000), month, day.unwrap_or(1)).ok()?;
    let is_date = is_led_in || day.is_some() || year.is_some();
    is_date.then(|| (Phrase::Calendar(year, Some(month), day), &rest[usize::from(year.is_some())..]))
}

fn relative<'a>(words: &'a [&'a str]) -> Read<'a> {
    Some(match words {
        ["today" | "tonight", rest @ ..] | ["this", "morning" | "afternoon" | "evening", rest @ ..] => {
            (Phrase::DaysAgo(0), rest)
        }
        ["yesterday", rest @ ..] | ["last", "night", rest @ ..] => (Phrase::DaysAgo(1), rest),
        ["day", "before", "yesterday", rest @ ..] => (Phrase::DaysAgo(2), rest),
        _ if let Some((count, unit, ["ago" | "back", rest @ ..])) = length(words) => (Phrase::Ago(count, unit), rest),
        ["last" | "past", rest @ ..] if let Some((count, unit, rest)) = length(rest) => {
            (Phrase::Past(count, unit), rest)
        }
        // "The last week of August" is not last week, and "last March 3rd" is a day.
        ["last", _, "of", ..] => return None,
        ["last", rest @ ..] if calendar(false, rest).is_some() => return None,
        ["past", name, rest @ ..] if let Some(unit) = unit(name) => (Phrase::Past(1, unit), rest),
        ["last" | "past" | "on" | "since", name, rest @ ..] if let Some(number) = place_among(&WEEKDAYS, name) => {
            (Phrase::Weekday(Weekday::from_monday_one_offset(number).ok()?), rest)
        }
        ["last" | "past", "weekend", rest @ ..] => (Phrase::LastWeekend, rest),
        ["last" | "past", name, rest @ ..] if let Some(month) = month(name) => (Phrase::LastMonth(month), rest),
        ["last", name, rest @ ..] => (Phrase::Last(unit(name).filter(|&unit| unit != Unit::Day)?), rest),
        ["tomorrow", rest @ ..] => (Phrase::Ahead(1, Unit::Day), rest),
        ["day", "after", "tomorrow", rest @ ..] => (Phrase::Ahead(2, Unit::Day), rest),
        ["in", rest @ ..] if let Some((count, unit, rest)) = length(rest) => (Phrase::Ahead(count, unit), rest),
        ["this", "weekend", rest @ ..] => (Phrase::WeekendAhead(0), rest),
        ["next", "weekend", rest @ ..] => (Phrase::WeekendAhead(1), rest),
        ["next" | "this" | "by", name, rest @ ..] if let Some(number) = place_among(&WEEKDAYS, name) => {
            (Phrase::ComingWeekday(Weekday::from_monday_one_offset(number).ok()?), rest)
        }
        ["next", name, rest @ ..] if let Some(month) = place_among(&MONTHS, name) => (Phrase::NextMonth(month), rest),
        ["next", name, rest @ ..] => (Phrase::Next(unit(name).filter(|&unit| unit != Unit::Day)?), rest),
        ["this", name, rest @ ..] => (Phrase::This(unit(name).filter(|&unit| unit != Unit::Day)?), rest),
        _ => return None,
    })
}

/// A day in any spelling that [`Time`] finds unambiguous, a month such as `2023-03`, or a year after a lead-in.
fn in_figures(word: &str, is_led_in: bool) -> Option<Phrase> {
    let (date, has_day): (Date, _) = match word.matches(['-', '/', '.']).count() {
        0 if is_led_in => return Some(Phrase::Calendar(Some(year(word)?), None, None)),
        1 => (format!("{word}-01").parse().ok()?, false),
        2 => (word.parse::<Time>().ok()?.civil().date(), true),
        _ => return None,
    };
    Some(Phrase::Calendar(Some(date.year()), Some(date.month()), has_day.then_some(date.day())))
}

fn year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1900..2200).contains(year))
}

fn month(word: &str) -> Option<i8> {
    (1..).zip(MONTHS).find_map(|(number, name)| (word.len() >= 3 && name.starts_with(word)).then_some(number))
}

fn day(word: &str) -> Option<i8> {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    number.parse().ok().filter(|day| (1..=31).contains(day))
}

fn unit(word: &str) -> Option<Unit> {
    match word.strip_suffix('s').unwrap_or(word) {
        "day" => Some(Unit::Day),
        "week" => Some(Unit::Week),
        "month" => Some(Unit::Month),
        "year" => Some(Unit::Year),
        _ => None,
    }
}

/// Counted from 1.
fn place_among(names: &[&str], word: &str) -> Option<i8> {
    (1..).zip(names).find_map(|(number, &name)| (name == word).then_some(number))
}
