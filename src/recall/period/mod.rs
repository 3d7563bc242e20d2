//! The stretches of time that a query names: "last week", "in March 2023", "three days ago".

use std::borrow::Cow;
use std::sync::LazyLock;

use annals_schemas::Time;
use annals_schemas::phrase::{self, Phrase, Unit};
use jiff::civil::Date;
use jiff::{Span, ToSpan};
use regex::{Captures, Regex};

const MICROS_A_DAY: f32 = 86_400e6;
/// People tell of things in the days after them, and seldom before, so nearness fades more slowly afterwards.
const FADE_DAYS_AFTER: f32 = 7.0;
const FADE_DAYS_BEFORE: f32 = 1.0;
/// After this many fades nothing is left, and so nothing beyond this reach is near.
const FADES: f32 = 5.0;
const REACH_MICROS: i64 = (FADES * FADE_DAYS_AFTER * MICROS_A_DAY) as i64;
/// The nearness of the moments just outside a period.
const EDGE: f32 = 0.75;
/// What a less likely reading counts for: "in March" of an earlier year, or all that lies "before 5 March".
const DOUBTFUL: f32 = 0.5;
const EARLIER_YEARS: i16 = 10;

/// A query with any ISO 8601 interval of days, such as `2026-07-25/26`, as a range in words.
pub(super) fn with_ranges_in_words(query: &str) -> Cow<'_, str> {
    static INTERVAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9]{4}-[0-9]{2}-[0-9]{2})/((?:[0-9]{4}-)?(?:[0-9]{2}-)?[0-9]{2})")
            .expect("the pattern is valid")
    });
    // The end leaves out what it shares with the start.
    INTERVAL.replace_all(query, |it: &Captures| {
        format!("from {} to {}{}", &it[1], &it[1][..it[1].len().saturating_sub(it[2].len())], &it[2])
    })
}

/// The times that a query is about.
#[derive(Debug, Default)]
pub(super) struct Periods {
    periods: Vec<Period>,
    /// The words that named them, in small letters.
    pub words: Vec<String>,
}

/// From `start` up to `end`, in microseconds since 1970.
#[derive(Debug, Clone, Copy)]
struct Period {
    start: i64,
    end: i64,
    weight: f32,
}

impl Periods {
    /// Reads relative dates against `now`, and days as they fall at its offset.
    pub fn named_in(query: &str, now: Time) -> Self {
        let (mut named, calendar, query) = (Self::default(), Calendar::at(now), query.to_lowercase());
        let words = phrase::words(&query);
        let found = phrase::phrases(&words).into_iter().filter_map(|(phrase, at)| Some((calendar.days(phrase)?, at)));
        let mut found = found.peekable();
        while let Some((mut days, mut at)) = found.next() {
            let lead_in = words[..at.start].last().copied().unwrap_or_default();
            let is_range =
                |between: &[&str]| matches!((lead_in, between), ("between", ["and"]) | ("from", ["to" | "until"]));
            if let Some((last, last_at)) = found.next_if(|(_, next)| is_range(&words[at.end..next.start])) {
                (days, at.end) = (days.through(last), last_at.end);
            }
            named.periods.extend(calendar.readings(lead_in, days));
            named.words.extend(words[at].iter().map(|&word| word.to_owned()));
        }
        named
    }

    pub fn is_empty(&self) -> bool {
        self.periods.is_empty()
    }

    /// The times outside which [`nearness`](Self::nearness) is 0, if there is any period.
    pub fn reach(&self) -> Option<std::ops::RangeInclusive<i64>> {
        let (start, end) = (self.periods.iter().map(|it| it.start).min()?, self.periods.iter().map(|it| it.end).max()?);
        Some(start.saturating_sub(REACH_MICROS)..=end.saturating_add(REACH_MICROS))
    }

    /// 1 for a time, in microseconds since 1970, that lies in a named period, fading to 0 outside.
    #[inline]
    pub fn nearness(&self, time: i64) -> f32 {
        let nearness = |&Period { start, end, weight }: &Period| {
            let days = |later: i64, earlier| later.saturating_sub(earlier) as f32 / MICROS_A_DAY;
            match (days(start, time) / FADE_DAYS_BEFORE).max(days(time, end - 1) / FADE_DAYS_AFTER) {
                ..=0.0 => weight,
                fades @ ..FADES => weight * EDGE * (-fades).exp(),
                _ => 0.0,
            }
        };
        // It is asked of every episode, and most lie far from any period.
        let is_near = |period: &&Period| {
            period.start.saturating_sub(REACH_MICROS) <= time && time <= period.end.saturating_add(REACH_MICROS)
        };
        self.periods.iter().filter(is_near).map(nearness).fold(0.0, f32::max)
    }
}

