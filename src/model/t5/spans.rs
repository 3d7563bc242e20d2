//! Holds greedy decoding to the spans of a source text, or an escape word.

use std::ops::Range;

use super::Answer;
use crate::model::error::Result;
use crate::model::tokenizer::{Token, Tokenizer};

const MAX_ANSWER_TOKENS: usize = 24;

/// One way for the answer to go on: from a place in the source, or through the escape word.
struct Path {
    /// `None` for the escape word.
    start: Option<usize>,
    /// Each token, and the byte after it if an answer may end there. The last may always end one.
    tokens: Vec<(u32, Option<usize>)>,
}

pub(super) struct Search {
    /// The paths that begin with the tokens chosen so far: the escape word, then the source's in order.
    paths: Vec<Path>,
    chosen: usize,
    end_marker: u32,
    log_probability: f32,
    span: Option<Range<usize>>,
}

impl Search {
    pub(super) fn new(tokenizer: &Tokenizer, source: &str, escape: &str, end_marker: u32) -> Result<Self> {
        let mut paths = vec![Path::new(None, escape, &word_tokens(tokenizer, escape, 0)?)];
        let tokens = word_tokens(tokenizer, source, 0)?;
        for (start, _) in source.char_indices().filter(|&(at, char)| !char.is_whitespace() && is_edge(source, at)) {
            // An answer's first token carries a space. So after a bracket or a quote, a word has to be read afresh.
            let word = source[start..].split(char::is_whitespace).next().unwrap_or_default();
            let word = &word[..word.floor_char_boundary(MAX_ANSWER_TOKENS * 16)];
            let mut path = word_tokens(tokenizer, word, start)?;
            let next = tokens.partition_point(|token| token.span.end <= start + word.len());
            path.extend(tokens[next..].iter().take(MAX_ANSWER_TOKENS).cloned());
            paths.push(Path::new(Some(start), source, &path));
        }
        Ok(Self { paths, chosen: 0, end_marker, log_probability: 0.0, span: None })
    }

    /// Takes the likeliest token that is allowed, and returns it unless it settles the answer.
    pub(super) fn choose(&mut self, log_probability: impl Fn(u32) -> f32) -> Option<u32> {
        let at = self.chosen;
        let ended = self.paths.iter().find_map(|path| {
            let end = path.tokens.get(at.checked_sub(1)?)?.1?;
            Some(path.start.map(|start| start..end))
        });
        let onward = self.paths.iter().filter_map(|path| Some(path.tokens.get(at)?.0));
        let allowed = onward.chain(ended.is_some().then_some(self.end_marker));
        let token = allowed.max_by(|&a, &b| log_probability(a).total_cmp(&log_probability(b)))?;
        self.log_probability += log_probability(token);
        if token == self.end_marker {
            self.span = ended.flatten();
            return None;
        }
        self.paths.retain(|path| path.tokens.get(at).is_some_and(|&(next, _)| next == token));
        self.chosen += 1;
        self.paths.iter().any(|path| path.start.is_some()).then_some(token)
    }

    pub(super) fn answer(&self) -> Answer {
        Answer { span: self.span.clone(), probability: self.log_probability.exp() }
    }
}

impl Path {
    fn new(start: Option<usize>, text: &str, tokens: &[Token]) -> Self {
        // A token that is only a space shares its bytes with the one that follows.
        let is_last_of_its_bytes =
            |at: usize| tokens.get(at + 1).is_none_or(|next| next.span.start >= tokens[at].span.end);
        let end = |at: usize| Some(tokens[at].span.end).filter(|&end| is_edge(text, end) && is_last_of_its_bytes(at));
        let mut tokens: Vec<_> = (0..tokens.len().min(MAX_ANSWER_TOKENS)).map(|at| (tokens[at].id, end(at))).collect();
        while tokens.pop_if(|(_, end)| end.is_none()).is_some() {}
        Self { start, tokens }
    }
}

/// The tokens of `text` as the model reads it, with one space between words, and their spans moved on by `offset`.
fn word_tokens(tokenizer: &Tokenizer, text: &str, mut offset: usize) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    for piece in text.split_inclusive(char::is_whitespace) {
        let moved = |Token { id, span }| Token { id, span: offset + span.start..offset + span.end };
        tokens.extend(tokenizer.tokens(piece.trim_end())?.into_iter().map(moved));
        offset += piece.len();
    }
    Ok(tokens)
}

/// Whether byte `at` is not inside a word.
fn is_edge(text: &str, at: usize) -> bool {
    let in_word = |char: char| char.is_alphanumeric() || unicode_normalization::char::is_combining_mark(char);
    text.split_at_checked(at).is_some_and(|(before, after)| !(before.ends_with(in_word) && after.starts_with(in_word)))
}
