mod parse;
pub mod phrase;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Invalid;
use parse::Precision;

/// From the start of year 1 to nearly the end of 9999: what RFC 3339 can spell at any offset.
const MICROS: std::ops::RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_128_000_000_000;
const MICROS_A_DAY: i64 = 86_400_000_000;

/// An instant, to the microsecond, and the UTC offset of whoever named it.
///
/// Times compare by instant alone. They are written as RFC 3339, and read from that, from Unix time, and from dates
/// as people write them. A time without an offset is UTC, until a store reads it in its `time_zone`.
///
/// ```
/// # use annals_schemas::Time;
/// let time: Time = "March 5, 2024".parse()?;
/// assert_eq!(time.to_string(), "2024-03-05T00:00:00Z");
/// assert!("03/05/2024".parse::<Time>().is_err(), "March or May?");
/// # Ok::<(), annals_schemas::Invalid>(())
/// ```
#[derive(Clone, Copy)]
pub struct Time {
    instant: Timestamp,
    offset: Offset,
    /// How much its text said. It is not written, so a stored time is always a moment.
    precision: Precision,
}

impl Time {
    /// The system clock, in UTC.
    pub fn now() -> Self {
        let now = Timestamp::now();
        let unrounded = Self { instant: now, offset: Offset::UTC, precision: Precision::Moment };
        Self::from_unix_micros(now.as_microsecond(), 0).unwrap_or(unrounded)
    }

    /// The time `micros` after 1970 began in UTC, seen from `offset_seconds` east of Greenwich (whole minutes count).
    pub fn from_unix_micros(micros: i64, offset_seconds: i32) -> Result<Self, Invalid> {
        let instant = Timestamp::from_microsecond(micros).ok().filter(|_| MICROS.contains(&micros));
        let instant = instant.ok_or_else(|| Invalid::new("time", "it is outside the years 1 to 9999"))?;
        let offset = Offset::from_seconds(offset_seconds / 60 * 60).ok().filter(|it| it.seconds().abs() < 86_400);
        let offset = offset.ok_or_else(|| Invalid::new("time", "its offset from UTC is a day or more"))?;
        Ok(Self { instant, offset, precision: Precision::Moment })
    }

    /// Parses the far end of a range: a plain date means that day's last moment, not its first.
    pub fn parse_inclusive_end(text: &str) -> Result<Self, Invalid> {
        let ((micros, offset), precision) = parse::parse(text)?;
        let rest_of_day = if precision == Precision::Day { MICROS_A_DAY - 1 } else { 0 };
        Ok(Self { precision, ..Self::from_unix_micros(micros + rest_of_day, offset)? })
    }

    /// Microseconds since 1970 began in UTC.
    pub fn unix_micros(self) -> i64 {
        self.instant.as_microsecond()
    }

    /// Seconds east of Greenwich.
    pub fn offset_seconds(self) -> i32 {
        self.offset.seconds()
    }

    /// The calendar day at this time's own offset, as `2024-03-05`.
    pub fn date(self) -> impl fmt::Display {
        self.civil().date()
    }

    /// The date and the time of day at this time's own offset.
    #[doc(hidden)]
    pub fn civil(self) -> DateTime {
        self.offset.to_datetime(self.instant)
    }

    /// The moment at which a clock with this time's offset shows `civil`.
    #[doc(hidden)]
    pub fn at_civil(self, civil: DateTime) -> Option<Self> {
        Self::from_unix_micros(self.offset.to_timestamp(civil).ok()?.as_microsecond(), self.offset_seconds()).ok()
    }

    /// This time for someone in `zone`.
    ///
    /// One that was written with no offset is read on the zone's clock. One in UTC keeps its instant, and takes the
    /// offset that the zone had then. Any other offset is its writer's own, and stays. So does midnight in UTC, which
    /// is how programs spell a date.
    #[doc(hidden)]
    pub fn in_zone(self, zone: &TimeZone) -> Self {
        let (micros, is_moment) = (self.unix_micros(), self.precision == Precision::Moment);
        if self.offset != Offset::UTC || is_moment && micros % MICROS_A_DAY == 0 {
            return self;
        }
        let local = if is_moment {
            Self::from_unix_micros(micros, zone.to_offset(self.instant).seconds())
        } else {
            let (AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { before: offset, .. }) = zone.to_ambiguous_timestamp(self.civil()).offset();
            let seconds = offset.seconds() / 60 * 60;
            Self::from_unix_micros(micros - i64::from(seconds) * 1_000_000, seconds)
        };
        local.unwrap_or(self)
    }

