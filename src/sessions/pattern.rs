//! Regular expressions for English wording and programs' output.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// Any of several expressions, compiled when first used. Letter case is ignored, and `'` matches a curly one too.
///
/// Its classes are ASCII's, which compile and run several times faster than Unicode's.
pub(super) struct Pattern {
    choices: &'static [&'static str],
    regex: OnceLock<Regex>,
}

impl Pattern {
    pub const fn any(choices: &'static [&'static str]) -> Self {
        Self { choices, regex: OnceLock::new() }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    /// Where each match is.
    pub fn places(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.regex().find_iter(text.as_bytes()).map(|found| found.range())
    }

    /// The first `N` groups of each match. One that took no part is empty.
    pub fn groups<'a, const N: usize>(&self, text: &'a str) -> impl Iterator<Item = [&'a str; N]> {
        self.regex().captures_iter(text.as_bytes()).map(|groups| {
            std::array::from_fn(|at| groups.get(at + 1).and_then(|group| text.get(group.range())).unwrap_or_default())
        })
    }

    /// `text` without a match that it begins with.
    pub fn strip<'a>(&self, text: &'a str) -> &'a str {
        self.places(text).next().filter(|it| it.start == 0).and_then(|it| text.get(it.end..)).unwrap_or(text)
    }

    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let choices: Vec<_> =
                self.choices.iter().map(|it| format!("(?:{})", it.replace('\'', "(?:'|’)"))).collect();
            RegexBuilder::new(&choices.join("|")).unicode(false).case_insensitive(true).build().expect("it is valid")
        })
    }
}
