//! What a query asks for, as far as its wording shows.

use annals_schemas::{Role, Time};

use super::period::Periods;
use crate::digest::Digest;
use crate::projection::cues::{Cues, given_name};
use crate::projection::keyword::analysis::{self, Kind};
use crate::projection::keyword::english;

/// Stems with which one asks about a conversation rather than a topic: "what did we work on yesterday?"
const TALK: [&str; 9] = ["say", "tell", "talk", "discuss", "chat", "ask", "work", "happen", "decid"];
/// Words with which one only keeps a conversation going.
const COURTESIES: &str =
    "ahead continue cool go good great hello hi nice ok okay please proceed sure thank thanks yeah yes";

pub(super) struct Intent {
    /// Distinct, in the order written.
    pub terms: Vec<Term>,
    /// Whether it holds a name that machines use, such as an identifier or an error code.
    pub has_names: bool,
    /// The text to embed.
    pub wording: String,
    /// The given name of the first of the user's speakers that it names.
    pub speaker: Option<Digest>,
    pub side: Option<Side>,
    pub periods: Periods,
    /// Whether the answer is a time, and whether it is a number. "How long" may be either.
    asks_when: bool,
    asks_how_many: bool,
}

pub(super) struct Term {
    pub text: String,
    pub kind: Kind,
}

/// Whose words a query asks for, between a user and an agent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// "Where do I live?"
    User,
    /// "What did you recommend?"
    Agent,
}

impl Side {
    pub fn includes(self, role: Role) -> bool {
        match self {
            Self::User => matches!(role, Role::User | Role::Document),
            Self::Agent => role == Role::Assistant,
        }
    }

    fn asked_by(words: &[&str]) -> Option<Self> {
        let recalls_the_agent = |pair: &[&str]| match pair {
            ["did" | "have" | "had" | "were", "you"] | [_, "your"] | ["your", _] => true,
            ["you", verb] => english::is_past(verb),
            _ => false,
        };
        let has = |pronouns: [&str; 2]| words.iter().any(|word| pronouns.contains(word));
        if words.windows(2).any(recalls_the_agent) {
            Some(Self::Agent)
        } else {
            // What "we" did or said, either side may have told.
            (has(["i", "my"]) && !has(["we", "our"])).then_some(Self::User)
        }
    }
}

impl Intent {
    pub fn of(query: &str, now: Time, is_speaker: impl Fn(Digest) -> bool) -> Self {
        let small = query.to_lowercase();
        let words: Vec<_> = analysis::words(&small).collect();
        let names_speaker = |word: &&str| !english::is_stop_word(&word.to_lowercase()) && is_speaker(given_name(word));
        let name = analysis::words(query).find(names_speaker);
        let mut has_names = false;
        analysis::tokens(query, &mut |token| has_names |= token.kind == Kind::Literal);
        Self {
            terms: terms(query),
            has_names,
            wording: name.map_or_else(|| query.to_owned(), |name| in_first_person(query, name)),
            speaker: name.map(given_name),
            side: Side::asked_by(&words),
            periods: Periods::named_in(query, now),
            asks_when: matches!(
                words[..],
                ["when", ..] | ["how", "long", ..] | ["what" | "which", "date" | "day" | "month" | "year", ..]
            ),
            asks_how_many: words
                .windows(2)
                .any(|it| matches!(it, ["how", "many" | "much" | "long" | "old" | "often" | "far"])),
        }
    }

    /// Whether a text with these cues holds the kind of answer that is asked for.
    pub fn is_answered_by(&self, cues: Cues) -> bool {
        (self.asks_when && cues.is_dated()) || (self.asks_how_many && cues.is_counted())
    }

    /// Whether the query is a turn like "thanks, go on", which calls for no memory.
    pub fn is_courtesy(&self) -> bool {
        let (small, is_listed) = (self.wording.to_lowercase(), |word: &str| COURTESIES.split(' ').any(|it| it == word));
        let mut words = analysis::words(&small);
        words.next().is_some_and(is_listed) && words.all(|word| is_listed(word) || english::is_stop_word(word))
    }

