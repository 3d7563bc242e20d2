//! What a query asks for, as far as its wording shows.

use annals_schemas::{Role, Time};
use foldhash::HashSet;

use super::period::{Periods, with_ranges_in_words};
use crate::digest::Digest;
use crate::projection::cues::{Cues, QUESTION_MARKS, given_name, is_a_year};
use crate::projection::keyword::analysis::{self, Kind, Token, in_first_person};
use crate::projection::keyword::{english, foreign};
use crate::sessions;

/// Stems with which one asks about a conversation rather than a topic: "what did we work on yesterday?"
const TALK: &str = "say tell talk discuss chat ask work happen decid done get go up cover remind summar summaris summari \
    recap convers session thing anyth everyth morn afternoon even";
/// Words that ask for what is past, and not for something to be done.
const RECALLS: [&str; 7] = ["did", "was", "were", "had", "when", "many", "much"];
const LOOKING_BACK: [&str; 9] = ["last", "past", "ago", "back", "yesterday", "since", "before", "earlier", "from"];
/// A word of another language is sought by its start, of at least this many letters, since its endings are not known.
const STEM_LETTERS: usize = 4;
/// A query of no more words is a look-up, even if it is no question.
const LOOKUP_WORDS: usize = 4;
/// A longer one sets a task, whatever it asks on the way.
const LOOKUP_BYTES: usize = 200;
/// Words that open a question about what is so, and those by which one that names nothing is about the work at hand.
const ASKING: &str = "what which where when who why how is are do does did was";
const AT_HAND: &str = "it this that these those there now next left you";
const AUXILIARIES: &str = "is are was were do does did has have had will should can";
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
    /// Whether it names a time and no topic.
    pub is_only_about_time: bool,
    /// Whether it sets a task, to which rules and preferences apply.
    pub is_a_task: bool,
    /// Whether that is something to be done, which may have needs that it does not name.
    pub looks_ahead: bool,
    /// Whether it counts, lists or compares things, which may each have been told in another session.
    pub gathers: bool,
    pub is_foreign: bool,
    /// Whether it asks what is so, or is only a few words, rather than for something to be done.
    pub is_a_lookup: bool,
    /// Its terms that name something, as those of "commit and push" do not.
    subject: HashSet<String>,
    /// Whether the answer is a time, and whether it is a number. "How long" may be either.
    asks_when: bool,
    asks_how_many: bool,
}

pub(super) struct Term {
    pub text: String,
    pub kind: Kind,
    /// Whether any term that starts with it will do.
    pub is_a_stem: bool,
}

/// Whose words a query asks for, between a user and an agent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// "Where do I live?"
    User,
    /// "What did you recommend?"
    Agent,
    /// "How do I reset it?"
    Either,
}

impl Side {
    pub fn includes(self, role: Role) -> bool {
        match self {
            Self::User => matches!(role, Role::User | Role::Document),
            Self::Agent => role == Role::Assistant,
            Self::Either => matches!(role, Role::User | Role::Assistant | Role::Document),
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
        } else if matches!(words, ["how", "do" | "can" | "should" | "would" | "to", ..]) && !has(["did", "was"])
            || matches!(words, ["how" | "why", "did" | "have", "we", ..])
        {
            Some(Self::Either)
        } else {
            // What "we" did or said, either side may have told.
            (has(["i", "my"]) && !has(["we", "our"])).then_some(Self::User)
        }
    }
}