    /// Whether it has the offset that `zone` had then.
    #[doc(hidden)]
    pub fn is_in(self, zone: &TimeZone) -> bool {
        zone.to_offset(self.instant).seconds() / 60 * 60 == self.offset_seconds()
    }

    /// Whether [`in_zone`](Self::in_zone) may have made `stored` of this time, in whatever zone.
    #[doc(hidden)]
    pub fn may_be_stored_as(self, stored: Self) -> bool {
        let is_exact = self.precision == Precision::Moment || self.offset != Offset::UTC;
        if is_exact { self == stored } else { self.civil() == stored.civil() }
    }

    /// Whether it was written as a date alone.
    #[doc(hidden)]
    pub fn is_plain_date(self) -> bool {
        self.precision == Precision::Day && self.offset == Offset::UTC
    }

    /// Takes a time of day that was written with no offset to be in UTC, whatever the zone.
    #[doc(hidden)]
    pub fn assuming_utc(self) -> Self {
        if self.is_plain_date() { self } else { Self { precision: Precision::Moment, ..self } }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.offset == Offset::UTC {
            write!(f, "{}", self.instant)
        } else {
            write!(f, "{}", self.instant.display_with_offset(self.offset))
        }
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Time {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let ((micros, offset), precision) = parse::parse(text)?;
        Ok(Self { precision, ..Self::from_unix_micros(micros, offset)? })
    }
}

impl PartialEq for Time {
    fn eq(&self, other: &Self) -> bool {
        self.instant == other.instant
    }
}

impl Eq for Time {}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> Ordering {
        self.instant.cmp(&other.instant)
    }
}

impl Hash for Time {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.instant.hash(state);
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TimeVisitor)
    }
}

struct TimeVisitor;

impl de::Visitor<'_> for TimeVisitor {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time, such as \"2024-03-05T09:30:00Z\" or \"2024-03-05\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Time, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Time, E> {
        self.visit_str(&number.to_string())
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_plain_date_ends_a_range_with_its_last_moment() {
        let end = |text| Time::parse_inclusive_end(text).unwrap().to_string();
        assert_eq!(end("2024-03-05"), "2024-03-05T23:59:59.999999Z");
        assert_eq!(end("2024-03-05T00:00:00Z"), "2024-03-05T00:00:00Z");
    }

    #[test]
    fn the_date_is_the_speakers() {
        assert_eq!("2024-05-24T00:30:00+09:00".parse::<Time>().unwrap().date().to_string(), "2024-05-24");
    }

    #[test]
    fn a_zone_fills_in_only_what_was_not_said() {
        let zone = TimeZone::posix("PST8PDT,M3.2.0,M11.1.0").unwrap();
        for (text, local) in [
            ("2026-03-03T03:00:00Z", "2026-03-02T19:00:00-08:00"),
            ("2026-07-03 03:00 UTC", "2026-07-02T20:00:00-07:00"),
            ("1772506800", "2026-03-02T19:00:00-08:00"),
            ("2026-03-03T03:00:00+09:00", "2026-03-03T03:00:00+09:00"),
            ("2026-03-03T00:00:00Z", "2026-03-03T00:00:00Z"),
            ("July 3, 2026", "2026-07-03T00:00:00-07:00"),
            ("2026-03-02 19:00", "2026-03-02T19:00:00-08:00"),
            // The clocks skipped this one.
            ("2026-03-08 02:30", "2026-03-08T02:30:00-08:00"),
        ] {
            let time: Time = text.parse().unwrap();
            assert_eq!(time.in_zone(&zone).in_zone(&zone).to_string(), local);
            assert!(time.may_be_stored_as(local.parse().unwrap()), "{text}");
        }
        let end = Time::parse_inclusive_end("2026-03-08").unwrap();
        assert_eq!(end.in_zone(&zone).to_string(), "2026-03-08T23:59:59.999999-07:00");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_time_survives_being_written(micros in MICROS, offset in -86_399..86_400) {
            let time = Time::from_unix_micros(micros, offset).unwrap();
            let read: Time = time.to_string().parse().unwrap();
            prop_assert_eq!((read, read.offset_seconds()), (time, time.offset_seconds()));
        }

        #[test]
        fn no_text_panics(text in "[0-9TZapm:+./, é-]{0,30}") {
            if let Err(error) = text.parse::<Time>() {
                prop_assert_eq!(error.field(), "time");
            }
        }
    }
}
