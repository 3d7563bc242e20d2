//! Working memory: the latest turns of the conversation that is going on.

use super::excerpt::Excerpt;
use super::exchanges::Exchanges;
use super::layout::WORKING;
use super::quoting::{self, Said, cost};
use super::scope::Scope;
use super::turn::Part;
use crate::error::Result;

/// The most that are shown.
pub(super) const TURNS: usize = 20;

/// As many as fit in `room`, in the order said, and what they cost. `exchanges` will not repeat them.
pub(super) fn latest(scope: &Scope, exchanges: &mut Exchanges, room: usize) -> Result<(Vec<Excerpt>, usize)> {
    let Scope { query, catalog, .. } = scope;
    let session = query.session.as_deref().and_then(|name| catalog.session_id(name));
    let rows = session.into_iter().flat_map(|it| catalog.sessions[it as usize].turns.iter().rev().copied());
    let (mut excerpts, mut spent) = (Vec::new(), 0);
    for (episode, basis) in exchanges.read(rows.filter(|&row| scope.admits_working(row)).take(TURNS))? {
        let is_wanted = !query.without_episodes.contains(&episode.id);
        let Some(turn) = exchanges.turn(episode, &basis, Part::Latest).filter(|_| is_wanted) else { continue };
        let excerpt = turn.showing(&vec![true; turn.sentences.len()]);
        let total = spent.max(cost(WORKING)) + cost(&quoting::episode(&excerpt, Said::Apart));
        if total > room {
            break;
        }
        spent = total;
        exchanges.leave_out(turn.row, &excerpt);
        excerpts.insert(0, excerpt);
    }
    Ok((excerpts, spent))
}
