//! A clause that is kept in its speaker's words: the checks that it passes, and what is kept with it.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use annals_schemas::{Assertion, FactKind, Stance};
use foldhash::HashSet;

use super::quote::{MAX_QUOTE_BYTES, Refusal, bare};
use crate::english::grammar::is_unit_of_time;
use crate::english::{Tag, Word, content_stems, stem};
use crate::gate::Joint;
use crate::pattern::occurrences;
use crate::resolve::{Candidate, Footing, Sentence};
use crate::{Message, Proposal, Vocabulary};

/// Clauses are joined into one fact up to this length.
const MAX_WORDS: usize = 50;

/// Each chosen candidate's proposal, by the candidate's index.
type Chosen = BTreeMap<usize, Proposal>;

/// The candidates that a proposal quotes.
pub(super) fn locate(message: &Message, proposal: &Proposal) -> Result<Vec<usize>, Refusal> {
    let candidates = || message.candidates.iter().enumerate();
    let mut quoted =
        Vec::from_iter(candidates().find(|(_, it)| it.clause.is_a_claim() && message.words_of(it) == proposal.quote));
    if quoted.is_empty() {
        let quote = occurrences(&message.episode().text, bare(&proposal.quote))
            .into_iter()
            .next()
            .ok_or("quote_not_in_source")?;
        let is_quoted = |(_, Candidate { clause, .. }): &(usize, &Candidate)| {
            let shared = clause.span.end.min(quote.end).saturating_sub(clause.span.start.max(quote.start));
            clause.is_a_claim()
                && clause.joint != Joint::Introduction
                && 2 * shared > clause.span.len().min(quote.len())
        };
        quoted.extend(candidates().filter(is_quoted));
    }
    if quoted.is_empty() {
        return Err("not_asserted");
    }
    quoted.retain(|(_, it)| it.footing != Footing::Unclear || proposal.text.is_some());
    if quoted.is_empty() { Err("unclear") } else { Ok(quoted.into_iter().map(|(index, _)| index).collect()) }
}

/// The candidates of each fact, in order: a chosen one, what it leans on, and its reason.
pub(super) fn groups(message: &Message, chosen: &Chosen) -> Vec<Vec<usize>> {
    let candidates = &message.candidates;
    let length =
        |group: &BTreeSet<usize>| group.iter().map(|&index| candidates[index].clause.words.len()).sum::<usize>();
    let mut groups: Vec<BTreeSet<usize>> = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let head = (0..index).rfind(|&it| candidates[it].clause.joint != Joint::Introduction);
        let is_a_reason = candidate.clause.joint == Joint::Reason && candidate.clause.is_a_claim();
        let explained = groups.iter().rposition(|group| is_a_reason && head.is_some_and(|head| group.contains(&head)));
        if let Some(group) = explained {
            groups[group].insert(index);
        } else if chosen.contains_key(&index) {
            let support =
                |&index: &usize| if let Footing::LeansOn(it) = candidates[index].footing { Some(it) } else { None };
            let line: BTreeSet<_> = successors(Some(index), support).collect();
            let has_room =
                |group: &&mut BTreeSet<usize>| !group.is_disjoint(&line) && length(&(&**group | &line)) <= MAX_WORDS;
            match groups.iter_mut().rfind(has_room) {
                Some(group) => group.extend(line),
                None if length(&line) <= MAX_WORDS => groups.push(line),
                // The first clause of a line names the thing, and those between can be spared.
                None => groups.push(line.first().copied().into_iter().chain([index]).collect()),
            }
        }
    }
    // An introduction is needless beside a fact that has its words.
    let kept: BTreeSet<_> = groups.iter().flatten().copied().collect();
    let is_told = |index: usize| {
        let host = (0..index).rfind(|&it| candidates[it].clause.joint != Joint::Introduction);
        candidates[index].clause.joint == Joint::Introduction && host.is_some_and(|host| kept.contains(&host))
    };
    groups.into_iter().map(Vec::from_iter).filter(|group| !is_told(group[0])).collect()
}

