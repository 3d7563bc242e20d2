//! Earlier coding work that a task can build on: told in full if it is plainly of the same subject, and otherwise only
//! pointed to.

use annals_schemas::{Episode, Role};
use foldhash::HashSet;

use super::exchanges::Exchanges;
use super::recollection::Recollection;
use super::sifting::SIFTED_BYTES;
use super::work::{Work, is_a_trunk};
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::projection::cues::Cues;
use crate::recall::rank::Coding;
use crate::recall::stints::Stint;
use crate::recall::subject::{Held, Subject};
use crate::sessions::{self, Remark, Task};

/// How many are told in full, and how many are pointed to.
const TOLD: usize = 2;
const POINTED: usize = 2;
/// What [`Precedent::usefulness`] must be for one to be told, and [`Precedent::kinship`] for one to be pointed to.
const TO_TELL: f32 = 1.5;
const TO_POINT: f32 = -0.25;
/// The usefulness that is needed if the prompt takes up the conversation, where the agent has the real subject before it.
const TO_INTERRUPT: f32 = 3.0;
/// What the words that point to one must hold of the subject, and how close its talk must come.
const LEAST_WEIGHT: f32 = 0.2;
const LEAST_CLOSENESS: f32 = 0.5;
/// What both scores gain from being on the agent's branch, unless that is everyone's.
const SAME_BRANCH: f32 = 0.7;
/// How much of a request and of a report is searched for the subject.
const REQUEST_BYTES: usize = 1000;
const REPORT_BYTES: usize = 3000;
/// The most characters shown of a request, and of a report.
const REQUEST_CHARS: usize = 130;
const REPORT_CHARS: usize = 320;
/// The most characters of a sentence that points to one, and the fewest words and terms with which that says anything.
const POINTER_CHARS: usize = 160;
const POINTER_WORDS: usize = 7;
const POINTER_TERMS: usize = 3;
/// How much of an outcome may go before that sentence.
const INTRODUCTION_CHARS: usize = 80;
const LABEL_WORDS: usize = 3;
const GREETING_BYTES: usize = 16;

struct Precedent<'a> {
    stint: &'a Stint,
    work: Work<'a>,
    task: Task,
    session: Option<u32>,
    /// By its request and its report.
    held: Held,
    /// Its report's, and that of its nearest turn of talk.
    closeness: Option<f32>,
    nearest: Option<f32>,
    is_on_branch: bool,
}

pub(super) struct Precedents {
    /// The best first. One that the prompt already holds still takes its place, so that none is given by instalments.
    pub given: Vec<Recollection>,
    /// All that were considered.
    pub read: Vec<Task>,
}

pub(super) fn recall(coding: &Coding, exchanges: &Exchanges) -> Result<Precedents> {
    let read = coding.stints.iter().map(|stint| Precedent::read(stint, &coding.subject, exchanges));
    let mut precedents = read.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    let (mut given, mut sessions) = (Vec::new(), HashSet::default());
    let is_the_first = !precedents.is_empty() && opens_its_session(exchanges)?;
    let to_tell =
        if !is_the_first && sessions::leans_back(&exchanges.scope.query.text) { TO_INTERRUPT } else { TO_TELL };

    precedents.sort_by(|a, b| (b.usefulness() + b.kinship()).total_cmp(&(a.usefulness() + a.kinship())));
    let told = precedents
        .iter()
        .filter(|it| it.task.outcome.is_some() && it.usefulness() >= to_tell && sessions.insert(it.session));
    given.extend(told.take(TOLD).map(|it| it.told(&coding.subject)));
    // Once an agent has found its bearings, a mere pointer is noise.
    if is_the_first {
        let worth = |it: &Precedent| it.kinship() + 0.2 * it.usefulness();
        precedents.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let pointers = precedents.iter().filter_map(|it| Some((it.session, it.pointer(&coding.subject)?)));
        let pointers = pointers.filter_map(|(session, pointer)| sessions.insert(session).then_some(pointer));
        given.extend(pointers.take(POINTED));
    }
    Ok(Precedents { given, read: precedents.into_iter().map(|it| it.task).collect() })
}

