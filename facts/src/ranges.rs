//! Ranges of bytes in one text.

use std::ops::Range;

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// From the start of the first to the end of the last. There must be at least one.
pub(crate) fn span(parts: &[Range<usize>]) -> Range<usize> {
    parts[0].start..parts[parts.len() - 1].end
}
