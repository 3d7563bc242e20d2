//! The part of a long text that matches a query.

use std::fmt;
use std::ops::Range;

use foldhash::HashMap;

use super::intent::Term;
use crate::projection::keyword::analysis;

/// What terms count for, over and above their rarity, inside the part that is nearest in meaning.
const FOCUS_BONUS: f32 = 1.5;

/// An excerpt of an episode's text. It displays with an ellipsis wherever it was cut.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passage<'a> {
    /// The excerpt.
    pub text: &'a str,
    /// The bytes of `text` that match the query: in order, and apart.
    pub highlights: Vec<Range<usize>>,
    /// Whether the episode has text before it.
    pub is_cut_before: bool,
    /// Whether the episode has text after it.
    pub is_cut_after: bool,
}

impl fmt::Display for Passage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ellipsis = |is_cut| if is_cut { "…" } else { "" };
        write!(f, "{}{}{}", ellipsis(self.is_cut_before), self.text, ellipsis(self.is_cut_after))
    }
}

/// A query's terms, each with its place among them and its rarity.
#[derive(Debug, Default)]
pub(super) struct Sought {
    terms: HashMap<String, (usize, f32)>,
    /// Those that match the start of a word.
    stems: Vec<String>,
    /// Of all the terms together.
    rarity: f32,
}

struct Found {
    span: Range<usize>,
    term: usize,
    rarity: f32,
}

impl Sought {
    pub fn new(terms: &[Term], rarities: &[f32]) -> Self {
        let stems = terms.iter().filter(|term| term.is_a_stem).map(|term| term.text.clone()).collect();
        Self {
            terms: terms.iter().map(|term| term.text.clone()).zip(rarities.iter().copied().enumerate()).collect(),
            stems,
            rarity: rarities.iter().sum(),
        }
    }

    /// Which of the terms a text's `term` matches, and that one's share of their rarity.
    pub fn share(&self, term: &str) -> Option<(usize, f32)> {
        self.matched_by(term).map(|(index, rarity)| (index, rarity / self.rarity))
    }

    fn matched_by(&self, term: &str) -> Option<(usize, f32)> {
        self.terms.get(self.stems.iter().find(|stem| term.starts_with(*stem)).map_or(term, String::as_str)).copied()
    }

    /// The stretch of `text` that holds the most telling terms or, if it holds none, the start of `focus`.
    pub fn passage<'a>(&self, text: &'a str, focus: Range<usize>, max_bytes: usize) -> Passage<'a> {
        let found = self.find(text);
        // A quarter of the room is kept for the words around the matches.
        let core = self.densest(&found, &focus, max_bytes - max_bytes / 4);
        let focus = text.floor_char_boundary(focus.start)..focus.start.saturating_add(max_bytes).min(text.len());
        let Range { start, end } = widen(text, core.unwrap_or(focus), max_bytes);

        let mut highlights: Vec<Range<usize>> = Vec::new();
        for Found { span, .. } in found.iter().filter(|found| start <= found.span.start && found.span.end <= end) {
            match highlights.last_mut() {
                Some(last) if span.start - start <= last.end => last.end = last.end.max(span.end - start),
                _ => highlights.push(span.start - start..span.end - start),
            }
        }
        let has_text = |part: &str| !part.trim().is_empty();
        let (is_cut_before, is_cut_after) = (has_text(&text[..start]), has_text(&text[end..]));
        Passage { text: &text[start..end], highlights, is_cut_before, is_cut_after }
    }

    fn find(&self, text: &str) -> Vec<Found> {
        let mut found = Vec::new();
        if !self.terms.is_empty() {
            analysis::tokens(text, &mut |token| {
                found.extend(self.matched_by(token.term).map(|(term, rarity)| Found {
                    span: token.span,
                    term,
                    rarity,
                }));
            });
        }
        found.sort_by_key(|found| found.span.start);
        found
    }

    /// The first stretch of at most `room` bytes whose distinct terms are worth most.
    fn densest(&self, found: &[Found], focus: &Range<usize>, room: usize) -> Option<Range<usize>> {
        let (mut counts, mut worth, mut first) = (vec![0_u32; self.terms.len()], 0.0, 0);
        let mut best: Option<(f32, Range<usize>)> = None;
        for (index, last) in found.iter().enumerate() {
            counts[last.term] += 1;
            worth += if counts[last.term] == 1 { last.rarity } else { 0.0 };
            while first < index && last.span.end - found[first].span.start > room {
                counts[found[first].term] -= 1;
                worth -= if counts[found[first].term] == 0 { found[first].rarity } else { 0.0 };
                first += 1;
            }
            let worth = worth * if focus.contains(&last.span.start) { FOCUS_BONUS } else { 1.0 };
            // The margin keeps rounding in the running sum from preferring a later equal.
            if best.as_ref().is_none_or(|(best, _)| worth > best * 1.001) {
                best = Some((worth, found[first].span.start..last.span.end));
            }
        }
        best.map(|(_, span)| span)
    }
}

