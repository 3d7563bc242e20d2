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
    r"bug|solution|root|cause|answer|step|batch|report|completed|current|state|\d+)\b\W*)+$",
)]);
static CHANGE: Pattern = Pattern::any(&[
    concat!(
        r"\b(?:added|removed|fixed|changed|updated|created|implemented|moved|renamed|replaced|refactored|deleted|made|",
        r"extracted|merged|switched|simplified|consolidated|reverted|rewrote|wrote|written|introduced|converted|dropped|",
        r"resolved|wrapped|documented|migrated|bumped|split|restored|wired)\b",
    ),
    r"\bnow (?:[a-z]+s|use|have|show|include|return)\b|\b(?:is|are|will|they|both) now\b|\bno longer\b",
    r"^now (?:the|when|if|both|it|all)\b",
]);
static REASON: Pattern = Pattern::any(&[
    r"\b(?:because|since|due to|caused by|turns out|(?:issue|problem|cause|bug|reason|fix) (?:is|was)\b(?: that| to|:| `| the| in))",
    r"^(?:the )?(?:problem|issue|root cause|bug):",
]);
/// The end of a lead-in that is no sentence by itself.
static DANGLING: Pattern = Pattern::any(&[
    r"\b(?:like|this|these|is|are|be|was|as|to|with|from|of|becomes|reads|shows?|see|has|following|follows)\W*$",
]);
/// Words that open a sentence, and add nothing to it.
static PREAMBLE: Pattern = Pattern::any(&[r"^i(?:'ve| have) (?:successfully|now) |^i've |^(?:summary|tl;dr): "]);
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
    opening(lasting(message))
}

/// What a message tells of changes, after any reason that it first gives, and how many changes it tells of.
pub(super) fn account(message: &str) -> Option<(String, usize)> {
    let sentences: Vec<_> = lasting(message).take(40).collect();
    let first = sentences.iter().position(|it| tells_of_a_change(it))?;
    let changes = sentences[first..].iter().filter(|it| tells_of_a_change(it)).count();
    // A sentence that stands alone before the first change, such as a file's name, sets its scene.
    let lead = sentences[..first].iter().find(|it| first == 1 || gives_a_reason(it));
    let opening = opening(sentences[first..].iter().cloned())?;
    Some((lead.map(|lead| format!("{lead} ")).unwrap_or_default() + &opening, changes))
}

/// What lasts of a message from where it gives a reason, if it does.
pub(super) fn diagnosis(message: &str) -> Option<String> {
    opening(lasting(message).skip_while(|it| !gives_a_reason(it))).filter(|it| prose::terms(it).len() >= 6)
}

pub(crate) fn tells_of_a_change(sentence: &str) -> bool {
    CHANGE.is_in(sentence)
}

pub(super) fn gives_a_reason(sentence: &str) -> bool {
    REASON.is_in(sentence)
}

/// With a capital, unless it opens with a name from code, and with a mark at its end.
pub(super) fn finished(sentence: &str, mark: &str) -> String {
    let mut text = sentence.trim_end_matches([':', '：', ',', ';', '.', '!', ' ']).to_owned();
    let is_a_word = |(word, _): (&str, &str)| word.bytes().all(|it| it.is_ascii_lowercase() || it == b'\'');
    if let Some(initial) = text.split_once(' ').is_some_and(is_a_word).then(|| text.get_mut(..1)).flatten() {
        initial.make_ascii_uppercase();
    }
    if text.ends_with(['。', '！']) { text } else { text + mark }
}

fn opening(sentences: impl Iterator<Item = String>) -> Option<String> {
    let mut opening = String::new();
    for sentence in sentences {
        let length = opening.chars().count();
        let is_enough =
            length >= ENOUGH_CHARS || length >= ENOUGH_CHARS / 2 && length + sentence.len() > 2 * ENOUGH_CHARS;
        if is_enough && !opening.ends_with(": ") {
            break;
        }
        opening.extend([&sentence, " "]);
    }
    (prose::terms(&opening).len() >= 2).then(|| finished(&opening, "."))
}

fn lasting_in(Line { form, text }: &Line, next: Option<Form>) -> Vec<String> {
    // "`cargo test` - passed" is no clause of its own.
    if *form == Form::Item && is_status(text) {
        return Vec::new();
    }
    let parts = prose::sentences(text).filter_map(lasting_part).filter(|part| !BARE_LABEL.is_in(part));
    let worded = parts.filter_map(|part| {
        let (leads_in, part) =
            (*form == Form::Heading || part.ends_with([':', '：']), without_line_numbers(PREAMBLE.strip(part)));

        match next {
            Some(Form::Item | Form::Plain) if leads_in => Some(finished(&part, ":")),
            // It means nothing without the code that it introduces.
            _ if leads_in && (*form == Form::Heading || prose::terms(&part).len() < 4 || DANGLING.is_in(&part)) => None,
            _ => Some(finished(&part, ".")),
        }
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
