//! Text as words, each with its part of speech.

use std::ops::Range;
use std::sync::LazyLock;

use annals_schemas::name::fold;
use annals_schemas::phrase::NUMBERS;
use foldhash::HashSet;
use regex::Regex;

use crate::pattern::pattern;

/// A pattern for the words whose full stop ends no sentence.
macro_rules! abbreviation {
    () => {
        r"st|dr|mr|mrs|ms|mt|prof|ul|av|avda|jl|blk|vs|approx|e\.g|i\.e"
    };
}
pub(crate) use abbreviation;

/// A link, inline code, an abbreviation, a number or a word with all that hangs together in it, or one other sign.
static TOKEN: LazyLock<Regex> = pattern!(
    r"https?://\S*[\w/]|`[^`\n]+`|(?i:\b(?:",
    abbreviation!(),
    r"|[ap]\.m|u\.s))\.",
    r"|[$£€]?\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\B[$£€#@+./~-]{1,2}\w+(?:[-./:@&+'’]\w+)*|\w+(?:[-./:@&+'’]\w+)*[+#%]*|--|\S",
);
pub(super) static COMMON: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("common_words.txt").lines().collect());

/// Small words of other languages that are written as English is.
const FOREIGN: &str = "de la el en y que los las un una es mi yo soy tengo con por para del al se lo le les des une et je \
    est du au mon ma suis ich und der das ist bin habe mein meine ein eine nicht mit wir sind zu von auf di il che \
    sono ho mio mia eu sou em meu minha um uma na ik een het mijn ben heb jag och har jeg og er jestem mam nie w \
    saya dan ve bir";
const CLITICS: [&str; 7] = ["n't", "'m", "'ve", "'re", "'ll", "'d", "'s"];
/// Contractions as people type them without an apostrophe.
const UNMARKED: &str =
    "im ive dont cant wont didnt doesnt isnt arent wasnt havent hasnt shes hes thats theyre weve youre";
/// Words that carry no meaning of their own.
static SMALL: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let words = "a an the and or but so of to in on at for with by from as is are am was were be been being it its his her \
        their my your our he she they i you we me us him them that this these those has have had having do does did \
        about into will would just really very also too now which who there some up out around because when while if than";
    words.split(' ').collect()
});

/// A part of speech, after the Penn Treebank's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it, or a comment does")]
pub enum Tag {
    Noun,
    Plural,
    Name,
    Pronoun,
    /// "My".
    Possessive,
    /// The "'s" of "Ana's".
    Genitive,
    Determiner,
    Adjective,
    Adverb,
    Number,
    Preposition,
    /// The "to" of an infinitive.
    To,
    Conjunction,
    Modal,
    /// An infinitive or an order.
    Base,
    Present,
    /// The present's third person singular.
    Third,
    Past,
    Participle,
    Gerund,
    /// "Which", "how".
    Wh,
    Interjection,
    /// The "there" of "there is".
    There,
    /// Punctuation, and whatever else is no word.
    Sign,
}

impl Tag {
    /// Every tag, in the order of the tagger's weights.
    #[rustfmt::skip]
    pub const ALL: [Self; 24] = [
        Self::Noun, Self::Plural, Self::Name, Self::Pronoun, Self::Possessive, Self::Genitive, Self::Determiner,
        Self::Adjective, Self::Adverb, Self::Number, Self::Preposition, Self::To, Self::Conjunction, Self::Modal,
        Self::Base, Self::Present, Self::Third, Self::Past, Self::Participle, Self::Gerund, Self::Wh,
        Self::Interjection, Self::There, Self::Sign,
    ];

    /// Whether it is a verb that can head a statement.
    pub(crate) fn is_finite(self) -> bool {
        matches!(self, Self::Modal | Self::Present | Self::Third | Self::Past)
    }

    /// Whether it is any form of a verb.
    pub fn is_verb(self) -> bool {
        self.is_finite() || matches!(self, Self::Base | Self::Participle | Self::Gerund)
    }

