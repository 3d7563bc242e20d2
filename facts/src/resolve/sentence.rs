//! Candidates as one sentence in the third person.

use std::collections::BTreeMap;

use annals_schemas::limits::MAX_NAME_BYTES;
use annals_schemas::phrase::is_month;
use annals_schemas::{Assertion, Episode, FactKind, Role, Time};

use super::candidate::Candidate;
use super::dates::{self, Tense};
use super::whom::Whom;
use crate::english::grammar::{after_adverbs, is_unit_of_time, starts_order, subject_and_verb};
use crate::english::{Mention, Tag, Word, is_common, joined, mentions, tagged, third_person};
use crate::gate::{Joint, Mood};

/// Words that add only emphasis, or that would be untrue when read later.
const EMPHASIS: &str =
    "really actually definitely totally absolutely literally basically honestly also recently finally";

/// What a group of candidates says, to a reader who has seen nothing else.
pub(crate) struct Sentence {
    pub text: String,
    pub subject: String,
    /// The first clause's verb, and what follows it.
    pub predicate: String,
    pub object: String,
    pub entities: Vec<String>,
    pub introduces: BTreeMap<String, String>,
    /// When an event happened, or a plan's date has passed.
    pub happened: Option<Time>,
    pub lapses: Option<Time>,
}

/// The name that "I" stands for.
pub(crate) fn speaker(episode: &Episode) -> &str {
    episode.speaker.as_deref().unwrap_or(if episode.role == Role::User {
        Assertion::USER
    } else {
        episode.role.as_str()
    })
}

impl Sentence {
    /// `group` is a candidate and those that lean on it, in order.
    pub fn of(group: &[&Candidate], kind: FactKind, episode: &Episode) -> Self {
        let (first, me) = (&group[0].clause, speaker(episode));
        let is_personal =
            matches!(kind, FactKind::Event | FactKind::Plan) || !mentions(&first.words, "my our").is_empty();
        let we = episode.wing.as_deref().filter(|_| !is_personal).unwrap_or(me);
        let mut voice = Voice { me, we, is_one_of_several: we == me && episode.speaker.is_some(), is_named: false };

        let mut parts = Vec::new();
        for Candidate { clause, .. } in group {
            let words = match clause.mood {
                Mood::Foreign => clause.words.clone(),
                _ => voice.retell(dates::spelled_out(&clause.words, Tense::of(clause, kind), episode.time)),
            };
            parts.push((clause.joint, words));
        }
        let mut said = joined(&parts[0].1);
        for (joint, words) in &parts[1..] {
            let link = match joint {
                Joint::Reason => " because ",
                Joint::Relative => ", ",
                _ => "; ",
            };
            said.extend([link, &uncapitalised(words)]);
        }
        let text = match &group[0].asked {
            Some(question) => format!("Asked “{question}?”, {me} said: {said}"),
            None if voice.is_named => capitalised(&said, &parts[0].1[0]),
            None if episode.speaker.is_some() || matches!(first.mood, Mood::Fragment | Mood::Foreign) => {
                format!("{me}: {said}")
            }
            None => capitalised(&said, &parts[0].1[0]),
        };

        let subject = match Whom::of(&first.words) {
            _ if matches!(first.mood, Mood::Order | Mood::Foreign) => {
                if first.mood == Mood::Order { we } else { me }.to_owned()
            }
            Whom::Speaker { is_plural: false } | Whom::Possession { is_plural: false } => me.to_owned(),
            Whom::Relation(mention) => name_of(&mention, &first.words, me),
            Whom::Named(name) if kind != FactKind::Decision => joined(&first.words[name]),
            _ => we.to_owned(),
        };
        let (predicate, object) = verb_and_rest(&parts[0].1, first.mood);
        let english = || group.iter().map(|it| &it.clause).filter(|it| it.mood != Mood::Foreign);
        let mut entities: Vec<_> = english().flat_map(|clause| names(&clause.words, me)).collect();
        entities
            .extend(group[0].asked.iter().flat_map(|question| names(&tagged(question, 0..question.len())[1..], me)));
        let entities = besides(&subject, entities);
        let introduces = english().flat_map(|clause| introductions(&clause.words, me)).collect();
        let happened = dates::began(&first.words, None, episode.time).filter(|_| kind == FactKind::Event);
        let lapses = dates::passed(&first.words, episode.time).filter(|_| kind == FactKind::Plan);
        Self { text, subject, predicate, object, entities, introduces, happened, lapses }
    }

