//! What says where things stand, when there is no query.

use std::cmp::Reverse;

use annals_schemas::Role;

use super::exchanges::Exchanges;
use super::facts::{self, FactLine};
use super::layout::Budget;
use super::recollection::Recollection;
use super::scope::Scope;
use super::work::Work;
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::recall::filter::RowFilter;
use crate::recall::hit::Basis;
use crate::sessions::{Remark, clip, subject};

/// How many coding sessions are summed up, and how many are read for that.
const SESSIONS: usize = 3;
const TRIED: usize = 8;
/// The most characters shown of a request or a loose end, and of an outcome.
const REQUEST_CHARS: usize = 120;
const OUTCOME_CHARS: usize = 220;

/// The latest task of each of the latest coding sessions, with those on the agent's branch first.
pub(super) fn latest_work(exchanges: &Exchanges) -> Result<Vec<Recollection>> {
    let Scope { catalog, episodes, query, .. } = exchanges.scope;
    let (row, branch) = (|id: RowId| &catalog.rows[id as usize], query.branch.as_ref().map(Digest::of));
    let sessions = catalog.sessions.iter().filter(|session| session.coding_talk > 0);
    let mut ends: Vec<_> =
        sessions.filter_map(|it| it.turns.iter().copied().rfind(|&id| episodes.admits(id))).collect();
    ends.sort_unstable_by_key(|&id| Reverse((Some(row(id).branch) == branch, row(id).time, id)));

    let mut recollections = Vec::new();
    for (at, end) in ends.into_iter().take(TRIED).enumerate() {
        let Some(work) = Work::around(end, exchanges)? else { continue };
        let reported = || work.digest.tasks.iter().filter(|task| task.outcome.is_some());
        let task =
            reported().rfind(|task| !task.files.is_empty()).or(reported().next_back()).or(work.digest.tasks.last());
        let Some(task) = task else { continue };
        let say = |label, remark: &Option<Remark>, most| {
            remark.as_ref().and_then(|it| work.words(label, it.episode, clip(&it.text, most)))
        };
        // What an older session left open has most likely been done since.
        let open = work.digest.open.first().filter(|_| at == 0 && branch.is_none_or(|it| it == row(end).branch));
        let open = open.and_then(|it| work.words("left open", it.episode, clip(&it.text, REQUEST_CHARS)));
        let (request, outcome) =
            (say("asked", &task.request, REQUEST_CHARS), say("outcome", &task.outcome, OUTCOME_CHARS));
        let request = request.filter(|it| open.as_ref().is_none_or(|open| open.row != it.row));
        if outcome.is_some() || request.iter().chain(&open).any(|it| !subject(&it.excerpt.passage).is_empty()) {
            recollections.push(Recollection::new(task.ended, [request, outcome, open]).of_work(
                &task.branches,
                &task.files,
                &task.commits,
            ));
        }
        if recollections.len() == SESSIONS {
            break;
        }
    }
    Ok(recollections)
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
    for session in catalog.sessions {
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
