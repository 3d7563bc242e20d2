//! Text as the terms that the keyword index holds.

use rust_stemmers::{Algorithm, Stemmer};

/// Calls `emit` with each term of `text`. No term holds white space or starts with `=`.
pub(crate) fn terms(text: &str, emit: &mut dyn FnMut(&str)) {
    let stemmer = Stemmer::create(Algorithm::English);
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| (1..=128).contains(&word.len())) {
        emit(&stemmer.stem(&word.to_lowercase()));
    }
}
