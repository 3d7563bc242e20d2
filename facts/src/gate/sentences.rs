//! Where sentences end.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::english::abbreviation;
use crate::pattern::pattern;

/// A full stop that ends nothing, a title that may hold one, or else the end of a sentence, which is the group.
static END: LazyLock<Regex> = pattern!(
    r"(?i:\b(?:",
    abbreviation!(),
    r"))\. |\b(?:\p{Lu}\. ?){2,}",
    r#"|["“]\p{Lu}[^"“”\n]{0,80}[^"“”\n.!?]["”]"#,
    r#"|([.!?…]+["”')]*(?:\s+|\z)|[。！？]+|[\r\n]\s*)"#,
);

/// The sentences in a `passage` of `text` that have a letter or a digit, each with the mark that ends it.
pub(super) fn of(text: &str, passage: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let ends = END.captures_iter(&text[passage.clone()]).filter_map(|found| found.get(1));
    let ends = ends.map(move |end| passage.start + end.end()).chain([passage.end]);
    let sentences = ends.scan(passage.start, |start, end| Some(std::mem::replace(start, end)..end));
    let trimmed = sentences.map(|it| it.start..it.start + text[it].trim_end().len());
    trimmed.filter(|sentence| text[sentence.clone()].contains(char::is_alphanumeric))
}
