//! Times as machines and people spell them.

use jiff::civil;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use crate::Invalid;
use crate::invalid::excerpt;

const MAX_BYTES: usize = 100;
const DATES: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%a %d %b %Y",
    "%A %B %d %Y",
];
const DAY_FIRST: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
const CLOCKS: [&str; 5] = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"];
const OFFSETS: [&str; 3] = ["", " %z", " %:z"];

/// How much a text said of a time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    /// A date alone.
    Day,
    /// A date and a time of day, in no zone.
    WallClock,
    /// An instant.
    Moment,
}

/// Microseconds since 1970, and seconds east of Greenwich.
type Parsed = ((i64, i32), Precision);

pub(super) fn parse(text: &str) -> Result<Parsed, Invalid> {
    let text = text.trim();
    let refuse = |cause| Invalid::new("time", format!("{} {cause}", excerpt(text)));
    let unknown = || refuse("is not a date; write it like 2024-03-05 or 2024-03-05T09:30:00+01:00");
    if text.len() > MAX_BYTES {
        return Err(unknown());
    }
    if let Some(parsed) = iso(text).or_else(|| unix(text)) {
        return Ok(parsed);
    }
    let words = without_ornaments(text);
    let names_utc = ["utc", "gmt"].iter().any(|name| text.to_lowercase().contains(name));
    let parsed = match (spelled(&words, &DAY_FIRST), spelled(&words, &MONTH_FIRST)) {
        (Some(one), Some(other)) if one != other => {
            Err(refuse("is ambiguous, since either number may be the month; write it like 2024-03-05"))
        }
        (one, other) => one.or(other).or_else(|| spelled(&words, &DATES)).ok_or_else(unknown),
    };
    parsed.map(|(time, it)| (time, if names_utc && it == Precision::WallClock { Precision::Moment } else { it }))
}

fn iso(text: &str) -> Option<Parsed> {
    let pieces = Pieces::parse(text).ok()?;
    assemble(pieces.date(), pieces.time(), pieces.to_numeric_offset())
}

/// Unix time in seconds or milliseconds. Shorter numbers are more likely years or mistakes than moments before 1973.
fn unix(text: &str) -> Option<Parsed> {
    let number: f64 = text.parse().ok()?;
    let micros = match number {
        1e8..1e11 => number * 1e6,
        1e11..1e14 => number * 1e3,
        _ => return None,
    };
    Some(((micros.round() as i64, 0), Precision::Moment))
}

fn spelled(words: &str, dates: &[&str]) -> Option<Parsed> {
    let clocks = || CLOCKS.iter().flat_map(|clock| OFFSETS.iter().map(move |offset| (clock, offset)));
    let mut formats = dates.iter().flat_map(|date| clocks().map(move |(clock, zone)| format!("{date}{clock}{zone}")));
    formats.find_map(|format| {
        let parts = BrokenDownTime::parse(format, words).ok()?;
        // A two-digit year could be any century, or the day.
        let date = parts.to_date().ok().filter(|date| date.year() >= 1000)?;
        assemble(date, parts.hour().and_then(|_| parts.to_time().ok()), parts.offset())
    })
}

/// Drops what people add around the numbers: commas, "at", "UTC", and the "th" of "5th".
fn without_ornaments(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text.split([' ', ',', '\u{a0}', '\u{202f}']).filter(|word| !["", "at", "utc", "gmt"].contains(word));
    let bare = words.map(|word| {
        let number = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix));
        number.filter(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
    });
    bare.collect::<Vec<_>>().join(" ")
}

fn assemble(date: civil::Date, clock: Option<civil::Time>, offset: Option<Offset>) -> Option<Parsed> {
    let precision = match (clock, offset) {
        (None, _) => Precision::Day,
        (Some(_), None) => Precision::WallClock,
        (Some(_), Some(_)) => Precision::Moment,
    };
    let offset = offset.unwrap_or(Offset::UTC);
    let instant = offset.to_timestamp(date.to_datetime(clock.unwrap_or_default())).ok()?;
    Some(((instant.as_microsecond(), offset.seconds()), precision))
}

#[cfg(test)]
mod tests {
    fn read(text: &str) -> String {
        text.parse::<crate::Time>().map_or_else(|error| error.to_string(), |time| time.to_string())
    }

    #[test]
    fn every_spelling_of_a_day_is_that_day() {
        let spellings = "2024-03-25|2024/3/25|20240325|25.03.2024|25/03/2024|3/25/2024|25 March 2024|25-Mar-2024\
            |MARCH 25TH, 2024|Mar 25, 2024|Monday, March 25, 2024| 2024-03-25 ";
        for text in spellings.split('|') {
            assert_eq!(read(text), "2024-03-25T00:00:00Z", "{text}");
        }
    }

    #[test]
    fn every_spelling_of_a_moment_is_that_moment() {
        let spellings = "2024-03-25T14:30:00Z|2024-03-25 14:30|2024-03-25t14:30:00z|2024-03-25 14:30:00 UTC\
            |March 25, 2024 at 2:30 PM|Mon, 25 Mar 2024 14:30:00 GMT|1711377000|1711377000000";
        for text in spellings.split('|') {
            assert_eq!(read(text), "2024-03-25T14:30:00Z", "{text}");
        }
        assert_eq!(read("2024-03-25 14:30:00 +0900"), "2024-03-25T14:30:00+09:00");
    }

    #[test]
    fn doubtful_dates_are_refused() {
        assert!(read("01/02/2024").contains("ambiguous"));
        assert_eq!(read("02/02/2024"), "2024-02-02T00:00:00Z");
        for text in ["2024-02-30", "25/03/24", "2024", "soon", ""] {
            assert!(read(text).contains("is not a date"), "{text}");
        }
    }
}
