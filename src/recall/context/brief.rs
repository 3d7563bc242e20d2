//! What says where things stand, when there is no query.

use std::cmp::Reverse;

use annals_schemas::Role;

use super::exchanges::Exchanges;
use super::facts::{self, FactLine};
use super::layout::Budget;
use super::recollection::Recollection;
use super::scope::Scope;
use super::work::{Work, is_a_trunk};
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::recall::filter::RowFilter;
use crate::recall::hit::Basis;
use crate::sessions::{LooseEnd, LooseEndKind, Task, clip, subject};

/// How many coding sessions are summed up, and how many are read for that.
const SESSIONS: usize = 3;
const TRIED: usize = 8;
/// How many a coding agent is given if they are not on its branch. Its first prompt brings those that matter.
const FOR_BEARINGS: usize = 2;
/// The most characters shown of a request or a loose end, and of an outcome.
const REQUEST_CHARS: usize = 120;
const OUTCOME_CHARS: usize = 220;

/// A task of each of the latest coding sessions, with those on the agent's branch first. Only work that is likely to go
/// on is told in full: that on its branch or, if it has none of its own, the latest.
pub(super) fn latest_work(exchanges: &Exchanges) -> Result<Vec<Recollection>> {
    let Scope { catalog, episodes, query, .. } = exchanges.scope;
    let (row, branch) = (|id: RowId| &catalog.rows[id as usize], query.branch.as_ref().map(Digest::of));
    let own_branch = branch.filter(|_| !query.branch.as_deref().is_some_and(is_a_trunk));
    let sessions = catalog.sessions.iter().filter(|session| session.coding_talk > 0);
    let mut ends: Vec<_> =
        sessions.filter_map(|it| it.turns.iter().copied().rfind(|&id| episodes.admits(id))).collect();
    ends.sort_unstable_by_key(|&id| Reverse((Some(row(id).branch) == own_branch, row(id).time, id)));

    let mut recollections = Vec::new();
    for (at, end) in ends.into_iter().take(TRIED).enumerate() {
        let goes_on = match own_branch {
            Some(branch) => branch == row(end).branch,
            None => recollections.is_empty(),
        };
        if recollections.len() >= if query.is_for_coding && !goes_on { FOR_BEARINGS } else { SESSIONS } {
            break;
        }
        let Some(work) = Work::around(end, exchanges)? else { continue };
        let Some(task) = last_main_task(&work.digest.tasks) else { continue };
        // What an older session left open has most likely been done since.
        let open = work.digest.open.first().filter(|_| at == 0 && branch.is_none_or(|it| it == row(end).branch));
        // A request that was cut short was most often taken to another session, or dropped.
        let open = open.filter(|it| it.kind != LooseEndKind::Request || own_branch.is_some() || task.outcome.is_none());
        let recollection = if goes_on { in_full(&work, task, open) } else { Recollection::pointer(&work, task) };
        recollections.extend((!recollection.remarks.is_empty()).then_some(recollection));
    }
    Ok(recollections)
}

/// The last that has an outcome and is not a small thing beside another, or else the last of all.
fn last_main_task(tasks: &[Task]) -> Option<&Task> {
    let edits = |task: &Task| task.files.iter().map(|file| file.edits).sum::<usize>();
    let mut reported = tasks.iter().filter(|task| task.outcome.is_some());
    let most = reported.clone().map(edits).max().unwrap_or_default();
    reported.rfind(|task| 2 * edits(task) >= most).or(tasks.last())
}

fn in_full(work: &Work, task: &Task, open: Option<&LooseEnd>) -> Recollection {
    let say = |label, episode, text: &str, most| work.words(label, episode, clip(text, most));
    let request = task.request.as_ref().filter(|it| !subject(&it.text).is_empty());
    let request = request.filter(|it| open.is_none_or(|open| open.episode != it.episode));
    let remarks = [
        request.and_then(|it| say("asked", it.episode, &it.text, REQUEST_CHARS)),
        task.outcome.as_ref().and_then(|it| say("outcome", it.episode, &it.text, OUTCOME_CHARS)),
        open.and_then(|it| say("left open", it.episode, &it.text, REQUEST_CHARS)),
    ];
    Recollection::of_task(task, remarks)
}

/// Adds the latest episodes, other than coding sessions', to the exchanges, and gives the facts that may have lines.
pub(super) fn offer(scope: &Scope, exchanges: &mut Exchanges) -> Result<Vec<FactLine>> {
    let most = Budget(scope.query.budget).candidates();
    let episodes = exchanges.read(latest(&scope.episodes, most / 2 + scope.query.without_episodes.len()))?;
    let ranked = episodes.into_iter().zip(1_u32..);
    exchanges.add(ranked.map(|((episode, basis), rank)| (episode, basis, (rank as f32).sqrt().recip())).collect());
    exchanges.add_questions(&Basis::default())?;
    Ok(facts::foremost(scope, most))
}

/// The latest `limit` of: each conversation's first and last two spoken turns, and the notes outside any conversation.
/// Documents come last, since they were filed rather than said.
fn latest(row_filter: &RowFilter, limit: usize) -> Vec<RowId> {
    let catalog = row_filter.catalog;
    let row = |id: RowId| &catalog.rows[id as usize];
    let is_spoken =
        |&id: &RowId| !matches!(row(id).role, Role::Tool | Role::System) && !row(id).is_coding && row_filter.admits(id);
    let mut chosen: Vec<_> =
        (0..catalog.rows.len() as RowId).filter(|&id| row(id).session.is_none()).filter(is_spoken).collect();
    for session in &catalog.sessions {
        let mut spoken = session.turns.iter().copied().filter(is_spoken);
        chosen.extend(spoken.next().into_iter().chain(spoken.rev().take(2)));
    }
    let order = |&id: &RowId| (row(id).role == Role::Document, Reverse((row(id).time, id)));
    if chosen.len() > limit {
        chosen.select_nth_unstable_by_key(limit, order);
        chosen.truncate(limit);
    }
    chosen.sort_unstable_by_key(order);
    chosen
}
