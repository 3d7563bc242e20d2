//! The English words for dates and for lengths of time, in small letters.

use jiff::Span;

/// From January.
#[rustfmt::skip]
pub const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];
/// From Monday.
pub const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// From one.
pub const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];

/// The number that a word such as "3", "three" or "few" stands for.
pub fn count(word: &str) -> Option<i16> {
    match word {
        "a" => Some(1),
        "couple" => Some(2),
        "few" | "several" => Some(3),
        _ => ordinal(&NUMBERS, word).or_else(|| word.parse().ok()),
    }
}

/// The place of `name` among `names`, counted from 1.
pub fn ordinal(names: &[&str], name: &str) -> Option<i16> {
    (1..).zip(names).find_map(|(number, &candidate)| (candidate == name).then_some(number))
}

/// So many days, weeks, months or years. The unit may be in the plural.
pub fn span(count: i16, unit: &str) -> Option<Span> {
    match unit.strip_suffix('s').unwrap_or(unit) {
        "day" => Span::new().try_days(count).ok(),
        "week" => Span::new().try_weeks(count).ok(),
        "month" => Span::new().try_months(count).ok(),
        "year" => Span::new().try_years(count).ok(),
        _ => None,
    }
}