    pub(crate) fn is_noun(self) -> bool {
        matches!(self, Self::Noun | Self::Plural | Self::Name)
    }

    /// Whether it can be part of a plain noun phrase.
    pub(crate) fn is_nominal(self) -> bool {
        self.is_noun()
            || matches!(self, Self::Possessive | Self::Genitive | Self::Determiner | Self::Adjective | Self::Number)
    }
}

/// A word or a sign. "Don't" is two.
#[derive(Debug, Clone)]
pub struct Word {
    /// As it was written.
    pub text: String,
    /// In lower case, with a plain apostrophe wherever one belongs.
    pub lower: String,
    /// Its place in the message; empty if the speaker left it to be understood.
    pub span: Range<usize>,
    /// Its part of speech.
    pub tag: Tag,
    /// Whether a space comes before it.
    pub is_spaced: bool,
}

impl Word {
    /// A word that was not said, though it was meant.
    pub(crate) fn implied(text: &str, tag: Tag) -> Self {
        Self { text: text.into(), lower: fold(text), span: 0..0, tag, is_spaced: true }
    }

    pub(crate) fn is_implied(&self) -> bool {
        self.span.is_empty()
    }

    /// Whether it is one of these words, which are in lower case with spaces between.
    pub(crate) fn is(&self, list: &str) -> bool {
        is_among(list, &self.lower)
    }
}

fn is_among(list: &str, word: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|it| it == word)
}

/// The words of a part of `text`, as yet all tagged as nouns.
pub fn split(text: &str, part: Range<usize>) -> Vec<Word> {
    let mut words = Vec::new();
    for token in TOKEN.find_iter(&text[part.clone()]) {
        let (span, lower) = (part.start + token.start()..part.start + token.end(), fold(token.as_str()));
        let mut push = |span: Range<usize>, lower: &str| {
            let is_spaced = span.start == 0 || text[..span.start].ends_with(char::is_whitespace);
            words.push(Word { text: text[span.clone()].into(), lower: lower.into(), span, tag: Tag::Noun, is_spaced });
        };
        let is_unmarked = is_among(UNMARKED, &lower);
        let ending = |clitic: &str| if is_unmarked { clitic.replace('\'', "") } else { clitic.to_owned() };
        let clitic = CLITICS.into_iter().find_map(|it| Some((it, lower.strip_suffix(&ending(it))?)));
        match clitic.filter(|(_, base)| !base.is_empty()) {
            Some((clitic, base)) => {
                let bytes: usize = token.as_str().chars().rev().take(ending(clitic).len()).map(char::len_utf8).sum();
                push(span.start..span.end - bytes, base);
                push(span.end - bytes..span.end, clitic);
            }
            None => push(span, &lower),
        }
    }
    words
}

/// Words that were not said, though they were meant.
pub(crate) fn implied<'a>(words: impl IntoIterator<Item = &'a Word>) -> Vec<Word> {
    let copy = |(at, word): (usize, &Word)| Word { span: 0..0, is_spaced: word.is_spaced || at == 0, ..word.clone() };
    words.into_iter().enumerate().map(copy).collect()
}

/// Words as text again.
pub(crate) fn joined<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let mut text = String::new();
    for word in words {
        if word.is_spaced && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&word.text);
    }
    text
}

/// Whether a word in small letters is among the several thousand that English uses most.
pub fn is_common(word: &str) -> bool {
    COMMON.contains(word) && !FOREIGN.split(' ').any(|foreign| foreign == word)
}

