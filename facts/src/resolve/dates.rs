//! The dates in a clause, reckoned from when and where it was said.

use std::ops::Range;

use annals_schemas::Time;
use annals_schemas::phrase::{self, Phrase, Unit};
use jiff::civil::{Date, DateTime, Weekday};

use crate::english::grammar::subject_and_verb;
use crate::english::{Tag, Word};
use crate::gate::{Clause, Mood};
use annals_schemas::FactKind;

/// Which way "on Friday" and "in June" point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tense {
    Past,
    /// Neither way, as with a habit or a birthday.
    Present,
    Ahead,
}

impl Tense {
    pub fn of(clause: &Clause, kind: FactKind) -> Self {
        let is_past = subject_and_verb(&clause.words).is_some_and(|(_, verb)| clause.words[verb].tag == Tag::Past);
        match (kind, is_past) {
            (FactKind::Plan, true) => Self::Present,
            (FactKind::Plan, false) => Self::Ahead,
            _ if clause.mood == Mood::Intended => Self::Present,
            (FactKind::Event, _) | (_, true) => Self::Past,
            _ => Self::Present,
        }
    }
}

/// A date that some words name.
struct Named {
    words: Range<usize>,
    phrase: Phrase,
    /// A relative date keeps the time of day at which it was said, and a calendar date starts at midnight.
    moment: DateTime,
    /// How exact it is. A week stands for "around that day".
    grain: Unit,
}

/// `words` with each date that depends on when they were `said` replaced by one that does not.
pub(crate) fn spelled_out(words: &[Word], tense: Tense, said: Time) -> Vec<Word> {
    let mut spelled = words.to_vec();
    for Named { words: place, phrase, moment, grain } in named(words, tense, said).into_iter().rev() {
        let (mut place, first) = (place.clone(), &words[place.start]);
        let (lead, format) = match grain {
            Unit::Day => ("on ", "%F"),
            Unit::Week => ("around ", "%F"),
            Unit::Month => {
                (if matches!(phrase, Phrase::Ago(..) | Phrase::Ahead(..)) { "around " } else { "in " }, "%B %Y")
            }
            Unit::Year => (if matches!(phrase, Phrase::Ago(..) | Phrase::Ahead(..)) { "around " } else { "in " }, "%Y"),
        };
        if place.start > 0 && words[place.start - 1].is("about around roughly a") && matches!(phrase, Phrase::Ago(..)) {
            place.start -= 1;
        }
        place.start += usize::from(first.is("since by"));
        let is_led_in =
            place.start > 0 && words[place.start - 1].is("since by until till from for of before after on in to than");
        let is_a_noun = words.get(place.end).is_some_and(|next| next.is("'s is was")) && place.start == 0
            || words.get(place.end).is_some_and(|next| next.is("'s"));
        let text = match phrase {
            Phrase::Calendar(Some(_), ..) => continue,
            Phrase::Calendar(..) => {
                place.start = place.end;
                moment.year().to_string()
            }
            _ => format!("{}{}", if is_led_in || is_a_noun { "" } else { lead }, moment.strftime(format)),
        };
        spelled.splice(place, [Word::implied(&text, Tag::Adverb)]);
    }
    spelled
}

/// The past moment at which a verb took effect: that of the word at `object`, or else the main one.
pub(crate) fn began(words: &[Word], object: Option<usize>, said: Time) -> Option<Time> {
    let words = own_words(words, object);
    let is_past = words.iter().any(|word| matches!(word.tag, Tag::Past | Tag::Participle))
        || words.iter().all(|word| !word.tag.is_verb());
    let rank = |named: &Named| match named.phrase {
        Phrase::Ago(..) => Some(0),
        Phrase::Weekday(_) => Some(2),
        Phrase::DaysAgo(1..) | Phrase::LastWeekend | Phrase::Last(_) => Some(3),
        Phrase::LastMonth(_) => Some(4),
        Phrase::Calendar(_, month, _)
            if words[named.words.start.saturating_sub(2)..].iter().take(2).any(|it| it.is("in on since last")) =>
        {
            Some(if month.is_some() { 4 } else { 5 })
        }
        _ => None,
    };
    let named = named(&words, if is_past { Tense::Past } else { Tense::Present }, said);
    let lasting =
        duration(&words).and_then(|(count, unit)| Some((1, said.civil().checked_sub(unit.times(count)?).ok()?)));
    let ranked = named.iter().filter_map(|it| Some((rank(it)?, it.moment))).chain(lasting);
    said.at_civil(ranked.min_by_key(|&(rank, _)| rank)?.1).filter(|&then| then < said)
}

