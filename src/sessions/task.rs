//! A session cut into the things that it did.

use std::ops::Range;

use annals_schemas::{Episode, EpisodeId, Time};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::call::branch_of;
use super::commits::Commit;
use super::exchange::Exchange;
use super::fixes::Fix;
use super::remark::Remark;
use super::{report, request};

/// After a pause of this many microseconds, a prompt with a subject is a new request whatever its words.
const LONG_PAUSE: i64 = 6 * 3_600_000_000;

/// A request, with its follow-ups and what came of them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Task {
    /// The opening of the prompt, or the title of a pasted plan.
    pub request: Option<Remark>,
    /// What the agent said that it did or found, without what was only true then.
    pub outcome: Option<Remark>,
    /// When it was asked.
    pub started: Time,
    /// The time of its last episode.
    pub ended: Time,
    /// The git branches that it was on, in order.
    pub branches: Vec<String>,
    /// The files that it edited, the most edited first.
    pub files: Vec<EditedFile>,
    /// Its commits, in order.
    pub commits: Vec<Commit>,
    /// The errors that it fixed, in order.
    pub fixes: Vec<Fix>,
    /// All its episodes, in order.
    #[serde(skip)]
    pub(crate) episodes: Vec<EpisodeId>,
}

/// A file that the agent changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EditedFile {
    /// From the top of the project, if it is inside.
    pub path: String,
    /// How many calls changed it.
    pub edits: usize,
    /// The last of them.
    pub episode: EpisodeId,
}

impl EditedFile {
    /// One for each path, the most edited first.
    pub(super) fn totals(files: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut totals = HashMap::<String, Self>::default();
        for file in files {
            let edits = file.edits + totals.get(&file.path).map_or(0, |it| it.edits);
            totals.insert(file.path.clone(), Self { edits, ..file });
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_unstable_by(|a, b| b.edits.cmp(&a.edits).then_with(|| a.path.cmp(&b.path)));
        totals
    }
}

/// The exchanges that make one task, and what they have been about.
#[derive(Default)]
struct Thread<'a> {
    exchanges: Vec<&'a Exchange<'a>>,
    subject: HashSet<String>,
    files: HashSet<&'a str>,
    /// That of its last edit.
    branch: Option<&'a str>,
    has_worked: bool,
}

impl<'a> Thread<'a> {
    fn add(&mut self, exchange: &'a Exchange<'a>) {
        self.exchanges.push(exchange);
        self.subject.extend(exchange.prompts.iter().flat_map(|prompt| request::subject(&prompt.text)));
        let gist = exchange.last_word().and_then(|message| report::gist(&message.text));
        self.subject.extend(gist.iter().flat_map(|gist| request::subject(gist)));
        self.files.extend(exchange.edits.iter().map(|&(file, _)| file).filter(|file| !is_a_plan(file)));
        self.branch = exchange.edits.last().map_or(self.branch, |(_, call)| branch_of(call.episode));
        self.has_worked |= !exchange.calls.is_empty() || exchange.request().is_some();
    }

    /// Whether `next`, which follows the episode `last`, is about something else.
    fn ends_before(&self, next: &Exchange, last: &Episode) -> bool {
        let Some((prompt, before)) = next.request().filter(|_| self.has_worked).zip(self.exchanges.last()) else {
            return false;
        };
        let has_edited = !self.files.is_empty();
        if let Some(title) = request::plan_title(&prompt.text) {
            return has_edited && before.request().and_then(|it| request::plan_title(&it.text)) != Some(title);
        }
        let subject = request::subject(&prompt.text);
        let is_long_after = prompt.time.unix_micros() - last.time.unix_micros() > LONG_PAUSE;
        let edits_elsewhere = !next.edits.is_empty() && next.edits.iter().all(|(file, _)| !self.files.contains(file));
        let shared = subject.intersection(&self.subject).count();
        // No one sign is sure, so each has a weight.
        let signs = [
            (is_long_after, 3),
            (has_edited && self.branch.is_some_and(|branch| branch_of(prompt) != Some(branch)), 3),
            (has_edited && edits_elsewhere, 2),
            (has_edited && !next.edits.is_empty() && subject.len() >= 8, 1),
            (3 * shared < subject.len(), 2),
            (subject.len() < 4 && (shared > 0 || !request::stands_alone(&prompt.text)), -1),
            (request::is_a_reply(&prompt.text), -2),
            (before.last_word().is_none(), -2),
            (before.asks() && subject.len() < 8, -1),
        ];
        signs.into_iter().map(|(holds, weight)| i32::from(holds) * weight).sum::<i32>() >= 2
    }

