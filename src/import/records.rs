//! Reads one stream of JSON: tells its format, runs that reader over it, and notes where to go on from.

use std::collections::HashSet;
use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use annals_schemas::UserId;
use serde_json::Value;

use super::fingerprint::Fingerprint;
use super::format::{Format, Reader, Thread, Transcript};
use super::found::{Found, Naming};
use super::input::{InputFile, Refusal, Text};
use super::json::{self, LineOffset, Record};
use super::ledger::ResumePoint;
use super::report::{Skip, Tally};
use super::sink::Sink;
use crate::error::Result;

/// How far a file is read in search of a record that shows its format.
const PROBE_RECORDS: usize = 100;
const PROBE_BYTES: u64 = 4 << 20;

/// What a whole file gave.
#[derive(Default)]
pub(super) struct Summary {
    pub tally: Tally,
    pub point: Option<ResumePoint>,
}

impl From<Tally> for Summary {
    fn from(tally: Tally) -> Self {
        Self { tally, point: None }
    }
}

/// Reads from the start, in the format that was asked for or in whichever a record shows.
pub(super) fn read(text: Text<impl Read>, source: &InputFile, sink: &mut Sink) -> Result<Summary, Refusal> {
    let wanted = sink.options.format;
    let mut pass = Pass { source, wanted, sink, probed: Vec::new(), reading: None, refusal: None };
    let read = match json::is_lines(&text.head) {
        true => json::read_lines(text.into_reader(), LineOffset::default(), |record| pass.take(record)),
        false => json::read_values(text.into_reader(), |record| pass.take(record)),
    };
    let summary = pass.finish();
    read?;
    summary
}

/// Reads the lines after `point`, which is where `input` stands.
pub(super) fn resume(
    input: impl BufRead,
    source: &InputFile,
    point: ResumePoint,
    sink: &mut Sink,
) -> Result<Summary, Refusal> {
    let mut reading = Reading::new(point.format, source, point.thread.clone(), point.tally.clone())?;
    reading.keys = None;
    let place = reading.point.insert(point).place;
    let mut pass = Pass { source, wanted: None, sink, probed: Vec::new(), reading: Some(reading), refusal: None };
    json::read_lines(input, place, |record| pass.take(record))?;
    pass.finish()
}

struct Pass<'a, 's> {
    source: &'a InputFile,
    wanted: Option<Format>,
    sink: &'a mut Sink<'s>,
    /// The records that came while the format was unknown.
    probed: Vec<Record>,
    reading: Option<Reading>,
    refusal: Option<Refusal>,
}

impl Pass<'_, '_> {
    fn take(&mut self, record: Record) -> ControlFlow<()> {
        self.sink.advance(record.bytes);
        let end = record.end;
        let taken = match &mut self.reading {
            Some(reading) => reading.take(record, self.source, self.sink).map_err(Refusal::Store),
            None => self.probe(record),
        };
        self.refusal = taken.err();
        if let Some(Reading { point: Some(point), transcript, .. }) = &mut self.reading
            && Some(point.place) == end
            && self.sink.has_read_enough()
        {
            transcript.tally.skip(Skip::Postponed, 1);
            return ControlFlow::Break(());
        }
        if self.refusal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn probe(&mut self, record: Record) -> Result<(), Refusal> {
        let is_asked_for = self.source.is_named || self.wanted.is_some();
        let shown = record.value.as_ref().ok().and_then(|value| Format::of(value, is_asked_for));
        self.probed.push(record);
        let bytes: u64 = self.probed.iter().map(|record| record.bytes).sum();
        match (shown, self.wanted) {
            (Some(shown), Some(wanted)) if shown != wanted && !(self.source.is_named && wanted.is_generic()) => {
                Err(Refusal::mismatch(shown, wanted))
            }
            (Some(shown), wanted) => self.start(wanted.unwrap_or(shown)),
            (None, _) if self.probed.len() < PROBE_RECORDS && bytes < PROBE_BYTES => Ok(()),
            (None, _) => self.give_up_probing(),
        }
    }

    fn give_up_probing(&mut self) -> Result<(), Refusal> {
        if let Some(wanted) = self.wanted.filter(|_| self.source.is_named) {
            return self.start(wanted);
        }
        let Some(first) = self.probed.first() else { return Ok(()) };
        let (line, cause) = match &first.value {
            Err(malformed) => (Some(first.line), malformed.cause.clone()),
            Ok(value) => (Some(first.line), unknown_shape(value)),
        };
        Err(Refusal::Unsuitable { reason: Skip::UnknownFormat, line, cause })
    }

    fn start(&mut self, format: Format) -> Result<(), Refusal> {
        let reading = self.reading.insert(Reading::new(format, self.source, Thread::default(), Tally::default())?);
        Ok(self.probed.drain(..).try_for_each(|record| reading.take(record, self.source, self.sink))?)
    }

    fn finish(mut self) -> Result<Summary, Refusal> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        if !self.probed.is_empty() {
            self.give_up_probing()?;
        }
        let Some(mut reading) = self.reading else { return Ok(Tally::of(Skip::Empty).into()) };
        let rest = reading.transcript.finish();
        reading.write(rest, self.source, self.sink)?;
        Ok(Summary { tally: reading.transcript.tally, point: reading.point })
    }
}

