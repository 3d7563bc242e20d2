//! Memories as lines of a prompt, and what they cost.

use annals_schemas::{Fact, FactKind};

use super::Excerpt;

/// Bytes in a token of English prose.
const TOKEN_BYTES: usize = 4;
/// How many of an episode's ended facts its line names.
const OUTDATED_SHOWN: usize = 3;

pub(super) fn episode(Excerpt { episode, passage, outdated }: &Excerpt) -> String {
    let speaker = episode.speaker.as_deref().map_or_else(|| episode.role.to_string(), quoted);
    let ended = |fact: &Fact| Some(format!("{} ended {}", quoted(&fact.to_string()), fact.valid_to?.date()));
    let ended: Vec<_> = outdated.iter().filter_map(ended).take(OUTDATED_SHOWN).collect();
    let mark = if ended.is_empty() { String::new() } else { format!(" [outdated: {}]", ended.join(", ")) };
    format!("{} {speaker}{mark}: {}", episode.time.date(), quoted(passage))
}

pub(super) fn fact(fact: &Fact) -> String {
    let when = match fact.kind {
        FactKind::Attribute => "since",
        FactKind::Event => "around",
        _ => "said",
    };
    format!("{} {when} {}", quoted(&fact.to_string()), fact.valid_from.date())
}

/// The longest `passage`, given its most bytes, whose quotation takes at most `most` tokens.
pub(super) fn fit(most: usize, passage: impl Fn(usize) -> String) -> String {
    let mut bytes = most * TOKEN_BYTES;
    loop {
        let passage = passage(bytes);
        match tokens(&quoted(&passage)) {
            cost if cost > most && bytes > 0 => bytes = bytes.min(passage.len()) * most / cost * 9 / 10,
            _ => return passage,
        }
    }
}

/// An estimate that needs no tokenizer. Joining texts never makes it more than the sum of theirs.
pub(super) fn tokens(text: &str) -> usize {
    let quarters = |c: char| match c.len_utf8() {
        1 if c.is_ascii_alphabetic() || c == ' ' => 1,
        1 => 3,
        2 => 2,
        3 => 4,
        _ => 8,
    };
    text.chars().map(quarters).sum::<usize>().div_ceil(4)
}

/// A JSON string on one line that holds no tag, so that nothing in `text` can end the quotation or the block.
fn quoted(text: &str) -> String {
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
