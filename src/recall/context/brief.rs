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
use crate::projection::catalog::{RowId, Session};
use crate::recall::filter::RowFilter;
use crate::recall::hit::Basis;
use crate::sessions::{LooseEnd, LooseEndKind, Remark, Task, clip, leans_back, subject};

/// How many coding sessions are summed up, and how many are read for that.
const SESSIONS: usize = 3;
const TRIED: usize = 8;
/// The most characters shown of a request or a loose end, and of an outcome.
const REQUEST_CHARS: usize = 120;
const OUTCOME_CHARS: usize = 220;
/// The fewest terms of a request that says what its task was.
const TITLE_TERMS: usize = 3;
/// For how many hours a trunk's last work is told in full, gets a line, and is told if it was left unfinished.
const FRESH_HOURS: i64 = 1;
const RECENT_HOURS: i64 = 24;
const UNFINISHED_HOURS: i64 = 72;

/// Where the agent is, which decides what work is likely to go on.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// A branch that is for one piece of work, however long that rests.
    Branch(&'a str),
    /// Everyone's branch, where the next task is seldom the last one.
    Trunk,
    Unknown,
}

/// A task of each of the latest coding sessions, with those in the agent's place first. Only work that is likely to go on
/// is told in full. A coding agent is given no other, since its first prompt brings what matters.
pub(super) fn latest_work(exchanges: &Exchanges) -> Result<Vec<Recollection>> {
    let Scope { catalog, episodes, query, present, .. } = exchanges.scope;
    let row = |id: RowId| &catalog.rows[id as usize];
    let place = query
        .branch
        .as_deref()
        .map_or(Place::Unknown, |it| if is_a_trunk(it) { Place::Trunk } else { Place::Branch(it) });
    let branch = query.branch.as_ref().map(Digest::of);
    let end_of = |session: &Session| {
        let mut turns = session.turns.iter().copied().rev().filter(|&id| episodes.admits(id)).peekable();
        let last = *turns.peek()?;
        let here = match place {
            Place::Branch(_) => turns.find(|&id| Some(row(id).branch) == branch),
            Place::Trunk => [branch, Some(Digest::NONE)].contains(&Some(row(last).branch)).then_some(last),
            Place::Unknown => Some(last),
        };
        (here.is_some() || !query.is_for_coding).then(|| (here.is_some(), here.unwrap_or(last)))
    };
    let mut ends: Vec<_> = catalog.sessions.iter().filter(|it| it.coding_talk > 0).filter_map(end_of).collect();
    ends.sort_unstable_by_key(|&(is_here, id)| Reverse((is_here, row(id).time, id)));

    let is_on_a_branch = matches!(place, Place::Branch(_));
    let (most, mut recollections) = (if query.is_for_coding && !is_on_a_branch { 1 } else { SESSIONS }, Vec::new());
    for (at, (is_here, end)) in ends.into_iter().take(TRIED).enumerate() {
        let Some(work) = Work::around(end, exchanges)? else { continue };
        let tasks = match place {
            Place::Branch(name) if is_here => tasks_on(name, &work.digest.tasks),
            _ => Vec::from_iter(&work.digest.tasks),
        };
        let Some(task) = last_main_task(&tasks).filter(|it| it.outcome.is_some() || recollections.is_empty()) else {
            continue;
        };
        // What an older session left open has most likely been done since, and so has what was open in mid-session.
        let is_read_out = catalog.around(end).1.last().is_none_or(|&last| work.episode(last).is_some());
        let is_the_end = at == 0 && is_read_out && tasks.last().copied() == work.digest.tasks.last();
        // A request that was cut short was most often taken to another session, or dropped.
        let is_pending = |it: &&LooseEnd| it.kind != LooseEndKind::Request || is_on_a_branch || task.outcome.is_none();
        let open = work.digest.open.first().filter(|_| is_the_end).filter(is_pending);

        let hours = (query.now.unwrap_or(*present).unix_micros() - row(end).time) / 3_600_000_000;
        let recollection = match place {
            Place::Trunk if query.is_for_coding && (open.is_none() || hours >= UNFINISHED_HOURS) => match hours {
                ..FRESH_HOURS => in_full(&work, task, open),
                FRESH_HOURS..RECENT_HOURS => in_a_line(&work, task),
                _ => break,
            },
            _ if is_here && (is_on_a_branch || recollections.is_empty()) => in_full(&work, task, open),
            _ => in_a_line(&work, task),
        };
        recollections.extend((!recollection.remarks.is_empty()).then_some(recollection));
        if recollections.len() == most {
            break;
        }
    }
    Ok(recollections)
}

/// Work is often begun on a trunk and then given a branch, so that counts if the branch has no outcome of its own.
fn tasks_on<'a>(branch: &str, tasks: &'a [Task]) -> Vec<&'a Task> {
    let is_on_it = |task: &Task| task.branches.iter().any(|it| it == branch);
    let has_an_outcome = tasks.iter().any(|it| is_on_it(it) && it.outcome.is_some());
    let before = tasks.iter().position(is_on_it).and_then(|first| tasks[..first].last());
    let begun = before.filter(|task| !has_an_outcome && task.branches.iter().all(|it| is_a_trunk(it)));
    begun.into_iter().chain(tasks.iter().filter(|it| is_on_it(it))).collect()
}

/// The last that has an outcome and is not a small thing beside another, or else the last of all.
fn last_main_task<'a>(tasks: &[&'a Task]) -> Option<&'a Task> {
    let edits = |task: &Task| task.files.iter().map(|file| file.edits).sum::<usize>();
    let mut reported = tasks.iter().copied().filter(|task| task.outcome.is_some());
    let most = reported.clone().map(edits).max().unwrap_or_default();
    reported.rfind(|task| 2 * edits(task) >= most).or(tasks.last().copied())
}

fn in_full(work: &Work, task: &Task, open: Option<&LooseEnd>) -> Recollection {
    let say = |label, episode, text: &str, most| work.words(label, episode, clip(text, most));
    let request = task.request.as_ref().filter(|it| !subject(&it.text).is_empty());
    let request = request.filter(|it| open.is_none_or(|open| open.episode != it.episode));
    let objection = work.objection(task).filter(|it| open.is_none_or(|open| open.episode != it.excerpt.episode.id));
    let remarks = [
        request.and_then(|it| say("asked", it.episode, &it.text, REQUEST_CHARS)),
        task.outcome.as_ref().and_then(|it| say("outcome", it.episode, &it.text, OUTCOME_CHARS)),
        objection,
        open.and_then(|it| say("unfinished", it.episode, &it.text, REQUEST_CHARS)),
    ];
    Recollection::of_task(task, remarks)
}

/// A report often opens with a list of files, which says less than a request that stands by itself.
fn in_a_line(work: &Work, task: &Task) -> Recollection {
    let say = |label, it: &Remark| work.words(label, it.episode, clip(&it.text, REQUEST_CHARS));
    let is_a_title = |it: &&Remark| subject(&it.text).len() >= TITLE_TERMS && !leans_back(&it.text);
    let is_prose = |it: &&Remark| !clip(&it.text, REQUEST_CHARS).contains('/');
    let (request, outcome) = (task.request.as_ref(), task.outcome.as_ref());
    let gist = (outcome.filter(is_prose).and_then(|it| say("outcome", it)))
        .or_else(|| say("asked", request.filter(is_a_title)?))
        .or_else(|| say("outcome", outcome?));
    Recollection::pointer(work, task, gist)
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
