//! A proposed value in a slot: the checks that it passes, and what follows from it.

use std::ops::Range;
use std::sync::LazyLock;

use annals_schemas::limits::{MAX_NAME_BYTES, check_line};
use annals_schemas::{Assertion, Episode, Stance};
use regex::Regex;

use super::quote::{Refusal, bare};
use crate::gate::Joint;
use crate::pattern::{occurrences, pattern};
use crate::resolve::{Candidate, dates, introductions, speaker};
use crate::{Message, Predicate, Proposal, Vocabulary};

const MAX_OBJECT_WORDS: usize = 6;
/// A change dated within this many microseconds (about a year) is news, and so still stands when it is told.
const RECENT: i64 = 367 * 86_400_000_000;

static DETERMINER: LazyLock<Regex> = pattern!(r"^(?:an?|the|(?i:my|our)|his|her|their|some)\s+");
static PLACEHOLDER: LazyLock<Regex> =
    pattern!(r"(?i)^(?:i|me|we|us|you|he|him|she|her|it|they|them|this|that|these|those|here|there|one|\w+thing|\W*)$");
static ADDITION: LazyLock<Regex> =
    pattern!(r"(?i)\b(?:also|too|as well|second|another|both|alongside|on the side|one of)\b");
static SINCE: LazyLock<Regex> = pattern!(r"(?i)\b(?:since|for \w+(?: \w+)? years)\b");

/// The index of the candidate that a proposal is read in, and the assertion.
pub(super) fn ground(
    message: &Message,
    proposal: &Proposal,
    vocabulary: &Vocabulary,
) -> Result<(usize, Assertion), Refusal> {
    let episode = message.episode();
    let Located { quote, object, place, index } = locate(message, proposal)?;
    let candidate = &message.candidates[index];
    let asserted = &episode.text[candidate.clause.asserted.clone()];

    let object = object.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_a_value = object.split(' ').count() <= MAX_OBJECT_WORDS && !PLACEHOLDER.is_match(&object);
    let name = Assertion::predicate_named(&proposal.predicate);
    if !is_a_value || [&name, &object].iter().any(|part| check_line("fact", part, MAX_NAME_BYTES).is_err()) {
        return Err("malformed");
    }

    let predicate = vocabulary.get(&name);
    let wing = episode.wing.clone().filter(|_| predicate.is_some_and(Predicate::is_of_projects));
    let subject = subject(&proposal.subject, episode, candidate, wing.as_deref()).ok_or("subject_not_in_source")?;
    let stays = message.is_to_a_coding_agent() && !vocabulary.is_personal(&subject, &name, speaker(episode));
    let wing = if stays { episode.wing.clone() } else { wing };
    let (holds, words, text) = (!proposal.has_ended, &candidate.clause.words, candidate.clause.text());
    let qualifier =
        predicate.filter(|_| holds).and_then(|it| it.qualifier_near(&text, text.find(&object).unwrap_or(0)));
    let takes_one = predicate.is_some_and(|predicate| predicate.takes_one_value(qualifier.is_some()));
    let time = dates::began(words, words.iter().position(|word| word.span.contains(&place)), episode.time);
    let is_of_them = |(_, name): &(String, String)| object.contains(name) || subject == *name;
    let assertion = Assertion {
        introduces: introductions(words, speaker(episode)).filter(is_of_them).collect(),
        qualifier,
        wing,
        stance: if holds { Stance::Holds } else { Stance::Ended },
        exclusive: takes_one && !ADDITION.is_match(asserted),
        quote: Some(episode.text[quote].to_owned()),
        confidence: proposal.confidence,
        draws_on: candidate.draws_on.clone(),
        ..Assertion::new(subject, name, object, time.unwrap_or(episode.time))
    };
    Ok((index, assertion))
}

/// Where a proposal is borne out.
struct Located {
    quote: Range<usize>,
    /// As it was spelled there.
    object: String,
    /// The object's place in the message, or that of the reply which stands for it.
    place: usize,
    /// The candidate's.
    index: usize,
}

