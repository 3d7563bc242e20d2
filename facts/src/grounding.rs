//! The checks that every extractor's proposals pass, and the rules that turn them into assertions.

use std::collections::BTreeMap;
use std::iter;
use std::ops::Range;
use std::sync::LazyLock;

use annals_schemas::limits::{MAX_NAME_BYTES, check_line};
use annals_schemas::{Assertion, Episode, Stance};
use regex::Regex;

use crate::pattern::occurrences;
use crate::pattern::pattern;
use crate::{Message, Predicate, Proposal, Vocabulary, dates};

const MAX_OBJECT_WORDS: usize = 6;
const MAX_QUOTE_BYTES: usize = 2000;
/// A change dated within this many microseconds (about a year) is news, and so still stands when it is told.
const RECENT: i64 = 367 * 86_400_000_000;

static DETERMINER: LazyLock<Regex> = pattern!(r"^(?:an?|the|(?i:my|our)|his|her|their|some)\s+");
static PLACEHOLDER: LazyLock<Regex> =
    pattern!(r"(?i)^(?:i|me|we|us|you|he|him|she|her|it|they|them|this|that|these|those|here|there|one|\w+thing|\W*)$");
static ADDITION: LazyLock<Regex> =
    pattern!(r"(?i)\b(?:also|too|as well|second|another|both|alongside|on the side|one of)\b");
static SINCE: LazyLock<Regex> = pattern!(r"(?i)\b(?:since|for \w+(?: \w+)? years)\b");

/// What came of one message's proposals.
#[derive(Debug, Default)]
pub(crate) struct Checked {
    /// In the order that they were said.
    pub assertions: Vec<Assertion>,
    /// How many proposals each check refused.
    pub rejected: BTreeMap<String, u32>,
}

/// Keeps the proposals that `message` bears out.
pub(crate) fn check(message: &Message, proposals: Vec<Proposal>, vocabulary: &Vocabulary) -> Checked {
    let mut checked = Checked::default();
    if message.unread > 0 {
        checked.rejected.insert("clause_over_limit".into(), message.unread.try_into().unwrap_or(u32::MAX));
    }
    let mut kept: Vec<(usize, Assertion)> = Vec::new();
    for proposal in proposals {
        match ground(message, proposal, vocabulary) {
            Ok(placed) => kept.push(placed),
            Err(check) => *checked.rejected.entry(check.into()).or_default() += 1,
        }
    }
    // Within a clause endings come first, so that "from Python 2 to Python" cannot end what it begins.
    kept.sort_by_key(|(clause, assertion)| (*clause, assertion.stance == Stance::Holds));
    for (_, assertion) in kept {
        let restated = restated(&assertion, message.episode());
        for assertion in [Some(assertion), restated].into_iter().flatten() {
            let implied = implied_endings(&assertion, message.episode(), vocabulary);
            for assertion in iter::once(assertion).chain(implied) {
                if !checked.assertions.iter().any(|earlier| says_the_same(earlier, &assertion)) {
                    checked.assertions.push(assertion);
                }
            }
        }
    }
    checked
}

/// The assertion and the index of its clause, or the name of the check that refuses it.
fn ground(message: &Message, proposal: Proposal, vocabulary: &Vocabulary) -> Result<(usize, Assertion), &'static str> {
    let episode = message.episode();
    let (quote, object, clause) = locate(message, &proposal)?;
    let words = &episode.text[message.asserted[clause].clone()];
    let object_at = object.start - message.asserted[clause].start;

    let object = episode.text[object].split_whitespace().collect::<Vec<_>>().join(" ");
    let is_a_value = object.split(' ').count() <= MAX_OBJECT_WORDS && !PLACEHOLDER.is_match(&object);
    let name = Assertion::predicate_named(&proposal.predicate);
    let is_well_formed = [&name, &object].iter().all(|part| check_line("fact", part, MAX_NAME_BYTES).is_ok());
    if !is_a_value || !is_well_formed || !(0.0..=1.0).contains(&proposal.confidence) {
        return Err("malformed");
    }

    let predicate = vocabulary.get(&name);
    let wing = episode.wing.clone().filter(|_| predicate.is_some_and(Predicate::is_of_projects));
    let subject = subject(&proposal.subject, episode, wing.as_deref()).ok_or("subject_not_in_source")?;
    let holds = !proposal.has_ended;
    let qualifier = predicate.filter(|_| holds).and_then(|predicate| predicate.qualifier_near(words, object_at));
    let takes_one = predicate.is_some_and(|predicate| predicate.takes_one_value(qualifier.is_some()));
    let assertion = Assertion {
        subject,
        predicate: name,
        object,
        qualifier,
        wing,
        stance: if holds { Stance::Holds } else { Stance::Ended },
        exclusive: takes_one && !ADDITION.is_match(words),
        time: dates::resolve(words, episode.time).unwrap_or(episode.time),
        quote: Some(episode.text[quote].to_owned()),
        confidence: proposal.confidence,
    };
    Ok((clause, assertion))
}

