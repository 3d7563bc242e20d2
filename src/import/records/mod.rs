//! Reads one stream of JSON: tells its format, runs that reader over it, and notes where to go on from.

mod reading;

use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use serde_json::Value;

use super::format::Format;
use super::input::{InputFile, Refusal, Text};
use super::json::{self, LineOffset, Record};
use super::ledger::ResumePoint;
use super::report::{Skip, Tally};
use super::sink::Sink;
use reading::Reading;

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

/// What came of going on in a transcript.
pub(super) enum Resumed {
    Read(Box<Summary>),
    /// The record that ends at this byte may take back what an earlier import read.
    ReachesBack(u64),
}

/// Reads from the start, in the format that was asked for or in whichever a record shows.
pub(super) fn read(text: Text<impl Read>, source: &InputFile, sink: &mut Sink) -> Result<Summary, Refusal> {
    read_again(text, 0, source, sink)
}

/// Reads from the start a file whose first `known` bytes are not new, and so are no part of an instalment.
pub(super) fn read_again(
    text: Text<impl Read>,
    known: u64,
    source: &InputFile,
    sink: &mut Sink,
) -> Result<Summary, Refusal> {
    let mut pass = Pass { wanted: sink.options.format, known, ..Pass::new(source, sink) };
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
) -> Result<Resumed, Refusal> {
    let (place, reading) = (point.place, Reading::new(point.format, source, Some(point), sink)?);
    let mut pass = Pass { reading: Some(reading), ..Pass::new(source, sink) };
    json::read_lines(input, place, |record| pass.take(record))?;
    match pass.reading.as_ref().is_some_and(|it| it.transcript.reaches_back) && pass.refusal.is_none() {
        true => Ok(Resumed::ReachesBack(pass.reached)),
        false => pass.finish().map(Box::new).map(Resumed::Read),
    }
}

struct Pass<'a, 's> {
    source: &'a InputFile,
    wanted: Option<Format>,
    sink: &'a mut Sink<'s>,
    /// Bytes that are read for a second time, and the end of the last whole line.
    known: u64,
    reached: u64,
    /// The records that came while the format was unknown.
    probed: Vec<Record>,
    reading: Option<Reading>,
    refusal: Option<Refusal>,
}

impl<'a, 's> Pass<'a, 's> {
    fn new(source: &'a InputFile, sink: &'a mut Sink<'s>) -> Self {
        Self { source, wanted: None, sink, known: 0, reached: 0, probed: Vec::new(), reading: None, refusal: None }
    }

    fn take(&mut self, record: Record) -> ControlFlow<()> {
        self.read(record).unwrap_or_else(|refusal| {
            self.refusal = Some(refusal);
            ControlFlow::Break(())
        })
    }

    fn read(&mut self, record: Record) -> Result<ControlFlow<()>, Refusal> {
        let (end, is_new) = (record.end, self.reached >= self.known);
        self.reached = end.map_or(self.reached, |end| end.bytes);
        self.sink.advance(if is_new { record.bytes } else { 0 });
        match &mut self.reading {
            Some(reading) => reading.take(record, is_new, self.source, self.sink)?,
            None => self.probe(record)?,
        }
        let Some(reading) = &mut self.reading else { return Ok(ControlFlow::Continue(())) };
        let may_stop = is_new && reading.point.as_ref().is_some_and(|point| Some(point.place) == end);
        let is_postponed = may_stop && reading.has_read_enough(self.source, self.sink)?;
        reading.transcript.tally.skip(Skip::Postponed, is_postponed.into());
        Ok(if is_postponed || reading.transcript.reaches_back {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }

    fn probe(&mut self, record: Record) -> Result<(), Refusal> {
        let is_asked_for = self.source.is_named || self.wanted.is_some();
        let shown = match &record.value {
            Ok(value) => Format::of(value, is_asked_for),
            Err(malformed) => {
                malformed.salvage().0.iter().find_map(|it| Format::of(it, false)).filter(|it| it.is_an_agents())
            }
        };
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
        let reading = self.reading.insert(Reading::new(format, self.source, None, self.sink)?);
        Ok(self
            .probed
            .drain(..)
            .try_for_each(|record| reading.take(record, self.known == 0, self.source, self.sink))?)
    }

    fn finish(mut self) -> Result<Summary, Refusal> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        if !self.probed.is_empty() {
            self.give_up_probing()?;
        }
        let Some(mut reading) = self.reading else { return Ok(Tally::of(Skip::Empty).into()) };
        reading.finish(self.source, self.sink)?;
        Ok(Summary { tally: reading.transcript.tally, point: reading.point })
    }
}

fn unknown_shape(record: &Value) -> String {
    let names = record.as_object().into_iter().flat_map(|fields| fields.keys().take(6));
    let names: Vec<_> = names.map(|name| format!("{:?}", &name[..name.floor_char_boundary(30)])).collect();
    let shape = if names.is_empty() { "no fields".to_owned() } else { format!("the fields {}", names.join(", ")) };
    format!("unknown format: this JSON has {shape}, and is no known transcript or export; an episode needs \"text\"")
}
