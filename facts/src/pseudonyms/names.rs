//! People's names: those that a model finds in a sentence, and those that are known from any other.

use std::ops::Range;
use std::sync::LazyLock;

use annals_infer::NameChance;
use annals_schemas::Assertion;
use annals_schemas::name::fold;
use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::cues;
use crate::english::{Tag, is_a_common_name, is_english, is_plain_word, is_relation, mentions, split, tagged};
use crate::pattern::pattern;

/// The chance from which a word is replaced where it stands. A name that slips through is worse than a word that is lost.
const POSSIBLE: f32 = 0.15;
/// That from which an everyday word in small letters is, and from which any other is replaced in every sentence.
const LIKELY: f32 = 0.5;

static LETTERS: LazyLock<Regex> = pattern!(r"\p{L}[\p{L}\p{M}]*");
static NOT_LATIN: LazyLock<Regex> = pattern!(r"^\P{Latin}");
/// What stands between the parts of one name.
static JOINT: LazyLock<Regex> = pattern!(r"^(?:[ '’-]|\. ?)$");
/// Those at the end of a text. "A" and "I" are words, unless they have a full stop.
static INITIALS: LazyLock<Regex> = pattern!(r"\b(?:\p{Lu}\. ?|[\p{Lu}--AI] )+$");
const NOBODY: [&str; 10] = [Assertion::USER, "assistant", "others", "s", "i", "mr", "mrs", "ms", "dr", "prof"];
/// The words in small letters that a name with capitals may have.
const PARTICLES: &str = "al bin binti da de del della den der di dos du el ibn la le van von";
const MONTHS: [&str; 4] = ["april", "may", "june", "august"];

/// The words of names, in small letters.
#[derive(Default)]
pub(super) struct Names {
    /// Those that are names in any sentence.
    known: HashSet<String>,
    /// Those that are so by the model's word alone.
    likely: HashSet<String>,
    /// Those that are in one, by that sentence.
    read: HashMap<String, HashSet<String>>,
    /// The words of illnesses and medicines, of which the model is not believed.
    medical: HashSet<String>,
}

impl Names {
    pub fn know(&mut self, name: &str) {
        self.known.extend(words_of_name(name));
    }

    pub fn know_medical(&mut self, term: &str) {
        self.medical.extend(words_of_name(term).filter(|word| !is_a_common_name(word)));
    }

    pub fn knows(&self, name: &str) -> bool {
        words_of_name(name).any(|word| self.known.contains(&word) || self.likely.contains(&word))
    }

    /// Takes in what the model says of a sentence, apart from the places that are `taken`.
    pub fn read(&mut self, sentence: &str, chances: &[NameChance], taken: &[Range<usize>]) {
        let tagged = tagged(sentence, 0..sentence.len());
        let introduced = mentions(&tagged, "'s my our his her their").into_iter().filter_map(|mention| mention.name);
        let introduced = Vec::from_iter(introduced.flat_map(|name| &tagged[name]).map(|word| word.span.clone()));
        let (cued, medical) = (Vec::from_iter(cues::people(sentence)), Vec::from_iter(cues::medical_terms(sentence)));
        let is_readable = is_english(&tagged) && !tagged.iter().any(|word| cues::is_foreign(&word.lower));
        let (mut own, mut last_name) = (HashSet::default(), None::<Range<usize>>);
        for (span, word) in words(sentence).filter(|(span, _)| !is_in(taken, span) && !is_in(&medical, span)) {
            let (lower, is_small) = (fold(word), word.starts_with(char::is_lowercase));
            let is_everyday = is_small && is_plain_word(&lower);
            let tag = tagged.iter().find(|it| it.span.contains(&span.start)).map(|it| it.tag);
            // The model runs on from a name into its verb, as in "Tim bets".
            let follows_a_name = last_name.take().is_some_and(|name| name.end + 1 == span.start);
            if follows_a_name && is_small && !is_particle(word) && (is_everyday || tag.is_some_and(Tag::is_verb)) {
                continue;
            }
            let token = chances.iter().find(|token| token.span.start == span.start);
            let chance = token.filter(|_| !self.medical.contains(&lower)).map_or(0.0, |token| token.chance);
            if chance >= LIKELY && !is_everyday {
                self.likely.extend(words_of_name(word));
            }
            let is_introduced = is_in(&introduced, &span) && !is_everyday
                || is_in(&cued, &span) && (span.start > 0 && tag != Some(Tag::Pronoun) || tag == Some(Tag::Name));
            // Where the model cannot read, whatever might be a name is one.
            let is_unread = !is_small && (!is_readable || NOT_LATIN.is_match(word));
            if (chance >= if is_everyday { LIKELY } else { POSSIBLE } || is_introduced || is_unread)
                && may_be_a_name(&lower)
            {
                own.insert(lower);
                last_name = (!is_small).then_some(span);
            }
        }
        self.read.insert(sentence.to_owned(), own);
    }

    /// The names in `text`, which is a `sentence` that has been read, or a part of one.
    pub fn find(&self, text: &str, sentence: &str) -> Vec<Range<usize>> {
        let (own, mut names) = (self.read.get(sentence), Vec::<Range<usize>>::new());
        let medical = Vec::from_iter(cues::medical_terms(text));
        for (span, word) in words(text) {
            let lower = fold(word);
            let is_known = self.known.contains(&lower) || self.likely.contains(&lower) && !is_in(&medical, &span);
            // "will" is seldom Will, and "May 2024" never May.
            let is_ordinary = word.starts_with(char::is_lowercase) && is_plain_word(&lower);
            let is_a_month = MONTHS.contains(&&*lower) && text[span.end..].trim_start().starts_with(char::is_numeric);
            if is_a_month || !(own.is_some_and(|own| own.contains(&lower)) || is_known && !is_ordinary) {
                continue;
            }
            match names
                .last_mut()
                .filter(|name| continues(&text[name.start..name.end], &text[name.end..span.start], word))
            {
                Some(name) => name.end = span.end,
                None => names.push(INITIALS.find(&text[..span.start]).map_or(span.start, |it| it.start())..span.end),
            }
        }
        names
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    LETTERS.find_iter(text).map(|word| (word.range(), word.as_str()))
}

fn words_of_name(name: &str) -> impl Iterator<Item = String> {
    words(name).map(|(_, word)| fold(word)).filter(|word| word.len() > 1 && may_be_a_name(word))
}

fn is_in(places: &[Range<usize>], word: &Range<usize>) -> bool {
    places.iter().any(|place| place.contains(&word.start))
}

/// Whether a word is more of the name before it. If it were wrongly taken so, that person would have a second pseudonym.
fn continues(name: &str, joint: &str, word: &str) -> bool {
    let is_small = |word: &str| word.starts_with(char::is_lowercase);
    let is_alike =
        is_small(name) == is_small(word) || is_particle(word) || name.rsplit(' ').next().is_some_and(is_particle);
    JOINT.is_match(joint) && (joint != " " || is_alike && name != word)
}

fn is_particle(word: &str) -> bool {
    PARTICLES.split(' ').any(|particle| particle == word)
}

/// A title tells no one apart, and nor does "Mum".
fn may_be_a_name(lower: &str) -> bool {
    !NOBODY.contains(&lower) && !cues::is_foreign(lower) && !split(lower, 0..lower.len()).iter().any(is_relation)
}
