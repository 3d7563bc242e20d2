//! Places in a text, and the figures there that are nobody's.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;
use crate::ranges::span;

static YEAR: LazyLock<Regex> = pattern!(r"^(?:19|20)\d\d(?:-\d\d){0,2}$");

/// Where a pattern matches: the last group that took part, or else the whole.
pub(super) fn spans<'a>(shape: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    shape.captures_iter(text).filter_map(|groups| Some(groups.iter().flatten().last()?.range()))
}

/// Where `text` has `part` as whole words.
pub(super) fn places_of(part: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(part).map(|(start, part)| start..start + part.len()).filter(|place| {
        !text[..place.start].ends_with(char::is_alphanumeric) && !text[place.end..].starts_with(char::is_alphanumeric)
    })
}

/// Where each run of up to `longest` of these words is, the shortest first.
pub(super) fn runs(words: &[Range<usize>], longest: usize) -> impl Iterator<Item = Range<usize>> {
    (1..=longest).flat_map(|length| words.windows(length)).map(span)
}

pub(super) fn is_money(text: &str, figures: &Range<usize>) -> bool {
    text[..figures.start].ends_with(['$', '£', '€'])
}

pub(super) fn is_a_year(text: &str) -> bool {
    YEAR.is_match(text)
}
