//! Earlier coding work as it is shown: a line of when and where, above a few remarks.

use annals_schemas::Time;

use super::excerpt::Excerpt;
use super::exchanges::Exchanges;
use super::layout::{WORK, keep_within};
use super::quoting::{self, quoted};
use crate::projection::catalog::RowId;
use crate::sessions::{Commit, EditedFile};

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

/// An excerpt, with a word for its part in the work.
pub(super) struct Labelled {
    pub label: &'static str,
    pub row: RowId,
    pub excerpt: Excerpt,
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

    /// Adds the branch that it ended on, and the chief of its files and commits.
    pub fn of_work(mut self, branches: &[String], files: &[EditedFile], commits: &[Commit]) -> Self {
        self.heading.extend(branches.last().map(|branch| format!(" on {}", quoted(branch))));
        self.list("edited", files.iter().map(|file| &file.path), FILES);
        self.list("committed", commits.iter().map(|commit| &commit.subject), COMMITS);
        self
    }

    pub fn lines(&self) -> String {
        let remarks = self.remarks.iter().map(|it| quoting::labelled(&it.excerpt, it.label));
        format!("{}\n{}", self.heading, remarks.collect::<String>())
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
