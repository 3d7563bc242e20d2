//! When a clause says that something took effect, reckoned from when and where it was said.

use annals_schemas::Time;
use annals_schemas::phrase::{self, Phrase, Unit};
use jiff::civil::{Date, DateTime, Weekday};

/// The past moment that `clause` names, if any, at the offset of `said`.
///
/// A relative date keeps the time of day of `said`, and a calendar date starts at midnight.
pub(crate) fn resolve(clause: &str, said: Time) -> Option<Time> {
    let (now, clause) = (said.civil(), clause.to_lowercase());
    let words = phrase::words(&clause);
    let back = |count, unit: Unit| now.checked_sub(unit.times(count)?).ok();
    let days_since = |weekday: Weekday| i16::from(now.weekday().since(weekday));
    let days_since_last = |weekday| Some(days_since(weekday)).filter(|&days| days > 0).unwrap_or(7);
    // Each reading has a rank. Of several, the lowest counts.
    let readings = phrase::phrases(&words).into_iter().filter_map(|(phrase, at)| match phrase {
        Phrase::Ago(count, unit) => Some((0, back(count, unit)?)),
        Phrase::Weekday(weekday) if words[at.start] == "last" => Some((2, back(days_since_last(weekday), Unit::Day)?)),
        Phrase::Weekday(weekday) => Some((2, back(days_since(weekday), Unit::Day)?)),
        Phrase::DaysAgo(days @ 1..) => Some((3, back(days, Unit::Day)?)),
        Phrase::LastWeekend => Some((3, back(days_since_last(Weekday::Sunday), Unit::Day)?)),
        Phrase::Last(unit) => Some((3, back(1, unit)?)),
        Phrase::LastMonth(month) if phrase::is_month(words[at.end - 1]) => {
            Some((4, start(None, month, 1, now.date())?))
        }
        Phrase::Calendar(year, month, day) if is_plainly_a_date(&words[..at.start], &words[at]) => {
            Some((if month.is_some() { 4 } else { 5 }, start(year, month.unwrap_or(1), day.unwrap_or(1), now.date())?))
        }
        _ => None,
    });
    let lasting = duration(&words).and_then(|(count, unit)| Some((1, back(count, unit)?)));
    let (_, then) = readings.chain(lasting).min_by_key(|&(rank, _)| rank)?;
    said.at_civil(then).filter(|&then| then < said)
}

/// A duration counts back from now only in the perfect tense: "I have lived here for about two years".
fn duration(words: &[&str]) -> Option<(i16, Unit)> {
    let perfect = words.iter().position(|word| ["ve", "have", "has", "been"].contains(word))?;
    let starts = (perfect..words.len()).rev().filter(|&at| words[at] == "for").flat_map(|at| at + 1..=at + 3);
    starts.filter_map(|at| phrase::length(words.get(at..)?)).map(|(count, unit, _)| (count, unit)).next()
}

/// A wrong date costs a fact more than it costs a search, so "until May" and "in Mar del Plata" give none.
fn is_plainly_a_date(before: &[&str], date: &[&str]) -> bool {
    matches!(before, [.., "in" | "on" | "since" | "last"] | [.., "in" | "on" | "since" | "last", "the"])
        && (date.iter().any(|word| phrase::is_month(word))
            || date.iter().all(|word| !word.contains(char::is_alphabetic)))
}

/// A date without a year is the latest such date up to today.
fn start(year: Option<i16>, month: i8, day: i8, today: Date) -> Option<DateTime> {
    let year = year.unwrap_or(today.year() - i16::from((month, day) > (today.month(), today.day())));
    Date::new(year, month, day).ok().map(DateTime::from)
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
