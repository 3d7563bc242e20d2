//! Finds what a clause's pronouns point at. One plain antecedent is put in; otherwise the clause leans on the one before.

mod antecedent;
mod person;
mod thing;

use annals_schemas::Episode;

use self::antecedent::{THING_CLAUSES, can_be_leaned_on, is_a_speaker, put_in};
use self::person::{people, put_in_person};
use self::thing::put_in_thing;
use super::candidate::{Candidate, Footing, Turn};
use super::reply;
use super::whom::Whom;
use crate::english::grammar::{after_adverbs, noun_phrases, subject_and_verb};
use crate::english::{Tag, Word, implied};
use crate::gate::{Joint, Mood};

/// How many clauses back a person is looked for.
const PERSON_CLAUSES: usize = 6;
/// A clause that ends in one of these went on in a quotation or in code.
const UNFINISHED: &str = "a an the my is are was were says said wrote with like do did have am";

/// Takes the name of whoever is spoken to off either end of a clause, which may leave nothing.
pub(super) fn drop_address(words: &mut Vec<Word>, before: &[Episode]) {
    if let [name, comma, _, ..] = &words[..]
        && comma.is(",")
        && is_a_speaker(name, before.iter())
    {
        words.drain(..2);
    }
    let length = match &words[..] {
        [.., last] if !is_a_speaker(last, before.iter()) => 0,
        [_] => 1,
        [.., comma, _] if comma.is(",") => 2,
        _ => 0,
    };
    words.truncate(words.len() - length);
}

pub(super) fn resolve(candidate: &mut Candidate, earlier: &[Candidate], turns: &[Turn], is_to_assistant: bool) {
    let others = earlier.iter().enumerate().rev().filter(|(_, it)| it.clause.joint != Joint::Introduction);
    let recent: Vec<_> = others.take(PERSON_CLAUSES).collect();
    match (candidate.clause.joint, recent.first()) {
        (Joint::SameSubject, Some((_, head))) => candidate.take_from(head),
        (Joint::Relative, Some(&(index, head))) if !stand_in_for_relative(candidate, head) => {
            candidate.footing = if can_be_leaned_on(head) { Footing::LeansOn(index) } else { Footing::Unclear };
            return;
        }
        _ => {}
    }
    if !is_to_assistant && candidate.clause.mood != Mood::Order {
        put_in_listener(candidate, turns);
    }
    let words = &candidate.clause.words;
    let is_an_order = candidate.clause.mood == Mood::Order;
    let names_listener = !is_an_order && !is_to_assistant && words.iter().any(|word| word.is("you your yours u"));
    let is_a_greeting = candidate.clause.mood == Mood::Fragment
        && words.iter().any(|word| word.tag == Tag::Name && is_a_speaker(word, turns.iter().map(|turn| turn.episode)));
    if names_listener
        || is_a_greeting
        || words.len() < 2 && candidate.clause.mood != Mood::Foreign
        || is_unfinished(words)
    {
        candidate.footing = Footing::Unclear;
    } else if candidate.clause.mood != Mood::Foreign {
        // "Lives in Spain now" is of someone in the clause before.
        let has_no_subject = candidate.clause.words[0].tag == Tag::Third;
        let is_clear =
            !has_no_subject && put_in_person(candidate, &recent, turns) && put_in_thing(candidate, &recent, turns);
        let support = recent.iter().take(THING_CLAUSES).find(|(_, it)| !noun_phrases(&it.clause.words).is_empty());
        let support = support.filter(|(_, it)| can_be_leaned_on(it)).map(|&(index, _)| Footing::LeansOn(index));
        if !is_clear {
            candidate.footing = support.unwrap_or(Footing::Unclear);
            if recent.iter().all(|(_, it)| noun_phrases(&it.clause.words).is_empty() && it.draws_on.is_empty()) {
                reply::explain_by_question(candidate, turns);
            }
        } else if let Some(support) = support.filter(|_| goes_on_with_a_story(&candidate.clause.words)) {
            candidate.footing = support;
        }
    }
}

/// Between two people, "the book that you lent me" is the other's. A "you" that is the subject may be anyone.
fn put_in_listener(candidate: &mut Candidate, turns: &[Turn]) {
    let ([last, earlier], true) = (turns, matches!(Whom::of(&candidate.clause.words), Whom::Speaker { .. })) else {
        return;
    };
    let Some(listener) = last.episode.speaker.as_ref().filter(|_| !last.is_own && earlier.is_own) else { return };
    let is_literal = |words: &[Word], at: usize| {
        words[at].is("your") || words.get(at + 1).is_none_or(|next| !next.tag.is_verb() || next.tag == Tag::Past)
    };
    while let Some(at) = (0..candidate.clause.words.len())
        .find(|&at| candidate.clause.words[at].is("you your") && is_literal(&candidate.clause.words, at))
    {
        put_in(candidate, at..at + 1, vec![Word { lower: String::new(), ..Word::implied(listener, Tag::Name) }]);
    }
}

fn is_unfinished(words: &[Word]) -> bool {
    words.len() < 5 && words.last().is_some_and(|last| last.is(UNFINISHED))
}

/// "The crowd was huge" means little without the clause before.
fn goes_on_with_a_story(words: &[Word]) -> bool {
    let is_past = subject_and_verb(words).is_some_and(|(_, verb)| words[verb].tag == Tag::Past);
    is_past && Whom::of(words) == Whom::Thing && words.iter().all(|word| word.tag != Tag::Name)
}

/// Makes ", who lives in Leeds" a clause of its own, and likewise any that hangs on a question.
fn stand_in_for_relative(candidate: &mut Candidate, head: &Candidate) -> bool {
    let (words, last) = (&mut candidate.clause.words, &head.clause.words);
    let person = people(last, "my our", None).pop().filter(|(end, _)| words[0].is("who") && *end == last.len());
    let thing = noun_phrases(last).pop().filter(|it| it.end == last.len() && !can_be_leaned_on(head));
    let Some(mut antecedent) = person.map(|(_, it)| it).or(thing.map(|it| implied(&last[it]))) else { return false };
    let is_its_subject = after_adverbs(&words[1..]).first().is_some_and(|verb| verb.tag.is_finite());
    antecedent.extend((!is_its_subject).then(|| Word { is_spaced: false, ..Word::implied(",", Tag::Sign) }));
    words.splice(..usize::from(is_its_subject), antecedent);
    candidate.clause.joint = Joint::Beside;
    candidate.take_from(head);
    true
}
