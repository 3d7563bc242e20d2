//! A value that the model named: the prompts that test it, and what their answers come to.

use std::ops::Range;
use std::sync::LazyLock;

use annals_infer::Question;
use regex::Regex;

use super::passage::{Passage, Subject};
use super::phrases::Phrases;
use super::router::Route;
use crate::local::linear::{Features, Linear, odds, probability};
use crate::pattern::pattern;
use crate::ranges::overlap;
use crate::{Predicate, Proposal, Statement};

/// The model alone says "yes" to nearly anything, so its answers are weighed.
static WEIGHTS: LazyLock<Linear<1>> = LazyLock::new(|| Linear::parse(include_str!("../weights/slots.tsv")));

/// A statement that is less likely than this to follow from its passage is not true now, and may have ended.
const FOLLOWS: f32 = 0.45;
/// Down to this, it gets the benefit of the doubt if its ending is as unlikely as `NOT_ENDED`.
const MAY_FOLLOW: f32 = 0.33;
const NOT_ENDED: f32 = 0.2;
/// The confidence that a fact needs in a short message if a cue led to it, if only nearness did, and if it would then
/// replace another.
const IF_CUED: f32 = 0.22;
const IF_NEAR: f32 = 0.5;
const IF_NEAR_AND_REPLACING: f32 = 0.82;
const IF_DISPLACING: f32 = 0.025;
/// Each word beyond a short message's raises that by this much, up to a limit: chatter is misread more often.
const SHORT_WORDS: usize = 10;
const PER_WORD: f32 = 0.06;
const IF_LONG: f32 = 0.78;
/// "As a result" and "as a company" read much like "as a nurse".
const IF_ROLE: f32 = 0.75;
/// What "we" have is as often a problem as a possession.
const IF_WE: f32 = 0.5;
/// The model is sure of nearly every place, and hesitates over a company that it does not know.
const OF_ANOTHER_SORT: f32 = 0.35;
/// An ending needs little, since it does nothing unless it names a fact that holds.
const ENDED_IF_CUED: f32 = 0.17;
const ENDED_IF_NEAR: f32 = 0.5;

/// The words before a value, and after it, that put it in the past or the moment. The model reads them as lasting.
static BYGONE: LazyLock<Regex> = pattern!(
    r"\bI (?:\w+ly |once |just |test[ -])?(?:worked|lived|used|owned|drove|played|attended|participated|visited|tried|went to",
    r"|took (?:a|classes|courses|lessons)",
    r"|was (?:\w+ly )?(?:into|an?))\b(?:[^I]|I\w)*$|\bI(?:'m| am) in (?:the )?$",
);
static FLEETING: LazyLock<Regex> = pattern!(r"^ before(?:\.|,| and| but)|^ for (?:the|a) (?:day|night|week|weekend)\b");
/// Words before a value that make it a remark on something else: "I like that it's light".
static ASIDE: LazyLock<Regex> = pattern!(r"\b(?:like|love|hate) (?:that|how) (?:it|they|you|the)\b(?:[^I]|I\w)*$");
/// The model takes any denial for an ending, but "I don't use it outdoors" and "I skipped it" are only exceptions.
static DENIAL: LazyLock<Regex> = pattern!(r"\bnot |n't |\b(?:skip|miss|forg[eo]t)");
static OUTRIGHT: LazyLock<Regex> =
    pattern!(r"^(?:[.,]| now| these days| after all| I\b| and\b|.* any ?(?:more|longer))");

/// One predicate, asked of one passage.
#[derive(Clone, Copy)]
pub(super) struct Inquiry<'a> {
    /// The passage's place in its message.
    pub index: usize,
    /// How long the message is: the words that it asserts, and a share of its others.
    pub message_words: usize,
    pub passage: &'a Passage,
    pub phrases: &'a Phrases<'a>,
    pub route: Route<'a>,
}

impl<'a> Inquiry<'a> {
    pub fn predicate(&self) -> &'a Predicate {
        &self.route.topic.predicate
    }

    pub fn admits(&self, value: &Range<usize>) -> bool {
        // With no typical values to go by, the "images" of "I prefer books with images" would pass for one.
        let is_open = self.predicate().typical.is_empty();
        let words = &self.passage.text[value.clone()];
        // What narrows the slot is not its value, as with "SQLite for the test database".
        let is_the_slot = self.predicate().is_of_projects()
            && self.predicate().qualifier_near(words, 0).is_some_and(|it| it == words);
        self.predicate().admits(words) && !is_the_slot && !(is_open && self.phrases.is_dependent(value))
    }

    /// The predicate's question, unless it needs a qualifier that the passage lacks.
    pub fn question(&self) -> Option<String> {
        self.qualified(&self.predicate().question, 0)
    }

    fn qualified(&self, template: &str, value: usize) -> Option<String> {
        if !template.contains("{qualifier}") {
            return Some(template.to_owned());
        }
        Some(template.replace("{qualifier}", &self.predicate().qualifier_near(self.passage.words(), value)?))
    }
}

