//! Whom a clause is about.

use std::ops::Range;

use crate::english::grammar::subject_and_verb;
use crate::english::{Mention, Tag, Word, mentions, name_at};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Whom {
    /// "I", or "we".
    Speaker { is_plural: bool },
    /// "My phone", "our backend", "yoga calms me".
    Possession { is_plural: bool },
    /// "My sister", with or without her name, or something of hers.
    Relation(Mention),
    /// A name, which may be a person's, or something of theirs.
    Named(Range<usize>),
    /// "The job queue", or a clause with no subject.
    Thing,
}

impl Whom {
    pub fn of(words: &[Word]) -> Self {
        let subject = subject_and_verb(words).map_or(0..0, |(subject, _)| subject);
        let any = |range: Range<usize>, list| words[range].iter().any(|word| word.is(list) && word.text != "US");
        let relation = mentions(words, "my our").into_iter().find(|mention| mention.words.start == subject.start);
        if any(subject.clone(), "i we") {
            Self::Speaker { is_plural: any(subject, "we") }
        } else if let Some(mention) = relation.filter(|_| !any(subject.clone(), "and")) {
            Self::Relation(mention)
        } else if let Some(name) = name_at(words, subject.start).filter(|name| {
            let is_whole = name.end == subject.end || words.get(name.end).is_some_and(|it| it.tag == Tag::Genitive);
            is_whole && !any(0..words.len(), "me us")
        }) {
            Self::Named(name)
        } else if any(0..words.len(), "i me my we us our") {
            Self::Possession { is_plural: !any(0..words.len(), "i me my") }
        } else {
            Self::Thing
        }
    }
}
