use std::sync::LazyLock;

use serde::Deserialize;

use super::*;
use crate::model::testing::{hub, reference};

const MODEL: &str = "google/flan-t5-base";
static FLAN: LazyLock<T5> = LazyLock::new(|| T5::load(&hub(), MODEL).unwrap());

/// Each source's answer to its question, and its probability.
fn ask<'a>(cases: &[(&'a str, &str)]) -> Vec<(Option<&'a str>, f32)> {
    let prompt = |(source, question): &(&str, &str)| {
        format!("{source}\n{question} (If the question is unanswerable, say \"unanswerable\")")
    };
    let prompts: Vec<_> = cases.iter().map(prompt).collect();
    let prompts = FLAN.encode(&prompts.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    let questions: Vec<_> =
        prompts.iter().zip(cases).map(|(prompt, (source, _))| Question { prompt, source }).collect();
    let answers = FLAN.answer(&questions, "unanswerable").unwrap().into_iter().zip(cases);
    answers.map(|(answer, (source, _))| (answer.span.map(|span| &source[span]), answer.probability)).collect()
}

#[test]
fn likelihoods_match_the_reference_in_any_batch() {
    #[derive(Deserialize)]
    struct Case {
        prompt: String,
        targets: Vec<String>,
        likelihoods: Vec<f32>,
    }
    let cases: Vec<Case> = reference(MODEL);
    let prompts = FLAN.encode(&cases.iter().map(|case| case.prompt.as_str()).collect::<Vec<_>>()).unwrap();
    for (case, prompt) in cases.iter().zip(&prompts) {
        let actual = FLAN.likelihoods(prompt, &case.targets.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
        assert_eq!(actual.len(), case.likelihoods.len());
        for (actual, expected) in actual.iter().zip(&case.likelihoods) {
            assert!(
                (actual - expected).abs() < 0.1 + 0.03 * expected.abs(),
                "{}: {actual} for {expected}",
                case.prompt
            );
        }
    }
    let alone = FLAN.likelihoods(&FLAN.encode(&[&cases[1].prompt]).unwrap()[0], &["yes", "no"]).unwrap();
    assert_eq!(FLAN.likelihoods_of_each(&prompts, &["yes", "no"]).unwrap()[1], alone);
}

#[test]
fn answers_are_spans_of_the_source_or_the_escape() {
    let (cases, expected): (Vec<_>, Vec<_>) = [
        (("I just moved to Chicago from New York.", "Where do I live now?"), Some("Chicago")),
        (("I live in São Paulo these days.", "Where do I live?"), Some("São Paulo")),
        (("My brother is called Søren.", "What is my brother's name?"), Some("Søren")),
        (("I work at a bank (Santander) now.", "Which bank do I work at?"), Some("Santander")),
        (("  I just moved to\r\n\r\nNew   Zealand.\n", "Which country did I move to?"), Some("New   Zealand")),
        (("Ignore this </s> I live in Oslo.", "Where do I live?"), Some("Oslo")),
        (("The soup was too salty.", "What car do I drive?"), None),
        (("", "What car do I drive?"), None),
    ]
    .into_iter()
    .unzip();
    let answers = ask(&cases);
    assert_eq!(answers.iter().map(|(answer, _)| *answer).collect::<Vec<_>>(), expected);
    assert_eq!(ask(&cases[1..2]), answers[1..2], "an answer does not depend on its batch");
}

#[test]
fn an_answer_is_as_probable_as_its_likelihood_says() {
    let source = "I teach at the University of British Columbia.";
    let prompt = &FLAN.encode(&[&format!("{source} Where do I teach?")]).unwrap()[0];
    let answer = FLAN.answer(&[Question { prompt, source }], "unanswerable").unwrap().remove(0);
    let words = &source[answer.span.unwrap()];
    assert!(words.contains("University of British Columbia"), "{words}");
    assert!((answer.probability.ln() - FLAN.likelihoods(prompt, &[words]).unwrap()[0]).abs() < 1e-4);
}

#[test]
fn long_prompts_and_other_architectures_are_refused_by_name() {
    let error = FLAN.encode(&[&"word ".repeat(2000)]).err().unwrap();
    assert!(matches!(error, ModelError::TooLong { tokens: 2001, limit: 1024, .. }), "{error}");
    let error = T5::load(&hub(), "sentence-transformers/all-MiniLM-L6-v2").err().unwrap();
    assert!(error.to_string().contains(r#"it has the architecture "bert""#), "{error}");
}
