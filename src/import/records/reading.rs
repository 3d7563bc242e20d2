//! A reader at work on one file: what it finds goes to the sink, and what it takes back is withdrawn.

use std::collections::HashSet;

use annals_schemas::{Change, UserId};

use crate::error::Result;
use crate::import::document;
use crate::import::fingerprint::Fingerprint;
use crate::import::format::{Format, Reader, Thread, Transcript};
use crate::import::found::{Found, Naming};
use crate::import::input::{InputFile, Refusal};
use crate::import::json::{Malformed, Record};
use crate::import::ledger::ResumePoint;
use crate::import::report::{Skip, Tally};
use crate::import::sink::Sink;
use crate::log::Key;

pub(super) struct Reading {
    format: Format,
    reader: Box<dyn Reader>,
    pub transcript: Transcript,
    pub point: Option<ResumePoint>,
    /// How many turns come before the point, and how many have been handed on.
    before_point: usize,
    released: usize,
    /// The keys so far that are not exact, if the file is being read from its start.
    keys: Option<HashSet<Fingerprint>>,
}

impl Reading {
    /// Begins at `point`, or else at the start of the file.
    pub fn new(
        format: Format,
        source: &InputFile,
        point: Option<ResumePoint>,
        sink: &mut Sink,
    ) -> Result<Self, Refusal> {
        let not_json =
            || Refusal::unsuitable(Skip::UnknownFormat, format!("the format {format} cannot be read from it"));
        let reader: Box<dyn Reader> = match format {
            Format::Slack if sink.entry.is_empty() => Box::new(sink.rosters.reader(&source.path, true)),
            Format::Slack => Box::new(sink.rosters.reader(&source.shown, false)),
            _ => format.reader(&source.path).ok_or_else(not_json)?,
        };
        let (thread, tally): (Thread, Tally) = point.clone().map(|it| (it.thread, it.tally)).unwrap_or_default();
        let mut transcript = Transcript::new(format, source.modified, thread, tally);
        transcript.is_resumed = point.is_some();
        let keys = point.is_none().then(HashSet::new);
        Ok(Self { format, reader, transcript, point, before_point: 0, released: 0, keys })
    }

    /// A fault is reported only in a record that `is_new`.
    pub fn take(&mut self, record: Record, is_new: bool, source: &InputFile, sink: &mut Sink) -> Result<()> {
        self.transcript.line = record.line;
        let read = match record.value {
            Ok(value) => self.reader.read(value, &mut self.transcript).map_err(|invalid| invalid.to_string()),
            Err(malformed) => self.recover(malformed),
        };
        match read {
            Err(cause) if is_new => sink.problem(&source.shown, Some(record.line), cause, &mut self.transcript.tally),
            read => self.transcript.tally.skip(Skip::Invalid, read.is_err().into()),
        }
        let Transcript { items, tally, .. } = &mut self.transcript;
        items.drain(..).try_for_each(|item| sink.item(item, tally))?;
        self.write_uploads(source, sink)?;
        let complete = self.transcript.release(self.reader.held_back());
        self.write(complete, source, sink)?;
        let is_settled = self.format.is_appended_to() && self.reader.is_settled() && self.transcript.is_dated();
        if let Some(place) = record.end.filter(|_| is_settled) {
            let Transcript { thread, tally, .. } = &self.transcript;
            self.point = Some(ResumePoint { place, format: self.format, thread: thread.clone(), tally: tally.clone() });
            self.before_point = self.transcript.turns();
        }
        Ok(())
    }

    /// Whether the rest is to be left for the next instalment. The sink can tell only once it has had a turn.
    pub fn has_read_enough(&mut self, source: &InputFile, sink: &mut Sink) -> Result<bool> {
        let is_due = sink.options.instalment.is_some_and(|bytes| sink.report.bytes_read >= bytes);
        if is_due && self.released == 0 && self.transcript.turns() > 0 && !sink.has_read_enough() {
            self.reader.take_back(&mut self.transcript);
            let held = self.transcript.finish();
            self.write(held, source, sink)?;
        }
        Ok(sink.has_read_enough())
    }

