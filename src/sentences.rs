//! Where sentences end, by Unicode's rules and in linear time.

use unicode_segmentation::UnicodeSegmentation;

/// The rules look ahead for a letter from each space or bracket after a full stop, so a longer gap than this is cut.
const LONGEST_GAP: usize = 256;

/// The pieces of `text`, which join up to it, each with its offset.
pub(crate) fn sentence_bounds(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut gap = None;
    let is_cut = move |it: char| {
        gap = match it {
            '.' | '\u{2024}' | '\u{fe52}' | '\u{ff0e}' => Some(0),
            _ if it.is_alphanumeric() || it == '\n' => None,
            _ => gap.map(|length| length + 1),
        };
        gap.take_if(|length| *length == LONGEST_GAP).is_some()
    };
    let sentences = text.split_inclusive(is_cut).flat_map(str::split_sentence_bounds);
    sentences.scan(0, |end, sentence| Some((std::mem::replace(end, *end + sentence.len()), sentence)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_gap_after_a_full_stop_is_cut() {
        let text = format!("See p. 3 (etc.) first. Then{}this.\nEnd", "-".repeat(1000));
        assert!(sentence_bounds(&text).eq(text.split_sentence_bound_indices()));

        let text = format!("One.{}two.", " ".repeat(1_000_000));
        let pieces = Vec::from_iter(sentence_bounds(&text).map(|(start, it)| (start, it.trim())));
        assert_eq!(pieces, [(0, "One."), (4 + LONGEST_GAP, "two.")]);
    }
}
