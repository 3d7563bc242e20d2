//! Facts by the episodes that they were read in.

use annals_facts::timeline::Edge;
use annals_schemas::FactId;
use foldhash::HashSet;

use super::filter::Filter;
use super::parts::Recall;
use crate::error::Result;
use crate::projection::graph::IndexedTimeline;

/// The facts of `timeline` that were read in an episode which passes `filter`.
pub(crate) fn facts_read_in(parts: &Recall, timeline: &IndexedTimeline, filter: Filter) -> Result<HashSet<FactId>> {
    let filter = filter.in_zone(parts.clock);
    filter.validate()?;
    let catalog = parts.indexes.catalog()?;
    let rows = filter.for_rows(&catalog, &*parts.indexes.keywords()?)?;
    let passes = |edge: &&Edge| edge.sources.iter().filter_map(|&it| catalog.row_ever_of(it)).any(|it| rows.admits(it));
    Ok(timeline.edges().filter(passes).map(|edge| edge.fact.id).collect())
}
