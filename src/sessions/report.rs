//! What lasts of an agent's message.

use super::passing::{is_status, lasting_part};
use super::pattern::Pattern;
use super::prose::{self, Form, Line};

/// An outcome takes no further sentence once it is this long.
const ENOUGH_CHARS: usize = 200;

/// Labels of the parts of a report that tell how things stood, or what is yet to do.
static PASSING_SECTION: Pattern = Pattern::any(&[
    r"^(?:verification|validation|test results?|testing|status|checks|next steps?|remaining(?: \w+)?|to test)\W*$",
]);
/// A label that says only that a report follows.
static BARE_LABEL: Pattern = Pattern::any(&[concat!(
    r"^(?:(?:final|quick|brief|key|main|new|all|the|my|a|of|in|this|session|to|was|were|is|are|i|what|what's|summary|",
    r"overview|changes?|changed|made|done|did|files?|modified|updated|created|added|implement\w*|fix|fixes|fixed|",
    r"applied|details?|results?|analysis|findings|complete|code|review|how|it|works|before|after|now|problem|issue|",
    r"bug|solution|root|cause|answer)\b\W*)+$",
)]);
static LINE_NUMBERS: Pattern =
    Pattern::any(&[r"(\.\w+)(:\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)*)", r" \(lines? ~?\d[-\d, ]*\)"]);

/// The sentences of a message that last, in order, without markup. One that leads into a list ends with a colon.
pub(crate) fn lasting(message: &str) -> impl Iterator<Item = String> {
    let (mut lines, mut is_in_passing_section) = (prose::lines(message).peekable(), false);
    let lines = std::iter::from_fn(move || {
        let line = lines.next()?;
        let is_label = line.form == Form::Heading || line.form == Form::Plain && line.text.ends_with(':');
        if is_label || line.form == Form::Plain {
            is_in_passing_section = is_label && PASSING_SECTION.is_in(&line.text);
        }
        let next = lines.peek().map(|it| it.form);
        Some(if is_in_passing_section { Vec::new() } else { lasting_in(&line, next) })
    });
    lines.flatten()
}

/// The opening of what lasts of a message, if that says anything.
pub(super) fn gist(message: &str) -> Option<String> {
    let mut gist = String::new();
    for sentence in lasting(message) {
        if gist.chars().count() >= ENOUGH_CHARS && !gist.ends_with(": ") {
            break;
        }
        gist.extend([&sentence, " "]);
    }
    let gist = gist.trim_end();
    let gist = gist.strip_suffix(':').map_or_else(|| gist.to_owned(), |it| format!("{it}."));
    Some(gist).filter(|gist| prose::terms(gist).len() >= 2)
}

fn lasting_in(Line { form, text }: &Line, next: Option<Form>) -> Vec<String> {
    // "`cargo test` - passed" is no clause of its own.
    if *form == Form::Item && is_status(text) {
        return Vec::new();
    }
    let parts = prose::sentences(text).filter_map(lasting_part).filter(|part| !BARE_LABEL.is_in(part));
    let worded = parts.filter_map(|part| {
        let (leads_in, part) = (*form == Form::Heading || part.ends_with(':'), without_line_numbers(part));
        let part = part.trim_end_matches([':', ',', ';', ' ']);
        let end = match next {
            Some(Form::Item | Form::Plain) if leads_in => ":",
            // It means nothing without the code that it introduces.
            _ if leads_in && (*form == Form::Heading || prose::terms(part).len() < 4) => return None,
            _ if part.ends_with(['.', '!', '。', '！']) => "",
            _ => ".",
        };
        Some(capitalised(part) + end)
    });
    worded.collect()
}

/// Line numbers were only true then.
fn without_line_numbers(text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for place in LINE_NUMBERS.places(text) {
        kept += &text[from..place.start + text[place.clone()].find(':').unwrap_or(0)];
        from = place.end;
    }
    kept + &text[from..]
}

/// With a capital, unless it opens with a name from code.
fn capitalised(text: &str) -> String {
    match text.split_once(' ') {
        Some((word, _))
            if word.starts_with(char::is_lowercase)
                && word.bytes().all(|it| it.is_ascii_lowercase() || it == b'\'') =>
        {
            text[..1].to_ascii_uppercase() + &text[1..]
        }
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_gives_what_changed_and_why() {
        let report = "Perfect! All tests pass. Here's a summary:\n\n## Summary\n\n**Changes made:**\n\
            1. **`scale.rs:40-52`** - Tares before each batch\n```rust\nscale.tare();\n```\n\n### Verification\n\
            - `cargo test` ran in 4 s\n\nIt drifted when [warm](https://example.com/heat). Want me to commit?";
        assert_eq!(gist(report).unwrap(), "`scale.rs` - Tares before each batch. It drifted when warm.");
        assert_eq!(gist("Done. Pushed to `main`, and CI is green.\n\nAnything else?"), None);
    }
}
