use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn asserted(text: &str) -> Vec<&str> {
    let clauses = parse(text).clauses;
    clauses.into_iter().map(|clause| &text[clause.asserted]).filter(|words| !words.is_empty()).collect()
}

fn read(text: &str) -> Vec<String> {
    parse(text).clauses.iter().map(|clause| format!("{:?}: {}", clause.mood, clause.text())).collect()
}

#[test]
fn each_clause_has_one_subject() {
    assert_eq!(
        asserted("I'm a vet in Cork, I keep bees and my son speaks Irish."),
        ["I'm a vet in Cork", "I keep bees", "my son speaks Irish"]
    );
    assert_eq!(asserted("Noor and I broke up."), ["Noor and I broke up"]);
    assert_eq!(asserted("I speak Dutch, Thai and Urdu."), ["I speak Dutch, Thai and Urdu"]);
    assert_eq!(asserted("We live at ul. Lipowa 12/4."), ["We live at ul. Lipowa 12/4"]);
    assert_eq!(asserted("I work at St. Luke's with Dr. Okafor."), ["I work at St. Luke's with Dr. Okafor"]);
    assert_eq!(asserted("Last Friday, I went to Cork."), ["Last Friday, I went to Cork"]);
}

#[test]
fn padding_goes_and_a_missing_subject_comes_back() {
    assert_eq!(read("Oh btw, took the kids camping lol"), ["Firm: I took the kids camping"]);
    assert_eq!(read("allergic to penicillin"), ["Firm: I am allergic to penicillin"]);
    assert_eq!(read("Like in sports"), ["Fragment: Like in sports"]);
    assert_eq!(read("Remember that I use Helix."), ["Firm: I use Helix"]);
}

#[test]
fn a_hedge_spoils_only_what_it_hedges() {
    assert_eq!(
        read("I'm allergic to peanuts and need to avoid them."),
        ["Firm: I'm allergic to peanuts", "Intended: I need to avoid them"]
    );
    assert_eq!(asserted("I work at DreamWorks."), ["I work at DreamWorks"]);
    assert_eq!(asserted("I love JK Rowling. I'm allergic to nuts."), ["I love JK Rowling", "I'm allergic to nuts"]);
    assert_eq!(asserted("I've quit coffee, the doctor thinks it's best."), ["I've quit coffee"]);
}

#[test]
fn a_request_keeps_what_it_takes_for_granted() {
    assert_eq!(asserted("I’m coeliac, so what can I bake?"), ["I’m coeliac"]);
    assert_eq!(asserted("What can I bake, given that I'm coeliac?"), ["I'm coeliac"]);
    assert_eq!(asserted("What should I buy for my niece Ida?"), ["my niece Ida"]);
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
        "I own a yacht. JK!",
    ] {
        assert_eq!(asserted(text), [""; 0], "{text}");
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
        assert!(!read(text).concat().contains("Ghent") && parse(text).other_voices.len() == 1, "{text}");
    }
    assert_eq!(
        asserted("```\nx\n```\nI love \"My Brilliant Friend\" dearly."),
        ["I love \"My Brilliant Friend\" dearly"]
    );
}

#[test]
fn a_long_gap_is_crossed() {
    assert_eq!(asserted(&format!("I am first.{}I am last.", " ".repeat(1 << 20))), ["I am first", "I am last"]);
}

#[test]
fn a_long_message_keeps_both_ends_and_counts_the_rest() {
    let text = format!("I am first. {}I am last.", "I am filler. ".repeat(MAX_SENTENCES));
    let (kept, unread) = (asserted(&text), parse(&text).unread);
    assert_eq!((kept[0], kept[MAX_SENTENCES - 1], unread), ("I am first", "I am last", 2));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn clauses_are_pieces_of_the_text(text in "((I|my|sister|and|if|who|which|is|took|Zoë|can you|<a>|</a>|```) ?|[ ,.?:(\"'“”\n—]){0,40}") {
        for Clause { span, asserted, .. } in parse(&text).clauses {
            prop_assert!(text.get(span.clone()).is_some_and(|clause| !clause.is_empty()));
            prop_assert!(text.get(asserted.clone()).is_some() && span.start <= asserted.start && asserted.end <= span.end);
        }
    }
}