impl Intent {
    pub fn of(query: &str, now: Time, is_speaker: impl Fn(Digest) -> bool) -> Self {
        let query = &*with_ranges_in_words(query);
        let small = query.to_lowercase();
        let words: Vec<_> = analysis::words(&small).collect();
        let names_speaker = |word: &&str| !english::is_stop_word(&word.to_lowercase()) && is_speaker(given_name(word));
        let name = analysis::words(query).find(names_speaker);
        let is_a_code = |term: &str| term.len() > 3 && term.bytes().all(|it| it.is_ascii_digit()) && !is_a_year(term);
        let mut has_names = false;
        analysis::tokens(query, &mut |token| has_names |= token.kind == Kind::Literal || is_a_code(token.term));
        let (mut periods, is_foreign) = (Periods::named_in(query, now), foreign::is_foreign(query));
        let (mut sought, dates) = (terms(query), terms(&periods.words.join(" ")));
        let is_topic =
            |term: &Term| !TALK.split(' ').any(|it| it == term.text) && dates.iter().all(|date| date.text != term.text);
        let is_only_about_time = !periods.is_empty() && !sought.iter().any(is_topic);
        let is_a_task = !words.iter().any(|word| RECALLS.contains(word));
        // "Book a table for Friday" is not about last Friday.
        let looks_back = |word: &&str| LOOKING_BACK.contains(word) || english::is_past(word) || is_a_year(word);
        if is_a_task && !is_only_about_time && looks_ahead(&words) && !words.iter().any(looks_back) {
            periods = Periods::default();
        }
        if is_foreign {
            sought = foreign_terms(query);
        }
        let subject = sessions::subject(query);
        Self {
            terms: sought,
            is_only_about_time,
            is_a_task,
            looks_ahead: is_a_task && looks_ahead(&words),
            gathers: gathers(&words),
            is_foreign,
            has_names,
            is_a_lookup: asks_what(query, !subject.is_empty()) || (words.len() <= LOOKUP_WORDS && !subject.is_empty()),
            subject,
            wording: name.map_or_else(|| query.to_owned(), |name| in_first_person(query, name)),
            speaker: name.map(given_name),
            side: Side::asked_by(&words),
            periods,
            asks_when: matches!(
                words[..],
                ["when", ..] | ["how", "long", ..] | ["what" | "which", "date" | "day" | "month" | "year", ..]
            ),
            asks_how_many: words
                .windows(2)
                .any(|it| matches!(it, ["how", "many" | "much" | "long" | "old" | "often" | "far"])),
        }
    }

    /// Whether the answer may be in an agent's words.
    pub fn wants_agent(&self) -> bool {
        matches!(self.side, Some(Side::Agent | Side::Either))
    }

    /// Whether a text with these cues holds the kind of answer that is asked for.
    pub fn is_answered_by(&self, cues: Cues) -> bool {
        (self.asks_when && cues.is_dated()) || (self.asks_how_many && cues.is_counted())
    }

    /// Whether it is a follow-up like "commit and push", for which a coding agent needs nothing from other sessions.
    pub fn is_routine(&self) -> bool {
        self.subject.is_empty() && !self.is_a_lookup
    }

    /// Whether a term tells what the query is about. A question about routine, such as "how do we run the tests?", is about all its words.
    pub fn names(&self, term: &Term) -> bool {
        self.subject.is_empty() || self.subject.contains(&term.text) || term.kind == Kind::Extra
    }

    /// Whether the query is a turn like "thanks, go on", which calls for no memory.
    pub fn is_courtesy(&self) -> bool {
        let (small, is_listed) = (self.wording.to_lowercase(), |word: &str| COURTESIES.split(' ').any(|it| it == word));
        let mut words = analysis::words(&small);
        words.next().is_some_and(is_listed) && words.all(|word| is_listed(word) || english::is_stop_word(word))
    }
}

/// Whether a query asks for something to be done, or what should be.
fn looks_ahead(words: &[&str]) -> bool {
    let is_an_order = matches!(words, [verb, "a" | "an" | "the" | "me" | "us" | "my" | "our" | "some", ..] if !english::is_stop_word(verb));
    is_an_order || words.iter().any(|word| ["should", "shall", "will", "can", "could", "tonight", "ll"].contains(word))
}

/// Whether a short query is a question about what is so, or has one.
fn asks_what(query: &str, has_a_subject: bool) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    let asks = |clause: &str| {
        let (words, is_a_question) = (|| analysis::words(clause), clause.trim_end().ends_with(QUESTION_MARKS));
        // With no question mark, "when did it fail" still asks, and "when it fails we retry" does not.
        let mut after_when = words().take(3).skip_while(|word| !is_in("when", word)).skip(1);
        let may_ask = clause == query && after_when.next().is_none_or(|word| is_in(AUXILIARIES, word));
        let opens = |word: &str| is_in(ASKING, word) && (is_a_question || may_ask && word.len() > 2);
        words().take(2).any(opens) && (has_a_subject || !words().any(|word| is_in(AT_HAND, word)))
    };
    query.len() <= LOOKUP_BYTES && query.split_inclusive(['?', '\n', ',']).flat_map(|it| it.split(". ")).any(asks)
}

