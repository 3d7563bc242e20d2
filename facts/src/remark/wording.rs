//! A sentence without its padding and its questions, and with each request as an order.

use std::ops::Range;

use crate::english::grammar::{opening, starts_question};
use crate::english::{Tag, Word};

const PAUSES: &str = ", ; : - – — --";
/// Words that open a remark, and are no part of the rule.
const OPENERS: &str = "and, but, so, also, oh, ah, well, ok, okay, yes, yeah, yep, sorry, actually, btw, hmm, hm, \
    ugh, erm, lol, please, maybe, perhaps, ideally, basically, again, no wait, wait, all good, i think, i guess, \
    i feel like, i feel, i mean, i said, as i said before, as i said, my point is, remember that, keep in mind that, \
    bear in mind that, have in mind that, keep in mind, bear in mind, however, like, thinking again, \
    before we continue, one more thing, one last thing";
/// Ways to put an order as a question or a proposal.
const REQUESTS: &str = "can we, could we, can you, could you, would you, ca n't we, could n't we, let 's, lets, \
    let us, how about we, why not, why do n't we, why ca n't we not, why ca n't we, i want you to, i need you to, \
    i 'd like you to";
/// Words between a request and its verb.
const SOFTENERS: &str = "please also maybe perhaps just simply then now";
/// What asks for agreement at the end of a statement.
const TAGS: &str = "right or yeah yes no ok okay correct";
const CLOSERS: &str = "please pls thanks though lol yeah and but so";
const REASONS: &str = "because, since, otherwise, that way, this way, that 's why, so that, the reason";
/// A sentence that ends in one of these went on in a quotation or in code.
const UNFINISHED: &str = "a an the is are be to with like as of or has says";

pub(super) struct Worded {
    pub said: Vec<Word>,
    /// None are left of a mere question.
    pub words: Vec<Word>,
}

impl Worded {
    pub fn of(said: Vec<Word>) -> Self {
        let mut words = Vec::<Word>::new();
        let told = match &said[..] {
            [open, aside @ .., close] if open.is("(") && close.is(")") => aside.to_vec(),
            said => without_asking_asides(said),
        };
        let mut rest = unpadded(&told);
        while !rest.is_empty() {
            let (part, later) = rest.split_at(next_question(rest).unwrap_or(rest.len()));
            let part = as_an_order(part).unwrap_or_else(|| if asks(part) { Vec::new() } else { part.to_vec() });
            words = in_sequence(&words, trimmed(&part));
            rest = unpadded(later);
        }
        let is_unfinished =
            words.last().is_some_and(|it| it.is(UNFINISHED)) || said.last().is_some_and(|it| it.is(":"));
        // A compiler's message begins with a file and a line.
        if is_unfinished || said.first().is_some_and(|first| first.text.contains(':') && first.text.contains('.')) {
            words.clear();
        }
        Self { said, words }
    }

    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.said.first()?.span.start..self.said.last()?.span.end)
    }

    pub fn has_a_question(&self) -> bool {
        let words = unpadded(&self.said);
        self.said.iter().any(|word| word.is("?")) || !words.is_empty() && asks(words)
    }

    /// Whether it says why the sentence before is so.
    pub fn is_a_reason(&self) -> bool {
        opening(&self.words, REASONS).is_some()
    }
}

/// Two statements as one.
pub(super) fn in_sequence(first: &[Word], second: &[Word]) -> Vec<Word> {
    let mut words = first.to_vec();
    if let (false, [next, rest @ ..]) = (first.is_empty(), second) {
        words.extend((!next.is("because since")).then(|| Word { is_spaced: false, ..Word::implied(";", Tag::Sign) }));
        let is_a_name = next.tag == Tag::Name || next.is("i") || next.text.chars().skip(1).any(char::is_uppercase);
        let text = if is_a_name { next.text.clone() } else { next.text.to_lowercase() };
        words.extend([Word { text, is_spaced: true, ..next.clone() }].into_iter().chain(rest.iter().cloned()));
    } else {
        words.extend_from_slice(second);
    }
    words
}

/// Leaves out each question in brackets, closed or not.
fn without_asking_asides(words: &[Word]) -> Vec<Word> {
    let parts = words.chunk_by(|a, b| !a.is(")") && !b.is("("));
    parts.filter(|part| !(part[0].is("(") && part.iter().any(|word| word.is("?")))).flatten().cloned().collect()
}

/// `words` from the first that is no opener, bullet, slash command, or label such as "B)" and "Q:".
fn unpadded(mut words: &[Word]) -> &[Word] {
    loop {
        let length = match words {
            [sign, ..] if sign.is(PAUSES) || sign.is("* • . )") => 1,
            [command, _, ..] if command.text.starts_with('/') && !command.text[1..].contains('/') => 1,
            [label, mark, _, ..] if label.text.len() == 1 && mark.is(") : ,") => 2,
            // Unlike the "no" of "no emojis in commits".
            [no, next, then, ..]
                if no.is("no nope") && (!next.tag.is_nominal() || then.is("it this that the those")) =>
            {
                1
            }
            _ => opening(words, OPENERS).unwrap_or(0),
        };
        if length == 0 {
            return words;
        }
        words = &words[length..];
    }
}

/// `words` without the signs and courtesies at their end.
fn trimmed(mut words: &[Word]) -> &[Word] {
    let is_unopened = |words: &[Word]| !words.iter().any(|word| word.is("("));
    loop {
        words = match words {
            [rest @ .., comma, tag] if comma.is(",") && tag.is(TAGS) => rest,
            [rest @ .., smile] if smile.is(")") && is_unopened(rest) => rest,
            [rest @ .., i, think] if i.is("i") && think.is("think guess") => rest,
            [rest @ .., last] if last.is(CLOSERS) => rest,
            [rest @ .., last] if !last.text.contains(char::is_alphanumeric) && !last.is(") ] > \" ' ` %") => rest,
            _ => return words,
        };
    }
}

fn asks(words: &[Word]) -> bool {
    starts_question(words) && !words[0].is("which") || opening(words, "i wonder, wondering, not sure").is_some()
}

/// The first place outside brackets at which a question or a request begins.
fn next_question(words: &[Word]) -> Option<usize> {
    let mut depth = 0_usize;
    (1..words.len()).find(|&at| {
        depth = (depth + usize::from(words[at - 1].is("("))).saturating_sub(usize::from(words[at - 1].is(")")));
        let next = unpadded(&words[at..]);
        let is_conditional = words[0].is("if when");
        let follows_a_pause =
            words[at].is(PAUSES) && (asks(next) || opening(next, REQUESTS).is_some() && !is_conditional);
        depth == 0 && (follows_a_pause || at > 3 && opening(&words[at..], "can we, can you, could we").is_some())
    })
}

/// "Can we not commit it" is "Don't commit it".
fn as_an_order(words: &[Word]) -> Option<Vec<Word>> {
    let rest = &words[opening(words, REQUESTS)?..];
    let rest = &rest[rest.iter().take_while(|word| word.is(SOFTENERS)).count()..];
    Some(match rest {
        [not, rest @ ..] if not.is("not") => {
            let denial = Word { is_spaced: false, ..Word::implied("n't", Tag::Adverb) };
            [&[Word::implied("do", Tag::Base), denial], rest].concat()
        }
        _ => rest.to_vec(),
    })
}
