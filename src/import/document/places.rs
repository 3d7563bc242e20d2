//! Where in its document a passage stands: on which lines, on which page, or under which heading.

use std::ops::Range;

use annals_schemas::Metadata;
use serde_json::Value;

use super::body::{Place, Section};
use super::split::Piece;

/// A paragraph may be styled as a heading by mistake.
const MAX_HEADING_BYTES: usize = 200;

pub(super) struct Places<'a> {
    text: &'a str,
    /// Where each section begins, and what it is called.
    pub starts: Vec<usize>,
    names: Vec<Name>,
    /// An offset that has been asked about, and the number of its line.
    counted: (usize, u64),
}

enum Name {
    Page(usize),
    Heading(Option<Range<usize>>),
}

impl<'a> Places<'a> {
    pub fn new(text: &'a str, sections: &[Section]) -> Self {
        let mut lines = text.split_inclusive('\n').peekable();
        let (mut line, mut offset) = (0, 0);
        // The lines that are asked for never go back.
        let mut span_of = |wanted: usize| {
            offset += lines.by_ref().take(wanted.saturating_sub(line)).map(str::len).sum::<usize>();
            line = wanted.max(line);
            offset..offset + lines.peek().map_or(0, |line| line.trim_end().len())
        };
        let place = |section: &Section| match (span_of(section.line).start, section.place) {
            (start, Place::Page(page)) => (start, Name::Page(page)),
            (start, Place::Heading(line)) => (start, Name::Heading(line.map(&mut span_of))),
        };
        let (starts, names) = sections.iter().map(place).unzip();
        Self { text, starts, names, counted: (0, 1) }
    }

    /// Drops the headings that are in none of `pieces`, since they were forgotten.
    pub fn keep_only(&mut self, pieces: &[Piece]) {
        for name in &mut self.names {
            let Name::Heading(heading) = name else { continue };
            heading.take_if(|heading| {
                let holder = pieces.get(pieces.partition_point(|piece| piece.range.end <= heading.start));
                holder.is_none_or(|piece| piece.range.start > heading.start)
            });
        }
    }

    /// The metadata that places the passage at `range`. Passages must be asked about in order.
    pub fn of(&mut self, range: &Range<usize>) -> Metadata {
        let newlines = |range: Range<usize>| self.text[range].matches('\n').count() as u64;
        let section = self.starts.partition_point(|&start| start <= range.start).checked_sub(1);
        let fields: Vec<(_, Value)> = match section.map(|section| &self.names[section]) {
            Some(Name::Page(page)) => vec![("page", (*page).into())],
            Some(Name::Heading(heading)) => {
                let heading = heading.clone().map(|heading| &self.text[heading]);
                vec![("heading", heading.map(|it| &it[..it.floor_char_boundary(MAX_HEADING_BYTES)]).into())]
            }
            None => {
                let line = self.counted.1 + newlines(self.counted.0..range.start);
                let last = line + newlines(range.clone());
                self.counted = (range.start, line);
                vec![("line_start", line.into()), ("line_end", last.into())]
            }
        };
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
