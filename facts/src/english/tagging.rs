//! A sentence as tagged words: what the tagger says, and what is put right afterwards.

use std::ops::Range;

use super::tagger;
use super::words::{COMMON, Tag, Word, split};

const IRREGULAR: &str = "met left got bought sold quit built made lost won sent paid found told put set cut led ran";
const MAX_TITLE_WORDS: usize = 14;

/// The words of a sentence in `text`, with their parts of speech. A title in quotation marks is one name.
pub(crate) fn tagged(text: &str, sentence: Range<usize>) -> Vec<Word> {
    let mut words = split(text, sentence);
    tagger::tag(tagger::WEIGHTS, &mut words);
    mend_tags(&mut words);
    let mut at = 0;
    while at < words.len() {
        if let Some(length) = quoted_length(&words[at..]) {
            let span = words[at].span.start..words[at + length - 1].span.end;
            let title =
                Word { span: span.clone(), is_spaced: words[at].is_spaced, ..Word::implied(&text[span], Tag::Name) };
            words.splice(at..at + length, [title]);
        }
        at += 1;
    }
    words
}

/// Puts right what the tagger's lessons had too little of: "and joined Hooli", a rare name, "Oliver's hilarious".
fn mend_tags(words: &mut [Word]) {
    for at in 0..words.len() {
        let (word, rest) = (&words[at], &words[at + 1..]);
        let is_unknown = word.text.starts_with(char::is_uppercase) && !COMMON.contains(&*word.lower);
        let owns_something =
            rest.iter().find(|it| it.tag != Tag::Adverb).is_some_and(|next| next.tag != Tag::Determiner)
                && rest
                    .iter()
                    .find(|it| {
                        !matches!(it.tag, Tag::Adjective | Tag::Adverb | Tag::Number | Tag::Participle | Tag::Gerund)
                    })
                    .is_some_and(|it| it.tag.is_noun());
        let is_first_verb = !words[..at].iter().any(|it| it.tag.is_verb() || it.tag == Tag::Preposition);
        let is_a_second_verb = word.lower.ends_with("ed")
            && words[..at].last().is_some_and(|it| it.is("and"))
            && words[..at].iter().rfind(|it| it.tag.is_verb()).is_some_and(|it| it.tag == Tag::Past)
            && rest.first().is_some_and(|it| matches!(it.tag, Tag::Name | Tag::Determiner | Tag::Possessive));
        let is_the_only_verb = at > 0
            && words[..at].iter().all(|it| it.tag == Tag::Name)
            && rest
                .first()
                .is_some_and(|it| it.tag.is_nominal() && !matches!(it.tag, Tag::Noun | Tag::Plural | Tag::Number))
            && rest.iter().all(|it| !it.tag.is_finite());
        match word.tag {
            Tag::Plural if is_the_only_verb => words[at].tag = Tag::Third,
            Tag::Participle | Tag::Noun if is_the_only_verb && (word.lower.ends_with("ed") || word.is(IRREGULAR)) => {
                words[at].tag = Tag::Past
            }
            Tag::Adjective | Tag::Participle if is_a_second_verb => words[at].tag = Tag::Past,
            Tag::Noun if is_unknown => words[at].tag = Tag::Name,
            Tag::Genitive
                if word.is("'s")
                    && !owns_something
                    && is_first_verb
                    && !rest.first().is_none_or(|it| it.tag.is_finite() || it.tag == Tag::Sign) =>
            {
                words[at].tag = Tag::Third
            }
            _ => {}
        }
    }
}

/// How many of the first words are a quotation, with its marks.
fn quoted_length(words: &[Word]) -> Option<usize> {
    let closing = match &*words[0].text {
        "\"" | "“" => ["\"", "”"],
        "'" | "‘" if words[0].is_spaced => ["'", "’"],
        _ => return None,
    };
    words[1..].iter().take(MAX_TITLE_WORDS).position(|word| closing.contains(&&*word.text)).map(|inner| inner + 2)
}
