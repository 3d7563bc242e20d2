//! What two facts' texts have that can be compared.

use std::collections::BTreeSet;

use annals_schemas::phrase::{WEEKDAYS, is_month};

use crate::Pair;
use crate::english::grammar::subject_and_verb;
use crate::english::{Tag, Word, content_stems, ordinal, stem, tagged};

/// A figure is known by this many telling words on either side.
const SETTING_WORDS: usize = 3;

pub(in crate::local) struct Parts {
    pub words: Vec<Word>,
    /// Without figures and the subject.
    pub stems: BTreeSet<String>,
    pub figures: Vec<Figure>,
    pub dates: BTreeSet<String>,
    pub names: BTreeSet<String>,
}

pub(in crate::local) struct Figure {
    /// "Fifth" and "five" are `5`.
    pub quantity: String,
    /// The stem of what it counts, if that follows it.
    pub counted: Option<String>,
    /// The stems between it and that, as in "five tomato plants".
    describing: Vec<String>,
    /// Whether it is a plain number before a noun, and so no label.
    pub is_a_measure: bool,
    /// The stems around it.
    pub setting: BTreeSet<String>,
}

impl Parts {
    /// The earlier fact's, and the later's.
    pub fn of_pair(pair: &Pair) -> [Self; 2] {
        pair.texts.each_ref().map(|text| Self::of(text))
    }

    fn of(text: &str) -> Self {
        let words = tagged(text, 0..text.len());
        let lower =
            |keeps: &dyn Fn(&Word) -> bool| words.iter().filter(|it| keeps(it)).map(|it| stem(&it.lower)).collect();
        let names = lower(&|word| word.tag == Tag::Name && !is_a_date(word) && word.span.start > 0);
        let mut stems: BTreeSet<_> =
            content_stems(text).into_iter().filter(|it| !it.contains(char::is_numeric)).collect();
        words.first().map(|subject| stems.remove(&stem(&subject.lower)));
        let figures = (0..words.len()).filter_map(|at| Figure::at(&words, at)).collect();
        Self { stems, figures, dates: lower(&is_a_date), names, words }
    }

    pub fn quantities(&self) -> BTreeSet<String> {
        self.figures.iter().map(|figure| figure.quantity.clone()).collect()
    }

    pub fn is_denied(&self) -> bool {
        self.stems.contains("not")
    }

    /// The first verb that has a meaning of its own.
    pub fn verb(&self) -> Option<String> {
        let mut verbs = self.words.iter().filter(|word| word.tag.is_verb());
        verbs
            .clone()
            .find_map(|verb| content_stems(&verb.lower).pop())
            .or_else(|| verbs.next().map(|it| it.lower.clone()))
    }

    /// Each noun, with a word that describes it. "The left earbud" and "the right earbud" are two things.
    pub fn phrases(&self) -> BTreeSet<(String, String)> {
        let pairs =
            self.words.array_windows().filter(|[a, b]| (a.tag.is_noun() || a.tag == Tag::Adjective) && b.tag.is_noun());
        pairs.map(|[describing, noun]| (stem(&noun.lower), stem(&describing.lower))).collect()
    }

    /// The last word of the subject.
    pub fn subject(&self) -> Option<&Word> {
        subject_and_verb(&self.words).map(|(subject, _)| &self.words[subject.end - 1])
    }

    pub fn has_subject_of(&self, other: &Self) -> bool {
        self.subject().map(|it| &it.lower) == other.subject().map(|it| &it.lower)
    }

    pub fn first_noun(&self) -> Option<String> {
        self.words.iter().skip(1).find(|word| word.tag.is_noun()).map(|word| stem(&word.lower))
    }
}

impl Figure {
    fn at(words: &[Word], at: usize) -> Option<Self> {
        let word = &words[at];
        let quantity = match &*word.lower {
            _ if is_a_date(word) => return None,
            "one" if words.get(at + 1).is_none_or(|next| !next.tag.is_nominal()) => return None,
            "once" => "1".to_owned(),
            "twice" => "2".to_owned(),
            lower if let Some(number) = ordinal(lower) => number.to_string(),
            lower if word.tag == Tag::Number => stem(lower),
            lower if lower.contains(char::is_numeric) && word.tag != Tag::Name => lower.to_owned(),
            _ => return None,
        };
        let nouns = words[at + 1..].iter().take(4).skip_while(|it| !it.tag.is_noun()).take_while(|it| it.tag.is_noun());
        let telling = |word: &Word| content_stems(&word.lower).pop();
        let before = words[..at].iter().skip(1).rev().filter_map(telling).take(SETTING_WORDS);
        let setting = before.chain(words[at + 1..].iter().filter_map(telling).take(SETTING_WORDS)).collect();
        let mut describing: Vec<_> = nouns.map(|noun| stem(&noun.lower)).collect();
        // The 9 of "Android 9" counts nothing, and is a figure of that name's.
        let named =
            words[1..at.max(1)].last().filter(|it| it.tag == Tag::Name && !is_a_date(it)).map(|it| stem(&it.lower));
        let is_a_measure = !describing.is_empty()
            && !words[..at].last().is_some_and(|it| it.tag.is_noun())
            && quantity.parse::<f64>().is_ok();
        Some(Self { quantity, is_a_measure, counted: describing.pop().or(named), describing, setting })
    }

    /// Whether it counts a sort of thing that `other` does not mention.
    pub fn is_narrower_than(&self, other: &Parts) -> bool {
        self.describing.iter().any(|stem| !other.stems.contains(stem))
    }

    pub fn value(&self) -> Option<f64> {
        self.quantity.replace([',', '$', '£', '€', '%'], "").parse().ok()
    }
}

fn is_a_date(word: &Word) -> bool {
    let is_a_year =
        word.lower.get(..4).and_then(|it| it.parse().ok()).is_some_and(|it: u16| (1990..2100).contains(&it));
    is_a_year || is_month(&word.lower) && word.tag == Tag::Name || WEEKDAYS.contains(&word.lower.trim_end_matches('s'))
}