    /// A project's rule, in these `words`. They are too loosely put to be retold, so an "I" is only given its name.
    pub fn of_rule(words: &[Word], episode: &Episode) -> Self {
        let (me, said) = (speaker(episode), joined(words));
        let is_personal = words.iter().any(|word| word.is("i me my"));
        let text = match is_personal {
            true => format!("{me}: {said}"),
            false if is_common(&words[0].text) => said[..1].to_uppercase() + &said[1..],
            false => capitalised(&said, &words[0]),
        };
        let subject = episode.wing.as_deref().unwrap_or(me).to_owned();
        let (predicate, object) = verb_and_rest(words, if starts_order(words) { Mood::Order } else { Mood::Firm });
        let entities = besides(&subject, names(words, me));
        Self { text, subject, predicate, object, entities, introduces: BTreeMap::new(), happened: None, lapses: None }
    }
}

/// Each of `names` but the `subject`, once.
fn besides(subject: &str, mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names.dedup();
    names.retain(|name| name != subject && name.len() <= MAX_NAME_BYTES);
    names
}

/// Each relation that `words` give a name to, if the speaker would have only one.
pub(crate) fn introductions(words: &[Word], me: &str) -> impl Iterator<Item = (String, String)> {
    let only = mentions(words, "my our").into_iter().filter(|it| it.is_the_only_one(words));
    only.filter_map(move |it| Some((format!("{me}'s {}", it.role(words)), joined(&words[it.name?]))))
}

fn name_of(mention: &Mention, words: &[Word], me: &str) -> String {
    mention.name.clone().map_or_else(|| format!("{me}'s {}", mention.role(words)), |name| joined(&words[name]))
}

/// The people, places, products and titles in `words`.
fn names(words: &[Word], me: &str) -> Vec<String> {
    let is_a_name = |word: &Word| word.tag == Tag::Name && !is_unit_of_time(word) && !is_month(&word.lower);
    let runs = words.chunk_by(|a, b| is_a_name(a) && is_a_name(b)).filter(|run| is_a_name(&run[0]));
    let named = runs.map(|run| joined(run).trim_matches(['"', '“', '”', '\'', '‘', '’', '`', ',', '.']).to_owned());
    let related = mentions(words, "my our").into_iter().map(|mention| name_of(&mention, words, me));
    named.filter(|name| name.len() > 1).chain(related).collect()
}

fn verb_and_rest(words: &[Word], mood: Mood) -> (String, String) {
    let verb = match mood {
        Mood::Order => words.iter().position(|word| word.tag.is_verb()),
        Mood::Firm | Mood::Intended => subject_and_verb(words).map(|(_, verb)| verb),
        _ => None,
    };
    let verb = verb.filter(|&at| words.get(at + 1).is_some_and(|next| next.is_spaced) && words[at].is_spaced);
    let (predicate, mut rest) = verb.map_or(("says", joined(words)), |at| (&words[at].lower, joined(&words[at + 1..])));
    rest.truncate(rest.floor_char_boundary(MAX_NAME_BYTES));
    (Assertion::predicate_named(predicate), rest.trim_end().to_owned())
}

fn capitalised(text: &str, first: &Word) -> String {
    let (initial, rest) = text.split_at(if first.tag.is_noun() { 0 } else { text.ceil_char_boundary(1) });
    initial.to_uppercase() + rest
}

fn uncapitalised(words: &[Word]) -> String {
    let text = joined(words);
    let (initial, rest) = text.split_at(if words[0].tag == Tag::Name { 0 } else { text.ceil_char_boundary(1) });
    initial.to_lowercase() + rest
}

/// Who "I" and "we" are.
struct Voice<'a> {
    me: &'a str,
    we: &'a str,
    /// Whether "we" must not be taken for the speaker alone, as it may be for a user and their household.
    is_one_of_several: bool,
    /// Whether the sentence has named either yet.
    is_named: bool,
}

