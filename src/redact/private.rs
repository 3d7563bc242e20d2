//! What someone marks `<private>`. Unlike secrets, it is left out whatever the settings say.

use std::ops::Range;
use std::sync::LazyLock;

use annals_schemas::Metadata;
use regex::Regex;
use serde_json::Value;

/// What stands in a span's place.
pub(crate) const MARK: &str = "[private]";

static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)<[ \t]*/?[ \t]*private[ \t]*>").expect("the pattern is valid"));

/// A part of a text, with its tags.
pub(crate) struct Span {
    pub range: Range<usize>,
    /// One that is not runs to the end of the text.
    pub is_closed: bool,
}

/// The outermost spans, in order.
pub(crate) fn spans(text: &str) -> Vec<Span> {
    let (mut open, mut spans) = (Vec::new(), Vec::<Span>::new());
    let mut add = |range: Range<usize>, is_closed| {
        spans.truncate(spans.partition_point(|inner| inner.range.start < range.start));
        spans.push(Span { range, is_closed });
    };
    for tag in TAG.find_iter(text) {
        if !tag.as_str().contains('/') {
            open.push(tag.range());
        } else if let Some(opening) = open.pop() {
            add(opening.start..tag.end(), true);
        }
    }
    if let Some(unclosed) = open.into_iter().find(|tag| !is_code(text, tag)) {
        add(unclosed.start..text.len(), false);
    }
    spans
}

/// Whether a tag that nothing closes is only spoken of, in quotes, or is a type's argument, as in `Key<Private>`.
fn is_code(text: &str, tag: &Range<usize>) -> bool {
    let (before, after) = (&text[..tag.start], &text[tag.end..]);
    ['`', '"', '\''].iter().any(|&quote| before.ends_with(quote) && after.starts_with(quote))
        || &text[tag.clone()] == "<Private>" && before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ':')
}

/// The words of a span, without its tags.
pub(crate) fn words_of(text: &str, span: &Span) -> String {
    TAG.replace_all(&text[span.range.clone()], " ").into_owned()
}

/// Replaces each span with [`MARK`], and returns how many there were.
pub(crate) fn hide(text: &mut String) -> usize {
    replace(text, |_| MARK.to_owned())
}

/// As [`hide`], but every line keeps its number.
pub(crate) fn hide_keeping_lines(text: &mut String) -> usize {
    replace(text, |span| MARK.chars().chain(span.chars().filter(|&c| c == '\n')).collect())
}

/// Has `edit` change each text in a JSON object.
pub(crate) fn edit_fields(fields: &mut Metadata, edit: &mut impl FnMut(&mut String) -> usize) -> usize {
    fields.values_mut().map(|value| edit_value(value, edit)).sum()
}

/// The same for any JSON value.
pub(crate) fn edit_value(value: &mut Value, edit: &mut impl FnMut(&mut String) -> usize) -> usize {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().map(|item| edit_value(item, edit)).sum(),
        Value::Object(fields) => edit_fields(fields, edit),
        _ => 0,
    }
}

fn replace(text: &mut String, replacement: impl Fn(&str) -> String) -> usize {
    let ranges: Vec<_> = spans(text).into_iter().map(|span| span.range).collect();
    super::splice(text, &ranges, replacement);
    ranges.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_go_however_they_are_typed() {
        for (text, left) in [
            ("a <private>b</private> c <PRIVATE>d\r\ne</Private > f", "a [private] c [private] f"),
            ("a <private>b <private>c</private> d</private> e", "a [private] e"),
            ("a <private>b <private>c</private> d", "a [private]"),
            ("a <private>b</private> c<private>d", "a [private] c[private]"),
            ("a </private> b", "a </private> b"),
            ("wrap it in `<private>` tags", "wrap it in `<private>` tags"),
            (r#"if shown == "<private>" {"#, r#"if shown == "<private>" {"#),
            ("fn f(k: PKey<Private>) <private>é</private>;", "fn f(k: PKey<Private>) [private];"),
        ] {
            let mut text = text.to_owned();
            hide(&mut text);
            assert_eq!(text, left);
        }
    }
}
