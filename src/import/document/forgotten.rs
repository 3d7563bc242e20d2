//! Leaves forgotten text out of a file's new pieces, wherever in its project it now stands.

use std::collections::HashSet;

use annals_schemas::UserId;

use super::split::Piece;
use super::stored::Stored;
use crate::error::Result;
use crate::log::{Key, bare_words};
use crate::store::traces::{Erased, PassageKey, passage_traces, sentences, unwrapped};

/// Words from which a sentence is not taken to be in two of a project's files by chance.
const DISTINCT_WORDS: usize = 4;

/// One file, as forgetting knows it.
pub(super) struct Forgotten<'a> {
    pub erased: &'a Erased<'a>,
    pub user: &'a UserId,
    /// Every path that the file has had, and every name that its project has had; the present ones first.
    pub names: &'a [String],
    pub projects: &'a [String],
    pub stored: &'a Stored,
    pub text: &'a str,
}

impl Forgotten<'_> {
    /// Cuts what was forgotten out of `pieces`. Gives how many that touched, and traces that the log still lacks.
    pub fn leave_out(&self, pieces: &mut Vec<Piece>) -> Result<(u64, Vec<Key>)> {
        if self.erased.is_empty() || pieces.iter().all(|piece| piece.stored.is_some()) {
            return Ok((0, Vec::new()));
        }
        let texts = || self.stored.passages.iter().map(|it| it.episode.text.as_str());
        let live: HashSet<_> = texts().flat_map(sentences).map(|(_, sentence)| bare_words(sentence)).collect();
        let (mut kept, mut touched, mut traces) = (Vec::new(), 0, Vec::new());
        for (is_suspect, piece) in self.suspects(pieces).into_iter().zip(pieces.drain(..)) {
            let text = &self.text[piece.range.clone()];
            if piece.stored.is_some() || texts().any(|stored| stored == text) {
                kept.push(piece);
                continue;
            }
            if self.erased.has_any(self.projects.iter().map(|it| Key::wording(self.user, it, text)))? {
                touched += 1;
                continue;
            }
            if is_suspect {
                traces.extend(passage_traces(self.user, &self.projects[0], &self.names[0], text));
            }
            match self.remains(&piece, is_suspect, &live)? {
                Some(remains) => {
                    touched += 1;
                    kept.extend(remains);
                }
                None => kept.push(piece),
            }
        }
        *pieces = kept;
        Ok((touched, traces))
    }

    /// The stretches of `piece` around its forgotten sentences, if it has any.
    ///
    /// A sentence that a live passage has too is not forgotten, but is no reason to keep a stretch.
    fn remains(&self, piece: &Piece, is_suspect: bool, live: &HashSet<String>) -> Result<Option<Vec<Piece>>> {
        let (text, offset) = (&self.text[piece.range.clone()], piece.range.start);
        let (mut remains, mut start, mut is_wanted) = (Vec::new(), offset, false);
        for ((at, sentence), is_traced) in sentences(text).zip(self.traced(text)?) {
            if (is_traced || is_suspect) && !live.contains(&bare_words(sentence)) {
                remains.extend(Piece::trimmed(self.text, start..offset + at).filter(|_| is_wanted));
                (start, is_wanted) = (offset + at + sentence.len(), false);
            } else {
                is_wanted |= !is_traced;
            }
        }
        remains.extend(Piece::trimmed(self.text, start..piece.range.end).filter(|_| is_wanted));
        Ok((start > offset).then_some(remains))
    }

    /// Which sentences and lines of `text` were forgotten, however its paragraphs are wrapped.
    fn traced(&self, text: &str) -> Result<Vec<bool>> {
        let unwrapped = unwrapped(text);
        let wholes = sentences(&unwrapped).zip(self.traced_as_it_is(&unwrapped)?).filter(|(_, is_traced)| *is_traced);
        let wholes: Vec<_> = wholes.map(|((at, whole), _)| at..at + whole.len()).collect();
        let parts = sentences(text).zip(self.traced_as_it_is(text)?);
        Ok(parts.map(|((at, _), is_traced)| is_traced || wholes.iter().any(|whole| whole.contains(&at))).collect())
    }

    /// Which sentences of `text` were forgotten: in this file, or in another of the project, which it may have been.
    ///
    /// Files share short lines by chance, so another file's count only where forgotten text makes up a quarter of `text`.
    fn traced_as_it_is(&self, text: &str) -> Result<Vec<bool>> {
        let all: Vec<_> = sentences(text).map(|(_, sentence)| sentence).collect();
        let traced_in = |scopes: &[String]| -> Result<Vec<bool>> {
            let keys = |sentence| scopes.iter().map(move |scope| Key::sentence(self.user, scope, sentence));
            self.erased.expect(all.iter().copied().flat_map(keys))?;
            all.iter().map(|sentence| self.erased.has_any(keys(sentence))).collect()
        };
        let (in_file, in_project) = (traced_in(self.names)?, traced_in(self.projects)?);
        let bytes: usize = all.iter().zip(&in_project).filter(|(_, is_in)| **is_in).map(|(it, _)| it.len()).sum();
        let counts = |sentence: &str| bytes * 4 >= text.len() || sentence.split_whitespace().count() >= DISTINCT_WORDS;
        Ok((0..all.len()).map(|at| in_file[at] || in_project[at] && counts(all[at])).collect())
    }

    /// Which pieces may be passages that format 1 forgot. It numbered passages by their place, so they are the new
    /// pieces beside the forgotten number's neighbours or, if there are none, all new pieces.
    fn suspects(&self, pieces: &[Piece]) -> Vec<bool> {
        let mut suspects = vec![false; pieces.len()];
        for lost in self.stored.untraced.iter().filter_map(|key| PassageKey::parse(key)) {
            let number = |piece: &Piece| {
                let key = PassageKey::parse(&self.stored.passages[piece.stored?].episode.key)?;
                (key.file == lost.file).then_some(key.number)
            };
            let numbered = || pieces.iter().enumerate().filter_map(|(at, piece)| Some((number(piece)?, at)));
            let before = numbered().filter(|&(number, _)| number < lost.number).max();
            let after = numbered().filter(|&(number, _)| number > lost.number).min();
            let is_new = |&at: &usize| pieces[at].stored.is_none();
            let following = before.into_iter().flat_map(|(_, at)| (at + 1..pieces.len()).take_while(is_new));
            let preceding = after.into_iter().flat_map(|(_, at)| (0..at).rev().take_while(is_new));
            let beside: Vec<_> = following.chain(preceding).collect();
            if beside.is_empty() {
                return vec![true; pieces.len()];
            }
            beside.into_iter().for_each(|at| suspects[at] = true);
        }
        suspects
    }
}
