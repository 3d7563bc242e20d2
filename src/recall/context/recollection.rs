//! Earlier coding work as it is shown: a line of when and where, above a few remarks.

use annals_schemas::Time;

use super::exchanges::Exchanges;
use super::layout::{WORK, keep_within};
use super::quoting::{self, quoted};
use super::work::{Labelled, Work, is_a_trunk};
use crate::sessions::Task;

/// How many files are named, and how many commits.
const FILES: usize = 2;
const COMMITS: usize = 1;

pub(super) struct Recollection {
    pub time: Time,
    /// Whether it only says where to look.
    pub is_a_pointer: bool,
    pub heading: String,
    pub remarks: Vec<Labelled>,
}

impl Recollection {
    pub fn new(time: Time, remarks: impl IntoIterator<Item = Option<Labelled>>) -> Self {
        Self {
            time,
            is_a_pointer: false,
            heading: format!("- {}", time.date()),
            remarks: remarks.into_iter().flatten().collect(),
        }
    }

    /// With the branch that the task ended on, and the chief of its files and commits.
    pub fn of_task(task: &Task, remarks: impl IntoIterator<Item = Option<Labelled>>) -> Self {
        let mut told = Self::new(task.ended, remarks).on(task.branches.last());
        told.list("edited", task.files.iter().map(|file| &file.path), FILES);
        told.list("committed", task.commits.iter().map(|commit| &commit.subject), COMMITS);
        told
    }

    /// Just enough of a task to tell whether to look it up: its `gist`, and its branch or else its chief file.
    pub fn pointer(work: &Work, task: &Task, gist: Option<Labelled>) -> Self {
        let is_the_outcome =
            |it: &Labelled| task.outcome.as_ref().is_some_and(|own| own.episode == it.excerpt.episode.id);
        let objection = gist.as_ref().filter(|it| is_the_outcome(it)).and_then(|_| work.objection(task));
        let branch = task.branches.last().filter(|branch| !is_a_trunk(branch));
        let mut pointer = Self { is_a_pointer: true, ..Self::new(task.ended, [gist, objection]).on(branch) };
        pointer.list("edited", task.files.iter().take(usize::from(branch.is_none())).map(|file| &file.path), 1);
        pointer
    }

    pub fn lines(&self) -> String {
        let remarks = self.remarks.iter().map(|it| quoting::labelled(&it.excerpt, it.label));
        format!("{}\n{}", self.heading, remarks.collect::<String>())
    }

    fn on(mut self, branch: Option<&String>) -> Self {
        self.heading.extend(branch.map(|branch| format!(" on {}", quoted(branch))));
        self
    }

    fn list<'a>(&mut self, verb: &str, items: impl ExactSizeIterator<Item = &'a String>, most: usize) {
        let more = (items.len() > most).then(|| format!(" and {} more", items.len() - most));
        let named = items.take(most).map(|item| quoted(item)).collect::<Vec<_>>().join(", ");
        self.heading.extend((!named.is_empty()).then(|| format!(", {verb} {named}{}", more.unwrap_or_default())));
    }
}

/// Keeps those of `work` that the prompt does not hold and that fit in `room`, and gives what they cost. `exchanges`
/// will not repeat them.
pub(super) fn settle(work: &mut Vec<Recollection>, exchanges: &mut Exchanges, room: usize) -> usize {
    let mut told = exchanges.scope.query.without_episodes.clone();
    work.retain(|it| it.remarks.last().is_some_and(|last| told.insert(last.excerpt.episode.id)));
    let cost = keep_within(room, WORK, work, Recollection::lines);
    work.iter().flat_map(|it| &it.remarks).for_each(|it| exchanges.leave_out(it.row, &it.excerpt));
    cost
}
