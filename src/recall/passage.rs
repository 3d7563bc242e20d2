//! The part of a long text that matches a query.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use foldhash::HashMap;
use regex::RegexBuilder;

use super::intent::Term;
use crate::projection::keyword::analysis;

/// What terms count for, over and above their rarity, inside the part that is nearest in meaning.
const FOCUS_BONUS: f32 = 1.5;
/// A longer text is not analysed whole. It is scanned for the rarest terms, and the likeliest blocks are analysed.
const WHOLE_BYTES: usize = 64 << 10;
const SCANNED_TERMS: usize = 12;
const BLOCK_BYTES: usize = 2 << 10;
const ANALYSED_BLOCKS: usize = 12;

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
        // A quarter of the room is kept for the words around the matches.
        let room = max_bytes - max_bytes / 4;
        let searched = if text.len() <= WHOLE_BYTES.max(max_bytes) {
            0..text.len()
        } else {
            padded(text, self.likeliest(text, &focus, room), max_bytes)
        };
        let found = self.find(text, searched);
        let core = self.densest(&found, &focus, room).map(|(_, span)| span);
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

    /// Where in a long text the terms are densest or, if it seems to hold none, the start of `focus`.
    fn likeliest(&self, text: &str, focus: &Range<usize>, room: usize) -> Range<usize> {
        let blocks = [focus.start / BLOCK_BYTES].into_iter().chain(self.promising_blocks(text));
        let stretches = blocks.filter_map(|block| {
            let block = padded(text, block * BLOCK_BYTES..(block + 1) * BLOCK_BYTES, room.min(BLOCK_BYTES));
            self.densest(&self.find(text, block), focus, room)
        });
        let best = stretches.min_by(|a, b| b.0.total_cmp(&a.0).then(a.1.start.cmp(&b.1.start)));
        best.map_or(focus.start..focus.start, |(_, span)| span)
    }

    /// The blocks that spell the most telling terms, the best first. It misses irregular forms, and accents.
    fn promising_blocks(&self, text: &str) -> impl Iterator<Item = usize> + use<> {
        let mut terms = Vec::from_iter(&self.terms);
        terms.sort_unstable_by(|(_, a), (_, b)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let mut worths = vec![0.0_f32; text.len().div_ceil(BLOCK_BYTES)];
        for (term, (_, rarity)) in terms.into_iter().take(SCANNED_TERMS) {
            // The stem of "happy" is "happi", and that of "moving" is "move".
            let start = term.strip_suffix(['i', 'e']).filter(|start| start.len() >= 3).unwrap_or(term);
            let Ok(spelling) = RegexBuilder::new(&regex::escape(start)).case_insensitive(true).build() else {
                continue;
            };
            let mut block = 0;
            while let Some(found) = spelling.find_at(text, text.ceil_char_boundary(block * BLOCK_BYTES)) {
                block = found.start() / BLOCK_BYTES;
                worths[block] += rarity;
                block += 1;
            }
        }
        let mut blocks: Vec<_> = (0..worths.len()).filter(|&block| worths[block] > 0.0).collect();
        // The bits of positive floats are in their order.
        blocks.sort_by_key(|&block| Reverse(worths[block].to_bits()));
        blocks.into_iter().take(ANALYSED_BLOCKS)
    }

    fn find(&self, text: &str, within: Range<usize>) -> Vec<Found> {
        let mut found = Vec::new();
        if !self.terms.is_empty() {
            analysis::tokens(&text[within.clone()], &mut |token| {
                let span = within.start + token.span.start..within.start + token.span.end;
                found.extend(self.matched_by(token.term).map(|(term, rarity)| Found { span, term, rarity }));
            });
        }
        found.sort_by_key(|found| found.span.start);
        found
    }

    /// The first stretch of at most `room` bytes whose distinct terms are worth most, after that worth.
    fn densest(&self, found: &[Found], focus: &Range<usize>, room: usize) -> Option<(f32, Range<usize>)> {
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
        best
    }
}

/// `span`, with up to `margin` more bytes of `text` on either side.
fn padded(text: &str, span: Range<usize>, margin: usize) -> Range<usize> {
    text.floor_char_boundary(span.start.saturating_sub(margin))
        ..text.ceil_char_boundary(span.end.saturating_add(margin))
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

    #[test]
    fn a_long_text_gives_the_passage_that_a_short_one_would() {
        for (query, sentence) in [
            ("pool noon", "The pool ran out at noon."),
            ("happy moving", "HAPPY to be moving."),
            ("parse_config", "See parseConfig."),
            ("数据库", "把数据库换了。"),
            ("база", "Вот База."),
        ] {
            // In each place beside the edge of a block, and among words that only begin as the terms do.
            for shift in (0..40).step_by(7) {
                let around = |filler: String| format!("{filler}\n{sentence}\n{filler}");
                let filler =
                    |blocks: usize| "A poolside café. ".repeat(blocks * BLOCK_BYTES / 18 - 2) + &"x".repeat(shift);
                let (short, long) = (around(filler(9)), around(filler(45)));
                assert!(short.len() < WHOLE_BYTES && long.len() > WHOLE_BYTES);
                let [short, long] = [&short, &long].map(|text| sought(query).passage(text, 0..0, 90));
                assert!(long.text.contains(sentence) && long == short, "{long:?} for {short:?}");
            }
        }
    }

    #[test]
    fn of_a_long_text_that_matches_everywhere_or_nowhere_the_nearest_part_is_shown() {
        let text: String = (0..20_000).map(|number| format!("The pool had {number} frogs. ")).collect();
        let start = text.find("The pool had 12345 ").unwrap();
        for query in ["pool", "zero"] {
            assert!(sought(query).passage(&text, start..start + 25, 60).text.contains("12345"), "{query}");
        }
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
