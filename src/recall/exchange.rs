//! Which turns belong together: a question and its answer, a proposal and its verdict, a request and how the work ended.

use annals_schemas::Role;

use crate::projection::catalog::{Catalog, Row, RowId};

/// An exchange of more turns than this is about too many things for its end to speak for each.
const MAX_TURNS: usize = 200;
/// A verdict is on the agent's last few turns, not on all that it has done since the user spoke.
const JUDGED_TURNS: usize = 6;
/// A longer turn says something of its own, besides asking or answering.
const SHORT_BYTES: u32 = 160;

/// The agent's last turn before the user speaks again.
#[derive(Clone, Copy)]
pub(super) struct Conclusion {
    pub row: RowId,
    /// Whether it follows calls of tools.
    pub follows_work: bool,
}

/// None if `row` is itself the conclusion, or no agent speaks after it.
pub(super) fn conclusion(catalog: &Catalog, row: RowId) -> Option<Conclusion> {
    let (role, after) = (|row: &RowId| catalog.rows[*row as usize].role, catalog.around(row).1);
    let length = after.iter().take(MAX_TURNS + 1).take_while(|row| role(row) != Role::User).count();
    let turns = after.get(..length).filter(|_| length <= MAX_TURNS)?;
    let is_spoken = |row: &RowId| role(row) == Role::Assistant;
    let last = turns.iter().rposition(is_spoken)?;
    // An agent may report, and then ask what is next.
    let reports = |&at: &usize| is_spoken(&turns[at]) && is_only_a_question(&catalog.rows[turns[last] as usize]);
    let at = last.checked_sub(1).filter(reports).unwrap_or(last);
    Some(Conclusion { row: turns[at], follows_work: role(&row) == Role::Tool || !turns[..at].iter().all(is_spoken) })
}

/// The turn in which the user accepts or refuses what an agent says or does in `row`.
pub(super) fn verdict(catalog: &Catalog, row: RowId) -> Option<RowId> {
    let at = |row: RowId| &catalog.rows[row as usize];
    let ends_it =
        |&row: &RowId| at(row).role == Role::User || (at(row).role == Role::Assistant && is_only_a_question(at(row)));
    let next = catalog.around(row).1.iter().take(JUDGED_TURNS).copied().find(ends_it)?;
    let is_judged = at(next).role == Role::User && at(next).cues.is_a_verdict();
    (is_judged && matches!(at(row).role, Role::Assistant | Role::Tool)).then_some(next)
}

/// The turn that answers a question in `row`.
pub(super) fn answer(catalog: &Catalog, row: RowId) -> Option<RowId> {
    let next = *catalog.around(row).1.first()?;
    let is_answered = are_two_voices(&catalog.rows[row as usize], &catalog.rows[next as usize]);
    conclusion(catalog, row).map(|it| it.row).or(is_answered.then_some(next))
}

/// The turn without which `row`, a short answer or a verdict, cannot be understood.
pub(super) fn question(catalog: &Catalog, row: RowId) -> Option<RowId> {
    let (at, before) = (|row: RowId| &catalog.rows[row as usize], catalog.around(row).0);
    let asked = before.iter().rev().take(JUDGED_TURNS).copied().find(|&row| at(row).role != Role::Tool)?;
    let is_judged = at(row).cues.is_a_verdict() && at(asked).role == Role::Assistant;
    let is_answered = at(asked).cues.asks() && at(row).bytes <= SHORT_BYTES;
    (are_two_voices(at(asked), at(row)) && (is_judged || is_answered)).then_some(asked)
}

/// The user's turn to which an agent replies in `row`, with nothing between.
pub(super) fn request(catalog: &Catalog, row: RowId) -> Option<RowId> {
    let role = |row: RowId| catalog.rows[row as usize].role;
    catalog.around(row).0.last().copied().filter(|&before| (role(before), role(row)) == (Role::User, Role::Assistant))
}

fn is_only_a_question(row: &Row) -> bool {
    row.cues.asks() && row.bytes <= SHORT_BYTES
}

pub(super) fn are_two_voices(one: &Row, other: &Row) -> bool {
    (one.role, one.speaker) != (other.role, other.speaker)
}