    pub fn finish(&mut self, source: &InputFile, sink: &mut Sink) -> Result<()> {
        self.reader.finish(&mut self.transcript);
        self.reader.take_back(&mut self.transcript);
        self.withdraw(sink)?;
        let rest = self.transcript.finish();
        self.write(rest, source, sink)
    }

    /// Reads the whole records on a damaged line of an agent's transcript. A file that a person wrote is theirs to mend.
    fn recover(&mut self, malformed: Malformed) -> Result<(), String> {
        let (records, is_all) = if self.format.is_an_agents() { malformed.salvage() } else { Default::default() };
        if !is_all && malformed.is_unfinished && self.format.is_appended_to() {
            self.transcript.tally.skip(Skip::Unfinished, 1);
            return Ok(());
        }
        for record in records {
            self.transcript.aside(|out| self.reader.read(record, out)).map_err(|invalid| invalid.to_string())?;
        }
        if is_all { Ok(()) } else { Err(malformed.cause) }
    }

    /// Withdraws the unwanted turns that are stored, except any that another session has only lent to this one.
    fn withdraw(&mut self, sink: &mut Sink) -> Result<()> {
        let (unwanted, may_be_in_batch) = self.transcript.unwanted();
        if unwanted.is_empty() {
            return Ok(());
        }
        if may_be_in_batch {
            sink.commit()?;
        }
        let (log, mut stored) = (sink.target.log.read()?, Vec::new());
        let key_of = |key: &str| Key::episode(&sink.options.user, key);
        log.expect_keys(&mut unwanted.iter().map(|turn| key_of(&turn.key)))?;
        for turn in unwanted {
            let change = log.find(&key_of(&turn.key))?.map(|record| record.event.change);
            // Slack lends nothing, and does not say in which thread a deleted message was.
            let is_own = |session: &Option<String>| *session == turn.session || self.format == Format::Slack;
            if matches!(change, Some(Change::Episode(it)) if is_own(&it.episode.session)) {
                stored.push(turn.key);
            }
        }
        drop(log);
        stored.into_iter().try_for_each(|key| sink.withdraw(key))
    }

    fn write_uploads(&mut self, source: &InputFile, sink: &mut Sink) -> Result<()> {
        let uploads = std::mem::take(&mut self.transcript.uploads);
        // They are compared with what is in the log, and another export may have had them a moment ago.
        if !uploads.is_empty() {
            sink.commit()?;
        }
        for upload in uploads {
            self.transcript.tally.add(&document::read_upload(upload, source, sink)?);
        }
        Ok(())
    }

    /// Turns are written after the point has passed them, so its tally has to catch up.
    fn write(&mut self, turns: Vec<Result<Found, Skip>>, source: &InputFile, sink: &mut Sink) -> Result<()> {
        let mut turns = turns.into_iter();
        let (before, early) = (self.transcript.tally.clone(), self.before_point.saturating_sub(self.released));
        turns.by_ref().take(early).try_for_each(|turn| self.write_one(turn, source, sink))?;
        self.point.iter_mut().for_each(|point| point.tally.add(&self.transcript.tally.since(&before)));
        turns.try_for_each(|turn| self.write_one(turn, source, sink))
    }

    fn write_one(&mut self, turn: Result<Found, Skip>, source: &InputFile, sink: &mut Sink) -> Result<()> {
        self.released += 1;
        match turn {
            Ok(found) => sink.episode(self.completed(found, sink), &source.shown, &mut self.transcript.tally)?,
            Err(reason) => self.transcript.tally.skip(reason, 1),
        }
        Ok(())
    }

    fn completed(&mut self, mut found: Found, sink: &Sink) -> Found {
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
        found
    }
}
