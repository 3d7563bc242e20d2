//! What people put around a claim, and what they leave out of it.

use crate::english::grammar::{TIMES, after_adverbs, is_stative, opening, starts_question, starts_statement};
use crate::english::{Tag, Word};

/// Words that say nothing, wherever a clause begins with them.
const OPENERS: &str = "and, but, so, also, plus, oh, ah, well, wow, ok, okay, anyway, anyways, actually, honestly, \
    basically, btw, fyi, ps, p.s, by the way, just so you know, for the record, for context, for what it 's worth, \
    to be honest, tbh, in fact, of course, as i said, as i mentioned, like i said, heads up, guess what, hey, hi, hello, \
    haha, lol, um, hmm, ugh, oops, aww, thanks so much, thanks a lot, thanks, thank you so much, thank you, sorry, however, unfortunately, luckily, then, especially, \
    since we last talked, since we last spoke, since we talked, since we spoke, as for me, on another note, one more thing";
/// Words before a statement that only present it. Whoever says them asserts what follows.
const FRAMES: &str = "remember, note, keep in mind, bear in mind, keeping in mind, bearing in mind, please remember, please note, do n't forget, turns out, \
    it turns out, i realized, i realised, i just realized, i just realised, i noticed, i 've noticed, i 've found, \
    i 've realized, i remembered, i just remembered, i should mention, i forgot to mention, i wanted to mention, \
    i wanted to let you know, just wanted to let you know, i have to say, i must say, i 'm glad, i 'm happy to say, \
    you should know, you know, i mean, considering, given, now, since, because, as, although, though, yes, yeah, yep, yup";
/// These matter, even when a comma sets them off.
const DOUBTS: &str = "no nope nah maybe perhaps probably hopefully ideally otherwise never sometimes";
const CLOSERS: &str = "lol haha hahaha btw though tho fyi tbh thanks thx please pls anyway";
/// Ways to put an order as a question.
const REQUESTS: &str = "can you, could you, would you, will you, can u, i want you to, i need you to, i 'd like you to";

/// Takes padding off the start of `words`.
pub(super) fn trim_start(words: &mut Vec<Word>) {
    loop {
        let framed = opening(words, FRAMES).and_then(|length| {
            let linked = words[length..].iter().take_while(|word| word.is("that , :")).count();
            (length..=length + linked).rev().find(|&at| starts_statement(&words[at..]))
        });
        let is_a_sign =
            words.first().is_some_and(|word| !word.lower.contains(char::is_alphanumeric) && !word.is("¿ ("));
        let topic = opening(words, "speaking of, talking of, thanks for, thank you for")
            .and_then(|_| words.iter().position(|word| word.is(", -")));
        let future =
            opening(words, "i think, i guess").filter(|&at| opening(&words[at..], "i 'll, i will, i 'd").is_some());
        let is_an_aside = |word: &Word| {
            matches!(word.tag, Tag::Adverb | Tag::Interjection) && !word.is(TIMES) && !word.is(DOUBTS)
                || word.is("yes yeah")
        };
        let is_assent = matches!(&words[..], [word, next, _, ..] if word.is("right good great cool fine mate yep") && (next.is(", i we my because") || next.tag == Tag::Determiner) || word.is("yes no") && next.is("and"));
        let aside = matches!(&words[..], [word, comma, _, ..] if is_an_aside(word) && comma.is(",")).then_some(2);
        let is_named = |at: usize| {
            words.get(at).is_some_and(|it| it.tag == Tag::Name) && words.get(at + 1).is_some_and(|it| it.is(", - !"))
        };
        let greeting = opening(words, "hey, hi, hello, thanks, wow, oh")
            .and_then(|at| (at..=at + 1).find(|&at| is_named(at)))
            .map(|at| at + 1);
        match greeting
            .or(topic)
            .or(opening(words, OPENERS))
            .or(aside)
            .or(framed)
            .or(future)
            .or((is_a_sign || is_assent).then_some(1))
        {
            Some(length) => drop(words.drain(..length)),
            None => return,
        }
    }
}