/// A group's assertion, unless the `attributes` that were read in it say all that it does.
pub(super) fn ground(
    message: &Message,
    group: &[usize],
    chosen: &Chosen,
    attributes: &[(usize, Assertion)],
    vocabulary: &Vocabulary,
) -> Result<Option<Assertion>, Refusal> {
    let episode = message.episode();
    let candidates: Vec<_> = group.iter().map(|&index| &message.candidates[index]).collect();
    let Some(proposal) = group.iter().find_map(|index| chosen.get(index)) else { return Ok(None) };
    let end = candidates.iter().map(|it| it.quote.end).max().unwrap_or_default();
    let start = candidates.iter().map(|it| it.quote.start).min().unwrap_or_default();
    let quote = &episode.text[episode.text.ceil_char_boundary(start.max(end.saturating_sub(MAX_QUOTE_BYTES)))..end];

    let is_within = |index: usize| {
        group.contains(&index)
            || message.candidates[index].clause.joint == Joint::Introduction
                && group.iter().any(|&it| {
                    message.candidates[it].clause.span.contains(&message.candidates[index].clause.span.start)
                })
    };
    let slots: Vec<_> = attributes.iter().filter(|(index, it)| is_within(*index) && it.kind.is_attribute()).collect();
    let is_filled = slots.iter().any(|(index, it)| group.contains(index) && it.stance == Stance::Holds);
    if is_filled && !says_more(&candidates, slots.iter().map(|(_, it)| it), vocabulary) {
        return Ok(None);
    }

    // News that brings a count up to date lasts only as long as the count does.
    let has_a_count = |index: &usize| {
        let is_a_state = chosen.get(index).is_some_and(|it| it.kind == FactKind::State);
        is_a_state
            && message.candidates[*index].clause.words.iter().any(|word| word.tag == Tag::Number && !word.is("one"))
    };
    let kind =
        if proposal.kind == FactKind::Event && group.iter().any(has_a_count) { FactKind::State } else { proposal.kind };
    let mut sentence = Sentence::of(&candidates, kind, episode);
    let mut draws_on: BTreeSet<_> = candidates.iter().flat_map(|it| &it.draws_on).copied().collect();
    if let Some(text) = proposal.text.as_ref().filter(|_| candidates[0].footing == Footing::Unclear) {
        let mut sources = message.before().iter();
        let mut known: HashSet<_> = content_stems(&sentence.text).into_iter().chain(content_stems(quote)).collect();
        let stems = content_stems(text);
        let is_denied = |stems: &[String]| stems.iter().any(|it| it == "not");
        if is_denied(&stems) != is_denied(&content_stems(quote)) {
            return Err("text_not_in_source");
        }
        while !stems.iter().all(|stem| known.contains(stem)) {
            let turn = sources.next().ok_or("text_not_in_source")?;
            known.extend(content_stems(&turn.text));
            draws_on.insert(turn.id);
        }
        sentence.text = text.trim().trim_end_matches('.').to_owned();
    }

    let Sentence { text, subject, predicate, object, entities, introduces, happened, lapses } = sentence;
    let assertion = Assertion {
        kind,
        text: Some(text),
        wing: episode.wing.clone(),
        quote: Some(quote.to_owned()),
        confidence: proposal.confidence,
        lapses,
        entities,
        introduces,
        draws_on: Vec::from_iter(draws_on),
        ..Assertion::new(subject, predicate, object, happened.unwrap_or(episode.time))
    };
    assertion.validate().map_err(|_| "malformed")?;
    Ok(Some(assertion))
}

/// Whether the candidates name a thing or a quantity that the attributes lack. A date is in their time.
fn says_more<'a>(
    candidates: &[&Candidate],
    attributes: impl Iterator<Item = &'a Assertion>,
    vocabulary: &Vocabulary,
) -> bool {
    let text = candidates.iter().map(|it| it.clause.text()).collect::<Vec<_>>().join(". ");
    let mut told = HashSet::default();
    // What "from Vim to Helix" ends is no news. Any other ending may be a misreading.
    for attribute in attributes.filter(|it| it.stance == Stance::Holds || it.object.contains(char::is_uppercase)) {
        let cues = vocabulary.get(&attribute.predicate).into_iter().flat_map(|predicate| predicate.cues_in(&text));
        let introduced = attribute.introduces.keys().map(String::as_str);
        told.extend(cues.chain(introduced).flat_map(content_stems).chain(content_stems(&attribute.sentence())));
    }
    let is_a_date = |word: &Word| {
        annals_schemas::phrase::is_month(&word.lower)
            || word.lower.parse().is_ok_and(|year: u16| (1900..2200).contains(&year))
    };
    let is_news = |word: &&Word| {
        let is_telling = word.tag.is_noun() || word.tag == Tag::Number || word.is("twice daily weekly");
        let is_vague = is_unit_of_time(word)
            || word.lower.ends_with("thing")
            || word.is("today yesterday tonight name couple lot");
        is_telling
            && !is_vague
            && !is_a_date(word)
            && !told.contains(&stem(&word.lower))
            && !content_stems(&word.lower).iter().all(|it| told.contains(it))
    };
    let mut words = candidates.iter().flat_map(|it| {
        it.clause.words.iter().enumerate().filter(|(at, _)| !it.clause.words.get(at + 2).is_some_and(|it| it.is("ago")))
    });
    candidates.iter().any(|it| it.clause.joint == Joint::Reason) && candidates.len() > 1
        || words.any(|(_, word)| is_news(&word))
}
