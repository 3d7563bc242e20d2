//! What someone tells a coding agent, a sentence at a time, each worded as the rule that it may be.
//!
//! People seldom announce a rule. They ask ("can we use the logger?"), propose or complain, and the condition or the
//! reason is part of it. So a remark is a whole sentence, where other facts are made of asserted clauses.

mod context;
mod revocation;
mod wording;

use std::ops::Range;

use annals_schemas::{Episode, EpisodeId};

use crate::english::grammar::opening;
use crate::english::{Word, is_english, tagged};
use crate::gate;
use revocation::Revocation;
pub(crate) use revocation::is_revocation;
use wording::Worded;

/// A longer prompt is a pasted plan, review or log.
const MAX_PROMPT_BYTES: usize = 2500;
/// A rule's own words, without what they lean on.
const WORDS: Range<usize> = 3..90;
const OUTRIGHT: &str = "always, never, from now on, going forward, in future, in the future, do n't ever, do not ever";

/// A sentence that says or asks how something is to be.
#[derive(Debug, Clone)]
pub(crate) struct Remark {
    /// The sentence, as it was said.
    pub said: Vec<Word>,
    /// Its place in the message.
    pub span: Range<usize>,
    /// The same, with any sentence that it leans on or that gives its reason.
    pub quote: Range<usize>,
    /// As an order or a statement, with those sentences.
    pub words: Vec<Word>,
    /// What it is about, in the words of an earlier turn, if it does not say.
    pub topic: Option<(EpisodeId, String)>,
}

impl Remark {
    /// Whether it says itself that it is to last.
    pub fn is_outright(&self) -> bool {
        is_outright(&self.words)
    }

    /// Whether it plainly takes a rule back.
    pub fn revokes(&self) -> bool {
        self.quote.start == self.span.start
            && !self.said.iter().any(|it| it.is("?"))
            && Revocation::of(&self.words).is_some()
    }
}

fn is_outright(words: &[Word]) -> bool {
    opening(words, OUTRIGHT).is_some() && opening(words, "never mind").is_none()
}

/// The stretches of a `sentence` of `text` that state or request something, and do not merely ask.
pub(crate) fn told(text: &str, sentence: Range<usize>) -> Vec<Range<usize>> {
    let worded = Worded::of(tagged(text, sentence.clone()));
    if worded.has_a_question() { worded.words.into_iter().map(|word| word.span).collect() } else { vec![sentence] }
}

/// The remarks of `episode` that can be made to stand alone.
pub(crate) fn remarks(episode: &Episode, before: &[Episode]) -> Vec<Remark> {
    if episode.text.len() > MAX_PROMPT_BYTES {
        return Vec::new();
    }
    let sentences = gate::own_sentences(&episode.text).into_iter();
    let sentences: Vec<_> = sentences.map(|it| Worded::of(tagged(&episode.text, it))).collect();
    let remark = |(at, own): (usize, &Worded)| {
        let span = own.span()?;
        if !WORDS.contains(&own.words.len()) || !is_english(&own.said) {
            return None;
        }
        let mut remark =
            Remark { said: own.said.clone(), quote: span.clone(), span, words: own.words.clone(), topic: None };
        let adjoins = |first: &Worded, second: &Worded| {
            first.span().zip(second.span()).is_some_and(|(a, b)| episode.text[a.end..b.start].trim().is_empty())
        };
        let is_whole = is_outright(&own.words) && !context::is_vague(&own.words);
        if !is_whole && context::points_back(&own.words) {
            match sentences[..at].last().filter(|it| adjoins(it, own) && context::can_be_leaned_on(&it.words)) {
                Some(earlier) => {
                    remark.words = wording::in_sequence(&earlier.words, &own.words);
                    remark.quote.start = earlier.span()?.start;
                }
                None => remark.topic = Some(context::topic(&own.said, before)?),
            }
        }
        if let Some(reason) = sentences.get(at + 1).filter(|it| it.is_a_reason() && adjoins(own, it)) {
            remark.words = wording::in_sequence(&remark.words, &reason.words);
            remark.quote.end = reason.span()?.end;
        }
        Some(remark)
    };
    sentences.iter().enumerate().filter_map(remark).collect()
}
