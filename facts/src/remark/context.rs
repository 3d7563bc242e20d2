//! What a remark is about, when it does not say.

use annals_schemas::{Episode, EpisodeId};

use crate::english::grammar::{noun_phrases, opening};
use crate::english::{Tag, Word, content_stems, tagged};
use crate::gate;

/// Of an earlier turn, only this much of the start is read.
const EARLIER_BYTES: usize = 3000;
/// A sentence that a remark leans on has at most this many words.
const MOST_WORDS: usize = 30;
const POINTERS: &str = "it this that these those them they both";
const VAGUE: &str = "thing things anything something nothing way option approach case one change changes";

/// Whether `words` have no subject, name nothing, or point at something before they have named anything.
pub(super) fn points_back(words: &[Word]) -> bool {
    let is_a_thing = |at: usize| {
        // The tagger takes the verb of "revert those" for a noun.
        let is_an_order = at == 0 && words.get(1).is_some_and(|next| next.is(POINTERS));
        // And it takes the branch of "push to main" for an adjective.
        let is_a_branch = at > 0 && words[at].is("main master") && words[at - 1].is("to on from into onto");
        words[at].tag.is_noun() && !words[at].is(VAGUE) && !is_an_order
            || is_a_branch
            || words[at].text.starts_with('`')
    };
    let named = (0..words.len()).find(|&at| is_a_thing(at));
    let goes_on = words.first().is_some_and(|first| first.is("must should needs which not"));
    let points = |at: usize| {
        let is_a_link = words[at].is("that") && words[at].tag == Tag::Preposition;
        let is_the_work = opening(&words[at..], "this repo, this project, this branch, this codebase").is_some();
        words[at].is(POINTERS) && !is_a_link && !is_the_work
    };
    goes_on || named.is_none_or(|named| (0..named).any(points))
}

/// Whether any of `words` may stand for something that was said before.
pub(super) fn is_vague(words: &[Word]) -> bool {
    words.iter().any(|word| word.is(POINTERS) || word.is(VAGUE) || word.is("so there again"))
}

pub(super) fn can_be_leaned_on(words: &[Word]) -> bool {
    words.len() <= MOST_WORDS && noun_phrases(words).len() > 1 && !points_back(words)
}

/// The sentence of the last turn that shares most words with what was `said`, or else its first.
pub(super) fn topic(said: &[Word], before: &[Episode]) -> Option<(EpisodeId, String)> {
    let turn = before.first()?;
    let text = &turn.text[..turn.text.floor_char_boundary(EARLIER_BYTES)];
    let own: Vec<_> = said.iter().flat_map(|word| content_stems(&word.lower)).collect();
    let plain = |sentence: &str| {
        let words: Vec<_> = sentence.split_whitespace().collect();
        let text = words.join(" ").replace("**", "").trim_matches(['-', '.', ':', '!', ' ']).to_owned();
        let names_things = || noun_phrases(&tagged(&text, 0..text.len())).len() > 1;
        (words.len() <= MOST_WORDS && names_things()).then_some(text)
    };
    let shared = |sentence: &String| {
        let stems = content_stems(sentence);
        own.iter().filter(|stem| stems.contains(stem)).count()
    };
    let sentences = gate::own_sentences(text).into_iter().filter_map(|it| plain(&text[it]));
    Some((turn.id, sentences.rev().max_by_key(shared)?))
}
