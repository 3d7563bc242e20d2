//! Cuts a sentence into clauses of one subject and one tense each.

use std::ops::Range;

use super::clause::{Clause, Joint, Mood};
use super::{mood, padding};
use crate::english::grammar::{
    after_adverbs, is_fronted, main_start, opening, starts_order, starts_question, starts_statement, subject_and_verb,
};
use crate::english::{Tag, Word, implied, is_english, mentions, tagged};

const PAUSES: &str = ", ; : - – — --";
const LINKS: &str = "and but so because cause cos coz bc plus whereas although";
/// These join clauses only after a pause or a question: "as I said" and "since I moved" belong where they are.
const WEAK_LINKS: &str = "since as though while or especially given considering that";

/// Where one clause ends and the next begins.
struct Cut {
    end: usize,
    next: usize,
    joint: Joint,
}

/// The clauses of a `sentence` of `text`.
pub(super) fn clauses(text: &str, sentence: Range<usize>) -> Vec<Clause> {
    let mut rest = tagged(text, sentence);
    let ends_asking =
        rest.iter().rev().take_while(|word| word.tag == Tag::Sign || word.is("? ？")).any(|it| it.is("? ？"));
    if !is_english(&rest) {
        let mood = if ends_asking { Mood::Question } else { Mood::Foreign };
        padding::trim_end(&mut rest);
        return Vec::from_iter(clause(rest, Joint::Opening, |words| (mood, if ends_asking { 0 } else { words.len() })));
    }

    let (mut clauses, mut joint, mut has_request) = (Vec::<Clause>::new(), Joint::Opening, false);
    while !rest.is_empty() {
        padding::trim_start(&mut rest);
        let is_a_request = padding::trim_request(&mut rest);
        if !is_a_request && joint != Joint::Relative {
            padding::restore_subject(&mut rest);
        }
        let cut = first_cut(&rest, is_a_request).unwrap_or(Cut { end: rest.len(), next: rest.len(), joint });
        let mut words: Vec<_> = rest.drain(..cut.next).take(cut.end).collect();
        if let Some((subject, _)) =
            subject_and_verb(&words).filter(|_| cut.joint == Joint::SameSubject && !rest.is_empty())
        {
            rest.splice(..0, implied(&words[subject]));
        }
        padding::trim_end(&mut words);
        let is_supposed = clauses.last().is_some_and(|last| last.mood == Mood::Unreal && last.words[0].is("if unless"));
        let mood_of = |words: &[Word]| match joint {
            _ if is_supposed => (Mood::Unreal, 0),
            _ if is_a_request => (Mood::Order, 0),
            Joint::Relative => mood::of(&[&[Word::implied("it", Tag::Pronoun)], &words[1..]].concat()),
            _ => mood::of(words),
        };
        clauses.extend(clause(words, joint, mood_of));
        (joint, has_request) = (cut.joint, has_request || is_a_request);
    }
    if ends_asking
        && !has_request
        && clauses.iter().all(|clause| clause.mood != Mood::Question)
        && let Some(last) = clauses.last_mut()
    {
        (last.mood, last.asserted.end) = (Mood::Question, last.asserted.start);
    }
    clauses
        .into_iter()
        .flat_map(|clause| {
            let named = introductions(&clause);
            [clause].into_iter().chain(named)
        })
        .collect()
}

fn clause(words: Vec<Word>, joint: Joint, mood_of: impl Fn(&[Word]) -> (Mood, usize)) -> Option<Clause> {
    let span = span_of(&words)?;
    let (mood, firm) = mood_of(&words);
    let asserted = span_of(&words[..firm]).unwrap_or(span.start..span.start);
    Some(Clause { words, span, asserted, mood, joint })
}

fn span_of(words: &[Word]) -> Option<Range<usize>> {
    let mut said = words.iter().filter(|word| !word.is_implied()).map(|word| word.span.clone());
    said.next().map(|first| first.start..said.next_back().unwrap_or(first).end)
}

/// "Amara is my sister" for each "my sister Amara". Even a question or a plan takes that for granted.
fn introductions(host: &Clause) -> Vec<Clause> {
    let words = &host.words;
    let is_taken_for_granted =
        host.mood != Mood::Unreal && !words.iter().any(|word| word.is("died passed lost broke split divorced"));
    let is_whole = |mention: &Range<usize>| words[mention.clone()].iter().any(|word| word.tag.is_finite());
    let named = mentions(words, "my our").into_iter().filter(|it| is_taken_for_granted && !is_whole(&it.words));
    let introduction = |mention: crate::english::Mention| {
        let span = span_of(&words[mention.words])?;
        let verb = [Word::implied("is", Tag::Third)];
        let words = implied([&words[mention.name?], &verb, &implied(&words[mention.relation])].into_iter().flatten());
        Some(Clause { words, span: span.clone(), asserted: span, mood: Mood::Firm, joint: Joint::Introduction })
    };
    named.filter_map(introduction).collect()
}

fn first_cut(words: &[Word], is_a_request: bool) -> Option<Cut> {
    let mut depth = 0_usize;
    (1..words.len()).find_map(|at| {
        depth = (depth + usize::from(words[at - 1].is("("))).saturating_sub(usize::from(words[at - 1].is(")")));
        cut_at(words, at, is_a_request).filter(|_| depth == 0)
    })
}

