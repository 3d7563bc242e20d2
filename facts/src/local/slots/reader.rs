//! Asks the model about a message's passages, in a few batches, and settles what to propose.

use std::ops::Range;

use annals_infer::{LocalEmbedder, Question, Result, T5};

use super::finding::{Finding, Inquiry, Signals, Verdict};
use super::passage::{Passage, Subject};
use super::phrases::Phrases;
use super::router::Router;
use crate::local::linear::Features;
use crate::local::vectors::{cosine, embed};
use crate::ranges::overlap;
use crate::{Message, Proposal};

/// Beside a value that holds, another item of its list holds too if it follows this well.
const LISTED: f32 = 0.45;
/// In the length of a message, this many words that it does not assert count as one that it does.
const OTHER_WORDS_PER_ASSERTED: usize = 4;

pub(in crate::local) struct Reader<'m> {
    pub t5: &'m T5,
    pub embedder: &'m LocalEmbedder,
    pub router: &'m Router,
}

impl<'m> Reader<'m> {
    pub fn read(&self, passages: &[Passage], message: &Message) -> Result<Vec<Proposal>> {
        let phrases: Vec<_> = passages.iter().map(|passage| Phrases::of(&passage.text)).collect();
        let mut findings = self.find(passages, &phrases, message)?;
        findings.extend(self.other_items(&findings)?);
        Ok(proposals(findings))
    }

    /// The predicate, the value and the features of each finding that seems to hold.
    pub fn signals(&self, passages: &[Passage], message: &Message) -> Result<Vec<(String, String, Features)>> {
        let phrases: Vec<_> = passages.iter().map(|passage| Phrases::of(&passage.text)).collect();
        let findings = self.find(passages, &phrases, message)?.into_iter().filter(Finding::seems_to_hold);
        Ok(findings.map(|it| (it.inquiry.route.topic.name.clone(), it.words().to_owned(), it.features())).collect())
    }

    fn find<'a>(&self, passages: &'a [Passage], phrases: &'a [Phrases], message: &Message) -> Result<Vec<Finding<'a>>>
    where
        'm: 'a,
    {
        let all_words = message.episode().text.split_whitespace().count();
        let asserted: usize = passages.iter().map(|passage| passage.text.split(' ').count()).sum();
        let message_words = asserted + all_words.saturating_sub(asserted) / OTHER_WORDS_PER_ASSERTED;
        let mut inquiries = Vec::new();
        for (index, (passage, phrases)) in passages.iter().zip(phrases).enumerate() {
            let routes = self.router.routes(self.embedder, passage)?;
            if !routes.is_empty() && self.is_about_someone(passage)? {
                let inquiry = |route| (Inquiry { index, message_words, passage, phrases, route }, Vec::new());
                inquiries.extend(routes.into_iter().map(inquiry));
            }
        }
        let mut findings: Vec<_> = self.answer(inquiries)?.into_iter().flatten().collect();
        self.judge(&mut findings)?;
        let seconds = self.second_answers(&mut findings)?;
        findings.extend(seconds);
        Ok(findings)
    }

    /// False for a sentence whose first word is capitalised only because it is first.
    fn is_about_someone(&self, passage: &Passage) -> Result<bool> {
        let Subject::Name(name) = &passage.subject else { return Ok(true) };
        let question = Question { prompt: format!("Is {name} a person's first name?"), answers: vec!["yes", "no"] };
        Ok(self.t5.choose(&[question])?.into_iter().flatten().all(|choice| choice.index == 0))
    }

