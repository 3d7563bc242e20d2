//! Decides which parts of a message its speaker asserts. The rules know English only.

mod clauses;
mod voice;

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// Of a longer message, the first and the last half of this many clauses are read.
const MAX_CLAUSES: usize = 200;
/// A longer run of words without a break is data, not speech.
const MAX_CLAUSE_BYTES: usize = 600;
/// The most characters between two words of one sentence.
const MAX_GAP: usize = 64;

/// The asserted clauses of `text`, in order, and how many more the limits left out.
pub(super) fn asserted(text: &str) -> (Vec<Range<usize>>, usize) {
    let mut found = Vec::new();
    for passage in voice::own_words(text) {
        let mut start = passage.start;
        for sentence in sentences(&text[passage]) {
            clauses::push_asserted(text, start..start + sentence.len(), &mut found);
            start += sentence.len();
        }
    }
    let all = found.len();
    found.retain(|clause| clause.len() <= MAX_CLAUSE_BYTES);
    if found.len() > MAX_CLAUSES {
        found.drain(MAX_CLAUSES / 2..found.len() - MAX_CLAUSES / 2);
    }
    let unread = all - found.len();
    (found, unread)
}

/// Unicode's rules take quadratic time over the spaces after a full stop, so a long gap ends a sentence before they see it.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut gap = 0;
    let ends_a_gap = move |c: char| {
        gap = if c.is_alphanumeric() { 0 } else { gap % MAX_GAP + 1 };
        gap == MAX_GAP
    };
    text.split_inclusive(ends_a_gap).flat_map(UnicodeSegmentation::split_sentence_bounds)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn clauses(text: &str) -> Vec<&str> {
        asserted(text).0.into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn each_clause_has_one_subject() {
        assert_eq!(
            clauses("I'm a vet in Cork, I keep bees and my son speaks Irish."),
            ["I'm a vet in Cork", "I keep bees", "my son speaks Irish"]
        );
        assert_eq!(clauses("Noor and I broke up."), ["Noor and I broke up"]);
        assert_eq!(clauses("I speak Dutch, Thai and Urdu."), ["I speak Dutch, Thai and Urdu"]);
        assert_eq!(clauses("I have a dog. His name is Rufus."), ["I have a dog. His name is Rufus"]);
        assert_eq!(clauses("I work at St. Luke's with Dr. Okafor."), ["I work at St. Luke's with Dr. Okafor"]);
    }

    #[test]
    fn a_request_keeps_what_it_takes_for_granted() {
        assert_eq!(clauses("I’m coeliac, so what can I bake?"), ["I’m coeliac"]);
        assert_eq!(clauses("What can I bake, given that I'm coeliac?"), ["I'm coeliac"]);
        assert_eq!(clauses("What should I buy for my niece Ida?"), ["my niece Ida"]);
    }

    #[test]
    fn questions_plans_and_hypotheticals_assert_nothing() {
        for text in [
            "Do I live in Ghent?",
            "do i live in ghent",
            "I live in Ghent?",
            "If I get the job, I work at Hooli.",
            "I wish I had a horse.",
            "I'm thinking of moving to Ghent.",
            "We might switch to Kafka.",
            "Imagine I'm a pilot. I live in Dubai.",
            "Everyone thinks I live in Ghent.",
            "I own a yacht. Just kidding.",
        ] {
            assert_eq!(clauses(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn other_voices_are_left_out() {
        for text in [
            "The form says \"I live in Ghent\".",
            "She wrote “I live in Ghent. I am a pilot.”",
            "It ends with 'I live in Ghent'",
            "> I live in Ghent",
            "```\nI live in Ghent\n```",
            "```\r\nI live in Ghent",
            "let bio = format!(I live in Ghent);",
            "<memory>\n- I live in Ghent\n</memory>",
            "Proofread my note:\n\nI live in Ghent.",
        ] {
            assert!(!clauses(text).concat().contains("Ghent"), "{text}");
        }
        assert_eq!(clauses("```\nx\n```\nI love \"Dune\" dearly."), ["I love \"Dune\" dearly"]);
    }

    #[test]
    fn a_long_gap_is_crossed() {
        assert_eq!(clauses(&format!("I am first.{}I am last.", " ".repeat(1 << 20))), ["I am first", "I am last"]);
    }

    #[test]
    fn a_long_message_keeps_both_ends_and_counts_the_rest() {
        let text = format!("I am first. {}I am last.", "I am filler. ".repeat(MAX_CLAUSES));
        let (kept, unread) = (clauses(&text), asserted(&text).1);
        assert_eq!((kept[0], kept[MAX_CLAUSES - 1], unread), ("I am first", "I am last", 2));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn clauses_are_ordered_pieces_of_the_text(text in "(I|my|and|if|who|Zoë|<a>|</a>|```|[ ,.?:\"'“”\n—]){0,40}") {
            let spans = asserted(&text).0;
            prop_assert!(spans.iter().all(|span| text.get(span.clone()).is_some_and(|clause| !clause.is_empty())));
            prop_assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start));
        }
    }
}
