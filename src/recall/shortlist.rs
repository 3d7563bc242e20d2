//! Whether what a remote index found can stand for all of a user's episodes.

use annals_schemas::Seq;
use foldhash::HashSet;

use super::filter::RowFilter;
use crate::projection::catalog::RowId;
use crate::store::remote::Shortlist;

/// It cannot if too little of it passes the filters that a server does not apply, or if the server stopped early, as a
/// walk of a graph may among many equal vectors. The search then compares every vector itself.
pub(super) fn is_enough(Shortlist { neighbours, through }: &Shortlist, row_filter: &RowFilter, depth: usize) -> bool {
    let rows = neighbours.iter().filter_map(|it| row_filter.catalog.row_of(Seq(it.revision)));
    let found: HashSet<_> = rows.filter(|&row| row_filter.admits(row)).collect();
    let is_missed = |(id, seq): (RowId, Seq)| seq <= *through && row_filter.admits(id) && !found.contains(&id);
    let is_enough = (neighbours.len() >= Shortlist::LENGTH && found.len() >= depth)
        || !(0..).zip(row_filter.catalog.rows.iter().map(|row| row.seq)).any(is_missed);
    if !is_enough {
        tracing::debug!("the vector index found too few: {} of {} can be hits", found.len(), neighbours.len());
    }
    is_enough && through.0 > 0
}
