//! Asks the model about passages, and decides which of its answers to propose.

use std::ops::Range;

use annals_workers::{Predicate, Proposal};

use super::phrases::{Phrases, overlap};
use super::router::{Route, Router};
use super::subject::{Passage, Subject};
use crate::model::error::Result;
use crate::model::t5::{Question, T5};

/// How sure the model must be that a fact follows, when a cue led to it and when only nearness did.
const HOLDS_IF_CUED: f32 = 0.48;
const HOLDS_IF_NEAR: f32 = 0.7;
const ENDED: f32 = 0.25;
const OF_ITS_KIND: f32 = 0.5;

pub(super) struct Reader {
    t5: T5,
    router: Router,
}

/// One predicate, asked of one passage.
#[derive(Clone, Copy)]
struct Inquiry<'a> {
    /// The passage's place in its message.
    index: usize,
    passage: &'a Passage,
    phrases: &'a Phrases<'a>,
    route: Route<'a>,
}

/// A value that the model named, and what it then made of it.
struct Finding<'a> {
    inquiry: Inquiry<'a>,
    value: Range<usize>,
    holds: f32,
    ended: f32,
    of_its_kind: f32,
}

impl Reader {
    pub fn new(t5: T5, router: Router) -> Self {
        Self { t5, router }
    }

    pub fn read(&self, passages: &[Passage]) -> Result<Vec<Proposal>> {
        let phrases: Vec<_> = passages.iter().map(|passage| Phrases::of(&passage.text)).collect();
        let mut inquiries = Vec::new();
        for (index, routes) in self.router.routes(passages)?.into_iter().enumerate() {
            let (passage, phrases) = (&passages[index], &phrases[index]);
            inquiries.extend(routes.into_iter().map(|route| Inquiry { index, passage, phrases, route }));
        }
        let mut findings = self.judge(self.ask(&inquiries, &[])?)?;

        // A change has two sides, and a list has more items.
        let fruitful: Vec<_> = findings.iter().filter(|finding| finding.confidence().is_some()).collect();
        let mut others: Vec<_> = fruitful.iter().flat_map(|finding| finding.listed()).collect();
        let items = others.len();
        let changing: Vec<_> =
            fruitful.iter().map(|it| it.inquiry).filter(|it| it.predicate().ending.is_some()).collect();
        others.extend(self.ask(&changing, &findings.iter().chain(&others).collect::<Vec<_>>())?);
        for (index, mut other) in self.judge(others)?.into_iter().enumerate() {
            let displaces =
                |first: &Finding| first.inquiry.is(&other.inquiry) && first.holds >= 2.0 * other.holds.max(0.4);
            if index >= items && findings.iter().any(displaces) {
                other.ended = other.ended.max(1.0 - other.holds);
            }
            let is_contrary = |first: &Finding| first.inquiry.is(&other.inquiry) && first.has_ended();
            if index < items || other.has_ended() || findings.iter().any(is_contrary) {
                findings.push(other);
            }
        }
        Ok(proposals(findings))
    }

    /// The model's answer to each inquiry, other than what it has already `found` for it.
    fn ask<'a>(&self, inquiries: &[Inquiry<'a>], found: &[&Finding]) -> Result<Vec<Finding<'a>>> {
        let (mut questions, mut asked) = (Vec::new(), Vec::new());
        for inquiry in inquiries {
            let Some(question) = inquiry.qualified(&inquiry.predicate().question, 0) else { continue };
            let is_new =
                |value: &Range<usize>| !found.iter().any(|it| it.inquiry.is(inquiry) && overlap(&it.value, value));
            let values: Vec<_> = inquiry.phrases.candidates().filter(|it| is_new(it) && inquiry.admits(it)).collect();
            let text = &inquiry.passage.text;
            let answers = values.iter().map(|value| &text[value.clone()]).collect();
            questions.push(Question { prompt: format!("question: {question} context: {text}"), answers });
            asked.push((*inquiry, values));
        }
        let findings = self.t5.choose(&questions)?.into_iter().zip(asked).filter_map(|(choice, (inquiry, values))| {
            Some(Finding::new(inquiry, inquiry.phrases.completed(values[choice?.index].clone())))
        });
        Ok(findings.collect())
    }

    /// Has the model judge each finding, as far as its earlier verdicts leave that worthwhile.
    fn judge<'a>(&self, mut findings: Vec<Finding<'a>>) -> Result<Vec<Finding<'a>>> {
        self.score(&mut findings, Finding::holds_prompt, |finding| &mut finding.holds)?;
        self.score(&mut findings, Finding::ended_prompt, |finding| &mut finding.ended)?;
        self.score(&mut findings, Finding::kind_prompt, |finding| &mut finding.of_its_kind)?;
        for finding @ Finding { inquiry: Inquiry { passage, route, .. }, holds, ended, of_its_kind, .. } in &findings {
            let (text, predicate, value) = (&passage.text, &route.topic.name, finding.words());
            tracing::trace!(text, predicate, value, route.is_cued, route.nearness, holds, ended, of_its_kind);
        }
        Ok(findings)
    }

    /// Sets one score, of each finding that has a prompt for it, to the probability of "yes" rather than "no".
    fn score<'a>(
        &self,
        findings: &mut [Finding<'a>],
        prompt: impl Fn(&Finding<'a>) -> Option<String>,
        score: impl for<'f> Fn(&'f mut Finding<'a>) -> &'f mut f32,
    ) -> Result<()> {
        let question = |finding| {
            Some(Question { prompt: format!("{} OPTIONS: - yes - no", prompt(finding)?), answers: vec!["yes", "no"] })
        };
        let (indexes, questions): (Vec<_>, Vec<_>) =
            findings.iter().enumerate().filter_map(|(index, finding)| Some((index, question(finding)?))).unzip();
        for (index, choice) in indexes.into_iter().zip(self.t5.choose(&questions)?.into_iter().flatten()) {
            *score(&mut findings[index]) =
                if choice.index == 0 { choice.probability } else { 1.0 - choice.probability };
        }
        Ok(())
    }
}

