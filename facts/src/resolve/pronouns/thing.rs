//! What "it", "they" and "that" mean.

use std::ops::Range;

use super::antecedent::{THING_CLAUSES, can_be_leaned_on, is_a_speaker, put_in};
use crate::english::grammar::{is_unit_of_time, noun_phrases, opening, starts_statement, subject_and_verb};
use crate::english::{Tag, Word, implied, mentions, stem};
use crate::resolve::candidate::{Candidate, Turn};
use crate::resolve::reply;

/// "We" do these with someone who must be named.
const MUTUAL: &str = "met talked chatted spoke broke split argued talk chat meet";

/// Puts in what the first "it", "they" or "that" means. False if there is one, and that is not plain.
pub(super) fn put_in_thing(candidate: &mut Candidate, recent: &[(usize, &Candidate)], turns: &[Turn]) -> bool {
    let words = &candidate.clause.words;
    let is_mutual = subject_and_verb(words).is_some_and(|(it, verb)| {
        words[it.start].is("we")
            && (words[verb].is(MUTUAL) || words.iter().any(|it| it.is("together both other friends teammates")))
    });
    let Some(at) = (0..words.len()).find(|&at| points_back(words, at, recent)) else {
        return !is_mutual || words.iter().any(|word| word.tag == Tag::Name || word.is("my our"));
    };
    if !words[at].is("it its they them") {
        return false;
    }
    let is_plural = words[at].is("they them");
    let only = |words: &[Word]| {
        let agrees = |noun: &Range<usize>| (words[noun.end - 1].tag == Tag::Plural) == is_plural;
        let [noun] = <[_; 1]>::try_from(Vec::from_iter(noun_phrases(words).into_iter().filter(agrees))).ok()?;
        (words[noun.start].is("my our your the") || words[noun.start].tag == Tag::Name).then_some(noun)
    };
    match recent.iter().take(THING_CLAUSES).find(|(_, it)| !noun_phrases(&it.clause.words).is_empty()) {
        Some((_, earlier)) => {
            let before = &earlier.clause.words;
            let subject = subject_and_verb(before).map(|(subject, _)| subject);
            let is_plain = |noun: &Range<usize>| !can_be_leaned_on(earlier) || subject.as_ref() == Some(noun);
            let Some(noun) = only(before).filter(is_plain).filter(|noun| !before[noun.start].is("your")) else {
                return false;
            };
            put_in(candidate, at..at + 1, implied(&before[noun]));
            candidate.take_from(earlier);
        }
        None => {
            let Some(asker) = turns.first().filter(|turn| !turn.is_own) else { return false };
            let Some(question) = reply::question(asker, &[]).map(|it| &it.words) else { return false };
            let is_of_the_speaker = |noun: &Range<usize>| {
                !question[noun.start].is("my our")
                    && !is_a_speaker(&question[noun.start], turns.iter().map(|it| it.episode))
            };
            let Some(noun) = only(question).filter(is_of_the_speaker) else { return false };
            put_in(candidate, at..at + 1, reply::turned(&question[noun]));
            candidate.draw_on(asker.episode.id);
        }
    }
    true
}

/// Whether the word at `at` means something that its own clause has not named.
fn points_back(words: &[Word], at: usize, recent: &[(usize, &Candidate)]) -> bool {
    let (word, rest) = (&words[at], &words[at + 1..]);
    // In "my friend says it's dear", the friend is not "it".
    let people = mentions(words, "my our");
    let is_a_person = |at: usize| word.is("it its that this") && people.iter().any(|it| it.words.contains(&at));
    let is_vague = |noun: &Word| is_unit_of_time(noun) || noun.is("thing things lot fun way bit chance stuff");
    let is_named = (0..at).any(|at| words[at].tag.is_noun() && !is_vague(&words[at]) && !is_a_person(at));
    let noun = rest.iter().take_while(|it| it.tag == Tag::Adjective || it.tag.is_noun()).last();
    match &*word.lower {
        _ if is_named && (word.tag != Tag::Determiner || noun.is_none()) => false,
        "it" => !is_empty_it(&words[..at], rest),
        "its" | "they" | "them" | "their" => true,
        "there" => word.tag != Tag::There,
        "one" | "ones" => noun.is_none() && rest.first().is_none_or(|next| !next.is("of")),
        "this" | "that" | "these" | "those" if word.tag == Tag::Determiner || at == 0 => match noun {
            Some(noun) if is_unit_of_time(noun) || noun.is("past") => rest[0].is("last next"),
            // "This great café" is new, unless a café has just been spoken of.
            Some(noun) if word.is("this these") && rest[0].tag != Tag::Noun => recent
                .iter()
                .take(THING_CLAUSES)
                .flat_map(|(_, it)| &it.clause.words)
                .any(|it| stem(&it.lower) == stem(&noun.lower)),
            _ => opening(rest, "repo, repository, project, codebase, account, team, chat").is_none(),
        },
        _ => false,
    }
}

/// The "it" of "it took me an hour to get home", and of "I made it to the final".
fn is_empty_it(before: &[Word], after: &[Word]) -> bool {
    let is_filled_later = after.iter().enumerate().any(|(at, word)| {
        let follows_judgement =
            at > 0 && at < 6 && (after[at - 1].tag == Tag::Adjective || is_unit_of_time(&after[at - 1]));
        follows_judgement && (word.tag == Tag::To || word.is("since that when"))
    });
    let is_an_idiom = before.last().is_some_and(|verb| verb.is("made make love hate"))
        && opening(after, "to, when, into").is_some()
        || opening(after, "feels like, seems like, looks like, seems, turns out")
            .is_some_and(|at| starts_statement(&after[at..]));
    is_filled_later || is_an_idiom
}