/// False if a sentence's plain words are mostly unknown, and not as jargon is. Names, figures and code say nothing.
pub(crate) fn is_english(words: &[Word]) -> bool {
    let is_plain = |(at, word): &(usize, &Word)| {
        word.text.chars().all(|c| c.is_alphabetic() || !c.is_ascii())
            && word.text.starts_with(char::is_alphabetic)
            && (*at == 0 || !word.text.starts_with(|c: char| c.is_ascii_uppercase()))
    };
    let plain = words.iter().enumerate().filter(is_plain).map(|(_, word)| word);
    let (known, unknown): (Vec<_>, Vec<_>) = plain.partition(|word| COMMON.contains(&*word.lower) && !word.is(FOREIGN));
    let is_marked = unknown.iter().any(|word| word.is(FOREIGN) || !word.text.is_ascii());
    // Scripts without spaces have a whole phrase in one word.
    let is_a_phrase = |word: &&Word| word.text.chars().filter(|c| c.len_utf8() > 2).count() > 3;
    let is_foreign =
        if is_marked { unknown.len() > known.len() && words.len() > 1 } else { unknown.len() > 2 * known.len() + 3 };
    !(is_foreign || known.len() <= unknown.len() && unknown.iter().any(is_a_phrase))
}

/// The number of "third" or "21st". "First" and "second" mostly count nothing.
pub(crate) fn ordinal(word: &str) -> Option<usize> {
    let named =
        "third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split(' ').position(|it| it == word);
    named
        .map(|index| index + 3)
        .or_else(|| ["st", "nd", "rd", "th"].iter().find_map(|it| word.strip_suffix(it)?.parse().ok()))
}

/// What the forms of one word have in common, roughly. A small number is its figures.
pub fn stem(word: &str) -> String {
    if let Some(index) = NUMBERS.iter().position(|&number| number == word) {
        return (index + 1).to_string();
    }
    let bare = |ending| word.strip_suffix(ending).filter(|rest| rest.len() > 2 && !rest.ends_with(char::is_numeric));
    let word = ["ing", "ied", "ies", "ed", "es", "s", "e", "y"].into_iter().find_map(bare).unwrap_or(word);
    match word.as_bytes() {
        [.., _, a, b] if a == b && a.is_ascii_alphabetic() => word[..word.len() - 1].to_owned(),
        _ => word.to_owned(),
    }
}

/// The stems of the words in `text` that carry meaning, in order. Every denial is "not".
pub fn content_stems(text: &str) -> Vec<String> {
    let text = fold(text);
    let pieces =
        text.split_whitespace().flat_map(|run| run.split(move |c| c == '-' && !run.starts_with(char::is_numeric)));
    let words = pieces.map(|piece| piece.trim_matches(|c: char| !c.is_alphanumeric())).map(|word| {
        match word.split_once('\'') {
            _ if word.ends_with("n't") || ["never", "no", "cannot"].contains(&word) => "not",
            Some((base, clitic)) if clitic.len() <= 2 => base,
            _ => word,
        }
    });
    words.filter(|word| !word.is_empty() && !SMALL.contains(word)).map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lower(text: &str) -> String {
        split(text, 0..text.len()).into_iter().map(|word| word.lower).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn contractions_are_two_words_however_they_are_typed() {
        assert_eq!(lower("I’ve said im sure, Dont ask"), "i|'ve|said|i|'m|sure|,|do|n't|ask");
    }

    #[test]
    fn what_hangs_together_is_one_word() {
        assert_eq!(lower("Dr. Oz paid $1,200.50 for C++ and .NET."), "dr.|oz|paid|$1,200.50|for|c++|and|.net|.");
        assert_eq!(lower("mail a.b@c.test on #55-1092 at 9:30"), "mail|a.b@c.test|on|#55-1092|at|9:30");
    }

    #[test]
    fn other_languages_are_told_from_terse_english() {
        let english = |text: &str| is_english(&split(text, 0..text.len()));
        for text in ["Vivo en Madrid", "Ich wohne jetzt in Berlin", "我住在北京", "Я живу в Казани"] {
            assert!(!english(text), "{text}");
        }
        for text in ["allergic to penicillin", "new address 4 Quay Street", "Ahmed Okafor", "use pnpm"] {
            assert!(english(text), "{text}");
        }
    }

    #[test]
    fn forms_of_a_word_share_a_stem() {
        assert_eq!(content_stems("I've tried three running shoes"), content_stems("tried 3 run shoe"));
    }
}
