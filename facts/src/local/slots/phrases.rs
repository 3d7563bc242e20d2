//! The stretches of a passage that could be the value of a fact. The model chooses among them.

use std::ops::Range;

use super::patterns::{
    ACTIVITY, ARTICLE, BEFORE_VERB, DEPENDENCE, EXCHANGE, FIRST_PERSON, GLUE, LIGHT_VERB, MEASURE, NAMING, PAST,
    POINTER, SEPARATOR, SLOT, VAGUE, WORD,
};
use crate::ranges::{overlap, span};

const MAX_WORDS: usize = 6;
const MAX_BYTES: usize = 100;

/// A passage, as runs of words that carry meaning. A run's units are its words, except that a name is one unit.
pub(super) struct Phrases<'a> {
    text: &'a str,
    runs: Vec<Vec<Range<usize>>>,
}

impl<'a> Phrases<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut phrases = Self { text, runs: Vec::new() };
        let mut pointed_at = None;
        for word in WORD.find_iter(text) {
            let (lower, before) = (word.as_str().to_lowercase(), &text[..word.start()]);
            let is_titled = is_name(word.as_str())
                && !(before.is_empty() || lower.ends_with("day") || FIRST_PERSON.is_match(word.as_str()));
            let is_glue = GLUE.is_match(&lower)
                || BEFORE_VERB.is_match(before)
                || MEASURE.is_match(&text[word.start()..])
                || (LIGHT_VERB.is_match(&lower) && phrases.spans().all(|run| run.end + 1 != word.start()))
                || (PAST.is_match(&lower) && !ARTICLE.is_match(before));
            let describes = !is_titled && (!is_glue || ["new", "old"].contains(&&*lower));
            if POINTER.is_match(&lower) || (pointed_at == Some(word.start()) && describes) {
                pointed_at = Some(word.end() + 1);
            } else if is_titled || !is_glue {
                phrases.push(word.range(), is_titled);
            }
        }
        phrases
    }

    fn push(&mut self, word: Range<usize>, is_titled: bool) {
        let text = self.text;
        if let Some(run) = self.runs.last_mut()
            && let Some(last) = run.last_mut()
        {
            match &text[last.end..word.start] {
                " " | " of " if is_titled && is_name(&text[last.clone()]) => return last.end = word.end,
                " " => return run.push(word),
                _ => {}
            }
        }
        self.runs.push(vec![word]);
    }

    /// Every value that the passage could name: each run, with or without what may be a verb at either end.
    pub fn candidates(&self) -> Vec<Range<usize>> {
        let mut candidates = Vec::new();
        for run in &self.runs {
            let (before, last) = (&self.text[..run[0].start], run.len() - 1);
            let may_be_a_subject = !FIRST_PERSON.is_match(before);
            let may_start = |first: usize| match first {
                0 => true,
                _ if first == last && is_name(&self.text[run[last].clone()]) => true,
                _ => may_be_a_subject || run.len() > 4 || (first == 1 && !ARTICLE.is_match(before)),
            };
            candidates.extend((0..=last).filter(|&first| may_start(first)).map(|first| span(&run[first..])));
            if may_be_a_subject {
                candidates.extend((1..=last).map(|units| span(&run[..units])));
            }
        }
        let slot_end = SLOT.find(self.text).map_or(0, |slot| slot.end());
        candidates.retain(|value| {
            self.is_short(value) && value.end >= slot_end && !VAGUE.is_match(&self.text[value.clone()])
        });
        candidates
    }

    /// Widens "community" to "helping the community", and "lead" to "team lead": the model tends to answer briefly.
    pub fn completed(&self, value: Range<usize>) -> Range<usize> {
        let activity = ACTIVITY.captures(&self.text[..value.start]).and_then(|found| found.get(1));
        let noun = self.spans().find(|run| run.end == value.end).filter(|run| {
            let first = self.text[run.clone()].split(' ').next().unwrap_or_default();
            !is_name(&self.text[value.clone()])
                && !first.ends_with("ing")
                && FIRST_PERSON.is_match(&self.text[..run.start])
        });
        let start = activity.map(|activity| activity.start()).or(noun.map(|noun| noun.start));
        start.map(|start| start..value.end).filter(|wider| self.is_short(wider)).unwrap_or(value)
    }

    /// The other items of the list that `value` is in.
    pub fn listed_with(&self, value: &Range<usize>) -> Vec<Range<usize>> {
        let runs: Vec<_> = self.spans().collect();
        let mut lists = runs.chunk_by(|a, b| SEPARATOR.is_match(&self.text[a.end..b.start]));
        let Some(list) = lists.find(|list| list.iter().any(|item| overlap(item, value))) else { return Vec::new() };
        // A last item that the clause goes on from is more likely its next verb.
        let ends = |item: &Range<usize>| [",", ".", " and "].iter().any(|end| self.text[item.end..].starts_with(end));
        let is_an_item = |item: &&Range<usize>| {
            !overlap(item, value) && self.is_short(item) && (ends(item) || is_name(&self.text[(*item).clone()]))
        };
        let is_a_list = self.text[span(list)].contains(" and ");
        list.iter().filter(is_an_item).filter(|_| is_a_list).cloned().collect()
    }

    /// Whether the passage reads "`old` for `new`", as in "ditched Ubuntu for Fedora".
    pub fn is_exchange(&self, old: &Range<usize>, new: &Range<usize>) -> bool {
        let is_named = self.text[new.clone()].starts_with(char::is_uppercase);
        is_named && self.text.get(old.end..new.start).is_some_and(|gap| EXCHANGE.is_match(gap))
    }

    /// Whether it reads "from `old` to `new`" or "`new` instead of `old`", of names.
    pub fn is_change(&self, old: &Range<usize>, new: &Range<usize>) -> bool {
        let gap = |first: &Range<usize>, second: &Range<usize>| self.text.get(first.end..second.start);
        let is_from_to = self.text[..old.start].ends_with("from ") && gap(old, new) == Some(" to ");
        let is_named = [old, new].iter().any(|&value| self.text[value.clone()].contains(char::is_uppercase));
        is_named && (is_from_to || matches!(gap(new, old), Some(" instead of " | " from " | ", not ")))
    }

    /// Whether `value` only describes the run before it.
    pub fn is_dependent(&self, value: &Range<usize>) -> bool {
        let before = self.spans().take_while(|run| run.end < value.start).last();
        let is_an_activity = || ACTIVITY.is_match(&self.text[..value.start]);
        before.is_some_and(|run| DEPENDENCE.is_match(&self.text[run.end..value.start])) && !is_an_activity()
    }

    /// A value with its article, as it reads in a sentence.
    pub fn with_article(&self, value: &Range<usize>) -> &'a str {
        &self.text[ARTICLE.find(&self.text[..value.start]).map_or(value.start, |article| article.start())..value.end]
    }

    /// "Cat" or "Miso" as "cat called Miso", so that news of either finds the fact.
    pub fn with_name(&self, value: &Range<usize>) -> Range<usize> {
        let naming = NAMING.find_iter(self.text).map(|naming| naming.range()).find(|naming| overlap(naming, value));
        let named = naming.map(|naming| naming.start.min(value.start)..naming.end.max(value.end));
        named.filter(|named| self.is_short(named)).unwrap_or(value.clone())
    }

    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.iter().map(|run| span(run))
    }

    fn is_short(&self, value: &Range<usize>) -> bool {
        value.len() <= MAX_BYTES && self.text[value.clone()].split(' ').count() <= MAX_WORDS
    }
}