/// At most `max_bytes` around `core`, from the start of a sentence or word to the end of a word where that can be.
fn widen(text: &str, core: Range<usize>, max_bytes: usize) -> Range<usize> {
    let spare = max_bytes.saturating_sub(core.len());
    let earliest = core.start.saturating_sub(spare / 3).min(text.len().saturating_sub(max_bytes));
    let mut start = text.ceil_char_boundary(earliest);
    if start > 0 {
        let lead = &text[start..core.start];
        let sentence = ["\n", ". ", "? ", "! ", "。"].iter().filter_map(|end| Some(lead.find(end)? + end.len())).min();
        start += sentence.or_else(|| lead.find(' ')).unwrap_or(0);
    }
    let mut end = text.floor_char_boundary(start.saturating_add(max_bytes));
    if end < text.len() {
        let half_way = text.floor_char_boundary(start.midpoint(end));
        let kept = if spare > 0 { text.floor_char_boundary(core.end).clamp(half_way, end) } else { half_way };
        end = text[kept..end].rfind(char::is_whitespace).map_or(end, |space| kept + space);
    }
    let start = end - text[start..end].trim_start().len();
    start..start + text[start..end].trim_end().len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sought(query: &str) -> Sought {
        let mut terms = std::collections::BTreeSet::new();
        analysis::terms(query, &mut |term| terms.extend([term.to_owned()]));
        let terms: Vec<_> =
            terms.into_iter().map(|text| Term { text, kind: analysis::Kind::Word, is_a_stem: false }).collect();
        Sought::new(&terms, &vec![1.0; terms.len()])
    }

    fn highlighted<'a>(passage: &Passage<'a>) -> Vec<&'a str> {
        passage.highlights.iter().map(|span| &passage.text[span.clone()]).collect()
    }

    #[test]
    fn a_short_text_is_whole_with_its_matches_marked() {
        let passage = sought("buying parse_config 数据库").passage(" Bought parseConfig, 把数据库换了\n", 0..0, 100);
        assert_eq!(passage.to_string(), "Bought parseConfig, 把数据库换了");
        assert_eq!(highlighted(&passage), ["Bought", "parseConfig", "数据库"]);
    }

    #[test]
    fn distinct_terms_beat_repeats() {
        let filler = "Nothing else is new. ".repeat(20);
        let text = format!("pool pool pool. {filler}The pool ran out at noon. {filler}");
        let passage = sought("pool noon").passage(&text, 0..0, 50);
        assert_eq!(passage.to_string(), "…The pool ran out at noon. Nothing else is new.…");
    }

    #[test]
    fn without_a_term_the_nearest_part_is_shown() {
        let text = "One two three. Four five six. Seven eight nine ten.";
        assert_eq!(sought("zero").passage(text, 14..29, 18).to_string(), "…Four five six.…");
        assert_eq!(sought("zero").passage(text, 0..0, 18).to_string(), "One two three.…");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_passage_fits_and_its_highlights_are_in_it(
            text in "(ab|abAb|é|数据|。|\\. | |\n){0,60}",
            focus in 0..200_usize,
            max_bytes in 0..80_usize,
        ) {
            let passage = sought("ab abAb 数据").passage(&text, focus..focus + 9, max_bytes);
            prop_assert!(passage.text.len() <= max_bytes);
            prop_assert!(highlighted(&passage).iter().all(|words| !words.is_empty()));
            prop_assert!(passage.highlights.is_sorted_by(|a, b| a.end < b.start));
            prop_assert!(text.len() > max_bytes || passage.text == text.trim());
        }
    }
}