/// When the last date of a plan has gone by, if it has one that lay ahead.
pub(crate) fn passed(words: &[Word], said: Time) -> Option<Time> {
    let is_a_start =
        |named: &Named| words[..named.words.start].last().is_some_and(|it| it.is("from after since starting"));
    let end = |Named { moment, grain, .. }: Named| {
        let first = match grain {
            Unit::Day | Unit::Week => moment.date(),
            Unit::Month => moment.date().first_of_month(),
            Unit::Year => moment.date().first_of_year(),
        };
        said.at_civil(first.checked_add(grain.times(1)?).ok()?.into())
    };
    let mut dates = named(words, Tense::Ahead, said);
    if dates.is_empty() && words.array_windows().any(|[the, weekend]| the.is("the") && weekend.is("weekend")) {
        dates.push(Named { words: 0..0, phrase: Phrase::WeekendAhead(0), moment: said.civil(), grain: Unit::Week });
    }
    dates.into_iter().filter(|it| !is_a_start(it)).filter_map(end).max().filter(|&end| end > said)
}

/// What sets the scene, and the words of one verb: in "I live in a house built in 1920", the year is not the living's.
fn own_words(words: &[Word], object: Option<usize>) -> Vec<Word> {
    let is_another = |at: usize| {
        let follows_a_thing =
            words[at - 1].tag.is_noun() || words[at - 1].tag == Tag::Pronoun || words[at - 1].is(", and but");
        words[at].tag == Tag::Wh || follows_a_thing && (words[at].tag.is_finite() || words[at].tag == Tag::Participle)
    };
    let Some((_, verb)) = subject_and_verb(words) else { return words.to_vec() };
    let starts: Vec<_> = [verb].into_iter().chain((verb + 1..words.len()).filter(|&at| is_another(at))).collect();
    let own = starts.iter().rposition(|&start| start <= object.unwrap_or(verb)).unwrap_or(0);
    [&words[..verb], &words[starts[own]..*starts.get(own + 1).unwrap_or(&words.len())]].concat()
}

/// A duration counts back from now only in the perfect tense: "I have lived here for about two years".
fn duration(words: &[Word]) -> Option<(i16, Unit)> {
    let perfect = words.iter().position(|word| word.is("'ve have has been"))?;
    let words: Vec<_> = words.iter().map(|word| &*word.lower).collect();
    let starts = (perfect..words.len()).rev().filter(|&at| words[at] == "for").flat_map(|at| at + 1..=at + 3);
    starts.filter_map(|at| phrase::length(words.get(at..)?)).map(|(count, unit, _)| (count, unit)).next()
}

fn named(words: &[Word], tense: Tense, said: Time) -> Vec<Named> {
    let places: Vec<_> = (0..words.len()).filter(|&at| !words[at].is(",")).collect();
    let plain: Vec<_> = places.iter().map(|&at| &*words[at].lower).collect();
    let name = |(phrase, at): (Phrase, Range<usize>)| {
        let lead = plain[..at.start].iter().rev().find(|&&word| word != "the").copied().unwrap_or_default();
        let tense = match [lead, plain[at.start]] {
            ["since" | "last", _] | [_, "since" | "last" | "past"] => Tense::Past,
            ["for" | "until" | "by", _] if tense == Tense::Past => Tense::Present,
            _ => tense,
        };
        let is_plain = match phrase {
            // "5 May 96" is not this year's, and does not say its century.
            Phrase::Calendar(None, Some(_), Some(_)) if begins_with_a_short_year(&plain[at.end..]) => false,
            // A wrong date costs a fact more than it costs a search, so "in Mar del Plata" gives none.
            Phrase::Calendar(_, _, day) => {
                day.is_some()
                    || plain[at.clone()]
                        .iter()
                        .all(|it| phrase::is_month(it) || *it == "of" || !it.contains(char::is_alphabetic))
            }
            // "The next week" is reckoned from some other time.
            _ => {
                !plain[..at.start].last().is_some_and(|word| ["the", "my", "our", "every", "that"].contains(word))
                    || matches!(plain[at.start], "day")
            }
        };
        let (moment, grain) = reckon(phrase, plain[at.start], tense, said.civil()).filter(|_| is_plain)?;
        Some(Named { words: places[at.start]..places[at.end - 1] + 1, phrase, moment, grain })
    };
    phrase::phrases(&plain).into_iter().filter_map(name).collect()
}