fn is_name(words: &str) -> bool {
    words.contains(|c: char| c.is_uppercase() || c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn words(text: &str, spans: Vec<Range<usize>>) -> Vec<&str> {
        spans.into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn candidates_are_whole_names_and_nouns() {
        for (text, expected) in [
            ("I strictly use Pydantic v2.", &["Pydantic v2"][..]),
            ("I switched from C++ to .NET last week.", &["C++", ".NET"]),
            ("I study at the University of São Paulo.", &["University of São Paulo"]),
            ("My laptop is a ThinkPad X1.", &["ThinkPad X1"]),
            ("I love that second plan.", &[]),
        ] {
            assert_eq!(words(text, Phrases::of(text).candidates()), expected);
        }
    }

    #[test]
    fn a_list_has_an_and() {
        let others = |text| words(text, Phrases::of(text).listed_with(&(8..12)));
        assert_eq!(others("I speak Thai, Dutch and some Urdu."), ["Dutch", "Urdu"]);
        assert_eq!(others("I speak Thai, honest."), [""; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_value_is_a_piece_of_the_text(text in "(I|my|the|is|love|helping|cat|called|Zoë|İ|of|and|[ ,.'&7]| ){0,30}") {
            let phrases = Phrases::of(&text);
            for value in phrases.candidates() {
                let wider = [phrases.completed(value.clone()), phrases.with_name(&value)];
                for span in phrases.listed_with(&value).into_iter().chain(wider) {
                    prop_assert!(text.get(span.clone()).is_some_and(|words| phrases.with_article(&span).ends_with(words)));
                }
            }
        }
    }
}