fn gathers(words: &[&str]) -> bool {
    let counts = words.windows(2).any(|it| matches!(it, ["how", "many" | "much"]));
    // "Which cities has she seen?", "Where has she lived?"
    let is_plural = |word: &str| word.ends_with('s') && !english::is_stop_word(word);
    let lists = |it: &[&str]| is_plural(it[0]) && ["has", "have", "did", "does", "do", "are"].contains(&it[1]);
    counts
        || words.iter().any(|word| ["total", "all", "order", "first", "compared", "between", "list"].contains(word))
        || matches!(words, ["what" | "which" | "where" | "who", "has" | "have", ..])
        || matches!(words, ["what" | "which", rest @ ..] if rest.windows(2).take(5).any(lists))
}

/// A query with no stop words is a look-up, and all its terms are meant literally. So is one with nothing else.
fn terms(query: &str) -> Vec<Term> {
    let mut terms =
        distinct(query, |token| Some(Term { text: token.term.to_owned(), kind: token.kind, is_a_stem: false }));
    let has = |kind| terms.iter().any(|term| term.kind == kind);
    if has(Kind::Stop) && (has(Kind::Word) || has(Kind::Literal)) {
        terms.retain(|term| term.kind != Kind::Stop);
    } else {
        terms.iter_mut().filter(|term| term.kind != Kind::Extra).for_each(|term| term.kind = Kind::Literal);
    }
    terms
}

/// Without the small words of its language.
fn foreign_terms(query: &str) -> Vec<Term> {
    let telling = distinct(query, |Token { term, span, kind }| {
        let (mut word, letters) = (String::new(), term.chars().count());
        analysis::fold(&query[span], &mut word);
        let is_a_stem = kind == Kind::Word && letters >= STEM_LETTERS && term.chars().all(char::is_alphabetic);
        let kept = if is_a_stem { STEM_LETTERS.max(letters - letters.div_ceil(4)) } else { letters };
        let text = term.chars().take(kept).collect();
        (kind != Kind::Stop && !foreign::is_stop_word(&word)).then_some(Term { text, kind, is_a_stem })
    });
    if telling.is_empty() { terms(query) } else { telling }
}

fn distinct(query: &str, term_of: impl Fn(Token) -> Option<Term>) -> Vec<Term> {
    let mut terms: Vec<Term> = Vec::new();
    analysis::tokens(query, &mut |token| {
        terms.extend(term_of(token).filter(|new| terms.iter().all(|it| it.text != new.text)))
    });
    terms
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
            ("How do I rotate my keys?", Some(Side::Either)),
            ("How did we fix the deadlock?", Some(Side::Either)),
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
    fn routine_names_nothing_and_asks_nothing() {
        for query in ["yes, commit and push", "can you fix it?", "do it", "what do you think?", "is it done?", "2"] {
            assert!(intent(query).is_routine(), "{query}");
        }
        for query in ["OnceLock?", "how do we run the tests?", "ok, which port is staging on?", "staging port"] {
            assert!(intent(query).is_a_lookup, "{query}");
        }
        assert!(intent("when did we move the staging database to the new cluster").is_a_lookup);
        assert!(!intent("when doing a rebase the checkpoint loses its trailer again").is_a_lookup);
    }

    #[test]
    fn the_day_of_a_task_is_not_when_its_memories_were_said() {
        let queries = [
            "Book a table for Friday",
            "What should I cook tonight?",
            "Summarise last Friday's outage",
            "the outage on Friday",
        ];
        assert_eq!(queries.map(|query| intent(query).periods.is_empty()), [true, true, false, false]);
    }

    #[test]
    fn a_date_may_be_the_whole_question() {
        assert!(intent("What did we talk about last week?").is_only_about_time);
        assert!(!intent("What should I cook today?").is_only_about_time);
        assert!(!intent("What did we discuss?").is_only_about_time);
    }
}
