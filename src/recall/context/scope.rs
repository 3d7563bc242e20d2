//! Which of a user's episodes and facts a context may show.

use annals_facts::timeline::Edge;
use annals_schemas::Time;
use annals_schemas::name::same;

use super::query::ContextQuery;
use crate::error::Result;
use crate::projection::catalog::{Catalog, RowId};
use crate::projection::graph::IndexedTimeline;
use crate::projection::keyword::Keywords;
use crate::recall::filter::{Filter, RowFilter};

pub(super) struct Scope<'a> {
    pub query: &'a ContextQuery,
    pub timeline: &'a IndexedTimeline,
    pub catalog: &'a Catalog,
    /// The time at which facts are current.
    pub present: Time,
    pub episodes: RowFilter<'a>,
    /// What the prompt already holds.
    held: Option<RowFilter<'a>>,
    /// Where a fact must have been read, if that is limited; and one of the standing part.
    sources: Option<RowFilter<'a>>,
    standing_sources: Option<RowFilter<'a>>,
}

/// The episodes that may be recalled.
pub(super) fn recallable(query: &ContextQuery) -> Filter {
    query.held().into_iter().fold(query.filter.clone(), |filter, held| filter.and(!held))
}

impl<'a> Scope<'a> {
    pub fn new(
        query: &'a ContextQuery,
        (timeline, catalog, keywords): (&'a IndexedTimeline, &'a Catalog, &Keywords),
        now: Time,
    ) -> Result<Self> {
        let rows = |filter: &Filter| (!filter.is_empty()).then(|| filter.for_rows(catalog, keywords)).transpose();
        let sources = query.filter.in_any_wing();
        Ok(Self {
            query,
            timeline,
            catalog,
            present: timeline.present(now),
            episodes: recallable(query).for_rows(catalog, keywords)?,
            held: rows(&query.held().unwrap_or_default())?,
            sources: rows(&sources)?,
            standing_sources: rows(&sources.at_any_time())?,
        })
    }

    /// The episodes that assert a fact.
    pub fn rows_of(&self, edge: &Edge) -> impl Iterator<Item = RowId> {
        edge.sources.iter().filter_map(|&seq| self.catalog.row_ever_of(seq))
    }

    /// Whether a fact was read in a coding session.
    pub fn is_from_coding(&self, edge: &Edge) -> bool {
        self.rows_of(edge).any(|row| self.catalog.rows[row as usize].is_coding)
    }

    /// Whether a fact holds now, and passes the filters.
    pub fn admits(&self, edge: &Edge) -> bool {
        edge.fact.holds_at(self.present) && self.is_in_wing(edge) && self.was_read_in(edge, &self.sources)
    }

    /// The same for the standing part, in which a pinned fact, or one that was stated for no project, always may be.
    pub fn admits_standing(&self, edge: &Edge) -> bool {
        let is_general = edge.sources.is_empty() && edge.fact.wing.is_none();
        let passes = || self.is_in_wing(edge) && self.was_read_in(edge, &self.standing_sources);
        edge.fact.holds_at(self.present) && (edge.fact.pinned == Some(true) || is_general || passes())
    }

    /// Whether a turn of working memory passes the filters, other than those of the wing and the time.
    pub fn admits_working(&self, row: RowId) -> bool {
        self.standing_sources.as_ref().is_none_or(|sources| sources.admits(row))
    }

    /// Whether the prompt already holds a fact, or all that was said of it.
    pub fn is_held(&self, edge: &Edge) -> bool {
        let is_in = |held: &RowFilter| !edge.sources.is_empty() && self.rows_of(edge).all(|row| held.admits(row));
        self.query.without_facts.contains(&edge.fact.id) || self.held.as_ref().is_some_and(is_in)
    }

    fn is_in_wing(&self, edge: &Edge) -> bool {
        let filter = &self.query.filter;
        let is_wanted = |own| !filter.is_outside_wings() && filter.only_wing().is_none_or(|wing| same(own, wing));
        edge.fact.wing.as_deref().is_none_or(is_wanted)
    }

    fn was_read_in(&self, edge: &Edge, sources: &Option<RowFilter>) -> bool {
        sources.as_ref().is_none_or(|sources| self.rows_of(edge).any(|row| sources.admits(row)))
    }
}
