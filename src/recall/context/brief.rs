//! The episodes that say where things stand, when there is no query.

use std::cmp::Reverse;

use annals_schemas::Role;

use super::exchanges::Exchanges;
use super::facts::{self, FactLine};
use super::layout::Budget;
use super::scope::Scope;
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::recall::filter::RowFilter;
use crate::recall::hit::Basis;

/// Adds the latest episodes to the exchanges, and gives the facts that may have lines.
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
    let is_spoken = |&id: &RowId| !matches!(row(id).role, Role::Tool | Role::System) && row_filter.admits(id);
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
