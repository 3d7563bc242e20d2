//! People's names: those that a model finds in a sentence, and those that are known from any other.

use std::ops::Range;
use std::sync::LazyLock;

use annals_infer::NameChance;
use annals_schemas::Assertion;
use annals_schemas::name::fold;
use foldhash::{HashMap, HashSet};
use regex::Regex;

use crate::english::{is_common, is_english, is_relation, mentions, split, tagged};
use crate::pattern::pattern;

/// The chance from which a word is replaced where it stands. A name that slips through is worse than a word that is lost.
const POSSIBLE: f32 = 0.15;
/// That from which an everyday word in small letters is, and from which any other is replaced in every sentence.
const LIKELY: f32 = 0.5;

static LETTERS: LazyLock<Regex> = pattern!(r"\p{L}[\p{L}\p{M}]*");
static NOT_LATIN: LazyLock<Regex> = pattern!(r"^\P{Latin}");
/// What stands between the parts of one name.
static JOINT: LazyLock<Regex> = pattern!(r"^(?:[ '’-]|\. ?)$");
const NOBODY: [&str; 9] = [Assertion::USER, "assistant", "s", "i", "mr", "mrs", "ms", "dr", "prof"];
const MONTHS: [&str; 4] = ["april", "may", "june", "august"];

/// The words of names, in small letters.
#[derive(Default)]
pub(super) struct Names {
    /// Those that are names in any sentence.
    known: HashSet<String>,
    /// Those that are in one, by that sentence.
    read: HashMap<String, HashSet<String>>,
}

impl Names {
    pub fn know(&mut self, name: &str) {
        self.known.extend(words(name).map(|(_, word)| fold(word)).filter(|word| word.len() > 1 && may_be_a_name(word)));
    }

    pub fn knows(&self, name: &str) -> bool {
        words(name).any(|(_, word)| self.known.contains(&fold(word)))
    }

    /// Takes in what the model says of a sentence, apart from the places that are `taken`.
    pub fn read(&mut self, sentence: &str, chances: &[NameChance], taken: &[Range<usize>]) {
        let tagged = tagged(sentence, 0..sentence.len());
        let introduced = mentions(&tagged, "'s my our his her their").into_iter().filter_map(|mention| mention.name);
        let introduced = Vec::from_iter(introduced.flat_map(|name| &tagged[name]).map(|word| &word.span));
        let (is_readable, mut own) = (is_english(&tagged), HashSet::default());
        for (span, word) in words(sentence).filter(|(span, _)| !taken.iter().any(|it| it.contains(&span.start))) {
            let (lower, is_small) = (fold(word), word.starts_with(char::is_lowercase));
            let chance = chances.iter().find(|token| token.span.start == span.start).map_or(0.0, |token| token.chance);
            let is_everyday = is_small && is_common(&lower);
            let is_introduced = !is_small && introduced.iter().any(|name| name.contains(&span.start));
            // Where the model cannot read, whatever might be a name is one.
            let is_unread = !is_small && (!is_readable || NOT_LATIN.is_match(word));
            if chance >= LIKELY && !is_everyday {
                self.know(word);
            }
            if (chance >= if is_everyday { LIKELY } else { POSSIBLE } || is_introduced || is_unread)
                && may_be_a_name(&lower)
            {
                own.insert(lower);
            }
        }
        self.read.insert(sentence.to_owned(), own);
    }

    /// The names in `text`, which is a `sentence` that has been read, or a part of one.
    pub fn find(&self, text: &str, sentence: &str) -> Vec<Range<usize>> {
        let (own, mut names) = (self.read.get(sentence), Vec::<Range<usize>>::new());
        for (span, word) in words(text) {
            let lower = fold(word);
            // "will" is seldom Will, and "May 2024" never May.
            let is_ordinary = word.starts_with(char::is_lowercase) && is_common(&lower);
            let is_a_month = MONTHS.contains(&&*lower) && text[span.end..].trim_start().starts_with(char::is_numeric);
            if is_a_month
                || !(own.is_some_and(|own| own.contains(&lower)) || self.known.contains(&lower) && !is_ordinary)
            {
                continue;
            }
            match names.last_mut().filter(|name| JOINT.is_match(&text[name.end..span.start])) {
                Some(name) => name.end = span.end,
                None => names.push(span),
            }
        }
        names
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    LETTERS.find_iter(text).map(|word| (word.range(), word.as_str()))
}

/// A title tells no one apart, and nor does "Mum".
fn may_be_a_name(lower: &str) -> bool {
    !NOBODY.contains(&lower) && !split(lower, 0..lower.len()).iter().any(is_relation)
}