fn unknown_shape(record: &Value) -> String {
    let names = record.as_object().into_iter().flat_map(|fields| fields.keys().take(6));
    let names: Vec<_> = names.map(|name| format!("{:?}", &name[..name.floor_char_boundary(30)])).collect();
    let shape = if names.is_empty() { "no fields".to_owned() } else { format!("the fields {}", names.join(", ")) };
    format!("unknown format: this JSON has {shape}, and is no known transcript or export; an episode needs \"text\"")
}

/// A reader at work.
struct Reading {
    format: Format,
    reader: Box<dyn Reader>,
    transcript: Transcript,
    point: Option<ResumePoint>,
    /// The keys so far that are not exact, if the file is being read from its start.
    keys: Option<HashSet<Fingerprint>>,
}

impl Reading {
    fn new(format: Format, source: &InputFile, thread: Thread, tally: Tally) -> Result<Self, Refusal> {
        let not_json =
            || Refusal::unsuitable(Skip::UnknownFormat, format!("the format {format} cannot be read from it"));
        let reader = format.reader(&source.path).ok_or_else(not_json)?;
        let transcript = Transcript::new(format, source.modified, thread, tally);
        Ok(Self { format, reader, transcript, point: None, keys: Some(HashSet::new()) })
    }

    fn take(&mut self, record: Record, source: &InputFile, sink: &mut Sink) -> Result<()> {
        let Self { format, reader, transcript, .. } = self;
        transcript.line = record.line;
        let read = match record.value {
            Ok(value) => reader.read(value, transcript).map_err(|invalid| invalid.to_string()),
            Err(malformed) if malformed.is_unfinished && format.is_appended_to() => {
                transcript.tally.skip(Skip::Unfinished, 1);
                Ok(())
            }
            Err(malformed) => Err(malformed.cause),
        };
        if let Err(cause) = read {
            sink.problem(&source.shown, Some(record.line), cause, &mut transcript.tally);
        }
        let complete = transcript.release(reader.held_back());
        self.write(complete, source, sink)?;
        if let Some(place) = record.end.filter(|_| self.format.is_appended_to() && self.transcript.waiting() == 0) {
            let Transcript { thread, tally, .. } = &self.transcript;
            self.point = Some(ResumePoint { place, format: self.format, thread: thread.clone(), tally: tally.clone() });
        }
        Ok(())
    }

    fn write(&mut self, found: Vec<Found>, source: &InputFile, sink: &mut Sink) -> Result<()> {
        found.into_iter().try_for_each(|mut found| {
            if self.format != Format::Episodes {
                sink.prefer_given_labels(&mut found.episode);
            }
            // An export's episodes, and a tool's messages, are copied to new files as a matter of course.
            found.follows_file = self.format.is_generic() && found.id.is_none();
            if found.naming != Naming::Exact {
                let (user, episode) = (found.user.as_ref().map(UserId::as_str), &found.episode);
                let session = episode.session.as_deref().filter(|_| found.naming == Naming::RowId);
                let key = Fingerprint::of([user, session, episode.key.as_deref()].map(Option::unwrap_or_default));
                found.is_first = self.keys.as_mut().is_some_and(|keys| keys.insert(key));
            }
            sink.episode(found, &source.shown, &mut self.transcript.tally)
        })
    }
}
