//! The stretches of time that a query names: "last week", "in March 2023", "three days ago".

use annals_schemas::Time;
use annals_schemas::english::{MONTHS, WEEKDAYS, count, span};
use jiff::civil::{Date, Weekday};
use jiff::tz::Offset;
use jiff::{Span, Timestamp, ToSpan};

/// Words after which a lone month or four digits are a date, unlike those in "may I" or "port 2022".
const LEAD_INS: &str = "in during of since from between before after until by early mid late summer winter spring fall";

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
        let mut named = Self::default();
        let Some(calendar) = Calendar::at(now) else { return named };
        let query = query.to_lowercase();
        let words = words(&query);
        let mut at = 0;
        while at < words.len() {
            let lead_in = words[..at].last().copied().unwrap_or_default();
            let Some((days, rest)) = calendar.read(lead_in, &words[at..]) else {
                at += 1;
                continue;
            };
            let (days, rest) = match (lead_in, rest) {
                ("between", ["and", after @ ..]) | ("from", ["to" | "until", after @ ..]) => {
                    calendar.read(lead_in, after).map_or((days, rest), |(last, rest)| (days.through(last), rest))
                }
                _ => (days, rest),
            };
            named.periods.extend(calendar.readings(lead_in, days));
            let end = words.len() - rest.len();
            named.words.extend(words[at..end].iter().map(|&word| word.to_owned()));
            at = end;
        }
        named
    }

    pub fn is_empty(&self) -> bool {
        self.periods.is_empty()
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

/// Splits at punctuation, except within a date in figures.
fn words(query: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in query.split(|c: char| !c.is_alphanumeric() && !"-/.".contains(c)) {
        let run = run.trim_matches(['-', '/', '.']);
        let is_figures = !run.contains(char::is_alphabetic);
        words.extend(run.split(|c: char| !is_figures && !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    }
    words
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

/// Days that were read, and the words that follow them.
type Read<'a> = Option<(Days, &'a [&'a str])>;

struct Calendar {
    today: Date,
    offset: Offset,
}

impl Calendar {
    fn at(now: Time) -> Option<Self> {
        let offset = Offset::from_seconds(now.offset_seconds()).ok()?;
        Some(Self { today: offset.to_datetime(Timestamp::from_microsecond(now.unix_micros()).ok()?).date(), offset })
    }

    fn read<'a>(&self, lead_in: &str, words: &'a [&'a str]) -> Read<'a> {
        self.dated(LEAD_INS.split(' ').any(|word| word == lead_in), words).or_else(|| self.relative(words))
    }

    /// "5th of March", "March 5, 2023", "2023-03-05", and after a lead-in also "March" or "2023".
    fn dated<'a>(&self, is_led_in: bool, words: &'a [&'a str]) -> Read<'a> {
        let (day, month, rest) = match words {
            [d, "of", m, rest @ ..] | [d, m, rest @ ..] | [m, d, rest @ ..]
                if day(d).is_some() && month(m).is_some() =>
            {
                (day(d), month(m)?, rest)
            }
            [m, "of", rest @ ..] | [m, rest @ ..] if month(m).is_some() => (None, month(m)?, rest),
            [word, rest @ ..] => return Some((in_figures(word, is_led_in)?, rest)),
            [] => return None,
        };
        let length = if day.is_some() { 1.day() } else { 1.month() };
        if let Some(year) = rest.first().and_then(|word| year(word)) {
            return Some((Days::new(Date::new(year, month, day.unwrap_or(1)).ok()?, length)?, &rest[1..]));
        }
        let days = Days::new(self.latest(month, day.unwrap_or(1), self.today)?, length)?;
        (is_led_in || day.is_some()).then_some((Days { recurs: true, ..days }, rest))
    }

    fn relative<'a>(&self, words: &'a [&'a str]) -> Read<'a> {
        let back = |span: Span| self.today.checked_sub(span).ok();
        let up_to_today = |span| Days::new(back(span)?, span).and_then(|days| self.to_today(days));
        let (days, rest) = match words {
            ["today" | "tonight", rest @ ..] | ["this", "morning" | "afternoon" | "evening", rest @ ..] => {
                (Days::new(self.today, 1.day()), rest)
            }
            ["day", "before", "yesterday", rest @ ..] => (Days::new(back(2.days())?, 1.day()), rest),
            ["yesterday", rest @ ..] | ["last", "night", rest @ ..] => (Days::new(back(1.day())?, 1.day()), rest),
            [n, "of", unit, "ago", rest @ ..] | [n, unit, "ago", rest @ ..] => (self.ago(count(n)?, unit), rest),
            ["last" | "past", n, "of", unit, rest @ ..] | ["last" | "past", n, unit, rest @ ..]
                if count(n).is_some() && span(1, unit).is_some() =>
            {
                (up_to_today(span(count(n)?, unit)?), rest)
            }
            // "The last week of August" is not last week.
            ["last", _, "of", ..] => return None,
            ["past", unit, rest @ ..] if span(1, unit).is_some() => (up_to_today(span(1, unit)?), rest),
            ["last" | "past" | "on", name, rest @ ..] => (self.previous(words[0], name), rest),
            ["this", unit, rest @ ..] => (self.to_today(Days::new(self.start_of(unit)?, 1.day())?), rest),
            _ => return None,
        };
        Some((days?, rest))
    }

    /// "Three weeks ago" is give or take half a week.
    fn ago(&self, count: i16, unit: &str) -> Option<Days> {
        let then = self.today.checked_sub(span(count, unit)?).ok()?;
        let slack = then.checked_add(span(1, unit)?).ok()?.since(then).ok()?.get_days() / 2;
        Days::new(then.checked_sub(slack.days()).ok()?, (2 * slack + 1).days())
    }

    /// The latest weekday, weekend, named month or calendar unit that is over.
    fn previous(&self, lead_in: &str, name: &str) -> Option<Days> {
        if let Some(index) = WEEKDAYS.iter().position(|&weekday| weekday == name) {
            let weekday = Weekday::from_monday_zero_offset(index as i8).ok()?;
            return Days::new(self.today.nth_weekday(-1, weekday).ok()?, 1.day());
        }
        match (lead_in, name, month(name)) {
            ("on", ..) => None,
            (_, "weekend", _) => Days::new(self.start_of("week")?.checked_sub(2.days()).ok()?, 2.days()),
            (.., Some(month)) => {
                Days::new(self.latest(month, 1, self.start_of("month")?.yesterday().ok()?)?, 1.month())
            }
            _ => Days::new(self.start_of(name)?.checked_sub(span(1, name)?).ok()?, span(1, name)?),
        }
    }

    fn start_of(&self, unit: &str) -> Option<Date> {
        match unit {
            "week" => self.today.checked_sub(self.today.weekday().to_monday_zero_offset().days()).ok(),
            "month" => Some(self.today.first_of_month()),
            "year" => Some(self.today.first_of_year()),
            _ => None,
        }
    }

    fn to_today(&self, days: Days) -> Option<Days> {
        Some(Days { end: self.today.tomorrow().ok()?, ..days })
    }

    /// The latest such day up to `limit`. A 29th of February may be eight years back.
    fn latest(&self, month: i8, day: i8, limit: Date) -> Option<Date> {
        (0..=8).filter_map(|years| Date::new(limit.year() - years, month, day).ok()).find(|&date| date <= limit)
    }

    /// The days as named, and then their less likely readings.
    fn readings(&self, lead_in: &str, days: Days) -> Vec<Period> {
        let period = |years_back: i16, weight| {
            let micros = |date: Date| {
                let midnight = date.checked_sub(years_back.years()).ok()?.at(0, 0, 0, 0);
                Some(self.offset.to_timestamp(midnight).ok()?.as_microsecond())
            };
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

/// A day in any spelling that [`Time`] finds unambiguous, a month such as `2023-03`, or a year after a lead-in.
fn in_figures(word: &str, is_led_in: bool) -> Option<Days> {
    let day = |text: &str| Some(Calendar::at(text.parse().ok()?)?.today);
    match word.matches(['-', '/', '.']).count() {
        0 if is_led_in => Days::new(Date::new(year(word)?, 1, 1).ok()?, 1.year()),
        1 => Days::new(format!("{word}-01").parse().ok()?, 1.month()),
        2 => Days::new(day(word)?, 1.day()),
        _ => None,
    }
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

#[cfg(test)]
mod tests;