fn cut_at(words: &[Word], end: usize, is_a_request: bool) -> Option<Cut> {
    let (left, rest) = words.split_at(end);
    let pauses = rest.iter().take_while(|word| word.is(PAUSES) && (word.is_spaced || !word.is("-"))).count();
    let asks = is_a_request || starts_question(left);
    let is_link = |at: usize, word: &Word| match &*word.lower {
        "that" => at > 0 && rest[pauses + at - 1].is("given considering"),
        _ => word.is(LINKS) || word.is(WEAK_LINKS) && (pauses > 0 || asks && word.is("since given considering")),
    };
    let links = rest[pauses..].iter().enumerate().take_while(|(at, word)| is_link(*at, word)).count();
    let (gap, right) = rest.split_at(pauses + links);
    let first = right.first().filter(|_| !gap.is_empty())?;

    let has = |list| gap.iter().any(|word| word.is(list));
    let is_ordered = starts_order(left) || is_a_request;
    let is_complete = (asks || is_ordered || left.iter().any(|word| word.tag.is_finite())) && !is_fronted(left);
    let mut padded = right.to_vec();
    padding::trim_start(&mut padded);
    let is_bare_and = pauses == 0 && gap.len() == 1 && has("and");
    // "So I can sleep" is a purpose, and nothing that is said to be so.
    if pauses == 0 && has("so") && right.get(1).is_some_and(|verb| verb.is("can could ca wo")) {
        return None;
    }
    let is_a_denial = matches!(left, [word] if word.is("no nope nah")) && pauses > 0;
    let joint = if is_a_denial && after_adverbs(right).first().is_some_and(|it| it.tag.is_verb()) {
        Joint::Beside
    } else if links == 0 && has(",") && first.is("which who where") && !asks_outright(right) {
        is_complete.then_some(Joint::Relative)?
    } else if starts_question(&padded) && !first.tag.is_verb() && !is_bare_and || asks_outright(&padded) {
        (!is_conditional(left)).then_some(Joint::Beside)?
    } else if starts_statement(&padded)
        || links > 0 && main_start(&padded) > 0 && starts_statement(&padded[main_start(&padded)..])
        || has("because") && first.is("of") && asks
    {
        let can_end =
            if is_complete { !is_bare_and || !awaits_verb(left) } else { has(":") || pauses > 0 && !is_fronted(left) };
        can_end.then_some(if has("because cause cos coz bc") { Joint::Reason } else { Joint::Beside })?
    } else if is_complete && !asks && !is_ordered && !has("; : - – — --") && shares_subject(left, right, links > 0)
    {
        Joint::SameSubject
    } else if starts_order(&padded) && !is_fronted(left) {
        let is_marked = opening(&padded, "please, do n't, never, always, stop, from now on").is_some();
        let is_listed = left.iter().any(|word| word.tag == Tag::To) || is_ordered;
        (is_marked && (pauses > 0 || is_complete) || has("so ; : - – — --") || pauses > 0 && !is_listed)
            .then_some(Joint::Beside)?
    } else {
        (has(";") || has("- – — --") && is_complete && first.tag.is_verb()).then_some(Joint::Beside)?
    };
    Some(Cut { end, next: end + gap.len(), joint })
}

/// Whether a verb comes before its "I" or "you", with or without a word such as "where".
fn asks_outright(words: &[Word]) -> bool {
    let words = &words[usize::from(words.first().is_some_and(|word| word.tag == Tag::Wh))..];
    starts_question(words) && words.get(1).is_some_and(|subject| subject.is("i we you there it"))
}

fn is_conditional(words: &[Word]) -> bool {
    words[0].is("if unless") && is_fronted(words)
}

/// Whether `words` end in half a subject, as "I remember when my dad" does before "and I went".
fn awaits_verb(words: &[Word]) -> bool {
    let tail = words.iter().rev().take_while(|word| word.tag.is_nominal() && !word.is("that")).count();
    let (before, tail) = words.split_at(words.len() - tail);
    let follows_a_noun = tail.array_windows().any(|[noun, my]| noun.tag.is_noun() && my.is("my"));
    let is_embedded = before.last().is_some_and(|word| {
        word.is(", that when where while because since if think said")
            || word.tag == Tag::Preposition && before.iter().any(|it| it.is("think thinks"))
    });
    !tail.is_empty() && (follows_a_noun || is_embedded)
}

/// Whether `right` is a second verb of `left`'s subject. Two in the past tell of one occasion, and stay together.
fn shares_subject(left: &[Word], right: &[Word], is_linked: bool) -> bool {
    let (Some((_, verb)), [next, _, ..]) = (subject_and_verb(left), after_adverbs(right)) else { return false };
    let (tense, said) = (left[verb].tag, &left[verb + 1..]);
    let is_simple = !said.iter().any(|word| word.tag.is_finite() || word.tag == Tag::Wh);
    let has_object = said.last().is_some_and(|last| !last.tag.is_verb() || last.tag == Tag::Gerund);
    let agrees = match next.tag {
        Tag::Modal | Tag::Present => true,
        Tag::Past => {
            (is_linked || left[..verb].iter().any(|it| it.is("i we")))
                && tense != Tag::Past
                && !said.iter().any(|word| word.tag == Tag::Participle)
        }
        Tag::Third => tense != Tag::Present,
        Tag::Base => {
            is_linked && tense == Tag::Present && !said.iter().any(|word| matches!(word.tag, Tag::To | Tag::Base))
        }
        _ => false,
    };
    is_simple && has_object && agrees && !left[..verb].iter().any(|word| word.tag == Tag::Wh)
}
