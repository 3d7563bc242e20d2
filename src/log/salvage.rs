//! Finding events in a damaged file.
//!
//! The file's structure is not consulted, since that may be what is damaged. Events are recognised by how they begin,
//! and believed only if they pass their own checksum.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use annals_schemas::{Record, Seq, Time};
use serde::de::IgnoredAny;

use super::codec::{self, Header, OPENING};
use crate::error::Result;

/// The intact events of a log's files.
pub(crate) struct IntactEvents<'a>(BTreeMap<Seq, (Time, &'a [u8])>);

pub(crate) fn salvage<'a>(files: impl IntoIterator<Item = &'a [u8]>) -> IntactEvents<'a> {
    let mut events = BTreeMap::new();
    let within = |file| memchr::memmem::find_iter(file, OPENING).filter_map(move |opening| event_at(file, opening));
    for bytes in files.into_iter().flat_map(within) {
        if let Ok(Record { seq, event }) = codec::decode(Header::of(bytes).seq(), bytes) {
            // Pages of an abandoned transaction may linger, but the event that kept a number was the last to be given it.
            let latest = events.entry(seq).or_insert((event.recorded, bytes));
            *latest = (*latest).max((event.recorded, bytes));
        }
    }
    IntactEvents(events)
}

fn event_at(file: &[u8], opening: usize) -> Option<&[u8]> {
    let mut json = serde_json::Deserializer::from_slice(&file[opening..]).into_iter::<IgnoredAny>();
    json.next()?.ok()?;
    Some(&file[opening.checked_sub(size_of::<Header>())?..opening + json.byte_offset()])
}

impl IntactEvents<'_> {
    pub fn records(&self) -> impl ExactSizeIterator<Item = Result<Record>> {
        self.0.iter().map(|(&seq, (_, bytes))| codec::decode(seq, bytes))
    }

    /// The runs of events that are lost, given that the log reached at least `known_head`.
    pub fn losses(&self, known_head: Seq) -> Vec<RangeInclusive<u64>> {
        let (mut losses, mut last) = (Vec::new(), 0);
        for (seq, (_, bytes)) in &self.0 {
            losses.push(last + 1..=Header::of(bytes).previous().0);
            last = seq.0;
        }
        losses.push(last + 1..=known_head.0);
        losses.retain(|run| !run.is_empty());
        losses
    }
}
