//! The predicates that facts are made of. They are data: `vocabulary.toml`, and whatever a user adds.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

static BUILT_IN: LazyLock<BTreeMap<String, Predicate>> =
    LazyLock::new(|| toml::from_str(include_str!("vocabulary.toml")).expect("a valid built-in vocabulary"));

/// The built-in predicates, which are compiled on first use, and the user's.
#[derive(Debug, Clone)]
pub struct Vocabulary(BTreeMap<String, Predicate>);

impl Vocabulary {
    /// Adds `own` to the built-in predicates, replacing those of the same name.
    pub fn new(own: &BTreeMap<String, Predicate>) -> Self {
        Self(own.clone())
    }

    /// Every predicate, with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Predicate)> {
        let built_in = BUILT_IN.iter().filter(|(name, _)| !self.0.contains_key(*name));
        built_in.chain(&self.0).map(|(name, predicate)| (name.as_str(), predicate))
    }

    /// Whether a user defined the predicate of this name.
    pub(crate) fn is_own(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The predicate of this name.
    pub fn get(&self, name: &str) -> Option<&Predicate> {
        self.0.get(name).or_else(|| BUILT_IN.get(name))
    }

    /// Whether an attribute tells of the life of the person called `me`, even when it comes up at work. Anything else
    /// that does may be a client's business, and stays in its project.
    pub fn is_personal(&self, subject: &str, predicate: &str, me: &str) -> bool {
        subject == me && self.get(predicate).is_some_and(|it| !it.project && !it.of_work)
    }
}

/// One kind of fact: how to ask for it, and whether a new value replaces the old.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Predicate {
    /// Asks for the object, in the first person: "Where do I live now?"
    pub question: String,
    /// States the fact: "I live in {} now."
    pub statement: Statement,
    /// Says that it is over: "I no longer live in {}." Without one, the local extractor finds no endings.
    pub ending: Option<Statement>,
    /// Other predicates whose like value ends with this one's, as whoever sells a car stops driving it.
    #[serde(default)]
    pub(crate) also_ends: Vec<String>,
    /// Other predicates whose like value ends when this one's begins, as a dislike ends a liking.
    #[serde(default)]
    pub(crate) contradicts: Vec<String>,
    /// The sort of thing that a value must be, and the one that it is mistaken for: "I moved to AMD" is no new home.
    pub(crate) sort: Option<[String; 2]>,
    /// Objects of the right kind. One that means something like them is more readily believed.
    #[serde(default)]
    pub typical: Vec<String>,
    /// Something that every object has in it, such as a number.
    values: Option<Words>,
    /// Sentences that state or end such a fact. A clause that means something like them is asked the question.
    #[serde(default)]
    pub examples: Vec<String>,
    /// Words that suggest such a fact. A clause that has one is asked the question.
    cues: Option<Words>,
    /// Words that narrow the slot. `{qualifier}` in the question and statement stands for them.
    qualifier: Option<Words>,
    /// Whether a new value ends the one before. With a `qualifier`, that goes for qualified facts only.
    #[serde(default)]
    one_value: bool,
    /// Whether the fact belongs to the wing that it was said in.
    #[serde(default)]
    project: bool,
    /// Whether it does if it was said to a coding agent, where "I like option B" tells nothing of the person.
    #[serde(default)]
    of_work: bool,
}

impl Predicate {
    /// Whether `clause` has one of the predicate's cues.
    pub fn is_cued_by(&self, clause: &str) -> bool {
        self.cues.as_ref().is_some_and(|cues| cues.0.is_match(clause))
    }

    /// The words of `clause` that are its cues.
    pub(crate) fn cues_in<'a>(&'a self, clause: &'a str) -> impl Iterator<Item = &'a str> {
        self.cues.iter().flat_map(|cues| cues.0.find_iter(clause)).map(|found| found.as_str())
    }

    /// Whether `object` has the form of one of its values.
    pub fn admits(&self, object: &str) -> bool {
        self.values.as_ref().is_none_or(|values| values.0.is_match(object))
    }

    /// The qualifier in `clause` that is nearest to the byte at `object`, in lower case.
    pub fn qualifier_near(&self, clause: &str, object: usize) -> Option<String> {
        let found = self.qualifier.as_ref()?.0.captures_iter(clause).filter_map(|found| found.iter().flatten().last());
        // A qualifier tends to follow its object, and one that precedes a conjunction belongs to another.
        let is_cut_off = |end: usize| clause.get(end..object).is_some_and(|gap| gap.contains(" and "));
        let nearest = found.min_by_key(|words| (is_cut_off(words.end()), words.start().abs_diff(object)))?;
        Some(nearest.as_str().to_lowercase())
    }

    /// Whether it describes projects as well as people.
    pub fn is_of_projects(&self) -> bool {
        self.project
    }

    /// Whether a new value ends the one before, in a slot with or without a qualifier.
    pub fn takes_one_value(&self, is_qualified: bool) -> bool {
        self.one_value && (is_qualified || self.qualifier.is_none())
    }
}

/// A sentence with `{}` where the object goes.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Statement {
    before: String,
    after: String,
}

impl Statement {
    /// The sentence, said of `object`.
    pub fn of(&self, object: &str) -> String {
        format!("{}{object}{}", self.before, self.after)
    }
}

impl TryFrom<String> for Statement {
    type Error = &'static str;

    fn try_from(sentence: String) -> Result<Self, Self::Error> {
        let (before, after) = sentence.split_once("{}").ok_or("a statement needs {} where its object goes")?;
        Ok(Self { before: before.into(), after: after.into() })
    }
}

/// A regular expression that matches whole words, in any case.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Words(Regex);

impl TryFrom<String> for Words {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}"))
            .case_insensitive(true)
            .build()
            .map(Self)
    }
}
