//! Puts a clause in the first person singular, whomever it is about, so that one question serves for everyone.

use crate::Message;
use crate::english::grammar::{after_adverbs, main_start, opening, subject_and_verb};
use crate::english::{Tag, Word, first_person, joined};
use crate::gate::{Joint, Mood};
use crate::resolve::{Candidate, Whom};

/// With these, a clause about a relative tells of the speaker too.
const OF_THE_SPEAKER: &str = "me died passed";

/// What a clause is about. The less sure that is, the fewer questions it is asked.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Subject {
    /// "I", or "we".
    Speaker { plural: bool },
    /// "As a nurse", which is probably said of the speaker.
    Role,
    /// "My phone", "our backend".
    Possession { plural: bool },
    /// Someone that the speaker has introduced: their name, or else "my sister".
    Acquaintance(String),
    /// A capitalised word that may be somebody's name.
    Name(String),
    /// "The job queue".
    Thing,
    /// Anything else, such as "Oscar passed away".
    Unstated,
}

impl Subject {
    /// The subject as a proposal spells it.
    pub fn words(&self) -> &str {
        match self {
            Self::Speaker { plural: false } | Self::Role | Self::Possession { plural: false } => "I",
            Self::Speaker { .. } | Self::Possession { .. } | Self::Thing | Self::Unstated => "we",
            Self::Acquaintance(words) | Self::Name(words) => words,
        }
    }
}

/// Something to ask the model about.
#[derive(Debug)]
pub(in crate::local) struct Passage {
    pub(super) subject: Subject,
    /// What the model reads: one sentence, with its full stop.
    pub text: String,
    /// The words of the message that it stands for.
    pub quote: String,
    /// Whether its clause seems worth keeping. If not, only a user's own predicates are asked of it.
    pub is_lasting: bool,
}

impl Passage {
    /// The text without its full stop.
    pub fn words(&self) -> &str {
        self.text.trim_end_matches('.')
    }
}

/// The passages in what a candidate asserts.
pub(in crate::local) fn passages(message: &Message, candidate: &Candidate, is_lasting: bool) -> Vec<Passage> {
    let clause = &candidate.clause;
    if clause.asserted.is_empty()
        || !matches!(clause.mood, Mood::Firm | Mood::Fragment | Mood::Order)
        || candidate.asked.is_some()
    {
        return Vec::new();
    }
    let words: Vec<_> = clause
        .words
        .iter()
        .take_while(|word| word.span.end <= clause.asserted.end && !word.is("who"))
        .cloned()
        .collect();
    let is_a_name = opening(&words, "call me, please call me, just call me").is_some();
    let readings = match (clause.joint, &words[..]) {
        (Joint::Introduction, _) if let Some((name, verb)) = subject_and_verb(&words) => {
            vec![(
                Subject::Possession { plural: false },
                format!("{} is {}", joined(&words[verb + 1..]), joined(&words[name])),
            )]
        }
        _ if is_a_name => vec![(Subject::Possession { plural: false }, joined(&words))],
        // An order is an instruction, unless a user's own predicate makes more of it.
        _ if clause.mood == Mood::Order => {
            vec![(Subject::Speaker { plural: true }, format!("I {}", joined(&words).to_lowercase()))]
        }
        _ => readings(&words),
    };
    let quote = &message.episode().text[clause.asserted.clone()];
    // "My member id is GX-2210" is no membership.
    let is_a_label =
        subject_and_verb(&words).is_some_and(|(subject, _)| words[subject.end - 1].is("id number code reference"));
    let is_lasting = is_a_name || is_lasting && clause.mood != Mood::Order && !is_a_label;
    let passage = |(subject, text): (Subject, String)| {
        let text = text.replace('’', "'").replace('`', "");
        Passage { subject, text: format!("{text}."), quote: quote.to_owned(), is_lasting }
    };
    readings.into_iter().map(passage).collect()
}

fn readings(words: &[Word]) -> Vec<(Subject, String)> {
    let mut found = Vec::new();
    if opening(words, "as a, as an, being a, being an").is_some() && words.iter().all(|word| !word.is("you your")) {
        let end = main_start(words).checked_sub(1).unwrap_or(words.len());
        found.push((Subject::Role, format!("I am {}", joined(&words[1..end]))));
    }
    let mut tell = |subject: Subject, words: &[Word]| {
        found.extend(predications(words).iter().map(|words| (subject.clone(), singular(words))));
    };
    let as_if_own = |subject_end: usize| {
        let is_the_subject = subject_and_verb(words).is_some_and(|(_, verb)| {
            words.get(subject_end..verb).is_some_and(|gap| gap.iter().all(|it| it.tag == Tag::Adverb || it.is(",")))
        });
        is_the_subject.then(|| in_first_person(&words[subject_end..]))
    };
    match Whom::of(words) {
        _ if let Some(changes) = prescribed(words) => {
            changes.iter().for_each(|it| tell(Subject::Speaker { plural: false }, it))
        }
        Whom::Speaker { is_plural } => tell(Subject::Speaker { plural: is_plural }, words),
        Whom::Relation(it) if it.words.end == words.len() || words.iter().any(|word| word.is(OF_THE_SPEAKER)) => {
            tell(Subject::Possession { plural: false }, words);
        }
        Whom::Relation(it) => {
            let name = joined(&words[it.name.unwrap_or(it.relation)]);
            as_if_own(it.words.end).inspect(|own| tell(Subject::Acquaintance(name), own));
        }
        Whom::Named(name) if words.iter().any(|word| word.is("my our")) => {
            as_if_own(name.end)
                .filter(|own| !own[1].is("am"))
                .inspect(|own| tell(Subject::Name(joined(&words[name])), own));
            tell(Subject::Possession { plural: words.iter().any(|word| word.is("our")) }, words);
        }
        Whom::Named(name) => {
            as_if_own(name.end).inspect(|own| tell(Subject::Name(joined(&words[name])), own));
            tell(Subject::Unstated, words);
        }
        Whom::Possession { is_plural } => tell(Subject::Possession { plural: is_plural }, words),
        Whom::Thing if opening(words, "home is, the name is, the name 's").is_some() => {
            tell(Subject::Possession { plural: false }, words)
        }
        Whom::Thing if words.iter().take(3).any(|word| word.is("the everything all")) => tell(Subject::Thing, words),
        Whom::Thing => tell(Subject::Unstated, words),
    }
    found
}