/// Finds the quote in the source, the object in the quote, and the candidate that asserts the object.
fn locate(message: &Message, proposal: &Proposal) -> Result<Located, Refusal> {
    let text = &message.episode().text;
    if proposal.object.len() > MAX_NAME_BYTES {
        return Err("malformed");
    }
    let quotes = occurrences(text, bare(&proposal.quote));
    let first = quotes.first().ok_or("quote_not_in_source")?;
    let object = DETERMINER.replace(bare(&proposal.object), "");
    if occurrences(&text[first.clone()], &object).is_empty() {
        // A "no" has the words of its question.
        let in_question =
            message.candidates.iter().enumerate().find_map(|(index, Candidate { clause, draws_on, .. })| {
                let text = (!draws_on.is_empty() && quotes.contains(&clause.asserted)).then(|| clause.text())?;
                let object = text[occurrences(&text, &object).into_iter().next()?].to_owned();
                Some(Located { quote: clause.asserted.clone(), object, place: clause.span.start, index })
            });
        return in_question.ok_or("object_not_in_quote");
    }
    let within = |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
    let placed = occurrences(text, &object).into_iter().find_map(|object| {
        let quote = quotes.iter().find(|quote| within(quote, &object))?;
        let holders = message.candidates.iter().enumerate().filter(|(_, it)| within(&it.clause.asserted, &object));
        // A name is its introduction's, so that it takes no date from the clause around it.
        let (index, _) =
            holders.max_by_key(|(_, it)| it.clause.joint == Joint::Introduction && within(&it.clause.span, quote))?;
        Some(Located { quote: quote.clone(), place: object.start, object: text[object].to_owned(), index })
    });
    placed.ok_or("not_asserted")
}

/// The entity that a proposal's subject names. Anyone but the speaker and their project must be in the source, or be
/// whom a pronoun plainly meant.
fn subject(proposed: &str, episode: &Episode, candidate: &Candidate, project: Option<&str>) -> Option<String> {
    let (speaker, proposed) = (speaker(episode), proposed.trim());
    let is_any_of = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(proposed));
    if is_any_of(&["I", "me", Assertion::USER, speaker]) {
        return Some(speaker.to_owned());
    }
    if is_any_of(&["we", "us"]) {
        return Some(project.unwrap_or(speaker).to_owned());
    }
    let spelled = |text: &str| occurrences(text, proposed).into_iter().next().map(|place| text[place].to_owned());
    let words = spelled(&episode.text).or_else(|| spelled(&candidate.clause.text()))?;
    let name = match words.split_once(' ') {
        Some((my, relation)) if ["my", "our"].contains(&&*my.to_lowercase()) => format!("{speaker}'s {relation}"),
        _ => words,
    };
    (!PLACEHOLDER.is_match(&name) && check_line("subject", &name, MAX_NAME_BYTES).is_ok()).then_some(name)
}

/// `assertion`, and the others that follow from it if it is an attribute.
pub(super) fn with_consequences(assertion: Assertion, episode: &Episode, vocabulary: &Vocabulary) -> Vec<Assertion> {
    if !assertion.kind.is_attribute() {
        return vec![assertion];
    }
    let restated = restated(&assertion, episode);
    let with_endings = |assertion: Assertion| {
        let implied = implied_endings(&assertion, episode, vocabulary);
        [assertion].into_iter().chain(implied)
    };
    [assertion].into_iter().chain(restated).flat_map(with_endings).collect()
}

/// The endings that the vocabulary says come with `assertion`.
fn implied_endings(assertion: &Assertion, episode: &Episode, vocabulary: &Vocabulary) -> Vec<Assertion> {
    let Some(predicate) = vocabulary.get(&assertion.predicate) else { return Vec::new() };
    let ending = |name: &String| {
        let is_of_projects = vocabulary.get(name).is_some_and(Predicate::is_of_projects);
        let stays_too = assertion.wing.is_some() && !predicate.is_of_projects();
        let wing = episode.wing.clone().filter(|_| is_of_projects || stays_too);
        Assertion { predicate: name.clone(), wing, stance: Stance::Ended, ..assertion.clone() }
    };
    if assertion.stance == Stance::Ended { &predicate.also_ends } else { &predicate.contradicts }
        .iter()
        .map(ending)
        .collect()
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
