//! How clauses begin, and where their subjects and verbs are.

use std::ops::Range;

use super::{Tag, Word};

const AUXILIARIES: &str = "am is are was were do does did have has had can ca could would will wo shall should may";
/// Words that open a clause which needs another to finish it.
const SUBORDINATORS: &str = "when whenever after before while once if unless until whether";
/// Verbs that tell of the speaker when they come first, and are no order: "Love hiking".
const STATIVE: &str = "love like hate need want prefer hope miss enjoy live own wish";
pub(crate) const TIMES: &str = "last next this every yesterday today tomorrow tonight ago recently lately currently";
/// The most words in a subject that is looked for ahead.
const MAX_SUBJECT_WORDS: usize = 10;

/// `words` from the first that is no adverb.
pub(crate) fn after_adverbs(words: &[Word]) -> &[Word] {
    &words[words.iter().take_while(|word| word.tag == Tag::Adverb || word.is("all both")).count()..]
}

/// Whether `words` begin with one of `phrases`, which have commas between them. If so, gives its length.
pub(crate) fn opening(words: &[Word], phrases: &str) -> Option<usize> {
    let length = |phrase: &str| {
        let is_there = phrase.split(' ').enumerate().all(|(at, it)| words.get(at).is_some_and(|word| word.lower == it));
        is_there.then(|| phrase.split(' ').count())
    };
    phrases.split(", ").filter_map(length).max()
}

/// Whether a subject and its verb come first, perhaps after a word on when.
pub(crate) fn starts_statement(words: &[Word]) -> bool {
    let is_when = |word: &Word| word.tag == Tag::Adverb || word.is(TIMES) || is_unit_of_time(word);
    let skipped = words.iter().take_while(|word| is_when(word)).count();
    if words.get(skipped).is_some_and(|word| word.is("i we he she they")) {
        return true;
    }
    let words = after_adverbs(words);
    let subject = match words.first() {
        Some(first) if first.is("it you there") => 1,
        Some(first) if first.is("this that") && words.get(1).is_some_and(|verb| verb.tag.is_finite()) => 1,
        Some(first) if first.tag.is_nominal() => {
            let is_part =
                |word: &&Word| word.tag.is_nominal() || word.tag == Tag::Gerund || word.is("of in for at on and");
            words.iter().take(MAX_SUBJECT_WORDS).take_while(is_part).count()
        }
        _ => return false,
    };
    after_adverbs(&words[subject..]).first().is_some_and(|verb| verb.tag.is_finite())
}

/// Whether a question comes first, with its mark or without.
pub(crate) fn starts_question(words: &[Word]) -> bool {
    let is_inverted = |words: &[Word]| match words {
        [verb, not, rest @ ..] if verb.is(AUXILIARIES) && not.is("n't") => {
            rest.first().is_some_and(|subject| subject.is("i we you it there they he she"))
        }
        [verb, subject, ..] => {
            verb.is("is are does should") || verb.is(AUXILIARIES) && subject.is("i we you it there they he she my")
        }
        _ => false,
    };
    match words {
        [first, rest @ ..] if first.is("when who where which") => is_inverted(rest) || first.is("which where"),
        [first, ..] if first.is("what how why any whats ¿") => true,
        _ => is_inverted(words),
    }
}

/// Whether an order comes first.
pub(crate) fn starts_order(words: &[Word]) -> bool {
    let lasting = opening(words, "from now on, going forward, in future");
    let words = &words[lasting.unwrap_or(0)..];
    let words = &words[usize::from(words.first().is_some_and(|word| word.is(",")))..];
    if words.first().is_some_and(|first| first.is("please pls plz stop") || lasting.is_some() && first.tag.is_verb()) {
        return true;
    }
    let is_denied = opening(words, "do n't, do not").is_some();
    let words = after_adverbs(&words[usize::from(is_denied)..]);
    let is_unmarked = |verb: &Word| matches!(verb.tag, Tag::Base | Tag::Present) && !verb.is("am 'm are have");
    // In "account is closed", the first word is a noun however it was tagged.
    words.first().is_some_and(|verb| is_unmarked(verb) && !verb.is(STATIVE))
        && !words.get(1).is_some_and(|next| next.is("is are was"))
}

/// Whether `words` set the scene for a clause that is still to come: "Last Friday", "When I was small".
pub(crate) fn is_fronted(words: &[Word]) -> bool {
    let verbs = words.iter().filter(|word| word.tag.is_finite()).count();
    match after_adverbs(words).first() {
        Some(first) if first.is(SUBORDINATORS) => verbs < 2 && !words.iter().any(|word| word.is(",")),
        Some(first) if matches!(first.tag, Tag::Preposition | Tag::Gerund | Tag::To) => verbs == 0,
        _ => verbs == 0 && words.iter().any(|word| word.is(TIMES)),
    }
}

/// Where the main clause begins, after whatever sets the scene for it.
pub(crate) fn main_start(words: &[Word]) -> usize {
    let comma = words.iter().position(|word| word.is(",")).filter(|&at| is_fronted(&words[..at]));
    comma.map_or(0, |at| at + 1)
}

/// The main clause's subject, and the place of its verb.
pub(crate) fn subject_and_verb(words: &[Word]) -> Option<(Range<usize>, usize)> {
    let start = main_start(words);
    let follows_pronoun = |at: usize| at > start && words[at - 1].is("i we");
    let verb = (start + 1..words.len())
        .find(|&at| words[at].tag.is_finite() || words[at].tag.is_verb() && follows_pronoun(at))?;
    let end = (start..verb).rfind(|&at| words[at].tag != Tag::Adverb && !words[at].is("all both"))? + 1;
    let is_a_pair = end >= start + 3 && words[end - 2].is("and");
    let is_alone = words[end - 1].is("i we he she they it") && !is_a_pair;
    let first = if is_alone { end - 1 } else { words.len() - after_adverbs(&words[start..]).len() };
    Some((first.min(end - 1)..end, verb))
}

/// The end of the plain noun phrase that begins at `start`, if one does.
pub(crate) fn noun_phrase_end(words: &[Word], start: usize) -> Option<usize> {
    let opens_another = |at: usize| at > start && matches!(words[at].tag, Tag::Determiner | Tag::Possessive);
    let run =
        (start..words.len()).take_while(|&at| words[at].tag.is_nominal() && !opens_another(at) && !words[at].is(TIMES));
    run.filter(|&at| words[at].tag.is_noun() && !is_unit_of_time(&words[at])).last().map(|last| last + 1)
}

/// Each plain noun phrase that is no time.
pub(crate) fn noun_phrases(words: &[Word]) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let end = noun_phrase_end(words, at);
        found.extend(end.map(|end| at..end));
        at = end.unwrap_or(at + 1);
    }
    found
}

pub(crate) fn is_unit_of_time(word: &Word) -> bool {
    let unit = word.lower.strip_suffix('s').unwrap_or(&word.lower);
    let units = "day week weekend month year morning afternoon evening night spring summer autumn fall winter time";
    units.split(' ').chain(annals_schemas::phrase::WEEKDAYS).any(|it| it == unit)
}

/// Whether a first word tells of the speaker, who is left out: "Love hiking".
pub(crate) fn is_stative(verb: &Word) -> bool {
    verb.is(STATIVE)
}
