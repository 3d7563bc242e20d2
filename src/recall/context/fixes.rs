//! What fixed an error the last time that it was seen.

use annals_schemas::Role;
use foldhash::HashSet;

use super::exchanges::Exchanges;
use super::query::ContextQuery;
use super::recollection::Recollection;
use super::scope;
use super::work::Work;
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::projection::graph::IndexedTimeline;
use crate::recall::rank::Purpose;
use crate::recall::{Hit, Mode, Query, Recall, exchange, search};
use crate::sessions::{self, telling_line};

/// How many tool results are searched for the error, and in how many of those that have it a fix is sought.
const RESULTS: usize = 30;
const TRIED: usize = 4;
/// Two lines are of one error if they share so much of their terms, and at least so many.
const ALIKE: f32 = 0.7;
const LEAST_TERMS: usize = 3;
/// An agent's report speaks for a failure that is no more than so many turns before it.
const NEAR_TURNS: usize = 8;
/// The most that is shown of an error.
const LINE_CHARS: usize = 200;

/// A tool's result with the query's error.
pub(super) struct Sighting {
    hit: Hit,
    line: String,
}

/// The latest first. None if the query holds no error.
pub(super) fn sightings(parts: &Recall, query: &ContextQuery, timeline: &IndexedTimeline) -> Result<Vec<Sighting>> {
    let Some(error) = telling_line(&query.text).map(message) else { return Ok(Vec::new()) };
    let asked = Query::new(error).mode(Mode::Keyword).filter(scope::recallable(query)).role(Role::Tool).limit(RESULTS);
    let (hits, error) = (search::find(parts, &asked, timeline, Purpose::Search)?.results.hits, terms(error));
    let sighting = |hit: Hit| {
        let line = telling_line(&hit.episode.text).filter(|line| are_alike(&error, &terms(line)))?.to_owned();
        (!hit.episode.metadata.contains_key("tool")).then_some(Sighting { hit, line })
    };
    let mut sightings: Vec<_> = hits.into_iter().filter_map(sighting).collect();
    sightings.sort_by_key(|it| std::cmp::Reverse(it.hit.episode.time));
    Ok(sightings)
}

/// The latest of the sightings that was put right, with what the agent said of it.
pub(super) fn latest(sightings: &[Sighting], exchanges: &Exchanges) -> Result<Option<Recollection>> {
    let mut tried = HashSet::default();
    for Sighting { hit, line } in sightings.iter().filter(|it| tried.insert(&it.hit.episode.session)).take(TRIED) {
        let Some(row) = exchanges.scope.catalog.row_of(hit.basis.seq) else { continue };
        let Some(work) = Work::around(row, exchanges)? else { continue };
        let fix = work.digest.fixes.iter().rfind(|fix| are_alike(&terms(line), &terms(&fix.error.text)));
        let remedy = fix.map(|fix| &fix.remedy).or_else(|| report_on(row, &work, exchanges));
        if let Some(remedy) = remedy.and_then(|it| work.words("fix", it.episode, it.text.clone())) {
            let error = work.words("error", hit.episode.id, sessions::clip(line, LINE_CHARS));
            return Ok(Some(Recollection::new(remedy.excerpt.episode.time, [error, Some(remedy)])));
        }
    }
    Ok(None)
}

/// The outcome of the task that met a failure in `row`, if the agent then made an edit or tried again, and did little else.
fn report_on<'a>(row: RowId, work: &'a Work, exchanges: &Exchanges) -> Option<&'a sessions::Remark> {
    let catalog = exchanges.scope.catalog;
    let (ending, after) = (exchange::conclusion(catalog, row)?.row, catalog.around(row).1);
    let between = &after[..after.iter().take(NEAR_TURNS).position(|&it| it == ending)?];
    let has_edited = between.iter().any(|&it| catalog.rows[it as usize].edited != Digest::NONE);
    let text = |row: &RowId| work.episode(*row).map(|it| &it.text);
    let call = catalog.around(row).0.last().and_then(text);
    let has_tried_again = call.is_some() && between.iter().any(|it| text(it) == call);
    let outcome = work.task_of(row)?.outcome.as_ref().filter(|_| has_edited || has_tried_again)?;
    (outcome.episode == work.episode(ending)?.id).then_some(outcome)
}

/// An error's line without the place that it opens with, since the same error is seldom in the same place.
fn message(line: &str) -> &str {
    let is_a_place =
        |start: &str| !start.contains(' ') && start.contains(['.', '/']) && start.contains(char::is_numeric);
    line.split_once(": ").filter(|(start, _)| is_a_place(start)).map_or(line, |(_, message)| message)
}

fn terms(line: &str) -> HashSet<String> {
    sessions::terms(message(line))
}

fn are_alike(one: &HashSet<String>, other: &HashSet<String>) -> bool {
    let shared = one.intersection(other).count();
    shared >= LEAST_TERMS && shared as f32 >= ALIKE * one.len().max(other.len()) as f32
}