impl<'a> Inquiry<'a> {
    fn predicate(&self) -> &'a Predicate {
        &self.route.topic.predicate
    }

    fn admits(&self, value: &Range<usize>) -> bool {
        self.predicate().admits(&self.passage.text[value.clone()])
    }

    fn is(&self, other: &Inquiry) -> bool {
        self.index == other.index && self.route.topic.name == other.route.topic.name
    }

    /// Fills in the qualifier nearest to the byte at `value`, if `template` has a place for one.
    fn qualified(&self, template: &str, value: usize) -> Option<String> {
        if !template.contains("{qualifier}") {
            return Some(template.to_owned());
        }
        let qualifier = self.predicate().qualifier_near(self.passage.text.trim_end_matches('.'), value)?;
        Some(template.replace("{qualifier}", &qualifier))
    }
}

impl<'a> Finding<'a> {
    fn new(inquiry: Inquiry<'a>, value: Range<usize>) -> Self {
        Self { inquiry, value, holds: 0.0, ended: 0.0, of_its_kind: 1.0 }
    }

    fn words(&self) -> &'a str {
        &self.inquiry.passage.text[self.value.clone()]
    }

    fn listed(&self) -> impl Iterator<Item = Self> {
        let takes_many = !self.inquiry.predicate().takes_one_value(false);
        let items = self
            .inquiry
            .phrases
            .listed_with(&self.value)
            .into_iter()
            .filter(move |item| takes_many && self.inquiry.admits(item));
        items.map(|value| Self::new(self.inquiry, value))
    }

    fn implies(&self, statement: &annals_workers::Statement) -> Option<String> {
        let claim = statement.of(self.inquiry.phrases.with_article(&self.value));
        let claim = self.inquiry.qualified(&claim, self.value.start)?;
        Some(format!("{} Does this mean that \"{claim}\"?", self.inquiry.passage.text))
    }

    fn holds_prompt(&self) -> Option<String> {
        self.implies(&self.inquiry.predicate().statement)
    }

    fn ended_prompt(&self) -> Option<String> {
        self.implies(self.inquiry.predicate().ending.as_ref().filter(|_| self.holds < 0.45)?)
    }

    fn kind_prompt(&self) -> Option<String> {
        let kind = self.inquiry.predicate().kind.as_ref().filter(|_| self.holds >= 0.45)?;
        Some(format!("{} Is {} {kind}?", self.inquiry.passage.text, self.words()))
    }

    fn has_ended(&self) -> bool {
        self.ended >= ENDED && self.ended > self.holds
    }

    /// How sure the finding is, if that is enough to propose it.
    fn confidence(&self) -> Option<f32> {
        if self.has_ended() {
            return Some(self.ended);
        }
        let bar = if self.inquiry.route.is_cued { HOLDS_IF_CUED } else { HOLDS_IF_NEAR };
        (self.holds >= bar && self.of_its_kind >= OF_ITS_KIND && self.inquiry.passage.subject != Subject::Unstated)
            .then_some(self.holds)
    }
}

/// Every ending, and for each value that holds, its best predicate.
fn proposals(findings: Vec<Finding>) -> Vec<Proposal> {
    let mut sure: Vec<_> = findings.iter().filter_map(|finding| Some((finding, finding.confidence()?))).collect();
    let merit = |(finding, confidence): &(&Finding, f32)| {
        confidence * finding.of_its_kind.min(0.8) + finding.inquiry.route.promise()
    };
    sure.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let mut kept: Vec<(&Finding, f32)> = Vec::new();
    for (finding, confidence) in sure {
        let is_a_rival =
            |other: &Finding| other.inquiry.index == finding.inquiry.index && overlap(&other.value, &finding.value);
        if !kept.iter().any(|(other, _)| is_a_rival(other) && !(other.has_ended() && finding.has_ended())) {
            kept.push((finding, confidence));
        }
    }
    kept.sort_by_key(|(finding, _)| (finding.inquiry.index, finding.value.start));
    let proposal = |(finding, confidence): (&Finding, f32)| {
        let Inquiry { passage, phrases, route, .. } = finding.inquiry;
        let object = phrases.with_name(&finding.value);
        let proposal =
            Proposal::new(passage.subject.words(), &route.topic.name, object, &passage.clause).confidence(confidence);
        if finding.has_ended() { proposal.ended() } else { proposal }
    };
    kept.into_iter().map(proposal).collect()
}