impl<'a> Precedent<'a> {
    fn read(stint: &'a Stint, subject: &Subject, exchanges: &'a Exchanges) -> Result<Option<Self>> {
        let (catalog, query) = (exchanges.scope.catalog, exchanges.scope.query);
        let Some(best) = catalog.row_of(stint.best) else { return Ok(None) };
        let rows = stint.turns.iter().filter_map(|&(seq, _)| catalog.row_of(seq));
        let Some(work) = Work::of(rows, exchanges)? else { return Ok(None) };
        let Some(task) = work.task_of(best).cloned() else { return Ok(None) };

        let source = |remark: &Option<Remark>| work.source(remark.as_ref()?.episode);
        let opening = |(_, it): (RowId, &'_ Episode), bytes| it.text[..it.text.floor_char_boundary(bytes)].to_owned();
        let texts = [(&task.request, REQUEST_BYTES), (&task.outcome, REPORT_BYTES)]
            .map(|(it, bytes)| Some(opening(source(it)?, bytes)));
        let files = task.files.iter().take(3).filter_map(|file| file.path.rsplit('/').next());
        let report = source(&task.outcome).map(|(row, _)| catalog.rows[row as usize].seq);
        let branch = query.branch.as_ref().filter(|branch| !is_a_trunk(branch));
        Ok(Some(Self {
            held: subject.held_by(texts.iter().flatten().map(String::as_str).chain(files)),
            closeness: stint.turns.iter().find(|&&(seq, _)| Some(seq) == report).and_then(|&(_, it)| it),
            nearest: stint.turns.iter().filter_map(|&(_, it)| it).reduce(f32::max),
            is_on_branch: branch.is_some_and(|branch| task.branches.contains(branch)),
            session: catalog.rows[best as usize].session,
            stint,
            work,
            task,
        }))
    }

    /// The log odds that its report helps. Each part that is relative to other work is capped, since in a small store
    /// anything may be the best.
    fn usefulness(&self) -> f32 {
        let Held { weight, share } = self.held;
        let of_words = 3.0 * weight.min(1.5) + 2.9 * share + 2.95 * self.closeness.unwrap_or(share);
        let of_votes = 0.75 * (self.stint.share + 0.005).min(0.15).ln() + 1.2 * self.overlap().min(0.3);
        of_words + of_votes + SAME_BRANCH * f32::from(self.is_on_branch) - 3.45
    }

    /// How likely its session is to have edited a file that the task will.
    fn kinship(&self) -> f32 {
        let has_edited = f32::from(!self.task.files.is_empty());
        let of_words = 0.7 * self.held.weight.min(1.5) + 0.5 * self.stint.talk;
        1.4 * self.overlap() + of_words + 0.25 * has_edited + SAME_BRANCH * f32::from(self.is_on_branch)
    }

    fn overlap(&self) -> f32 {
        (self.stint.overlap + 0.1).ln()
    }

    /// By the sentence of its request or report that holds most of the subject. None if none would show why it is offered.
    fn pointer(&self, subject: &Subject) -> Option<Recollection> {
        let Self { work, task, .. } = self;
        let is_near = self.nearest.unwrap_or(self.held.share) >= LEAST_CLOSENESS && self.kinship() >= TO_POINT;
        let outcome = task.outcome.as_ref().filter(|_| is_near && !task.files.is_empty())?;
        let (_, report) = work.source(outcome.episode)?;
        let sentences = sessions::lasting(&report.text[..report.text.floor_char_boundary(REPORT_BYTES)]);
        let sentences = Vec::from_iter(sentences.filter(|it| is_a_short_statement(it)));

        let request = task.request.iter().filter(|it| is_a_short_statement(&it.text));
        let choices = request.map(|it| (Some(it.episode), &it.text)).chain(sentences.iter().map(|it| (None, it)));
        let weighed = choices.map(|it| (subject.held_by([it.1.as_str()]).weight, it));
        let best = weighed.reduce(|best, it| if it.0 > best.0 { it } else { best });
        let gist = match best.filter(|&(weight, _)| weight >= LEAST_WEIGHT)?.1 {
            (Some(request), text) => work.words("asked", request, text.clone()),
            (None, text) => work.words("outcome", report.id, introduced(text, &outcome.text)),
        };
        Some(Recollection::pointer(work, task, gist))
    }

    fn told(&self, subject: &Subject) -> Recollection {
        let Self { work, task, .. } = self;
        let request = task.request.as_ref().filter(|it| !sessions::subject(&it.text).is_empty());
        let request = request.and_then(|it| work.words("asked", it.episode, sessions::clip(&it.text, REQUEST_CHARS)));
        let report = task.outcome.as_ref().and_then(|it| work.source(it.episode));
        let report = report.and_then(|(_, it)| work.words("outcome", it.id, digest_for(subject, &it.text)));
        Recollection::of_task(task, [request, report, work.objection(task)])
    }
}

/// A report's sentence, after how its `outcome` opens unless it tells of a change: "The default is off" would mislead alone.
fn introduced(sentence: &str, outcome: &str) -> String {
    match outcome.find(sentence) {
        _ if sessions::tells_of_a_change(sentence) => sentence.to_owned(),
        Some(at) if at <= INTRODUCTION_CHARS => outcome[..at + sentence.len()].to_owned(),
        _ => format!("{}… {sentence}", sessions::clip(outcome, INTRODUCTION_CHARS).trim_end_matches('…')),
    }
}

/// Whether a sentence needs no cutting, and is more than a label or a name.
fn is_a_short_statement(sentence: &str) -> bool {
    // Not every script puts spaces between its words.
    let has_words = sentence.split(' ').count() >= POINTER_WORDS || Cues::of(sentence).is_foreign();
    let says_enough = has_words && sessions::subject(sentence).len() >= POINTER_TERMS && !sentence.ends_with(':');
    says_enough && sentence.chars().count() <= POINTER_CHARS
}

/// How a report opens, and then those of its lasting sentences that hold most of the subject, in their order.
fn digest_for(subject: &Subject, report: &str) -> String {
    let sentences: Vec<_> = sessions::lasting(&report[..report.floor_char_boundary(SIFTED_BYTES)]).take(100).collect();
    // A sentence that leads into a list lends its subject to the next.
    let weight = |at: usize| {
        let lead = sentences[..at].last().filter(|it| it.ends_with(':'));
        subject.held_by(lead.into_iter().chain([&sentences[at]]).map(String::as_str)).weight
    };
    let mut ranked: Vec<_> = (0..sentences.len())
        .map(|at| (if at == 0 { f32::MAX } else { weight(at) + 1.0 / (at + 2) as f32 }, at))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut is_shown, mut room) = (vec![false; sentences.len()], REPORT_CHARS);
    for (_, at) in ranked {
        let left = room.checked_sub(sentences[at].chars().count() + 1).or((at == 0).then_some(0));
        (is_shown[at], room) = (left.is_some(), left.unwrap_or(room));
    }
    // A mere label means nothing without what it leads into.
    for at in (0..sentences.len()).rev() {
        let is_a_label = sentences[at].ends_with(':') && sentences[at].split(' ').count() <= LABEL_WORDS;
        is_shown[at] &= !is_a_label || is_shown.get(at + 1) == Some(&true) || sentences.len() == 1;
    }
    let mut digest = String::new();
    for (at, sentence) in sentences.iter().enumerate().filter(|&(at, _)| is_shown[at]) {
        digest.extend([if !digest.is_empty() && !is_shown[at - 1] { "… " } else { "" }, sentence, " "]);
    }
    sessions::clip(&digest, REPORT_CHARS + 20)
}

