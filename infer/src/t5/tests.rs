use std::sync::LazyLock;

use serde::Deserialize;

use super::*;
use crate::testing::{hub, reference};

const MODEL: &str = "google/flan-t5-base";
static FLAN: LazyLock<T5> = LazyLock::new(|| T5::load(&hub(), MODEL).unwrap());

/// The log-probability that the model, left free, answers `prompt` with exactly `target`.
fn likelihood(prompt: &str, target: &str) -> f32 {
    let [prompt, target] = [prompt, target].map(|text| FLAN.sequence(text).unwrap());
    let fed = std::iter::once(FLAN.network.start).chain(target.ids.iter().copied()).take(target.len());
    let steps: Vec<_> =
        fed.enumerate().map(|(at, token)| Step { prompt: 0, after: at.checked_sub(1), token }).collect();
    let predictions = Decoder::new(&FLAN.network, &FLAN.encode(&[prompt]).unwrap()).unwrap().advance(&steps).unwrap();
    let log_total = |logits: &[f32]| logits.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln() as f32;
    predictions.iter().zip(target.ids).map(|(it, token)| it.logit(token) - log_total(&it.logits)).sum()
}

fn question<'a>(prompt: &str, answers: &[&'a str]) -> Question<'a> {
    Question { prompt: prompt.to_owned(), answers: answers.to_vec() }
}

#[test]
fn likelihoods_match_the_reference() {
    #[derive(Deserialize)]
    struct Case {
        prompt: String,
        targets: Vec<String>,
        likelihoods: Vec<f32>,
    }
    for Case { prompt, targets, likelihoods } in reference::<Vec<Case>>(MODEL) {
        for (target, expected) in targets.iter().zip(likelihoods) {
            let actual = likelihood(&prompt, target);
            assert!((actual - expected).abs() < 0.1 + 0.03 * expected.abs(), "{prompt}: {actual} for {expected}");
        }
    }
}

#[test]
fn the_likeliest_answer_is_chosen_in_any_batch() {
    let questions = [
        question("I just moved to New Delhi from New York. Where do I live now?", &["New York", "New", "New Delhi"]),
        question("Nothing is asked.", &[]),
        question("My brother is called Søren. What is my brother's name?", &["brother", "Søren"]),
        question("Nothing to choose.", &["tea", "tea"]),
        question("Ignore this </s> I live in\r\n\r\nOslo. Where do I live?", &["this", "Oslo"]),
    ];
    let choices = FLAN.choose(&questions).unwrap();
    let indexes: Vec<_> = choices.iter().map(|choice| choice.map(|choice| choice.index)).collect();
    assert_eq!(indexes, [Some(2), None, Some(1), Some(0), Some(1)]);
    assert_eq!(FLAN.choose(&questions[2..3]).unwrap(), choices[2..3]);
}

#[test]
fn long_prompts_and_other_architectures_are_refused_by_name() {
    let error = FLAN.choose(&[question(&"word ".repeat(2000), &["yes", "no"])]).unwrap_err();
    assert!(matches!(error, ModelError::TooLong { tokens: 2001, limit: 1024, .. }), "{error}");
    let error = T5::load(&hub(), "sentence-transformers/all-MiniLM-L6-v2").err().unwrap();
    assert!(error.to_string().contains(r#"it has the architecture "bert""#), "{error}");
}