/// Takes padding off the end of `words`.
pub(super) fn trim_end(words: &mut Vec<Word>) {
    loop {
        let length = match &words[..] {
            [.., last] if last.is(CLOSERS) || !last.lower.contains(char::is_alphanumeric) && !last.is(") % € £ $") => {
                1
            }
            [.., by, the, way] if by.is("by") && the.is("the") && way.is("way") => 3,
            [.., comma, you, know] if comma.is(",") && you.is("you") && know.is("know") => 3,
            _ => return,
        };
        words.truncate(words.len() - length);
    }
}

/// Takes the "can you" off a request, if it has one.
pub(super) fn trim_request(words: &mut Vec<Word>) -> bool {
    opening(words, REQUESTS).map(|length| words.drain(..length)).is_some()
}

/// Puts back the "I" of "Took the kids camping", and the "I am" of "Allergic to nuts".
pub(super) fn restore_subject(words: &mut Vec<Word>) {
    let rest = after_adverbs(words);
    let is_verbless = !rest.iter().take_while(|word| !word.is(", and but because so")).any(|word| word.tag.is_finite());
    let verb = match rest {
        _ if starts_question(words) => return,
        [first, next, ..] if first.is("do did have ca") && next.is("n't") => {
            let is_own = !first.is("do") || after_adverbs(&rest[1..]).first().is_some_and(is_stative);
            if is_own { None } else { return }
        }
        [first, next, ..] if first.is("like") && matches!(next.tag, Tag::Preposition | Tag::Wh | Tag::Pronoun) => {
            return;
        }
        [first, next, ..] if is_stative(first) && !next.tag.is_finite() => None,
        [first, next, ..] if first.is("been") && next.is("a an ages") => return,
        [first, _, ..] if first.is("been") => Some("have"),
        [first, _, ..] if first.is("gonna") => Some("am"),
        [_, next, ..] if next.tag.is_finite() => return,
        [first, _, ..] if first.tag == Tag::Past || first.is("am gotta wanna") => None,
        // "Have a good day" is a wish.
        [first, next, third, ..]
            if first.is("have")
                && (next.tag == Tag::Participle
                    || next.tag == Tag::Number
                    || next.is("a an") && third.tag.is_noun()) =>
        {
            None
        }
        [first, next, ..] if first.tag == Tag::Participle && is_verbless => {
            let is_passive = first.is("born based married diagnosed raised") || next.is("by");
            is_passive.then_some(if first.is("based married") { "am" } else { "was" })
        }
        [first, _, ..]
            if first.tag == Tag::Gerund && is_verbless && !is_a_noun(rest) && !words[0].is("very so super") =>
        {
            Some("am")
        }
        [first, next, _, ..]
            if first.tag == Tag::Adjective && next.is("to of") && next.tag == Tag::Preposition && is_verbless =>
        {
            Some("am")
        }
        _ => return,
    };
    let first = &mut words[0];
    (first.text, first.is_spaced) = (first.text.to_lowercase(), true);
    let at = words.len() - after_adverbs(words).len();
    match words[at].tag {
        Tag::Participle if verb.is_none() => words[at].tag = Tag::Past,
        Tag::Base | Tag::Noun | Tag::Preposition => words[at].tag = Tag::Present,
        _ => {}
    }
    let verb = verb.map(|verb| Word::implied(verb, if verb == "was" { Tag::Past } else { Tag::Present }));
    words.splice(..0, [Word::implied("I", Tag::Pronoun)].into_iter().chain(verb));
}

/// Whether a first word in "-ing" has a clause of its own after it: "Being a nurse, I…", "Coding calms me".
fn is_a_noun(words: &[Word]) -> bool {
    let sets_the_scene =
        |at: usize| words[at - 1].is(", - – —") && starts_statement(&words[at..]) && !words[at].is("so but and");
    let until_another =
        words.iter().take_while(|word| !word.is(", because so but i we it") && word.tag != Tag::Wh || word.is("how"));
    (1..words.len()).any(sets_the_scene)
        || words[1].lower.ends_with('s') && words.get(2).is_some_and(|it| it.is("me us"))
        || until_another.clone().any(|word| word.is("is was has"))
}
