//! Finds what a clause's pronouns point at. One plain antecedent is put in; otherwise the clause leans on the one before.

use std::ops::Range;

use annals_schemas::Episode;

use super::candidate::{Candidate, Footing, Turn};
use super::reply;
use super::whom::Whom;
use crate::english::grammar::{
    after_adverbs, is_unit_of_time, noun_phrases, opening, starts_statement, subject_and_verb,
};
use crate::english::{Tag, Word, implied, mentions, name_at, stem};
use crate::gate::{Joint, Mood};

/// How many clauses back a person, and a thing, is looked for.
const PERSON_CLAUSES: usize = 6;
const THING_CLAUSES: usize = 2;
/// "We" do these with someone who must be named.
const MUTUAL: &str = "met talked chatted spoke broke split argued talk chat meet";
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

/// Whether a word is the name of someone in the conversation, or short for it.
fn is_a_speaker<'a>(word: &Word, turns: impl Iterator<Item = &'a Episode>) -> bool {
    word.text.len() > 1 && turns.filter_map(|turn| turn.speaker.as_ref()).any(|name| name.starts_with(&word.text))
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
    if names_listener || words.len() < 2 && candidate.clause.mood != Mood::Foreign || is_unfinished(words) {
        candidate.footing = Footing::Unclear;
    } else if candidate.clause.mood != Mood::Foreign {
        let is_clear = put_in_person(candidate, &recent, turns) && put_in_thing(candidate, &recent, turns);
        let support = recent.iter().take(THING_CLAUSES).find(|(_, it)| !noun_phrases(&it.clause.words).is_empty());
        let support = support.filter(|(_, it)| can_be_leaned_on(it)).map(|&(index, _)| Footing::LeansOn(index));
        if !is_clear {
            candidate.footing = support.unwrap_or(Footing::Unclear);
            if recent.iter().all(|(_, it)| noun_phrases(&it.clause.words).is_empty()) {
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

fn can_be_leaned_on(candidate: &Candidate) -> bool {
    let is_a_request = candidate.clause.mood == Mood::Order && candidate.clause.asserted.is_empty();
    candidate.clause.is_a_claim() && !is_a_request && candidate.footing != Footing::Unclear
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

/// Those whom `pronoun` could mean, each by the words to put in for it and with the end of their mention.
fn people(words: &[Word], owners: &str, pronoun: Option<&Word>) -> Vec<(usize, Vec<Word>)> {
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
fn put_in_person(candidate: &mut Candidate, recent: &[(usize, &Candidate)], turns: &[Turn]) -> bool {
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
    let is_new =
        |noun: &[Word]| noun[0].is("a an this the my our") && noun.last().is_some_and(|it| it.tag == Tag::Noun);
    let mut source = None;
    for (rank, (_, earlier)) in recent.iter().enumerate() {
        let (words, found) = (&earlier.clause.words, fitting(&earlier.clause.words, "my our"));
        // "I met a vet. She…" is not of anyone who was named before that.
        if !found.is_empty() || rank == 0 && noun_phrases(words).into_iter().any(|noun| is_new(&words[noun])) {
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

/// Puts in what the first "it", "they" or "that" means. False if there is one, and that is not plain.
fn put_in_thing(candidate: &mut Candidate, recent: &[(usize, &Candidate)], turns: &[Turn]) -> bool {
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
    let is_named =
        words[..at].iter().any(|it| it.tag.is_noun() && !is_unit_of_time(it) && !it.is("thing things lot fun way"));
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

fn put_in(candidate: &mut Candidate, place: Range<usize>, mut antecedent: Vec<Word>) {
    let words = &mut candidate.clause.words;
    if antecedent[0].tag != Tag::Name {
        antecedent[0].text = antecedent[0].text.to_lowercase();
    }
    let owns = words.get(place.end).is_some_and(|next| next.tag.is_nominal() && next.tag != Tag::Determiner);
    if words[place.start].is("his its their your") || words[place.start].is("her") && owns {
        antecedent.push(Word { is_spaced: false, ..Word::implied("'s", Tag::Genitive) });
    }
    // "She's" is spelled out, so that it cannot be taken for "Amara's".
    if let Some(clitic) = words.get(place.end).filter(|next| !next.is_spaced && next.is("'s 're 've 'll")) {
        let is_perfect = after_adverbs(&words[place.end + 1..]).first().is_some_and(|it| {
            it.is("been got had")
                || it.tag == Tag::Participle
                    && !it.is("called named")
                    && words.get(place.end + 2).is_some_and(|it| it.tag.is_nominal() || it.tag == Tag::Pronoun)
        });
        let verb = match &*clitic.lower {
            "'s" if is_perfect => "has",
            "'s" => "is",
            "'re" => "are",
            "'ve" => "have",
            _ => "will",
        };
        let tag = if clitic.is("'s") { Tag::Third } else { clitic.tag };
        words[place.end] = Word { span: clitic.span.clone(), ..Word::implied(verb, tag) };
    }
    words.splice(place, antecedent);
}