/// Whether the query is the first request of the conversation that the prompt holds. That may be stored already.
fn opens_its_session(exchanges: &Exchanges) -> Result<bool> {
    let (catalog, query) = (exchanges.scope.catalog, exchanges.scope.query);
    let session = query.conversation().and_then(|name| catalog.session_id(name));
    let turns = session.into_iter().flat_map(|it| catalog.sessions[it as usize].turns.iter().copied());
    let prompts = turns.filter(|&row| matches!(catalog.rows[row as usize].role, Role::User | Role::System));
    let prompts = exchanges.read(prompts.take(2))?;
    let is_the_query = |(prompt, _): &(Episode, _)| prompt.text.trim_start().starts_with(query.text.trim());
    // A session may open with a greeting.
    let is_a_greeting = |(prompt, _): &(Episode, _)| prompt.text.len() < GREETING_BYTES;
    Ok(match &prompts[..] {
        [first, rest @ ..] => is_the_query(first) || is_a_greeting(first) && rest.iter().all(is_the_query),
        [] => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_detail_is_introduced_and_a_change_stands_alone() {
        let (outcome, detail) = ("Added a switch for the buzzer.", "The default is off.");
        assert_eq!(introduced(detail, outcome), "Added a switch for the buzzer.… The default is off.");
        assert_eq!(introduced(detail, &format!("{outcome} {detail} It is loud.")), format!("{outcome} {detail}"));
        assert_eq!(introduced("Renamed the lid's pin.", outcome), "Renamed the lid's pin.");
    }
}