    /// Whether the query names a time and no topic.
    pub fn is_only_about_time(&self) -> bool {
        let dates = terms(&self.periods.words.join(" "));
        let is_topic = |term: &Term| !TALK.contains(&&*term.text) && dates.iter().all(|date| date.text != term.text);
        !self.periods.is_empty() && !self.terms.iter().any(is_topic)
    }
}

/// A query with no stop words is a look-up, and all its terms are meant literally. So is one with nothing else.
fn terms(query: &str) -> Vec<Term> {
    let mut terms: Vec<Term> = Vec::new();
    analysis::tokens(query, &mut |token| {
        if terms.iter().all(|term| term.text != token.term) {
            terms.push(Term { text: token.term.to_owned(), kind: token.kind });
        }
    });
    let has = |kind| terms.iter().any(|term| term.kind == kind);
    if has(Kind::Stop) && (has(Kind::Word) || has(Kind::Literal)) {
        terms.retain(|term| term.kind != Kind::Stop);
    } else {
        terms.iter_mut().filter(|term| term.kind != Kind::Extra).for_each(|term| term.kind = Kind::Literal);
    }
    terms
}

/// People call themselves "I", while their name is mostly in what others say to them. So "What did Ana buy?" is
/// nearer to its answer as "What did I buy?"
fn in_first_person(query: &str, name: &str) -> String {
    let (mut wording, mut at) = (String::new(), 0);
    for (start, _) in query.match_indices(name) {
        let (before, after) = (&query[..start], &query[start + name.len()..]);
        if start < at || before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
            continue;
        }
        let possessive = ["'s", "’s"].into_iter().find(|ending| after.starts_with(ending));
        wording.extend([&query[at..start], if possessive.is_some() { "my" } else { "I" }]);
        at = start + name.len() + possessive.map_or(0, str::len);
    }
    wording + &query[at..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intent(query: &str) -> Intent {
        let speakers = ["Ana Ruiz", "Bo", "Will"].map(given_name);
        Intent::of(query, "2024-05-24".parse().unwrap(), |name| speakers.contains(&name))
    }

    #[test]
    fn the_first_speaker_named_is_asked_in_the_first_person() {
        let asked = intent("Will Ana’s sister lend Ana or Bo an Anamorphic lens?");
        assert_eq!(asked.wording, "Will my sister lend I or Bo an Anamorphic lens?");
        assert_eq!(asked.speaker, Some(given_name("Ana")));
        assert_eq!(intent("Where is Carla?").speaker, None);
    }

    #[test]
    fn grammar_shows_whose_words_are_wanted() {
        for (query, side) in [
            ("Where do I live?", Some(Side::User)),
            ("Can you suggest a lens for my camera?", Some(Side::User)),
            ("What did you recommend for my knee?", Some(Side::Agent)),
            ("I lost the recipe you gave me", Some(Side::Agent)),
            ("What was your advice?", Some(Side::Agent)),
            ("How did we fix the deadlock?", None),
            ("I forget which library we chose", None),
            ("Tell me about the deadlock", None),
        ] {
            assert_eq!(intent(query).side, side, "{query}");
        }
    }

    #[test]
    fn stop_words_count_only_when_there_is_nothing_else() {
        let terms = |query| intent(query).terms.into_iter().map(|term| (term.text, term.kind)).collect::<Vec<_>>();
        assert_eq!(terms("Who are the Kinks?"), [("kink".to_owned(), Kind::Word)]);
        assert_eq!(terms("The Who"), [("the".to_owned(), Kind::Literal), ("who".to_owned(), Kind::Literal)]);
    }

    #[test]
    fn a_courtesy_has_no_topic() {
        let queries = ["Thanks, go on!", "yes", "Where did I go?", "OK, fix the build"];
        assert_eq!(queries.map(|query| intent(query).is_courtesy()), [true, true, false, false]);
    }

    #[test]
    fn a_date_may_be_the_whole_question() {
        assert!(intent("What did we talk about last week?").is_only_about_time());
        assert!(!intent("What should I cook today?").is_only_about_time());
        assert!(!intent("What did we discuss?").is_only_about_time());
    }
}
