//! What a user said once in a coding session, and never made a rule.
//!
//! Most of it was that day's order, a guess, or has been overtaken. So it is no current fact: it is quoted as said, and only
//! if it is plainly about the task.

use annals_facts::timeline::Edge;
use annals_schemas::{Episode, Origin, Time};

use super::exchanges::Exchanges;
use super::nearness::is_plainly_near;
use super::scope::Scope;
use crate::error::Result;
use crate::projection::cues::Cues;
use crate::recall::hit::Basis;
use crate::recall::rank::Coding;
use crate::sessions::{Task, is_tentative, subject};

/// Whether a fact was only read in one coding session, and not said outright, confirmed or pinned.
pub(super) fn is_one(scope: &Scope, edge: &Edge) -> bool {
    let (fact, mut sessions) = (&edge.fact, scope.rows_of(edge).map(|row| scope.catalog.rows[row as usize].session));
    let is_read = fact.evidence.iter().all(|it| matches!(it.origin, Origin::Extracted { .. }));
    let is_said_once = sessions.next().is_some_and(|first| sessions.all(|it| it == first));
    let is_meant = fact.pinned == Some(true) || fact.kind.is_attribute() || Cues::of(&fact.text).is_a_rule();
    is_read && is_said_once && !is_meant && fact.wing.is_some() && scope.is_from_coding(edge)
}

/// The turn in which the fact at `place` was said, if that is worth quoting. `work` is on the query's subject.
pub(super) fn turn(
    place: usize,
    coding: &Coding,
    work: &[Task],
    exchanges: &Exchanges,
) -> Result<Option<(Episode, Basis)>> {
    let (scope, edge) = (exchanges.scope, exchanges.scope.timeline.at(place));
    let quotes = Vec::from_iter(edge.fact.evidence.iter().filter_map(|it| it.quote.as_deref()));
    let held = coding.subject.held_by(quotes.iter().copied());
    let closeness = coding.closeness_of_facts.get(&place).copied().unwrap_or(held.share);
    if !is_plainly_near(coding, held, closeness) || quotes.into_iter().any(is_tentative) {
        return Ok(None);
    }
    let said = exchanges.read(scope.rows_of(edge).filter(|&row| scope.episodes.admits(row)).take(1))?.pop();
    Ok(said.filter(|(turn, _)| !is_overtaken(&edge.fact.text, turn.time, work)))
}

/// Whether any of `work` was begun after `words` were said, and changed what they are about.
pub(super) fn is_overtaken(words: &str, said: Time, work: &[Task]) -> bool {
    let own = subject(words);
    work.iter().filter(|task| task.started > said && !task.files.is_empty()).any(|task| {
        let theirs = Vec::from_iter(task.request.iter().chain(&task.outcome).map(|it| subject(&it.text)));
        let shared = own.iter().filter(|&term| theirs.iter().any(|it| it.contains(term))).count();
        shared >= 2 && 2 * shared >= own.len()
    })
}
