//! A session cut into the things that it did.

use std::ops::Range;

use annals_schemas::{Episode, EpisodeId, Time};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::commits::Commit;
use super::exchange::Exchange;
use super::fixes::Fix;
use super::remark::Remark;
use super::request;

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
    has_worked: bool,
}

impl<'a> Thread<'a> {
    fn add(&mut self, exchange: &'a Exchange<'a>) {
        self.exchanges.push(exchange);
        self.subject.extend(exchange.prompts.iter().flat_map(|prompt| request::subject(&prompt.text)));
        self.subject.extend(exchange.outcome().iter().flat_map(|outcome| request::subject(&outcome.text)));
        self.files.extend(exchange.edits.iter().map(|&(file, _)| file));
        self.has_worked |= !exchange.calls.is_empty() || exchange.request().is_some();
    }

    /// Whether `next`, which follows the episode `last`, is about something else.
    fn ends_before(&self, next: &Exchange, last: &Episode) -> bool {
        let Some(prompt) = next.request().filter(|_| self.has_worked) else { return false };
        let has_moved = prompt.time.unix_micros() - last.time.unix_micros() > LONG_PAUSE;
        let has_edited = !self.files.is_empty();
        let edits_elsewhere = !next.edits.is_empty() && next.edits.iter().all(|(file, _)| !self.files.contains(file));
        if has_moved || has_edited && edits_elsewhere {
            return true;
        }
        if request::plan_title(&prompt.text).is_some() {
            return has_edited;
        }
        let subject = request::subject(&prompt.text);
        let is_on_topic = 3 * subject.intersection(&self.subject).count() >= subject.len();
        !is_on_topic && !request::is_a_reply(&prompt.text)
    }

    fn task(&self, episodes: &[&Episode], commits: &[(usize, Commit)], fixes: &[(usize, Fix)]) -> Option<Task> {
        let span = self.exchanges.first()?.span.start..self.exchanges.last()?.span.end;
        let turns = &episodes[span.clone()];
        let edits = self.exchanges.iter().flat_map(|exchange| &exchange.edits);
        let mut branches: Vec<String> = Vec::new();
        let commits = within(commits, &span);
        let said_on = turns.iter().filter_map(|turn| turn.metadata.get("branch")?.as_str());
        for branch in said_on.chain(commits.iter().filter_map(|commit| commit.branch.as_deref())) {
            branches.extend((!branches.iter().any(|it| it == branch)).then(|| branch.to_owned()));
        }
        Some(Task {
            request: self.request().map(|prompt| Remark::new(&request::wording(&prompt.text), prompt)),
            outcome: self.outcome(),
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

    /// The report of the exchange that edited most, or else the first answer to a request.
    fn outcome(&self) -> Option<Remark> {
        let outcomes = self.exchanges.iter().rev().filter_map(|it| Some((it, it.outcome()?)));
        let weight = |it: &Exchange| (it.edits.len(), it.request().is_some() || !it.calls.is_empty());
        outcomes.max_by_key(|(exchange, _)| weight(exchange)).map(|(_, outcome)| outcome)
    }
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
