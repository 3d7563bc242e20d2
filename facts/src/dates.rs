//! When a clause says that something took effect, reckoned from when and where it was said.

use std::sync::LazyLock;

use annals_schemas::Time;
use annals_schemas::english::{MONTHS, WEEKDAYS, count, ordinal, span};
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};
use regex::{Captures, Regex};

use crate::pattern::pattern;

static AGO: LazyLock<Regex> = pattern!(r"\b(?<count>\w+)(?: of)? (?<unit>day|week|month|year)s? (?:ago|back)\b",);
/// A duration counts back from now only in the perfect tense: "I have lived here for two years".
static DURATION: LazyLock<Regex> = pattern!(
    r"(?:['’]ve|\bhave|\bhas|\bbeen)\b.*\bfor (?:\w+ ){0,2}?(?<count>\w+)(?: of)? (?<unit>day|week|month|year)s?\b",
);
static LAST: LazyLock<Regex> =
    pattern!(r"\b(?:day before yesterday|yesterday|last (?:night|weekend|week|month|year))\b");
static WEEKDAY: LazyLock<Regex> =
    pattern!(r"\b(?<word>on|last|since) (?<day>(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b");
static CALENDAR: LazyLock<Regex> = pattern!(
    r"\b(?:in|on|since|last) (?:the )?(?:(?<day>[0-9]{1,2})(?:st|nd|rd|th)? (?:of )?)?",
    r"(?<month>january|february|march|april|may|june|july|august|september|october|november|december)\b",
    r"(?: (?<day_after>[0-9]{1,2})(?:st|nd|rd|th)?\b)?(?:,? (?<year>[0-9]{4})\b)?",
);
static YEAR: LazyLock<Regex> =
    pattern!(r"\b(?:in|on|since) (?<year>(?:19|20)[0-9]{2})(?:-(?<month>[0-9]{2})-(?<day>[0-9]{2}))?\b");

/// The past moment that `clause` names, if any, at the offset of `said`.
///
/// A relative date keeps the time of day of `said`, and a calendar date starts at midnight.
pub(crate) fn resolve(clause: &str, said: Time) -> Option<Time> {
    let offset = Offset::from_seconds(said.offset_seconds()).ok()?;
    let now = offset.to_datetime(Timestamp::from_microsecond(said.unix_micros()).ok()?);
    let clause = clause.to_lowercase();
    let then = match span_back(&clause, now.date()) {
        Some(span) => now.checked_sub(span).ok()?,
        None => calendar_date(&clause, now.date())?.at(0, 0, 0, 0),
    };
    let time = Time::from_unix_micros(offset.to_timestamp(then).ok()?.as_microsecond(), offset.seconds()).ok()?;
    (time < said).then_some(time)
}

fn span_back(clause: &str, today: Date) -> Option<Span> {
    if let Some(found) = AGO.captures(clause).or_else(|| DURATION.captures(clause)) {
        return span(count(&found["count"])?, &found["unit"]);
    }
    if let Some(found) = WEEKDAY.captures(clause) {
        let days = days_since(today, &found["day"])?;
        return span(if days == 0 && &found["word"] == "last" { 7 } else { days }, "day");
    }
    match LAST.find(clause)?.as_str() {
        "day before yesterday" => span(2, "day"),
        "yesterday" | "last night" => span(1, "day"),
        "last weekend" => span(days_since(today, "sunday").filter(|&days| days > 0).unwrap_or(7), "day"),
        last => span(1, last.strip_prefix("last ")?),
    }
}

fn days_since(today: Date, weekday: &str) -> Option<i16> {
    Some((i16::from(today.weekday().to_monday_one_offset()) - ordinal(&WEEKDAYS, weekday)?).rem_euclid(7))
}

/// A date without a year is the latest such date up to today.
fn calendar_date(clause: &str, today: Date) -> Option<Date> {
    let number = |found: &Captures, name| found.name(name)?.as_str().parse::<i8>().ok();
    let Some(found) = CALENDAR.captures(clause) else {
        let found = YEAR.captures(clause)?;
        let [month, day] = ["month", "day"].map(|name| number(&found, name).unwrap_or(1));
        return Date::new(found["year"].parse().ok()?, month, day).ok();
    };
    let month = ordinal(&MONTHS, &found["month"])?.try_into().ok()?;
    let day = number(&found, "day").or(number(&found, "day_after")).unwrap_or(1);
    let year = match found.name("year") {
        Some(year) => year.as_str().parse().ok()?,
        None => today.year() - i16::from((month, day) > (today.month(), today.day())),
    };
    Date::new(year, month, day).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Friday in Tokyo, and still Thursday in UTC.
    const SAID: &str = "2024-05-24T00:30:00+09:00";

    fn resolved(clause: &str) -> Option<String> {
        resolve(clause, SAID.parse().unwrap()).map(|time| time.to_string())
    }

    #[test]
    fn yesterday_is_the_speakers_yesterday() {
        assert_eq!(resolved("I moved Yesterday").unwrap(), "2024-05-23T00:30:00+09:00");
    }

    #[test]
    fn dates_are_read_as_people_say_them() {
        for (clause, date) in [
            ("the day before yesterday", "2024-05-22"),
            ("I joined on Monday", "2024-05-20"),
            ("last Friday", "2024-05-17"),
            ("last weekend", "2024-05-19"),
            ("last month", "2024-04-24"),
            ("a couple of weeks ago", "2024-05-10"),
            ("3 years ago", "2021-05-24"),
            ("I've taught for about two years", "2022-05-24"),
            ("since 2019", "2019-01-01"),
            ("on 2023-11-05", "2023-11-05"),
            ("in March", "2024-03-01"),
            ("in October", "2023-10-01"),
            ("on the 3rd of June 2020", "2020-06-03"),
            ("on June 3, 2020", "2020-06-03"),
        ] {
            assert_eq!(resolved(clause).as_deref().map(|time| &time[..10]), Some(date), "{clause}");
        }
    }

    #[test]
    fn what_names_no_past_moment_is_left_alone() {
        for clause in ["I swim on Mondays", "I moved for two years", "in 2031", "on February 30", "99999999 years ago"]
        {
            assert_eq!(resolved(clause), None, "{clause}");
        }
    }
}
