//! One session, summed up.

use std::borrow::Cow;

use annals_facts::abridged;
use annals_schemas::{Episode, Time};
use serde::Serialize;

use super::commits::{self, Commit};
use super::fixes::{self, Fix};
use super::open::{self, LooseEnd};
use super::remark::Remark;
use super::task::{self, EditedFile, Task};
use super::{call, exchange};

/// What a session was asked and what it did, in its own words. No model writes it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionDigest {
    /// The session's name.
    pub session: String,
    /// The project or person that it began under.
    pub wing: Option<String>,
    /// The format that it was imported from, such as `claude-code`.
    pub source: Option<String>,
    /// When its first task began.
    pub started: Time,
    /// When its last task ended.
    pub ended: Time,
    /// That of its first task.
    pub request: Option<Remark>,
    /// That of its first task to edit a file, or else the first that there is.
    pub outcome: Option<Remark>,
    /// The git branches that it was on, in order.
    pub branches: Vec<String>,
    /// The files that it edited, the most edited first.
    pub files: Vec<EditedFile>,
    /// Its commits, in order.
    pub commits: Vec<Commit>,
    /// The errors that it fixed, in order.
    pub fixes: Vec<Fix>,
    /// What it left open.
    pub open: Vec<LooseEnd>,
    /// The things that it did, in order. There is at least one.
    pub tasks: Vec<Task>,
    /// How many other tasks it had, which a query passed over and all the above leaves out.
    pub other_tasks: usize,
}

impl SessionDigest {
    /// The digest of one session's episodes, in the order written; none if there are none.
    pub(crate) fn of<'a>(episodes: impl IntoIterator<Item = &'a Episode>) -> Option<Self> {
        Self::of_tasks(episodes, |_| true)
    }

    /// The digest of the tasks that `narrow` keeps, and as it leaves them; none if it keeps none.
    pub(super) fn of_tasks<'a>(
        episodes: impl IntoIterator<Item = &'a Episode>,
        narrow: impl Fn(&mut Task) -> bool,
    ) -> Option<Self> {
        let bounded = Vec::from_iter(episodes.into_iter().map(bounded));
        let mut episodes = Vec::from_iter(bounded.iter().map(Cow::as_ref));
        // A subagent's turns are in a file of their own, and so are written apart from their neighbours.
        episodes.sort_by_key(|episode| episode.time);
        let first = *episodes.first()?;
        let calls = call::calls(&episodes);
        let exchanges = exchange::exchanges(&episodes, &calls);
        let failures = fixes::follow(&episodes, &calls);
        let commits = commits::made_by(&calls);
        let mut tasks = task::tasks(&episodes, &exchanges, &commits, &failures.fixed);

        let last = tasks.last_mut().and_then(|task| narrow(task).then(|| episodes.len() - task.episodes.len()));
        let since = last.map(|start| start.max(commits.last().map_or(0, |&(at, _)| at)));
        let open = since.map(|since| open::loose_ends(&exchanges, &calls, failures.standing, since));
        let other_tasks = tasks.extract_if(.., |task| !narrow(task)).count();
        let reported = || tasks.iter().filter(|task| task.outcome.is_some());
        let mut branches: Vec<String> = Vec::new();
        for branch in tasks.iter().flat_map(|task| &task.branches) {
            branches.extend((!branches.contains(branch)).then(|| branch.clone()));
        }
        Some(Self {
            session: first.session.clone()?,
            wing: episodes.iter().find_map(|episode| episode.wing.clone()),
            source: first.metadata.get("source").and_then(|it| it.as_str()).map(str::to_owned),
            started: tasks.first()?.started,
            ended: tasks.last()?.ended,
            request: tasks.iter().find_map(|task| task.request.clone()),
            outcome: reported()
                .find(|task| !task.files.is_empty())
                .or(reported().next())
                .and_then(|it| it.outcome.clone()),
            branches,
            files: EditedFile::totals(tasks.iter().flat_map(|task| task.files.clone())),
            commits: tasks.iter().flat_map(|task| task.commits.clone()).collect(),
            fixes: tasks.iter().flat_map(|task| task.fixes.clone()).collect(),
            open: open.unwrap_or_default(),
            other_tasks,
            tasks,
        })
    }
}

/// Of a very long turn, a digest reads only the ends.
fn bounded(episode: &Episode) -> Cow<'_, Episode> {
    let mut episode = Cow::Borrowed(episode);
    if let Some(ends) = abridged(&episode.text) {
        episode.to_mut().text = ends;
    }
    episode
}

#[cfg(test)]
mod tests {
    use annals_schemas::{NewEpisode, Role};

    use super::*;

    #[test]
    fn any_turns_are_each_in_one_task_and_every_remark_is_one_short_line() {
        let pieces = "é|好。|’|—| - |`|```|\n|\n# |\n- |**|[a](b)|.|?|:|a.rs:12|Added the loft |because |Done! |\
            All tests pass|\ncommand: cargo test|\ncommand: git commit|\n[main 1234567] |\nerror: no hay here| (1s)";
        let (pieces, mut random) = (Vec::from_iter(pieces.split('|')), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let turn = |random: &mut fastrand::Rng| {
                let text: String = (0..random.usize(1..90)).map(|_| pieces[random.usize(..pieces.len())]).collect();
                let new = NewEpisode::new(format!("x{text}")).session("s").role(Role::ALL[random.usize(..4)]);
                let new = if random.bool() { new.metadata("tool", "Bash") } else { new.metadata("error", true) };
                new.complete("ana".parse().unwrap(), "2024-03-05".parse().unwrap()).unwrap().0
            };
            let episodes: Vec<_> = (0..random.usize(1..20)).map(|_| turn(&mut random)).collect();
            let tasks = SessionDigest::of(&episodes).unwrap().tasks;
            assert!(tasks.iter().flat_map(|task| &task.episodes).eq(episodes.iter().map(|episode| &episode.id)));
            for Remark { text, .. } in tasks.iter().flat_map(|task| task.request.iter().chain(&task.outcome)) {
                assert!((1..=400).contains(&text.chars().count()) && !text.contains('\n'), "{text:?}");
            }
        }
    }
}