    fn task(&self, episodes: &[&Episode], commits: &[(usize, Commit)], fixes: &[(usize, Fix)]) -> Option<Task> {
        let span = self.exchanges.first()?.span.start..self.exchanges.last()?.span.end;
        let turns = &episodes[span.clone()];
        let edits = self.exchanges.iter().flat_map(|exchange| &exchange.edits);
        let mut branches: Vec<String> = Vec::new();
        let commits = within(commits, &span);
        let said_on = turns.iter().filter_map(|turn| branch_of(turn));
        for branch in said_on.chain(commits.iter().filter_map(|commit| commit.branch.as_deref())) {
            branches.extend((!branches.iter().any(|it| it == branch)).then(|| branch.to_owned()));
        }
        Some(Task {
            request: self.request().map(|prompt| Remark::new(&request::wording(&prompt.text), prompt)),
            outcome: self.outcome(&commits),
            started: turns.first()?.time,
            ended: turns.last()?.time,
            branches,
            files: EditedFile::totals(edits.map(|&(path, call)| EditedFile {
                path: path.to_owned(),
                edits: 1,
                episode: call.episode.id,
            })),
            commits,
            fixes: within(fixes, &span),
            episodes: turns.iter().map(|turn| turn.id).collect(),
        })
    }

    /// The first prompt that has a subject or set the agent to work, or else the first of all.
    fn request(&self) -> Option<&'a Episode> {
        let prompt = |it: &&Exchange<'a>| it.request().or(it.prompts.last().copied().filter(|_| !it.calls.is_empty()));
        self.exchanges.iter().find_map(prompt).or_else(|| self.exchanges.first()?.prompts.first().copied())
    }

    /// For work, the account of the first large part of it, or else the best that there is. For a question, its answer.
    fn outcome(&self, commits: &[Commit]) -> Option<Remark> {
        // The edits of an exchange that was cut short are reported in a later one.
        let (mut accounts, mut edits) = (Vec::new(), 0);
        for exchange in &self.exchanges {
            edits += exchange.edits.iter().map(|(file, _)| if is_a_plan(file) { 1 } else { 10 }).sum::<usize>();
            if let Some(account) = (edits > 0).then(|| exchange.account()).flatten() {
                accounts.push((std::mem::take(&mut edits), account));
            }
        }
        let most = accounts.iter().map(|&(edits, _)| edits).max().unwrap_or_default().max(edits * commits.len().min(1));
        let account = accounts.into_iter().find(|&(edits, _)| 3 * edits >= most).map(|(_, account)| account);
        let committed = || commits.first().map(|it| Remark { text: it.subject.clone(), episode: it.episode });
        let from = self.exchanges.iter().position(|it| !it.edits.is_empty());
        let from = from.or_else(|| self.exchanges.iter().position(|it| it.request().is_some() || !it.calls.is_empty()));
        let rest = &self.exchanges[from.unwrap_or_default()..];
        let answer = || rest.iter().find_map(|exchange| exchange.answer());
        let diagnosis = || {
            let mut messages = rest.iter().flat_map(|exchange| &exchange.messages).rev();
            messages.find_map(|(_, message)| Some(Remark::new(&report::diagnosis(&message.text)?, message)))
        };
        account.or_else(committed).or_else(answer).or_else(diagnosis)
    }
}

/// Whether a file says what is to be done, so that writing it is not yet the work.
fn is_a_plan(path: &str) -> bool {
    path.ends_with(".md") && path.to_lowercase().split(['/', '-', '_', '.']).any(|it| ["plan", "plans"].contains(&it))
}

/// Every exchange is in one task. The commits and the fixes are in order of their places.
pub(super) fn tasks(
    episodes: &[&Episode],
    exchanges: &[Exchange],
    commits: &[(usize, Commit)],
    fixes: &[(usize, Fix)],
) -> Vec<Task> {
    let (mut tasks, mut thread) = (Vec::new(), Thread::default());
    for exchange in exchanges {
        if episodes[..exchange.span.start].last().is_some_and(|last| thread.ends_before(exchange, last)) {
            tasks.extend(std::mem::take(&mut thread).task(episodes, commits, fixes));
        }
        thread.add(exchange);
    }
    tasks.extend(thread.task(episodes, commits, fixes));
    tasks
}

fn within<T: Clone>(placed: &[(usize, T)], span: &Range<usize>) -> Vec<T> {
    let [from, to] = [span.start, span.end].map(|place| placed.partition_point(|&(at, _)| at < place));
    placed[from..to].iter().map(|(_, it)| it.clone()).collect()
}
