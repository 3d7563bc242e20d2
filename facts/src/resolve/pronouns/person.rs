//! Whom "he" and "she" mean.

use std::ops::Range;

use super::antecedent::{is_a_speaker, put_in};
use crate::english::grammar::{is_unit_of_time, noun_phrases};
use crate::english::{Tag, Word, implied, mentions, name_at};
use crate::resolve::candidate::{Candidate, Turn};
use crate::resolve::reply;

/// Those whom `pronoun` could mean, each by the words to put in for it and with the end of their mention.
pub(super) fn people(words: &[Word], owners: &str, pronoun: Option<&Word>) -> Vec<(usize, Vec<Word>)> {
    let mentions = mentions(words, owners);
    let fitting = mentions.iter().filter(|it| pronoun.is_none_or(|pronoun| it.may_be(words, pronoun)));
    let mut found: Vec<_> = fitting
        .map(|it| (it.words.end, reply::turned(&words[it.name.clone().unwrap_or(it.relation.clone())])))
        .collect();
    let is_a_place = |before: &Word| before.tag.is_nominal() || before.is("in at to on near into from");
    let starts = (0..words.len())
        .filter(|&at| at == 0 || !is_a_place(&words[at - 1]) || at > 1 && words[at - 2].is("talked spoke"));
    let names = starts.filter_map(|at| name_at(words, at));
    let is_new = |name: &Range<usize>| !mentions.iter().any(|it| it.words.contains(&name.start));
    found.extend(names.filter(is_new).map(|name| (name.end, implied(&words[name]))));
    found.sort_by_key(|(end, _)| *end);
    found
}

/// Puts in whom the first "he" or "she" means. False if there is one, and that is not plain.
pub(super) fn put_in_person(candidate: &mut Candidate, recent: &[(usize, &Candidate)], turns: &[Turn]) -> bool {
    let words = &candidate.clause.words;
    let Some(at) = words.iter().position(|word| word.is("he she him her his")) else { return true };
    let is_named =
        |word: &Word| word.tag == Tag::Name || !words[at].is("him") && word.tag.is_noun() && !is_unit_of_time(word);
    if words[..at].iter().any(is_named) || !mentions(&words[..at], "my our").is_empty() {
        return true;
    }
    let fitting = |words: &[Word], owners| {
        let mut found = people(words, owners, Some(&candidate.clause.words[at]));
        found.retain(|(_, name)| !is_a_speaker(&name[0], turns.iter().map(|turn| turn.episode)));
        found.into_iter().map(|(_, name)| name).collect::<Vec<_>>()
    };
    let is_new = |noun: &[Word], rank: usize| {
        (noun[0].is("a an this") || rank == 0 && noun[0].is("the my our"))
            && noun.last().is_some_and(|it| it.tag == Tag::Noun)
    };
    let mut source = None;
    for (rank, (_, earlier)) in recent.iter().enumerate() {
        let (words, found) = (&earlier.clause.words, fitting(&earlier.clause.words, "my our"));
        // "I met a vet. She…" is not of anyone who was named before that.
        if !found.is_empty() || noun_phrases(words).into_iter().any(|noun| is_new(&words[noun], rank)) {
            source = Some((found, Ok(*earlier)));
            break;
        }
    }
    let in_turn = |turn: &Turn| {
        let owners = match (turn.is_own, &turn.episode.speaker) {
            (true, _) => "my our",
            (false, None) => "your",
            _ => "your my our",
        };
        let mut found: Vec<_> = turn.clauses.iter().flat_map(|clause| fitting(&clause.words, owners)).collect();
        found.dedup_by(|a, b| a.last().map(|it| &it.lower) == b.last().map(|it| &it.lower));
        // Another speaker's "my sister" is not the speaker's.
        let is_anothers =
            owners.len() > "my our".len() && turn.clauses.iter().any(|it| !mentions(&it.words, "my our").is_empty());
        (found.len() == 1 && (!is_anothers || found[0][0].tag == Tag::Name)).then_some((found, Err(turn.episode.id)))
    };
    let Some((found, origin)) = source.or_else(|| turns.iter().find_map(in_turn)) else { return false };
    let Ok([person]) = <[_; 1]>::try_from(found) else { return false };
    put_in(candidate, at..at + 1, person);
    match origin {
        Ok(earlier) => candidate.take_from(earlier),
        Err(episode) => candidate.draw_on(episode),
    }
    true
}
