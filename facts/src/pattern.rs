//! Regular expressions over English words.

use std::ops::Range;

use regex::Regex;

/// A regular expression that is part of the program, compiled on first use.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {
        std::sync::LazyLock::new(|| regex::Regex::new(concat!($($part),+)).expect("a valid built-in pattern"))
    };
}
pub(crate) use pattern;

/// Every place where `text` has `phrase` as whole words, whatever their case, spacing and kind of apostrophe.
pub(crate) fn occurrences(text: &str, phrase: &str) -> Vec<Range<usize>> {
    let words: Vec<_> =
        phrase.split_whitespace().map(|word| regex::escape(word).replace(['\'', '’'], "['’]")).collect();
    match Regex::new(&format!(r"(?i)\b{{start-half}}{}\b{{end-half}}", words.join(r"\s+"))) {
        Ok(pattern) if !words.is_empty() => pattern.find_iter(text).map(|found| found.range()).collect(),
        // Escaped words fail to compile only by being far longer than any quote that is kept.
        _ => Vec::new(),
    }
}