/// Whole days, from `first` up to `end`.
#[derive(Clone, Copy)]
struct Days {
    first: Date,
    end: Date,
    /// Whether the year was left unsaid.
    recurs: bool,
}

impl Days {
    fn new(first: Date, length: Span) -> Option<Self> {
        Some(Self { first, end: first.checked_add(length).ok()?, recurs: false })
    }

    /// A range whose year is said only at its end, as in "from May to July 2023", has that year throughout.
    fn through(self, last: Self) -> Self {
        let in_year = |year| self.first.with().year(year).build().ok().filter(|&first| first < last.end);
        let first = in_year(last.first.year()).or_else(|| in_year(last.first.year() - 1)).filter(|_| self.recurs);
        Self { first: first.unwrap_or(self.first), ..last }
    }
}

struct Calendar {
    today: Date,
    now: Time,
}

impl Calendar {
    fn at(now: Time) -> Self {
        Self { today: now.civil().date(), now }
    }

    fn days(&self, phrase: Phrase) -> Option<Days> {
        let back = |count, unit: Unit| self.today.checked_sub(unit.times(count)?).ok();
        let until_today = |first| Some(Days { first, end: self.today.tomorrow().ok()?, recurs: false });
        match phrase {
            Phrase::Calendar(year, None, _) => Days::new(Date::new(year?, 1, 1).ok()?, 1.year()),
            Phrase::Calendar(year, Some(month), day) => {
                let (length, day) = day.map_or((1.month(), 1), |day| (1.day(), day));
                let first =
                    year.map_or_else(|| self.latest(month, day, self.today), |it| Date::new(it, month, day).ok());
                Some(Days { recurs: year.is_none(), ..Days::new(first?, length)? })
            }
            Phrase::DaysAgo(days) => Days::new(back(days, Unit::Day)?, 1.day()),
            // "Three weeks ago" is give or take half a week.
            Phrase::Ago(count, unit) => {
                let then = back(count, unit)?;
                let slack = then.checked_add(unit.times(1)?).ok()?.since(then).ok()?.get_days() / 2;
                Days::new(then.checked_sub(slack.days()).ok()?, (2 * slack + 1).days())
            }
            Phrase::Past(count, unit) => until_today(back(count, unit)?),
            Phrase::This(unit) => until_today(self.start_of(unit)?),
            Phrase::Last(unit) => Days::new(self.start_of(unit)?.checked_sub(unit.times(1)?).ok()?, unit.times(1)?),
            Phrase::LastWeekend => Days::new(self.start_of(Unit::Week)?.checked_sub(2.days()).ok()?, 2.days()),
            Phrase::LastMonth(month) => {
                Days::new(self.latest(month, 1, self.start_of(Unit::Month)?.yesterday().ok()?)?, 1.month())
            }
            Phrase::Weekday(weekday) => Days::new(self.today.nth_weekday(-1, weekday).ok()?, 1.day()),
            // Nothing has been said in the future.
            Phrase::Ahead(..)
            | Phrase::Next(_)
            | Phrase::WeekendAhead(_)
            | Phrase::NextMonth(_)
            | Phrase::ComingWeekday(_) => None,
        }
    }

    fn start_of(&self, unit: Unit) -> Option<Date> {
        match unit {
            Unit::Day => Some(self.today),
            Unit::Week => self.today.checked_sub(self.today.weekday().to_monday_zero_offset().days()).ok(),
            Unit::Month => Some(self.today.first_of_month()),
            Unit::Year => Some(self.today.first_of_year()),
        }
    }

    /// The latest such day up to `limit`. A 29th of February may be eight years back.
    fn latest(&self, month: i8, day: i8, limit: Date) -> Option<Date> {
        (0..=8).filter_map(|years| Date::new(limit.year() - years, month, day).ok()).find(|&date| date <= limit)
    }

    /// The days as named, and then their less likely readings.
    fn readings(&self, lead_in: &str, days: Days) -> Vec<Period> {
        let period = |years_back: i16, weight| {
            let micros =
                |date: Date| Some(self.now.at_civil(date.checked_sub(years_back.years()).ok()?.into())?.unix_micros());
            Some(Period { start: micros(days.first)?, end: micros(days.end)?, weight })
        };
        let mut readings = Vec::from_iter(period(0, 1.0));
        match lead_in {
            "before" | "until" | "by" => {
                readings.extend(period(0, DOUBTFUL).map(|it| Period { start: i64::MIN, ..it }))
            }
            "since" | "after" => readings.extend(period(0, DOUBTFUL).map(|it| Period { end: i64::MAX, ..it })),
            _ if days.recurs => readings.extend((1..=EARLIER_YEARS).filter_map(|years| period(years, DOUBTFUL))),
            _ => {}
        }
        readings
    }
}

#[cfg(test)]
mod tests;
