//! Reads a short reply together with the question that it answers.

use super::candidate::{Candidate, Footing, Turn};
use crate::english::grammar::{noun_phrase_end, noun_phrases, opening};
use crate::english::{Tag, Word, implied};
use crate::gate::{Clause, Mood};

const YES: &str = "yes yeah yep yup correct always";
const NO: &str = "no nope nah never none not n't";
const AUXILIARIES: &str = "do am 'm are have did was were";
/// Verbs with which someone is asked for "your" something.
const ASKING_FOR: &str = "confirm give share tell provide send have get take remind";
const MAX_QUESTION_WORDS: usize = 30;
const SHORT_QUESTION_WORDS: usize = 14;
/// Up to this length, a clause with no pronoun is a reply however it was tagged.
const SHORT_WORDS: usize = 3;

/// Makes one claim of `candidate` and the `asker`'s question, if it is a reply to one.
pub(super) fn complete(candidate: &mut Candidate, asker: &Turn) -> bool {
    let reply: Vec<_> = candidate.clause.words.iter().filter(|word| !word.is_implied()).cloned().collect();
    let is_short = reply.len() <= SHORT_WORDS && reply.iter().all(|word| word.tag != Tag::Pronoun);
    let is_a_reply = candidate.clause.mood == Mood::Fragment || is_short || polarity(&reply).is_some();
    let Some(question) = question(asker, &reply).filter(|_| is_a_reply && candidate.clause.is_a_claim()) else {
        return false;
    };
    candidate.draw_on(asker.episode.id);
    let clause = &mut candidate.clause;
    if let Some(words) = statement(&question.words, &reply) {
        (clause.words, clause.mood) = (words, Mood::Firm);
    } else {
        (clause.words, clause.mood) = (reply, Mood::Fragment);
        candidate.asked = Some(as_asked(asker, question));
    }
    true
}

/// Keeps an unclear candidate beside the question that it answers, if that names something.
pub(super) fn explain_by_question(candidate: &mut Candidate, turns: &[Turn]) {
    let Some(asker) = turns.first().filter(|turn| !turn.is_own) else { return };
    let names_something = |question: &&Clause| {
        !noun_phrases(&question.words).is_empty()
            && !question.words.iter().any(|word| word.is("it that this they them"))
    };
    if let Some(question) = question(asker, &[]).filter(names_something) {
        (candidate.asked, candidate.footing) = (Some(as_asked(asker, question)), Footing::Alone);
        candidate.draw_on(asker.episode.id);
    }
}

/// A question with the rest of its sentence, unless that is long.
fn as_asked(asker: &Turn, question: &Clause) -> String {
    let before = &asker.text[..question.span.start];
    let start =
        [". ", "! ", "? ", "\n"].iter().filter_map(|end| Some(before.rfind(end)? + end.len())).max().unwrap_or(0);
    let sentence = asker.text[start..question.span.end].trim_start();
    let is_short = sentence.split(' ').count() <= SHORT_QUESTION_WORDS;
    if is_short { sentence } else { &asker.text[question.span.clone()] }.to_owned()
}

/// The question that has a word of the reply, or else the last.
pub(super) fn question<'a>(asker: &'a Turn, reply: &[Word]) -> Option<&'a Clause> {
    let asks = |clause: &&Clause| {
        let is_marked = asker.text[clause.span.end..].starts_with('?');
        let asks_for = clause.mood == Mood::Order
            && owned(&clause.words).is_some()
            && clause.words.iter().take(2).any(|it| it.is(ASKING_FOR));
        (is_marked || clause.mood == Mood::Question || asks_for) && clause.words.len() <= MAX_QUESTION_WORDS
    };
    let mut questions = asker.clauses.iter().rev().take(3).filter(asks);
    let shares = |word: &Word| word.tag.is_noun() && reply.iter().any(|it| it.lower == word.lower);
    questions.clone().find(|question| question.words.iter().any(shares)).or_else(|| questions.next())
}