/// Finds the quote in the source, the object in the quote, and the asserted clause that holds the object.
fn locate(message: &Message, proposal: &Proposal) -> Result<(Range<usize>, Range<usize>, usize), &'static str> {
    let text = &message.episode().text;
    if proposal.quote.len() > MAX_QUOTE_BYTES || proposal.object.len() > MAX_NAME_BYTES {
        return Err("malformed");
    }
    let quotes = occurrences(text, bare(&proposal.quote));
    let first = quotes.first().ok_or("quote_not_in_source")?;
    let object = DETERMINER.replace(bare(&proposal.object), "");
    if occurrences(&text[first.clone()], &object).is_empty() {
        return Err("object_not_in_quote");
    }
    let within = |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
    let placed = occurrences(text, &object).into_iter().find_map(|object| {
        let clause = message.asserted.iter().position(|clause| within(clause, &object))?;
        Some((quotes.iter().find(|quote| within(quote, &object))?.clone(), object, clause))
    });
    placed.ok_or("not_asserted")
}

fn bare(words: &str) -> &str {
    words.trim().trim_end_matches(['.', ',', '!', ';']).trim_matches(['"', '“', '”', '`'])
}

/// The entity that a proposal's subject names. Anyone but the speaker and their project must be in the source.
fn subject(proposed: &str, episode: &Episode, project: Option<&str>) -> Option<String> {
    let speaker = episode.speaker.as_deref().unwrap_or(match episode.role {
        annals_schemas::Role::User => Assertion::USER,
        other => other.as_str(),
    });
    let proposed = proposed.trim();
    let is_any_of = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(proposed));
    if is_any_of(&["I", "me", Assertion::USER, speaker]) {
        return Some(speaker.to_owned());
    }
    if is_any_of(&["we", "us"]) {
        return Some(project.unwrap_or(speaker).to_owned());
    }
    let words = &episode.text[occurrences(&episode.text, proposed).into_iter().next()?];
    let name = match words.split_once(' ') {
        Some((my, relation)) if ["my", "our"].contains(&&*my.to_lowercase()) => format!("{speaker}'s {relation}"),
        _ => words.to_owned(),
    };
    (!PLACEHOLDER.is_match(&name) && check_line("subject", &name, MAX_NAME_BYTES).is_ok()).then_some(name)
}

fn says_the_same(a: &Assertion, b: &Assertion) -> bool {
    *a == Assertion { confidence: a.confidence, ..b.clone() }
}

/// The endings that the vocabulary says come with `assertion`, if it is one.
fn implied_endings(assertion: &Assertion, episode: &Episode, vocabulary: &Vocabulary) -> Vec<Assertion> {
    let ended = vocabulary.get(&assertion.predicate).filter(|_| assertion.stance == Stance::Ended);
    let ending = |name: &String| {
        let wing = episode.wing.clone().filter(|_| vocabulary.get(name).is_some_and(Predicate::is_of_projects));
        Assertion { predicate: name.clone(), wing, ..assertion.clone() }
    };
    ended.into_iter().flat_map(|predicate| &predicate.also_ends).map(ending).collect()
}

/// Says a backdated change again at the time it was told, if it must still stand then.
///
/// "I moved two months ago" is rounded, and must not lose to "I live in Leeds" from seven weeks ago.
fn restated(assertion: &Assertion, episode: &Episode) -> Option<Assertion> {
    let age = episode.time.unix_micros() - assertion.time.unix_micros();
    let is_a_change = assertion.exclusive || assertion.stance == Stance::Ended;
    let still_stands = age <= RECENT || assertion.quote.as_deref().is_some_and(|quote| SINCE.is_match(quote));
    (age > 0 && is_a_change && still_stands).then(|| Assertion { time: episode.time, ..assertion.clone() })
}

