//! Separates a speaker's own, serious words from what they paste, quote or make up.

use std::iter;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// Text in another voice. Each alternative is one kind.
static FOREIGN: LazyLock<Regex> = pattern!(
    // Fenced code, closed or not.
    r"(?s:```.*?(?:```|\z))|(?s:~~~.*?(?:~~~|\z))",
    // Each paste that Claude Code marks, closed or not.
    r"|(?s:<pasted_content\b.*?(?:</pasted_content\b[^<>]*>|\z))",
    // Everything from the first tag to the last closing one: markup, and context that a harness injected.
    r"|(?s:<[A-Za-z][\w:-]*(?:\s[^<>]*)?>.*</[A-Za-z][\w:-]*>)",
    // Inline code of several words. One or two may name a tool.
    r"|`(?:[^`\s]+ ){3,}[^`]*`",
    // Captions such as `[image: a dog]`.
    r"|\[\w+:[^\]]*\]",
    // Lines of a block quote, a comment, a shell session, a table, a program or its errors.
    r"|(?mR:^[ \t]*(?:>|//|/\*|#|\$ |\|).*$)|(?mR:^.*(?:[{}]|\);|\w = \S.*;)[ \t]*$)",
    r"|(?mR:^[\w.]*(?:Error|Exception): .*$)",
    // Quotations of five words or more, or in the first person. Shorter ones are names or terms.
    r#"|["“«](?:(?:[^"“”«»\s]+\s+){4,}[^"“”«»]*|[^"“”«»]*\b(?:I|[Mm]y|[Ww]e)\b[^"“”«»]*)["”»]"#,
    r"|\B['‘`](?:I|[Mm]y|[Ww]e)\b(?:[^'’`\n]|\b['’]\b)*['’`]\B",
);

/// Words after which the rest of a message is material to work on, or make-believe.
static HANDOVER: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:translate|proofread|re-?write|rephrase|paraphrase|summari[sz]e|edit|correct|fix|check|review|improve",
    r"|polish|shorten|reply|respond|continue|complete|write|draft|wrote|writes|says|reads|following|below|example",
    r"|e-?mail|message|letter|essay|story|poem|lyrics|paragraph|sentence|text|post|transcript|quote)\b[^.!?:\n]{0,80}:\s",
    r"|(?:^|[.!?\n]\s*|\b(?:let['’]?s|please|now|just|you to)\s+)",
    r"(?:imagine|pretend|suppose|assume|act as|role-?play|hypothetically)\b",
    r"|\blet['’]?s say\b|\b(?:in|for) (?:my|this|the|our) (?:story|novel|screenplay|dream|role-?play)\b",
);

/// Words that take back the whole message.
static JOKE: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:(?:just|only) (?:kidding|joking)|(?-i:jk)|yeah,? right|oh,? sure|as if!|in my dreams)\b|\s(?:/s|jk)\W*\z"
);

/// The stretches of `text` in the speaker's own voice, in order.
pub(super) fn own_words(text: &str) -> Vec<Range<usize>> {
    let mut passages = Vec::new();
    let mut start = 0;
    let foreign = FOREIGN.find_iter(text).filter(|found| !is_a_title(found.as_str())).map(|found| found.range());
    for foreign in foreign.chain(iter::once(text.len()..text.len())) {
        let passage = &text[start..foreign.start];
        if JOKE.is_match(passage) {
            return Vec::new();
        }
        if let Some(handover) = HANDOVER.find(passage) {
            passages.push(start..start + handover.start());
            // Material in quotes or a fence ends where they do. Anything else runs to the end.
            if !passage[handover.end()..].trim().is_empty() {
                break;
            }
        } else {
            passages.push(start..foreign.start);
        }
        start = foreign.end;
    }
    passages
}

/// Whether a quotation has capitals as a title does, on all but its small words.
fn is_a_title(quoted: &str) -> bool {
    let words: Vec<_> = quoted.trim_start_matches(['"', '“', '\'', '‘']).split(' ').collect();
    let capitals = words.iter().filter(|word| word.len() > 1 && word.starts_with(char::is_uppercase)).count();
    let is_a_titles = |word: &&str| word.len() <= 4 || !word.starts_with(char::is_lowercase);
    quoted.starts_with(['"', '“', '\'', '‘'])
        && words.len() <= 10
        && 2 * capitals > words.len()
        && words.iter().all(is_a_titles)
}