/// Whether a reply is only a yes, or only a no: "Nope", "I do".
fn polarity(reply: &[Word]) -> Option<bool> {
    let is_bare = reply.iter().all(|word| [YES, NO, AUXILIARIES, ", i we"].iter().any(|list| word.is(list)));
    (is_bare && !reply.is_empty()).then(|| !reply.iter().any(|word| word.is(NO)))
}

/// The question and its reply as one statement in the first person, where the question's form makes that safe.
fn statement(question: &[Word], reply: &[Word]) -> Option<Vec<Word>> {
    let word = Word::implied;
    let said = |parts: &[&[Word]]| Some([&[word("I", Tag::Pronoun)], &parts.concat()[..]].concat());
    if let Some(is_yes) = polarity(reply) {
        let [auxiliary, you, rest @ ..] = question else { return None };
        if !auxiliary.is(AUXILIARIES) || !you.is("you") || rest.iter().any(|it| it.is("or i me we us want like need")) {
            return None;
        }
        let tense = if auxiliary.is("did were") { Tag::Past } else { Tag::Present };
        let auxiliary =
            [word(if auxiliary.is("are") { "am" } else { &auxiliary.lower }, tense), word("not", Tag::Adverb)];
        let mut rest = turned(rest.iter().filter(|it| !is_yes || !it.is("any ever")));
        let has_ended = !is_yes && rest.first().is_some_and(|it| it.is("still"));
        if has_ended {
            rest[0] = word("no longer", Tag::Adverb);
        }
        if (is_yes || has_ended) && auxiliary[0].is("do") {
            rest.iter_mut().filter(|it| it.tag == Tag::Base).take(1).for_each(|verb| verb.tag = Tag::Present);
            return said(&[&rest]);
        }
        return said(&[&auxiliary[..2 - usize::from(is_yes || has_ended)], &rest]);
    }
    let mut reply = reply[opening(reply, "sure, yes, yeah, yep").unwrap_or(0)..].to_vec();
    reply.drain(..usize::from(reply.first()?.is(",")));
    let first = reply.first_mut().filter(|first| !first.is(NO) && first.tag != Tag::Interjection)?;
    first.is_spaced = true;
    let is_offered = question.iter().any(|it| it.lower == first.lower);
    let present = |verb: &Word| [word(&verb.lower, Tag::Present)];
    match question {
        [aux, you, verb, offers @ ..] if aux.is("do would") && you.is("you") && verb.is("prefer use") && is_offered => {
            offers.iter().any(|it| it.is("or")).then(|| said(&[&present(verb), &reply]))?
        }
        [place, aux, you, verb, ..] if place.is("where") && aux.is("do") && you.is("you") && verb.is("live work") => {
            let preposition = [word(if verb.is("live") { "in" } else { "at" }, Tag::Preposition)];
            said(&[&present(verb), &preposition[..usize::from(first.tag != Tag::Preposition)], &reply])
        }
        _ => {
            let (thing, rest) = owned(question)?;
            let is_asked_for = opening(question, "what is your, what 's your, when is your, when 's your").is_some()
                || question[..question.len() - thing.len() - rest.len()].iter().any(|it| it.is(ASKING_FOR));
            (is_asked_for && rest.is_empty()).then(|| [turned(thing), vec![word("is", Tag::Third)], reply].concat())
        }
    }
}

/// The first "your" something, and the words after it.
fn owned(question: &[Word]) -> Option<(&[Word], &[Word])> {
    let start = question.iter().position(|word| word.is("your"))?;
    noun_phrase_end(question, start).map(|end| (&question[start..end], &question[end..]))
}

/// Words that were said to the speaker, as the speaker would say them.
pub(super) fn turned<'a>(words: impl IntoIterator<Item = &'a Word>) -> Vec<Word> {
    let turn = |word: Word| match &*word.lower {
        "your" => Word::implied("my", Tag::Possessive),
        "you" => Word::implied("me", Tag::Pronoun),
        "yourself" => Word::implied("myself", Tag::Pronoun),
        _ => word,
    };
    implied(words).into_iter().map(turn).collect()
}
