//! Cuts a text that is too long for a model into pieces that fit.

use std::ops::Range;

use crate::tokenizer::Token;

/// Places to cut, from worst to best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    InsideWord,
    BetweenWords,
    BetweenSentences,
}

/// Pieces of at most `limit` (at least 4) tokens, with their bytes. There is always one, and together they are the
/// whole text. None is much shorter than a quarter of the limit, unless the text is.
pub(super) fn split<'a>(text: &str, mut tokens: &'a [Token], limit: usize) -> Vec<(Range<usize>, &'a [Token])> {
    let mut pieces = Vec::new();
    let mut start = 0;
    while tokens.len() > limit {
        let longest = limit.min(tokens.len() - limit / 4);
        let length = (limit / 2..=longest).max_by_key(|&at| cut(text, &tokens[at - 1], &tokens[at])).unwrap_or(longest);
        let (piece, rest) = tokens.split_at(length);
        let end = text.ceil_char_boundary(piece[length - 1].span.end).max(start);
        pieces.push((start..end, piece));
        (start, tokens) = (end, rest);
    }
    pieces.push((start..text.len(), tokens));
    pieces
}

fn cut(text: &str, before: &Token, after: &Token) -> Cut {
    // Some tokenizers count the space before a word as part of it, so the gap runs to the end of the next token.
    let next = text.get(before.span.end..after.span.end).unwrap_or_default();
    let gap = &next[..next.len() - next.trim_start().len()];
    let left = text.get(before.span.clone()).unwrap_or_default();
    if gap.contains('\n') || left.ends_with(['。', '！', '？']) || (!gap.is_empty() && left.ends_with(['.', '!', '?']))
    {
        Cut::BetweenSentences
    } else if gap.is_empty() {
        Cut::InsideWord
    } else {
        Cut::BetweenWords
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A token for each character that is not a space.
    fn tokenize(text: &str) -> Vec<Token> {
        let visible = text.char_indices().filter(|(_, char)| !char.is_whitespace());
        visible.map(|(at, char)| Token { id: char.into(), span: at..at + char.len_utf8() }).collect()
    }

    fn pieces(text: &str, limit: usize) -> Vec<&str> {
        split(text, &tokenize(text), limit).into_iter().map(|(span, _)| &text[span]).collect()
    }

    #[test]
    fn prefers_sentences_to_words_and_words_to_anywhere() {
        assert_eq!(pieces("ab cd. ef gh ij", 8), ["ab cd.", " ef gh ij"]);
        assert_eq!(pieces("ab cd\r\nef gh ij", 8), ["ab cd", "\r\nef gh ij"]);
        assert_eq!(pieces("我们换了。它更快更小", 8), ["我们换了。", "它更快更小"]);
        assert_eq!(pieces("ab 3.14 efghij", 8), ["ab 3.14", " efghij"]);
        assert_eq!(pieces("abcdefghi", 8), ["abcdefg", "hi"]);
        assert_eq!(pieces("", 8), [""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pieces_fit_and_cover_the_text(text in prop::collection::vec(prop::sample::select(&['a', 'é', '数', '.', ' ', '\n']), 0..200), limit in 4..40_usize) {
            let text: String = text.into_iter().collect();
            prop_assert_eq!(pieces(&text, limit).concat(), text.as_str());
            for (span, tokens) in split(&text, &tokenize(&text), limit) {
                prop_assert!(tokens.len() <= limit);
                prop_assert_eq!(tokenize(&text[span]).len(), tokens.len());
            }
        }
    }
}
