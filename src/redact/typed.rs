//! The secrets that someone has typed, which an agent may repeat without the name that gave them away.

use std::ops::Range;

use super::words::MARK;
use super::{secrets, splice};

/// A prompt with more is a dump, whose secrets are repeated with their names if at all.
const MOST: usize = 64;
/// Anything shorter turns up by chance, and so does a plain word, such as a password that is `postgres`.
const MIN_BYTES: usize = 6;
const MIN_PLAIN_BYTES: usize = 14;

/// Those of one conversation. They are never saved.
#[derive(Default)]
pub(crate) struct TypedSecrets(Vec<String>);

impl TypedSecrets {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Learns those in `text`, and returns how many it has.
    pub fn learn(&mut self, text: &str) -> usize {
        let is_plain = |secret: &str| secret.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        let is_telling = |secret: &&str| secret.len() >= if is_plain(secret) { MIN_PLAIN_BYTES } else { MIN_BYTES };
        let found: Vec<_> = secrets(text).into_iter().map(|it| &text[it]).filter(is_telling).take(MOST).collect();
        for &secret in &found {
            if !self.0.iter().any(|known| known == secret) {
                self.0.push(secret.to_owned());
            }
        }
        found.len()
    }

    /// Replaces those that [`redact`](super::redact) would not find in `text`.
    pub fn hide(&self, text: &mut String) {
        for secret in &self.0 {
            let mut echoes: Vec<_> = text.match_indices(secret).map(|(at, it)| at..at + it.len()).collect();
            if !echoes.is_empty() {
                let plain = secrets(text);
                let is_plain = |echo: &Range<usize>| {
                    let next = plain.get(plain.partition_point(|it| it.end <= echo.start));
                    next.is_some_and(|it| it.start < echo.end)
                };
                echoes.retain(|echo| !is_plain(echo));
                splice(text, &echoes, |_| MARK.to_owned());
            }
        }
    }
}