    /// The rest of each list of which one item holds. A question has one best answer, so these get a plainer test.
    fn other_items<'a>(&self, firsts: &[Finding<'a>]) -> Result<Vec<Finding<'a>>> {
        let mut items = Vec::new();
        for Finding { inquiry, value, verdict, .. } in firsts {
            if matches!(verdict, Verdict::Holds(_)) && !inquiry.predicate().takes_one_value(false) {
                let listed = inquiry.phrases.listed_with(value).into_iter().filter(|item| inquiry.admits(item));
                items.extend(listed.map(|item| Finding { verdict: *verdict, ..Finding::new(*inquiry, item) }));
            }
        }
        self.ask(&mut items, Finding::does_it_follow, |signals, yes| signals.follows = yes)?;
        items.retain(|item| item.signals.follows >= LISTED);
        Ok(items)
    }

    /// Asks again, barring the first answer: that may have been a slip, or one side of a change.
    fn second_answers<'a>(&self, firsts: &mut [Finding<'a>]) -> Result<Vec<Finding<'a>>> {
        let is_promising = |first: &&mut Finding| first.inquiry.route.is_cued || first.verdict != Verdict::Unfounded;
        let firsts: Vec<_> = firsts.iter_mut().filter(is_promising).collect();
        let again = firsts.iter().map(|Finding { inquiry, value, .. }| {
            (*inquiry, [inquiry.phrases.listed_with(value), vec![inquiry.phrases.with_name(value)]].concat())
        });
        let answered = self.answer(again)?.into_iter().zip(firsts).filter_map(|(second, first)| Some((second?, first)));
        let (mut seconds, firsts): (Vec<_>, Vec<_>) = answered.unzip();
        self.judge(&mut seconds)?;
        for (second, first) in seconds.iter_mut().zip(firsts) {
            (first.verdict, second.verdict) = (first.verdict_beside(second), second.verdict_beside(first));
        }
        Ok(seconds)
    }

    /// The model's answer to each inquiry, which may not touch the words that are barred from it.
    fn answer<'a>(
        &self,
        inquiries: impl IntoIterator<Item = (Inquiry<'a>, Vec<Range<usize>>)>,
    ) -> Result<Vec<Option<Finding<'a>>>> {
        let (mut questions, mut asked) = (Vec::new(), Vec::new());
        for (inquiry, barred) in inquiries {
            let (text, question) = (&inquiry.passage.text, inquiry.question());
            let mut values = inquiry.phrases.candidates();
            values.retain(|it| question.is_some() && inquiry.admits(it) && !barred.iter().any(|bar| overlap(bar, it)));
            let prompt = format!("question: {} context: {text}", question.unwrap_or_default());
            questions.push(Question { prompt, answers: values.iter().map(|value| &text[value.clone()]).collect() });
            asked.push((inquiry, values));
        }
        Ok(self
            .t5
            .choose(&questions)?
            .into_iter()
            .zip(asked)
            .map(|(choice, (inquiry, values))| {
                Some(Finding::new(inquiry, inquiry.phrases.completed(values[choice?.index].clone())))
            })
            .collect())
    }

    /// Gathers each finding's signals, as far as the earlier ones leave that worthwhile, and weighs them.
    fn judge(&self, findings: &mut [Finding]) -> Result<()> {
        self.ask(findings, Finding::does_it_follow, |signals, yes| signals.follows = yes)?;
        self.ask(findings, Finding::has_it_ended, |signals, yes| signals.has_ended = yes)?;
        self.ask(findings, Finding::is_it_correct, |signals, yes| signals.is_correct = yes)?;
        self.ask(findings, Finding::is_it_answerable, |signals, yes| signals.is_answerable = yes)?;
        self.ask(findings, Finding::is_it_of_its_sort, |signals, yes| signals.is_of_another_sort = 1.0 - yes)?;
        for finding in findings {
            let Inquiry { passage, route, .. } = finding.inquiry;
            if let Some(statement) = finding.statement() {
                let vectors = embed(self.embedder, [finding.words(), &statement, &passage.text])?;
                finding.signals.typicality = route.topic.typicality(&vectors[0]);
                finding.signals.likeness = cosine(&vectors[1], &vectors[2]);
                finding.signals.only_sounds_typical = finding.seems_to_hold()
                    && Router::only_sounds_typical(self.embedder, route.topic, finding.words())?;
            }
            finding.weigh();
            let (value, confidence) = (finding.words(), finding.confidence());
            tracing::trace!(passage.text, route.topic.name, route.is_cued, value, confidence, ?finding.signals);
        }
        Ok(())
    }

    /// Puts a question of two answers about each finding that has one, and records the probability of the first.
    fn ask<'a>(
        &self,
        findings: &mut [Finding<'a>],
        question: fn(&Finding<'a>) -> Option<Question<'a>>,
        record: fn(&mut Signals, f32),
    ) -> Result<()> {
        let (questions, asked): (Vec<_>, Vec<_>) =
            findings.iter_mut().filter_map(|it| Some((question(it)?, it))).unzip();
        for (choice, finding) in self.t5.choose(&questions)?.into_iter().flatten().zip(asked) {
            record(&mut finding.signals, if choice.index == 0 { choice.probability } else { 1.0 - choice.probability });
        }
        Ok(())
    }
}

/// For each value that holds, its best predicate; and the endings of other values.
fn proposals(mut findings: Vec<Finding>) -> Vec<Proposal> {
    findings.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        if !kept.iter().any(|other| matches!(other.verdict, Verdict::Holds(_)) && other.rivals(&finding)) {
            kept.push(finding);
        }
    }
    kept.sort_by_key(|finding| (finding.inquiry.index, finding.value.start));
    kept.iter().filter_map(Finding::proposal).collect()
}
