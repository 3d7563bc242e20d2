//! Whether a clause states, intends, orders, asks or supposes.

use super::clause::Mood;
use crate::english::grammar::{
    after_adverbs, is_unit_of_time, main_start, opening, starts_order, starts_question, subject_and_verb,
};
use crate::english::{Tag, Word};

const CONDITIONS: &str = "if, even if, unless, whether, once, in case, had i, were i, one day, some day, someday";
const ASKING: &str = "i wonder, i was wondering, i 'm wondering, i am wondering, not sure, i 'm not sure";
/// Verbs after which nothing is claimed, and those after which nothing is if it is only "everyone" who does it.
const PRETENDING: &str = "wish wishes assume assumes assumed claim claims claimed pretend pretends pretended dreamt";
const BELIEVING: &str = "think thinks thought say says believe believes reckon reckons";
/// Words from which a clause speaks of what is wanted, planned or doubted. Some need the word that follows.
const HEDGES: &str = "will, 'll, wo, would, could, should, might, maybe, perhaps, probably, hopefully, gonna, wanna, if, \
    unless, whether, wish, hope, hopes, hoping, dream of, dreaming, planning, planned to, plan to, plans to, plan on, \
    consider, considers, considered, considering, wonder, wondering, tempted, applied, applying, interview, interviewed, \
    interviewing, leaning, curious, heard, thinks, going to, about to, want to, wants to, wanted to, need to, needs to, \
    trying to, looking to, looking for, looking forward, looking into, eager to, keen to, determined to, preparing to, \
    excited to, supposed to, scheduled, thinking of, thinking about, thought of, thought about, not sure, i told";

/// A clause's mood, and how many of its words are said to be so.
pub(super) fn of(words: &[Word]) -> (Mood, usize) {
    let main = &words[main_start(words)..];
    let is_conditional = opening(words, CONDITIONS).is_some();
    if starts_question(main) || opening(main, ASKING).is_some() {
        return (Mood::Question, 0);
    }
    let hedge = (0..words.len()).find(|&at| is_hedge(words, at)).unwrap_or(words.len());
    if starts_order(main) {
        return (Mood::Order, if is_conditional { 0 } else { hedge });
    }
    let Some((subject, verb)) = subject_and_verb(words) else {
        let is_open = is_conditional || hedge < words.len() || is_ahead(words);
        return (if is_conditional { Mood::Unreal } else { Mood::Fragment }, if is_open { 0 } else { hedge });
    };
    let is_hearsay = words[subject].iter().any(|word| word.is("everyone everybody people they you"));
    if is_conditional || words[verb].is(PRETENDING) || is_hearsay && words[verb].is(BELIEVING) {
        return (Mood::Unreal, 0);
    }
    let is_filled = |word: &Word| word.tag.is_noun() || matches!(word.tag, Tag::Adjective | Tag::Number);
    let has_said_something = words.get(verb..hedge).is_some_and(|said| said.iter().any(is_filled));
    let is_to_come = words[verb].tag != Tag::Past && (is_ahead(words) || is_under_way(&words[verb..]));
    if is_to_come || hedge < words.len() && !has_said_something { (Mood::Intended, 0) } else { (Mood::Firm, hedge) }
}

fn is_hedge(words: &[Word], at: usize) -> bool {
    let (word, next) = (&words[at], after_adverbs(&words[at + 1..]).first().map(|next| next.tag));
    match &*word.lower {
        _ if word.tag == Tag::Name => false,
        "may" => word.tag == Tag::Modal,
        "'d" => next != Some(Tag::Participle),
        "almost" | "nearly" => next.is_some_and(Tag::is_verb),
        "interested" => words.get(at + 2).is_some_and(|it| it.tag == Tag::Gerund),
        // "I've been going to yoga".
        "going" if at > 0 && words[at - 1].is("been started stopped love enjoy keep") => false,
        _ => opening(&words[at..], HEDGES).is_some(),
    }
}

fn is_ahead(words: &[Word]) -> bool {
    let is_next = |[next, unit]: &[Word; 2]| next.is("next") && is_unit_of_time(unit);
    words.iter().any(|word| word.is("tomorrow soon")) || words.array_windows().any(is_next)
}

/// "I'm moving to Ghent" does not say where the speaker lives.
fn is_under_way(verb: &[Word]) -> bool {
    verb[0].is("am 'm are 're is 's") && opening(after_adverbs(&verb[1..]), "moving, staying, off to").is_some()
}