/// "96" or "'96".
fn begins_with_a_short_year(words: &[&str]) -> bool {
    let first = words.iter().find(|&&word| word != "'").map(|word| word.trim_start_matches('\''));
    first.is_some_and(|word| word.len() == 2 && word.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The moment that `phrase`, which begins with `first`, names when it is said `now`, and how exact that is.
fn reckon(phrase: Phrase, first: &str, tense: Tense, now: DateTime) -> Option<(DateTime, Unit)> {
    let away = |count: i16, unit: Unit| Some((now.checked_add(unit.times(count)?).ok()?, unit));
    let roughly = |days| away(days, Unit::Day).map(|(moment, _)| (moment, Unit::Week));
    let since = |weekday: Weekday| i16::from(now.weekday().since(weekday));
    let until = |weekday: Weekday| i16::from(now.weekday().until(weekday));
    let at_least_a_day = |days: i16| if days == 0 { 7 } else { days };
    match (phrase, tense) {
        (Phrase::DaysAgo(days), _) => away(-days, Unit::Day),
        (Phrase::Ago(count, unit), _) => away(-count, unit),
        (Phrase::This(unit), _) => away(0, unit),
        (Phrase::Last(unit), _) => away(-1, unit),
        (Phrase::Next(unit), _) => away(1, unit),
        (Phrase::Ahead(count, unit), _) if first != "in" || tense == Tense::Ahead => away(count, unit),
        (Phrase::LastWeekend, _) | (Phrase::WeekendAhead(0), Tense::Past) => {
            roughly(-since(Weekday::Sunday) - 7 * i16::from(first != "this" && since(Weekday::Sunday) == 0))
        }
        (Phrase::WeekendAhead(weeks), _) => roughly(until(Weekday::Sunday) - 1 + 7 * weeks),
        (Phrase::Weekday(day), Tense::Past) => {
            away(-if first == "last" { at_least_a_day(since(day)) } else { since(day) }, Unit::Day)
        }
        (Phrase::ComingWeekday(day), Tense::Past) if first == "this" => away(-since(day), Unit::Day),
        // People disagree on which Friday is next.
        (Phrase::ComingWeekday(day), _) if first == "next" => roughly(at_least_a_day(until(day))),
        (Phrase::Weekday(day) | Phrase::ComingWeekday(day), Tense::Ahead) => away(until(day), Unit::Day),
        (Phrase::LastMonth(month), _) => on_calendar(None, Some(month), None, Tense::Past, now.date()),
        (Phrase::NextMonth(month), _) => {
            on_calendar(None, Some(month), None, Tense::Ahead, now.date().last_of_month().tomorrow().ok()?)
        }
        (Phrase::Calendar(year, month, day), _) => on_calendar(year, month, day, tense, now.date()),
        _ => None,
    }
}

/// A date without a year is the nearest such date to `today`, in the direction of the tense.
fn on_calendar(
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    tense: Tense,
    today: Date,
) -> Option<(DateTime, Unit)> {
    let (named, now) = ((month.unwrap_or(1), day.unwrap_or(today.day())), (today.month(), today.day()));
    let year = year.or(match tense {
        Tense::Past => Some(today.year() - i16::from(named > now)),
        Tense::Ahead => Some(today.year() + i16::from(named < now)),
        Tense::Present => None,
    })?;
    let grain = day.map(|_| Unit::Day).or(month.map(|_| Unit::Month)).unwrap_or(Unit::Year);
    Some((Date::new(year, month.unwrap_or(1), day.unwrap_or(1)).ok()?.into(), grain))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::english::tagged;

    /// A Friday in Tokyo, and still Thursday in UTC.
    const SAID: &str = "2024-05-24T00:30:00+09:00";

    fn resolved(clause: &str) -> Option<String> {
        began(&tagged(clause, 0..clause.len()), None, SAID.parse().unwrap()).map(|time| time.to_string())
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
        for clause in [
            "I swim on Mondays",
            "I live in a house built in 1920",
            "My birthday is in March",
            "I moved for two years",
            "in 2031",
            "on February 30",
            "99999999 years ago",
        ] {
            assert_eq!(resolved(clause), None, "{clause}");
        }
    }
}
