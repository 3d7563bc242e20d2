//! A passage's sentences, and how likely each is to hold what is wanted of it.

use super::quoting::cost_in_quotes;
use crate::projection::cues::QUESTION_MARKS;
use crate::projection::keyword::analysis::{self, Kind, Token};
use crate::recall::passage::Sought;
use crate::sentences::sentence_bounds;

/// A fact's quote, with that fact's relevance as a share of the best in its episode.
pub(super) type Quote<'a> = (&'a str, f32);

pub(super) struct Sentence {
    pub text: String,
    pub cost: usize,
    /// Its share of its passage's worth.
    pub worth: f32,
    /// Checksums of what it tells: its terms, other than the query's.
    pub news: Vec<u32>,
}

impl Sentence {
    pub fn asks(&self) -> bool {
        self.text.trim_end().ends_with(QUESTION_MARKS)
    }

    /// It counts for how much it tells, for matching the query, and for being where a fact was read.
    fn new(text: &str, sought: &Sought, quotes: &[Quote]) -> Self {
        let (mut news, mut matched, mut person) = (Vec::new(), Vec::new(), 0.0_f32);
        analysis::tokens(text, &mut |Token { term, kind, .. }| match (kind, sought.share(term)) {
            (Kind::Stop, _) => {
                person += f32::from(matches!(term, "i" | "my" | "me" | "we" | "our"))
                    - f32::from(matches!(term, "you" | "your"));
            }
            (_, Some(share)) => matched.extend((!matched.contains(&share)).then_some(share)),
            (Kind::Extra, None) => {}
            (_, None) => news.push(crc32fast::hash(term.as_bytes())),
        });
        let mut sentence = Self { text: text.to_owned(), cost: cost_in_quotes(text), worth: 0.0, news };
        let is_quoted = |quote: &str| text.contains(quote) || quote.contains(text.trim());
        let facts = quotes.iter().filter(|(quote, _)| is_quoted(quote)).map(|&(_, share)| share.midpoint(1.0));
        let points = [
            facts.fold(0.0, f32::max),
            0.2 * f32::from(!matched.is_empty()),
            0.5 * matched.iter().map(|&(_, share)| share).sum::<f32>(),
            0.2 * person.clamp(-1.0, 1.0),
            0.4 * f32::from(text.contains(char::is_numeric)),
            -f32::from(sentence.asks()),
        ];
        sentence.worth = (0.5 + sentence.news.len() as f32).powf(0.8) * points.iter().sum::<f32>().exp();
        sentence
    }
}

/// There is always one, which is the whole passage unless that `may_be_cut`.
pub(super) fn split(passage: &str, may_be_cut: bool, sought: &Sought, quotes: &[Quote]) -> Vec<Sentence> {
    let texts = if may_be_cut && !passage.is_empty() {
        sentence_bounds(passage).map(|(_, it)| it).collect()
    } else {
        vec![passage]
    };
    let mut sentences: Vec<_> = texts.into_iter().map(|text| Sentence::new(text, sought, quotes)).collect();
    let all: f32 = sentences.iter().map(|it| it.worth).sum();
    sentences.iter_mut().for_each(|it| it.worth /= all);
    sentences
}
