//! Keeping a private span out of the turns that repeat it.
//!
//! What is known of spans is never saved, not even as hashes. A later import finds them in the transcript again.

use std::collections::HashSet;
use std::ops::Range;

use annals_facts::english::is_common;

use crate::redact::{private, splice};

/// So many words in a row are a quotation.
const QUOTED_WORDS: usize = 4;
/// In a span of up to so many words, each rare word is likely to be the point.
const SHORT_SPAN: usize = 30;
/// Anything shorter turns up by chance.
const MIN_CHARS: usize = 4;

/// The phrases that give one session's private spans away: runs of words in lower case, with a space after each.
#[derive(Default)]
pub(super) struct Echoes(HashSet<String>);

impl Echoes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Learns the spans in `text`. Logs print a lone `<private>`, so an unclosed one counts only if it was typed.
    pub fn learn(&mut self, text: &str, is_typed: bool) {
        for span in private::spans(text).iter().filter(|span| span.is_closed || is_typed) {
            let span = private::words_of(text, span);
            let is_short = words(&span).nth(SHORT_SPAN).is_none();
            self.learn_phrase(&span);
            let tokens = span.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
            let values = tokens.flat_map(|token| token.rsplit(['=', ':']).next().into_iter().chain([token]));
            values.filter(|it| is_telling(it, is_short)).for_each(|it| self.learn_phrase(it));
        }
    }

    fn learn_phrase(&mut self, phrase: &str) {
        let words: Vec<_> = words(phrase).map(|word| phrase[word].to_lowercase() + " ").collect();
        if phrase.trim().chars().count() >= MIN_CHARS {
            self.0.extend(words.windows(QUOTED_WORDS.min(words.len()).max(1)).map(|run| run.concat()));
        }
    }

    /// Replaces each echo in `text`, and returns how many there were.
    pub fn hide(&self, text: &mut String) -> usize {
        if self.is_empty() {
            return 0;
        }
        let (words, mut echoes) = (Vec::from_iter(words(text)), Vec::<Range<usize>>::new());
        for (index, first) in words.iter().enumerate() {
            let mut run = String::new();
            for last in words[index..].iter().take(QUOTED_WORDS) {
                run = run + &text[last.clone()].to_lowercase() + " ";
                match echoes.last_mut() {
                    _ if !self.0.contains(&run) => {}
                    Some(echo) if first.start <= echo.end => echo.end = echo.end.max(last.end),
                    _ => echoes.push(first.start..last.end),
                }
            }
        }
        splice(text, &echoes, |_| private::MARK.to_owned());
        echoes.len()
    }
}

/// Whether a token says much by itself: a number, a code, an address or, in a short span, a rare word.
fn is_telling(token: &str, is_short: bool) -> bool {
    let is_rare = || words(token).any(|word| word.len() > MIN_CHARS && !is_common(&token[word].to_lowercase()));
    token.contains(|c: char| c.is_numeric() || c == '@') || is_short && is_rare()
}

/// The runs of letters and digits.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words
        .map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word.len()))
        .map(|(start, length)| start..start + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_or_a_telling_word_goes_and_plain_words_stay() {
        let mut echoes = Echoes::default();
        echoes.learn("Hi <private>we are buying Zorblatt for the summer, PIN=tulip-7731</private>", true);
        echoes.learn("the log says user <private> opened window 90210", false);
        for (text, left) in [
            ("So you ARE buying zorblatt, for cash?", "So you [private] cash?"),
            ("export CODE='tulip-7731'", "export CODE='[private]'"),
            ("We are done for the day, in window 90210.", "We are done for the day, in window 90210."),
        ] {
            let mut text = text.to_owned();
            echoes.hide(&mut text);
            assert_eq!(text, left);
        }
    }
}
