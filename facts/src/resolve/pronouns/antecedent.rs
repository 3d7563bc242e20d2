//! What all searches for an antecedent share.

use std::ops::Range;

use annals_schemas::Episode;

use crate::english::grammar::after_adverbs;
use crate::english::{Tag, Word};
use crate::gate::Mood;
use crate::resolve::candidate::{Candidate, Footing};

/// How many clauses back a thing is looked for.
pub(super) const THING_CLAUSES: usize = 2;

/// Whether a word is the name of someone in the conversation, or short for it.
pub(super) fn is_a_speaker<'a>(word: &Word, turns: impl Iterator<Item = &'a Episode>) -> bool {
    word.text.len() > 1 && turns.filter_map(|turn| turn.speaker.as_ref()).any(|name| name.starts_with(&word.text))
}

/// Whether it would make a fact, were another joined to it.
pub(super) fn can_be_leaned_on(candidate: &Candidate) -> bool {
    let is_a_request = candidate.clause.mood == Mood::Order && candidate.clause.asserted.is_empty();
    candidate.clause.is_a_claim() && !is_a_request && candidate.footing != Footing::Unclear
}

/// Replaces the pronoun at `place`.
pub(super) fn put_in(candidate: &mut Candidate, place: Range<usize>, mut antecedent: Vec<Word>) {
    let words = &mut candidate.clause.words;
    if antecedent[0].tag != Tag::Name {
        antecedent[0].text = antecedent[0].text.to_lowercase();
    }
    let owns = words.get(place.end).is_some_and(|next| next.tag.is_nominal() && next.tag != Tag::Determiner);
    if words[place.start].is("his its their your") || words[place.start].is("her") && owns {
        antecedent.push(Word { is_spaced: false, ..Word::implied("'s", Tag::Genitive) });
    }
    // "She's" is spelled out, so that it cannot be taken for "Amara's".
    if let Some(clitic) = words.get(place.end).filter(|next| !next.is_spaced && next.is("'s 're 've 'll")) {
        let is_perfect = after_adverbs(&words[place.end + 1..]).first().is_some_and(|it| {
            it.is("been got had")
                || it.tag == Tag::Participle
                    && !it.is("called named")
                    && words.get(place.end + 2).is_some_and(|it| it.tag.is_nominal() || it.tag == Tag::Pronoun)
        });
        let verb = match &*clitic.lower {
            "'s" if is_perfect => "has",
            "'s" => "is",
            "'re" => "are",
            "'ve" => "have",
            _ => "will",
        };
        let tag = if clitic.is("'s") { Tag::Third } else { clitic.tag };
        words[place.end] = Word { span: clitic.span.clone(), ..Word::implied(verb, tag) };
    }
    words.splice(place, antecedent);
}
