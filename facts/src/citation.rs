//! Words that an agent says the user said, kept as a hash until a turn bears them out.

use std::ops::Range;

use annals_schemas::name::fold;

use crate::abridge::abridged;
use crate::english::{Word, split};
use crate::{gate, remark};

/// Fewer words than this are found only as a whole turn.
const LEAST_WORDS: usize = 3;

/// How many words a quotation has, and their hash. Case, spaces and punctuation do not count.
pub fn citation(quotation: &str) -> Option<String> {
    let words: Vec<_> = plain_words(quotation).collect();
    (!words.is_empty()).then(|| of_words(&words))
}

/// The whole sentences of `text` that hold the cited words, if its speaker said them, and did not paste or merely ask them.
///
/// Whole, so that "don't use npm" is never shown as "use npm". Of a very long text, only the ends are searched.
pub fn cited<'a>(citation: &str, text: &'a str) -> Option<&'a str> {
    let Some(ends) = abridged(text) else { return sentences_with(citation, text) };
    text.matches(sentences_with(citation, &ends)?).next()
}

fn sentences_with<'a>(citation: &str, text: &'a str) -> Option<&'a str> {
    let count = citation.split_once(':')?.0.parse().ok().filter(|&count| count > 0)?;
    let words: Vec<_> = plain_words(text).collect();
    if count < LEAST_WORDS && count != words.len() {
        return None;
    }
    let sentences = gate::own_sentences(text);
    words.windows(count).filter(|run| of_words(run) == citation).find_map(|run| {
        let holders: Vec<_> = run.iter().filter_map(|word| holder(&sentences, word)).collect();
        // A sentence of the user's own may quote an error or some code.
        let span = holders.first()?.start.min(run[0].span.start)..holders.last()?.end.max(run[count - 1].span.end);
        (2 * holders.len() > count && !is_only_asked(run, holders, text)).then(|| &text[span])
    })
}

/// "Should we always squash?" lays nothing down, whereas "can we squash?" requests and "why the merge?" reproaches.
fn is_only_asked(run: &[Word], mut holders: Vec<&Range<usize>>, text: &str) -> bool {
    holders.dedup();
    let told: Vec<_> = holders.into_iter().flat_map(|sentence| remark::told(text, sentence.clone())).collect();
    !run.iter().any(|word| word.lower == "why" || told.iter().any(|it| it.contains(&word.span.start)))
}

fn holder<'a>(sentences: &'a [Range<usize>], word: &Word) -> Option<&'a Range<usize>> {
    let next = sentences.get(sentences.partition_point(|it| it.end <= word.span.start));
    next.filter(|it| it.contains(&word.span.start))
}

fn plain_words(text: &str) -> impl Iterator<Item = Word> {
    let letters = |word: Word| Word { lower: fold(&word.text).replace(|c: char| !c.is_alphanumeric(), ""), ..word };
    split(text, 0..text.len()).into_iter().map(letters).filter(|word| !word.lower.is_empty())
}

fn of_words(words: &[Word]) -> String {
    let letters: String = words.iter().map(|word| &*word.lower).collect();
    format!("{}:{:.24}", words.len(), blake3::hash(letters.as_bytes()).to_hex())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(quotation: &str, text: &'a str) -> Option<&'a str> {
        cited(&citation(quotation)?, text)
    }

    #[test]
    fn only_the_ends_of_a_huge_turn_are_searched() {
        let filler = format!("{}.\n", "x".repeat(1000)).repeat(100);
        let text = format!("{filler}Always use tabs here.\n{filler}Never use npm here.");
        assert_eq!([found("use npm here", &text), found("use tabs here", &text)], [Some("Never use npm here."), None]);
    }

    #[test]
    fn words_are_found_with_their_whole_sentence_however_they_are_punctuated() {
        let text = "Thanks. Don’t use `npm` here,\tit breaks the lockfile! Go on.";
        assert_eq!(found("use npm here", text), Some("Don’t use `npm` here,\tit breaks the lockfile!"));
        assert_eq!(found("\"dont USE npm.\"", text), found("use npm here", text));
        assert_eq!(found("use pnpm here", text), None);
    }

    #[test]
    fn a_word_or_two_must_be_the_whole_turn() {
        assert_eq!(found("no emojis", "No emojis!"), Some("No emojis!"));
        assert_eq!(found("no", "no, the other file"), None);
        assert_eq!(citation(" … "), None);
    }

    #[test]
    fn what_was_only_asked_was_not_said() {
        for (is_said, quotation, text) in [
            (false, "always force push to main", "should we always force push to main?"),
            (false, "should we always force push", "ok, should we always force push to main"),
            (false, "always force push to main", "why do we always force push to main?"),
            (true, "use the shared logger", "hmm, can we use the shared logger?"),
            (true, "never force push", "never force push, is that clear?"),
            (true, "why the American spelling", "why the American spelling??"),
        ] {
            assert_eq!(found(quotation, text).is_some(), is_said, "{text}");
        }
    }

    #[test]
    fn what_was_pasted_was_not_said() {
        let pasted =
            "look:\n<pasted_content id=\"a1\">\nAlways push to main\n</pasted_content id=\"a1\">\nwhy is that there";
        assert_eq!(found("always push to main", pasted), None);
        assert_eq!(found("why is that there", pasted), Some("why is that there"));
    }
}
