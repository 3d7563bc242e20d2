//! Tells a row that has moved to another file from one that was copied there.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use annals_schemas::Time;
use parking_lot::Mutex;

use super::fingerprint::Fingerprint;
use super::format::{Format, Thread, Transcript};
use super::found::Found;
use super::input::{self, is_gone};
use super::json::{self, LineOffset, Record};
use super::report::Tally;
use crate::store::HasLeft;

/// The rows that other files hold now. Each file is read when it is first asked about.
#[derive(Clone, Default)]
pub(super) struct Departures(Arc<Mutex<HashMap<String, Option<HashSet<Fingerprint>>>>>);

impl Departures {
    /// The test of whether a file has ceased to hold `found`.
    pub fn of(&self, found: &Found) -> HasLeft {
        let (files, row) = (self.0.clone(), fingerprint(found));
        Box::new(move |file| {
            let mut files = files.lock();
            let rows = files.entry(file.to_owned()).or_insert_with(|| rows_of(file.as_ref()));
            rows.as_ref().is_some_and(|rows| !rows.contains(&row))
        })
    }
}

fn fingerprint(Found { episode, given, .. }: &Found) -> Fingerprint {
    let time = episode.time.filter(|_| given.time).map(|time| time.unix_micros().to_le_bytes());
    Fingerprint::of([&episode.text]).then(time)
}

/// None if that cannot be told, as of an archive or a file that cannot be read.
fn rows_of(path: &Path) -> Option<HashSet<Fingerprint>> {
    let mut rows = HashSet::new();
    if is_gone(path) {
        return Some(rows);
    }
    let text = input::decode(File::open(path).ok()?).ok()?;
    let (is_empty, mut reader) = (text.head.is_empty(), Format::Episodes.reader(path)?);
    let mut out = Transcript::new(Format::Episodes, Time::now(), Thread::default(), Tally::default());
    let take = |record: Record| {
        let row = record.value.ok().filter(|value| Format::of(value, true) == Some(Format::Episodes));
        if row.is_some_and(|row| reader.read(row, &mut out).is_ok()) {
            rows.extend(out.release(0).iter().flatten().map(fingerprint));
        }
        ControlFlow::Continue(())
    };
    let read = match json::is_lines(&text.head) {
        true => json::read_lines(text.into_reader(), LineOffset::default(), take),
        false => json::read_values(text.into_reader(), take),
    };
    (read.is_ok() && (is_empty || !rows.is_empty())).then_some(rows)
}