/// What "she took me off X and put me on Y" does to the speaker: "I stopped taking X", "I take Y".
fn prescribed(words: &[Word]) -> Option<Vec<Vec<Word>>> {
    let change = |at: usize| {
        let verb = match opening(&words[at..], "took me off, taken me off, weaned me off") {
            Some(_) => "no longer take",
            None => opening(&words[at..], "put me on, started me on, switched me to, moved me onto").map(|_| "take")?,
        };
        let medicine = words[at + 3..]
            .iter()
            .take_while(|word| !matches!(word.tag, Tag::Conjunction | Tag::Preposition | Tag::Sign))
            .cloned();
        Some(
            [Word::implied("I", Tag::Pronoun), Word::implied(verb, Tag::Present)].into_iter().chain(medicine).collect(),
        )
    };
    Some((0..words.len()).filter_map(change).collect::<Vec<_>>()).filter(|changes| !changes.is_empty())
}

/// One sentence for each verb of "I". The model judges short sentences best.
fn predications(words: &[Word]) -> Vec<Vec<Word>> {
    let is_own = subject_and_verb(words).is_some_and(|(subject, _)| words[subject.end - 1].is("i we"));
    let mut sentences = vec![Vec::new()];
    for (at, word) in words.iter().enumerate() {
        let next = after_adverbs(&words[at + 1..]);
        let has_object = at > 0 && !words[at - 1].tag.is_finite();
        if is_own
            && has_object
            && word.is("and but ,")
            && next.len() > 1
            && next[0].tag.is_finite()
            && next[0].tag != Tag::Third
        {
            sentences.push(vec![Word::implied("I", Tag::Pronoun)]);
        } else if let Some(sentence) = sentences.last_mut() {
            sentence.push(word.clone());
        }
    }
    sentences
}

fn singular(words: &[Word]) -> String {
    let is_shouted = words.iter().all(|word| word.is("i") || !word.text.contains(char::is_lowercase));
    let form = |(at, word): (usize, &Word)| {
        let follows_we = at > 0 && words[at - 1].is("we i");
        let text = match &*word.lower {
            "i" | "we" => "I",
            "our" => "my",
            "'re" | "are" if follows_we => return Word::implied("am", word.tag),
            "were" if follows_we => "was",
            lower if is_shouted || lower.starts_with('\'') || lower == "n't" => lower,
            _ => &word.text,
        };
        Word { text: text.to_owned(), ..word.clone() }
    };
    joined(&words.iter().enumerate().map(form).collect::<Vec<_>>())
}

/// Puts "I" before the rest of a clause in the third person, and makes its verbs agree.
fn in_first_person(rest: &[Word]) -> Vec<Word> {
    let rest = &rest[usize::from(rest[0].is(","))..];
    let verb = rest.len() - after_adverbs(rest).len();
    let form = |(at, word): (usize, &Word)| match word.tag {
        Tag::Third | Tag::Present
            if at == verb && (word.tag == Tag::Third || word.is("are"))
                || at > verb && word.tag == Tag::Third && rest[at - 1].is("and") =>
        {
            Word::implied(&first_person(&word.lower), Tag::Present)
        }
        Tag::Possessive if word.is("his her") => Word::implied("my", word.tag),
        _ => word.clone(),
    };
    [Word::implied("I", Tag::Pronoun)].into_iter().chain(rest.iter().enumerate().map(form)).collect()
}

#[cfg(test)]
mod tests {
    use annals_schemas::{NewEpisode, Time, UserId};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> Vec<String> {
        let message = Message::new(NewEpisode::new(text).complete(UserId::default(), Time::now()).unwrap().0);
        let passages = message.candidates.iter().flat_map(|candidate| passages(&message, candidate, true));
        passages.map(|passage| format!("{}: {}", passage.subject.words(), passage.text)).collect()
    }

    #[test]
    fn everyone_speaks_in_the_first_person_singular() {
        assert_eq!(read("We’re on our own server"), ["we: I am on my own server."]);
        assert_eq!(read("Just moved to Cork"), ["I: I just moved to Cork."]);
        assert_eq!(read("My aunt teaches her trade"), ["My aunt: I teach my trade."]);
        assert_eq!(read("Ahmed lives in Cairo")[0], "Ahmed: I live in Cairo.");
        assert_eq!(
            read("My brother Teo lives in Vigo. He has a boat.")[..3],
            ["Teo: I live in Vigo.", "I: My brother is Teo.", "Teo: I have a boat."]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_whole_passages(text in "((I|my|as a|sister|Zoë|who|is|'s|took me off|call me|and|lives|will|,) ){1,10}x") {
            prop_assert!(read(&text).iter().all(|passage| passage.ends_with('.')));
        }
    }

    #[test]
    fn each_verb_gets_a_sentence() {
        assert_eq!(read("I left Initech and joined Globex"), ["I: I left Initech.", "I: I joined Globex."]);
    }
}