impl Voice<'_> {
    fn retell(&mut self, words: Vec<Word>) -> Vec<Word> {
        let (mut told, mut must_agree, mut is_subject) = (Vec::<Word>::new(), false, false);
        let mut is_they = false;
        // "Their" could be anyone else's that the clause has.
        let is_alone = mentions(&words, "my our").is_empty()
            && !words.iter().any(|it| it.tag == Tag::Name || it.is("they he she"));
        for (at, word) in words.iter().enumerate() {
            let (before, next) = (at.checked_sub(1).map(|at| &words[at]), after_adverbs(&words[at + 1..]).first());
            let is_denied = before.is_some_and(|it| it.is("n't not"));
            let is_emphasis = word.is(EMPHASIS) || word.is("just") && next.is_some_and(|it| it.tag == Tag::Past);
            let is_counted = word.is("all both") && before.is_some_and(|it| it.is("we"));
            if is_emphasis && !is_denied && word.tag == Tag::Adverb && next.is_some()
                || is_counted
                || told.is_empty() && word.is(", please pls")
            {
                continue;
            }
            let owner = if word.is("we us our ours") { self.we } else { self.me };
            // "World War I", "The Royal We".
            let is_in_a_name = word.text.starts_with(char::is_uppercase)
                && next.is_none_or(|it| !it.tag.is_verb())
                && before.is_some_and(|it| it.tag == Tag::Name);
            let (text, tag) = match &*word.lower {
                _ if word.text == "US" || is_in_a_name => (word.text.clone(), word.tag),
                "we" | "us" if self.is_one_of_several && !is_subject => {
                    (is_subject, self.is_named) = (word.is("we"), true);
                    (format!("{owner} and others"), Tag::Name)
                }
                "'re" | "'ve" | "'ll" | "'d" if told.last().is_some_and(|it| it.text.ends_with(" and others")) => {
                    let full = [("'re", "are"), ("'ve", "have"), ("'ll", "will")]
                        .into_iter()
                        .find(|(short, _)| word.is(short));
                    (full.map_or("would", |(_, full)| full).to_owned(), word.tag)
                }
                "i" | "we" if is_subject && owner == self.me => {
                    is_they = true;
                    ("they".to_owned(), Tag::Pronoun)
                }
                "am" | "'m" | "was" if is_they => (
                    if word.is("was") {
                        "were"
                    } else if word.is("am") {
                        "are"
                    } else {
                        "'re"
                    }
                    .to_owned(),
                    word.tag,
                ),
                "i" | "we" => {
                    must_agree = !(at >= 2
                        && words[at - 1].is("and")
                        && words[at - 2].tag.is_noun()
                        && !words[..at].iter().any(|it| it.tag.is_finite()));
                    is_subject = owner == self.me;
                    (owner.to_owned(), Tag::Name)
                }
                "me" | "us"
                    if is_subject && owner == self.me && before.is_some_and(|it| it.tag == Tag::Preposition) =>
                {
                    ("them".to_owned(), Tag::Pronoun)
                }
                "me" | "us" => {
                    is_subject = owner == self.me && is_alone;
                    (owner.to_owned(), Tag::Name)
                }
                "my" | "our" if is_subject && owner == self.me => ("their".to_owned(), Tag::Possessive),
                "my" | "our" | "ours" | "mine" if !word.is("mine") || before.is_none_or(|it| !it.tag.is_nominal()) => {
                    is_subject = owner == self.me && is_alone;
                    (format!("{owner}'s"), Tag::Name)
                }
                "myself" | "ourselves" => ("themselves".to_owned(), Tag::Pronoun),
                "n't" => ("n't".to_owned(), word.tag),
                "'ll" if must_agree => ("will".to_owned(), word.tag),
                "'d" if must_agree => (
                    if next.is_some_and(|it| it.tag == Tag::Participle) { "had" } else { "would" }.to_owned(),
                    word.tag,
                ),
                "were" if must_agree => ("was".to_owned(), word.tag),
                verb if must_agree && matches!(word.tag, Tag::Present | Tag::Base) => (third_person(verb), Tag::Third),
                _ => (word.text.clone(), word.tag),
            };
            self.is_named |= tag == Tag::Name && text != word.text;
            let is_spaced =
                word.is_spaced || text != word.text && word.lower.starts_with('\'') && !text.starts_with('\'');
            let awaits_verb = word.is("i we") || word.tag == Tag::Adverb;
            (must_agree, is_they) = (must_agree && awaits_verb, is_they && awaits_verb);
            // A second verb in the present agrees too: "and love".
            must_agree |= is_subject
                && !told.iter().any(|it| it.is("they"))
                && word.is("and but")
                && next.is_some_and(|it| it.tag == Tag::Present);
            told.push(Word { is_spaced, ..Word::implied(&text, tag) });
        }
        if told.is_empty() { words } else { told }
    }
}