/// What speaks for a finding. Each of the model's judgements is the probability of its first answer.
#[derive(Debug, Default)]
pub(super) struct Signals {
    pub follows: f32,
    pub has_ended: f32,
    pub is_correct: f32,
    pub is_answerable: f32,
    /// That the value is not of the predicate's sort.
    pub is_of_another_sort: f32,
    /// The cosine of the value to the nearest typical one, if the predicate has any.
    pub typicality: Option<f32>,
    /// The cosine of the statement to the passage.
    pub likeness: f32,
    /// Whether the value is a compound whose head is of another kind than the predicate wants.
    pub only_sounds_typical: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Holds(f32),
    Ended(f32),
    Unfounded,
}

pub(super) struct Finding<'a> {
    pub inquiry: Inquiry<'a>,
    pub value: Range<usize>,
    pub signals: Signals,
    pub verdict: Verdict,
}

impl<'a> Finding<'a> {
    pub fn new(inquiry: Inquiry<'a>, value: Range<usize>) -> Self {
        Self { inquiry, value, signals: Signals::default(), verdict: Verdict::Unfounded }
    }

    pub fn words(&self) -> &'a str {
        &self.inquiry.passage.text[self.value.clone()]
    }

    pub fn statement(&self) -> Option<String> {
        self.said(&self.inquiry.predicate().statement)
    }

    fn said(&self, statement: &Statement) -> Option<String> {
        self.inquiry.qualified(&statement.of(self.inquiry.phrases.with_article(&self.value)), self.value.start)
    }

    pub fn seems_to_hold(&self) -> bool {
        let (Signals { follows, has_ended, .. }, passage) = (&self.signals, self.inquiry.passage);
        let follows = *follows >= FOLLOWS || (*follows >= MAY_FOLLOW && *has_ended < NOT_ENDED);
        let (before, after) = (&passage.text[..self.value.start], &passage.text[self.value.end..]);
        let is_bygone = BYGONE.is_match(before) || FLEETING.is_match(after);
        follows && !is_bygone && !ASIDE.is_match(before) && passage.subject != Subject::Unstated
    }

    fn may_have_ended(&self) -> bool {
        let (before, after) = self.inquiry.passage.text.split_at(self.value.end);
        self.signals.follows < FOLLOWS && (!DENIAL.is_match(before) || OUTRIGHT.is_match(after))
    }

    // The wordings of these four are those of tasks that FLAN-T5 was tuned on.

    pub fn does_it_follow(&self) -> Option<Question<'a>> {
        Some(self.does_it_mean(&self.statement()?))
    }

    pub fn has_it_ended(&self) -> Option<Question<'a>> {
        let ending = self.inquiry.predicate().ending.as_ref().filter(|_| self.may_have_ended())?;
        Some(self.does_it_mean(&self.said(ending)?))
    }

    pub fn is_it_correct(&self) -> Option<Question<'a>> {
        let (text, question, value) = (&self.inquiry.passage.text, self.inquiry.question()?, self.words());
        let verdict = "Does the response correctly answer the question?";
        let prompt = format!("{text} Question: \"{question}\" Response: \"{value}\" {verdict}");
        self.seems_to_hold().then(|| Question { prompt, answers: vec!["yes", "no"] })
    }

    pub fn is_it_answerable(&self) -> Option<Question<'a>> {
        let (text, question) = (&self.inquiry.passage.text, self.inquiry.question()?);
        let prompt = format!("{text} {question} (If the question is unanswerable, say \"unanswerable\")");
        self.seems_to_hold().then(|| Question { prompt, answers: vec![self.words(), "unanswerable"] })
    }

    pub fn is_it_of_its_sort(&self) -> Option<Question<'a>> {
        let [right, wrong] = self.inquiry.predicate().sort.as_ref()?;
        let prompt = format!("What is {}? OPTIONS: - {right} - {wrong}", self.words());
        self.seems_to_hold().then(|| Question { prompt, answers: vec![right, wrong] })
    }

    fn does_it_mean(&self, claim: &str) -> Question<'a> {
        let prompt = format!("{} Does this mean that \"{claim}\"? OPTIONS: - yes - no", self.inquiry.passage.text);
        Question { prompt, answers: vec!["yes", "no"] }
    }

    /// Gives the verdict that its own signals support.
    pub fn weigh(&mut self) {
        let Signals { follows, has_ended, .. } = self.signals;
        let (to_hold, to_end) = match (self.inquiry.route.is_cued, self.inquiry.predicate().takes_one_value(false)) {
            (true, _) => (IF_CUED, ENDED_IF_CUED),
            (false, false) => (IF_NEAR, ENDED_IF_NEAR),
            (false, true) => (IF_NEAR_AND_REPLACING, ENDED_IF_NEAR),
        };
        let extra_words = self.inquiry.message_words.saturating_sub(SHORT_WORDS);
        let for_its_length = (IF_CUED + PER_WORD * extra_words as f32).min(IF_LONG);
        let for_its_subject = match self.inquiry.passage.subject {
            Subject::Role => IF_ROLE,
            Subject::Speaker { plural: true } if !self.inquiry.predicate().is_of_projects() => IF_WE,
            _ => 0.0,
        };
        let is_sure = self.confidence() >= to_hold.max(for_its_length).max(for_its_subject);
        let is_misread =
            extra_words > 0 && self.signals.only_sounds_typical || self.signals.is_of_another_sort > OF_ANOTHER_SORT;
        if self.seems_to_hold() && is_sure && !is_misread {
            self.verdict = Verdict::Holds(self.confidence());
        } else if has_ended >= to_end.max(follows) {
            self.verdict = Verdict::Ended(has_ended);
        }
    }

    pub fn confidence(&self) -> f32 {
        probability(WEIGHTS.odds(&self.features())[0])
    }

    pub fn features(&self) -> Features {
        let Signals { is_correct, is_answerable, typicality, likeness, .. } = self.signals;
        let (Inquiry { phrases, route, .. }, mut features) = (self.inquiry, Features::default());
        let is_named = self.words().contains(char::is_uppercase);
        features.add("correct", odds(is_correct));
        features.add("answerable", odds(is_answerable));
        features.add("has typical", typicality.is_some());
        features.add("typicality", typicality.unwrap_or_default());
        features.add("likeness", likeness);
        features.add("nearness", route.nearness);
        features.add("cued", route.is_cued);
        features.add("named", is_named);
        features.add("definite", !is_named && phrases.with_article(&self.value).starts_with("the "));
        features
    }

    /// Ranks findings that cannot both be kept.
    pub fn merit(&self) -> f32 {
        match self.verdict {
            Verdict::Holds(confidence) => confidence * self.signals.follows.max(MAY_FOLLOW),
            Verdict::Ended(_) | Verdict::Unfounded => 0.0,
        }
    }

    /// The verdict on this answer to an inquiry, in the light of the other.
    pub fn verdict_beside(&self, other: &Finding) -> Verdict {
        if self.displaces(other) {
            return Verdict::Holds(self.confidence());
        }
        match (self.verdict, other.verdict) {
            _ if other.displaces(self) => Verdict::Ended(1.0 - self.signals.follows),
            (Verdict::Unfounded, Verdict::Holds(_)) if self.has_it_ended().is_some() => {
                Verdict::Ended(1.0 - self.signals.follows)
            }
            (Verdict::Holds(_), Verdict::Holds(_)) if other.merit() > self.merit() => Verdict::Unfounded,
            // The model reads "I ditched Ubuntu for Fedora" as the end of both.
            (Verdict::Unfounded | Verdict::Ended(_), Verdict::Ended(_))
                if self.inquiry.phrases.is_exchange(&other.value, &self.value) =>
            {
                self.signals.typicality.map_or(self.verdict, |cosine| Verdict::Holds(cosine.clamp(0.0, 1.0)))
            }
            (verdict, _) => verdict,
        }
    }

    /// Whether the passage reads "from `old` to this", and the model agrees. That says enough of a name it never saw.
    fn displaces(&self, old: &Finding) -> bool {
        let Inquiry { phrases, route, .. } = self.inquiry;
        let is_preferred = self.seems_to_hold() && self.signals.follows > 1.5 * old.signals.follows;
        let is_a_change = route.is_cued && phrases.is_change(&old.value, &self.value);
        is_preferred && is_a_change && self.confidence() >= IF_DISPLACING
    }

    /// Whether both are readings of the same words.
    pub fn rivals(&self, other: &Finding) -> bool {
        let [this, that] = [self, other].map(|it| it.inquiry.phrases.with_name(&it.value));
        self.inquiry.index == other.inquiry.index && overlap(&this, &that)
    }

    pub fn proposal(&self) -> Option<Proposal> {
        let Inquiry { passage, phrases, route, .. } = self.inquiry;
        let named = Some(phrases.with_name(&self.value)).filter(|named| self.inquiry.admits(named));
        let object = named.map_or(self.words(), |named| &passage.text[named]);
        let proposal = Proposal::new(passage.subject.words(), &route.topic.name, object, &passage.quote);
        match self.verdict {
            Verdict::Holds(confidence) => Some(proposal.confidence(confidence)),
            Verdict::Ended(confidence) => Some(proposal.confidence(confidence).ended()),
            Verdict::Unfounded => None,
        }
    }
}
