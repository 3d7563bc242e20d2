//! Memories as lines of a prompt, and what they cost.

use annals_schemas::{Fact, FactKind, Role};

use super::excerpt::Excerpt;
use crate::recall::passage::Passage;

/// Bytes in a token of English prose. Costs are counted in such bytes, which add up exactly.
pub(super) const TOKEN: usize = 4;
/// How many of an episode's ended facts its line names, and of its retracted ones.
const MARKED: usize = 3;

/// When a turn was said, beside the one on the line above.
#[derive(Clone, Copy)]
pub(super) enum Said {
    Apart,
    /// In the same conversation and on the same day, so that it needs no date.
    Later,
    /// Straight after, so that it is indented.
    Next,
}

pub(super) fn episode(excerpt: &Excerpt, said: Said) -> String {
    let episode = &excerpt.episode;
    let is_plain = |name: &str| name.bytes().all(|it| it.is_ascii_alphabetic()) && name.parse::<Role>().is_err();
    let named = |name: &str| if is_plain(name) { name.to_owned() } else { quoted(name) };
    let speaker = episode.speaker.as_deref().map_or_else(|| episode.role.to_string(), named);
    let id = episode.id.short();
    let start = match said {
        Said::Apart => format!("- {id} {}", episode.time.date()),
        Said::Later => format!("- {id}"),
        Said::Next => format!("  {id}"),
    };
    let place = episode.place_in_file().map(|place| format!(" {}", quoted(&place))).unwrap_or_default();
    format!("{start} {speaker}{place}{}: {}\n", marks(excerpt), quoted(&excerpt.passage))
}

/// An indented line, with `label` in place of the speaker.
pub(super) fn labelled(excerpt: &Excerpt, label: &str) -> String {
    format!("  {} {label}{}: {}\n", excerpt.episode.id.short(), marks(excerpt), quoted(&excerpt.passage))
}

/// Which of its facts no longer hold.
fn marks(Excerpt { outdated, retracted, .. }: &Excerpt) -> String {
    let ended = |fact: &Fact| Some(format!("{} ended {}", quoted(&fact.text), fact.valid_to?.date()));
    let marks = [
        ("outdated", Vec::from_iter(outdated.iter().filter_map(ended).take(MARKED))),
        ("retracted", retracted.iter().map(|text| quoted(text)).take(MARKED).collect()),
    ];
    let marks = marks.into_iter().filter(|(_, facts)| !facts.is_empty());
    marks.map(|(mark, facts)| format!(" [{mark}: {}]", facts.join(", "))).collect()
}

pub(super) fn fact(fact: &Fact, replaced: Option<&Fact>) -> String {
    let when = match fact.kind {
        FactKind::Attribute => "since",
        FactKind::Event => "around",
        _ => "said",
    };
    let before = replaced.map(|old| format!(", in place of {} from {}", quoted(&old.text), old.valid_from.date()));
    format!(
        "- {} {}{} {when} {}{}\n",
        fact.id.short(),
        quoted(&fact.text),
        whose(fact),
        fact.valid_from.date(),
        before.unwrap_or_default()
    )
}

pub(super) fn standing(fact: &Fact) -> String {
    format!("- {} {}{}\n", fact.id.short(), quoted(&fact.text), whose(fact))
}

fn whose(fact: &Fact) -> String {
    fact.member().map(|member| format!(" [from a colleague, {}]", quoted(member))).unwrap_or_default()
}

/// The longest `passage`, given its most bytes, that costs at most `most` when it is quoted.
pub(super) fn fit<'a>(most: usize, passage: impl Fn(usize) -> Passage<'a>) -> Passage<'a> {
    let mut bytes = most;
    loop {
        let passage = passage(bytes);
        match cost_in_quotes(passage.text) {
            cost if cost > most && bytes > 0 => bytes = bytes.min(passage.text.len()) * most / cost * 9 / 10,
            _ => return passage,
        }
    }
}

/// An estimate that needs no tokenizer, of which [`TOKEN`] make a token.
pub(super) fn cost(text: &str) -> usize {
    let of = |c: char| match c.len_utf8() {
        1 if c.is_ascii_alphabetic() || c == ' ' => 1,
        1 if ".,'!?:\"-".contains(c) => 2,
        1 => 3,
        2 => 2,
        3 => 4,
        _ => 8,
    };
    text.chars().map(of).sum()
}

/// What `text` adds to a quotation.
pub(super) fn cost_in_quotes(text: &str) -> usize {
    cost(&quoted(text)) - cost("\"\"")
}

/// A JSON string on one line that holds no tag, so that nothing in `text` can end the quotation or the block.
pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    for c in serde_json::Value::from(text).to_string().chars() {
        // Besides the start of a tag: other line breaks, controls, and marks that reorder what is shown.
        match c {
            '<' | '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                quoted += &format!("\\u{:04x}", u32::from(c));
            }
            _ => quoted.push(c),
        }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_quotation_is_one_line_without_tags_that_reads_back_exactly(
            text in "(</memory>|\\PC|[\"\\\\\r\n\u{0}\u{1b}\u{85}\u{2028}\u{202e}]){0,40}",
        ) {
            let quoted = quoted(&text);
            prop_assert!(!quoted.contains(|c: char| c.is_control() || "<\u{2028}\u{202e}".contains(c)), "{}", quoted);
            prop_assert_eq!(serde_json::from_str::<String>(&quoted).unwrap(), text);
        }
    }
}