#[cfg(test)]
mod tests {
    use annals_schemas::{NewEpisode, UserId};

    use super::*;

    fn checked(episode: impl Into<NewEpisode>, proposal: Proposal) -> Checked {
        let (episode, _) = episode.into().complete(UserId::default(), "2025-03-10".parse().unwrap()).unwrap();
        check(&Message::new(episode), vec![proposal], &Vocabulary::new(&BTreeMap::new()))
    }

    fn kept(episode: impl Into<NewEpisode>, subject: &str, predicate: &str, object: &str) -> Assertion {
        let episode = episode.into();
        let proposal = Proposal::new(subject, predicate, object, &episode.text);
        checked(episode, proposal).assertions.remove(0)
    }

    #[test]
    fn what_the_source_does_not_bear_out_is_refused_and_counted() {
        let text = "I started in Ghent. Do I live in Lille?";
        for (subject, object, quote, check) in [
            ("I", "Paris", "I live in Paris", "quote_not_in_source"),
            ("I", "Ghent", "", "quote_not_in_source"),
            ("I", "Paris", "I started in Ghent", "object_not_in_quote"),
            ("I", "art", "I started in Ghent", "object_not_in_quote"),
            ("I", "Lille", "I live in Lille", "not_asserted"),
            ("Maya", "Ghent", "I started in Ghent", "subject_not_in_source"),
            ("I", "I", "I started in Ghent", "malformed"),
        ] {
            let checked = checked(text, Proposal::new(subject, "lives_in", object, quote));
            assert_eq!((checked.assertions, checked.rejected), (vec![], BTreeMap::from([(check.to_owned(), 1)])));
        }
    }

    #[test]
    fn the_words_kept_are_the_sources_own() {
        let proposal = Proposal::new("i", "Lives In", "são paulo", "i'm in são paulo.");
        let fact = checked("Well, I’m in São  Paulo!", proposal).assertions.remove(0);
        assert_eq!([fact.subject, fact.predicate, fact.object], ["user", "lives_in", "São Paulo"]);
        assert_eq!(fact.quote.unwrap(), "I’m in São  Paulo");
    }

    #[test]
    fn subjects_are_the_speaker_their_project_or_someone_named() {
        let said = |text| NewEpisode::new(text).speaker("Ana").wing("shop");
        let owner = |fact: Assertion| (fact.subject, fact.wing);
        assert_eq!(owner(kept(said("We live in Ghent"), "we", "lives_in", "Ghent")), ("Ana".into(), None));
        assert_eq!(owner(kept(said("We use Axum"), "we", "uses", "Axum")), ("shop".into(), Some("shop".into())));
        assert_eq!(kept(said("My aunt likes jazz"), "my aunt", "likes", "jazz").subject, "Ana's aunt");
    }

    #[test]
    fn only_the_vocabulary_lets_one_value_replace_another() {
        assert!(kept("I work at Acme", "I", "works_at", "Acme").exclusive);
        assert!(!kept("I also work at Hooli", "I", "works_at", "Hooli").exclusive);
        assert!(!kept("I run Acme's GitHub", "I", "runs", "Acme's GitHub").exclusive);
        assert!(!kept("I use Slack for work", "I", "uses", "Slack").exclusive);
        let fact = kept("We use Axum as the web framework and SQLite as the database", "we", "uses", "SQLite");
        assert_eq!((fact.qualifier.as_deref(), fact.exclusive), (Some("database"), true));
    }

    #[test]
    fn a_recent_change_also_stands_when_it_is_told() {
        let dates = |text| {
            let assertions = checked(text, Proposal::new("I", "lives_in", "Ghent", text)).assertions;
            assertions.iter().map(|assertion| assertion.time.date().to_string()).collect::<Vec<_>>()
        };
        assert_eq!(dates("I moved to Ghent two months ago"), ["2025-01-10", "2025-03-10"]);
        assert_eq!(dates("I moved to Ghent in 2011"), ["2011-01-01"]);
    }
}
