//! Where everything that is read goes: into the log in large commits, and into the report.

mod admission;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_schemas::item::Item;
use annals_schemas::limits::{MAX_KEY_BYTES, check_line};
use annals_schemas::{Assertion, Episode, EpisodeId, Invalid, NewEpisode, Origin, Seq, Stance, Statement, Time, name};

use super::ImportTarget;
use super::departures::Departures;
use super::fingerprint::Fingerprint;
use super::found::{Found, Naming};
use super::input::{InputFile, Refusal};
use super::ledger::{Entry, Ledger};
use super::privacy::Conversations;
use super::project::{Noting, Projects};
use super::report::{MAX_PROBLEMS, Skip, Tally};
use super::rosters::Rosters;
use super::{Format, ImportOptions, ImportProblem, ImportReport, SkippedFile};
use crate::error::Result;
use crate::log::{Key, RowKey};
use crate::progress::Unit;
use crate::store::{Carrier, Draft, Effect, IfForgotten, SharedKey, Write};

/// A commit is made at either size: large enough to hide its cost, and small enough that other writers barely wait.
const BATCH_WRITES: usize = 8192;
const BATCH_BYTES: u64 = 8 << 20;

/// Which count of the report a write goes to.
#[derive(Clone, Copy)]
enum Counter {
    Episodes,
    Withdrawn,
    Facts,
    None,
}

#[derive(Default)]
struct Batch {
    writes: Vec<Write>,
    /// Bytes read for these writes.
    bytes: u64,
    /// Writes, by their index, that would like to keep an exported id.
    exported_ids: Vec<(usize, EpisodeId)>,
    /// Files that are wholly in the log once this batch is.
    entries: Vec<(PathBuf, Entry)>,
}

pub(super) struct Sink<'a> {
    pub target: &'a ImportTarget<'a>,
    pub options: &'a ImportOptions,
    pub ledger: Ledger,
    pub projects: Projects<'a>,
    pub rosters: Rosters,
    pub report: ImportReport,
    /// Bytes to be gone through in all, and how many have been.
    pub total: u64,
    pub done: u64,
    batch: Batch,
    /// The file that is being read, as events name it.
    source: Option<Arc<str>>,
    /// The entry of that file that is being read, if it is an archive.
    pub entry: String,
    /// For each file that is not yet in the ledger, how many of its episodes had been forgotten.
    forgotten: HashMap<Arc<str>, u64>,
    departures: Departures,
    conversations: Conversations,
    /// Whether the log has kept a turn out, and so is not empty.
    has_withheld: bool,
    /// In a dry run, the text that each key would have by now.
    rehearsed: HashMap<Fingerprint, Fingerprint>,
}

impl<'a> Sink<'a> {
    pub fn new(target: &'a ImportTarget<'a>, options: &'a ImportOptions) -> Self {
        let noting = match options.wing {
            _ if options.is_dry_run => Noting::Nothing,
            Some(_) => Noting::Pauses,
            None => Noting::Everything,
        };
        Self {
            projects: Projects::new(target, &options.user, noting),
            target,
            options,
            ledger: Ledger::new(target.folder, options),
            rosters: Rosters::default(),
            report: ImportReport::default(),
            total: 0,
            done: 0,
            batch: Batch::default(),
            source: None,
            entry: String::new(),
            forgotten: HashMap::new(),
            departures: Departures::default(),
            conversations: Conversations::default(),
            has_withheld: false,
            rehearsed: HashMap::new(),
        }
    }

    /// Notes which file the next writes come from.
    pub fn reading(&mut self, file: Option<&Path>) {
        self.source = file.map(|file| file.to_string_lossy().into());
        self.entry.clear();
    }

    /// Counts episodes that an earlier import read, `forgotten` of which it did not write.
    pub fn pass_over(&mut self, episodes: u64, forgotten: u64) {
        self.report.duplicates += episodes.saturating_sub(forgotten);
        if forgotten > 0 {
            self.skip_forgotten(self.source.clone(), forgotten);
        }
    }

    fn skip_forgotten(&mut self, source: Option<Arc<str>>, count: u64) {
        *self.report.skipped.entry(Skip::Forgotten).or_default() += count;
        source.into_iter().for_each(|source| *self.forgotten.entry(source).or_default() += count);
    }

    fn if_forgotten(&self) -> IfForgotten {
        if self.options.is_forced { IfForgotten::Write } else { IfForgotten::Skip }
    }

    /// Notes that `bytes` more have been read.
    pub fn advance(&mut self, bytes: u64) {
        self.report.bytes_read += bytes;
        self.batch.bytes += bytes;
        self.done += bytes;
    }

    /// Whether the rest is to be left for the next import. An instalment has at least one episode: while the log is
    /// empty, the ledger cannot note a place.
    pub fn has_read_enough(&self) -> bool {
        (self.has_withheld || !self.report.users.is_empty())
            && self.options.instalment.is_some_and(|bytes| self.report.bytes_read >= bytes)
    }

    /// Drops a wing or room that was only inferred, if the options give one.
    pub fn prefer_given_labels(&self, episode: &mut NewEpisode) {
        episode.wing.take_if(|_| self.options.wing.is_some());
        episode.room.take_if(|_| self.options.room.is_some());
    }

    /// Writes an episode of `file`, or reports why it is invalid.
    pub fn episode(&mut self, mut found: Found, file: &Path, tally: &mut Tally) -> Result<()> {
        if !self.admit(&mut found, tally)? {
            return Ok(());
        }
        let (line, exported_id) = (found.line, found.id);
        match self.draft(found) {
            Ok(draft) => {
                tally.episodes += 1;
                if !self.report.users.contains(&draft.episode.user) {
                    self.report.users.insert(draft.episode.user.clone());
                }
                self.batch.exported_ids.extend(exported_id.map(|id| (self.batch.writes.len(), id)));
                self.push(Write::Episode(draft, self.if_forgotten()))
            }
            Err(invalid) => {
                self.problem(file, line, invalid.to_string(), tally);
                Ok(())
            }
        }
    }

    fn draft(&self, found: Found) -> Result<Draft, Invalid> {
        let has_left = (found.follows_file && self.source.is_some()).then(|| self.departures.of(&found));
        let Found { mut episode, mut given, naming, is_first, user, id, .. } = found;
        // A file may have been written anywhere, and must give the same instants wherever it is read.
        episode.time = episode.time.map(Time::assuming_utc);
        for (label, is_given, option) in [
            (&mut episode.wing, &mut given.wing, &self.options.wing),
            (&mut episode.room, &mut given.room, &self.options.room),
        ] {
            if label.is_none() && option.is_some() {
                (*label, *is_given) = (option.clone(), true);
            }
        }
        let (user, clock) = (user.unwrap_or_else(|| self.options.user.clone()), self.target.clock);
        let draft = Draft::new(episode, user, clock.now(), clock)?;
        // An export's times are as they were recorded.
        let local_time = if id.is_some() && given.time { draft.episode.time } else { draft.local_time };
        let mut draft = Draft { local_time, given, has_left, source: self.source.clone(), ..draft };

        let Episode { key, session, speaker, time, wing, text, .. } = &mut draft.episode;
        let [session, speaker, wing] = [session, speaker, wing].map(|it| it.as_deref().unwrap_or_default());
        let (shared, is_former) = match naming {
            Naming::Exact => return Ok(draft),
            Naming::Formerly(former) => (former, true),
            Naming::RowId => {
                // One stream cannot be told from the next, nor an id's second row from an edit of its first, but by text.
                let place = self.source.as_deref().filter(|_| is_first);
                let file = Fingerprint::of([place.unwrap_or(text), &self.entry, session]).to_string();
                let own =
                    RowKey { is_placed: place.is_some() && self.entry.is_empty(), file: &file, id: key }.to_string();
                (std::mem::replace(key, own), true)
            }
            Naming::Derived => {
                let time = if given.time { time.unix_micros().to_string() } else { String::new() };
                let own = format!("{key}@{}", Fingerprint::of([session, speaker, &name::normal(wing), &time]));
                (std::mem::replace(key, own), false)
            }
        };
        draft.shared_key = Some(SharedKey { key: shared, is_former, may_amend: is_first });
        check_line("key", &draft.episode.key, MAX_KEY_BYTES).map(|()| draft)
    }

    /// Merges an item of a full export with what the store has.
    pub fn item(&mut self, item: Item, tally: &mut Tally) -> Result<()> {
        tally.episodes += u64::from(matches!(item, Item::Episode(_)));
        if !self.report.users.contains(item.user()) {
            self.report.users.insert(item.user().clone());
        }
        self.push(Write::Item(item, Carrier::Import(self.if_forgotten())))
    }

    /// Erases keys under which nothing is stored.
    pub fn erase(&mut self, keys: Vec<Key>) -> Result<()> {
        if keys.is_empty() { Ok(()) } else { self.push(Write::Erase(keys)) }
    }

    pub fn withdraw(&mut self, key: String) -> Result<()> {
        self.push(Write::Withdraw { user: self.options.user.clone(), key })
    }

    pub fn fact(&mut self, key: String, assertion: Assertion, from: Format) -> Result<()> {
        let (user, origin) = (self.options.user.clone(), Origin::Imported { from: from.to_string() });
        let statement =
            Statement { key: Some(key), source: self.source.clone(), ..Statement::new(user, assertion, origin) };
        self.push(Write::Statement(statement, self.if_forgotten()))
    }

    pub fn problem(&mut self, file: &Path, line: Option<u64>, cause: String, tally: &mut Tally) {
        tally.skip(Skip::Invalid, 1);
        self.report.failed += 1;
        if self.report.problems.len() < MAX_PROBLEMS {
            self.report.problems.push(ImportProblem { file: file.to_owned(), line, cause });
        }
    }

    /// Counts or reports a file that was turned down, and names one that gave nothing. Only the store's own failure is
    /// an error.
    pub fn settle(&mut self, source: &InputFile, read: Result<Tally, Refusal>) -> Result<Tally> {
        let (line, cause) = match read {
            Ok(tally) => {
                let commonest = tally.skipped.iter().max_by_key(|&(_, count)| count).map(|(&reason, _)| reason);
                if let Some(reason) = commonest.filter(|&it| tally.episodes == 0 && it != Skip::Invalid) {
                    self.name_skipped(&source.shown, reason);
                }
                return Ok(tally);
            }
            Err(Refusal::Store(error)) => return Err(error),
            Err(Refusal::Unsuitable { reason, .. }) if !source.is_named => {
                return Ok(self.skip_file(&source.shown, reason));
            }
            Err(Refusal::Unsuitable { line, cause, .. }) => (line, cause),
            Err(Refusal::Unreadable(cause)) => (None, cause),
        };
        let mut tally = Tally::default();
        self.problem(&source.shown, line, cause, &mut tally);
        Ok(tally)
    }

    /// The tally of a file that is skipped whole.
    pub fn skip_file(&mut self, file: &Path, reason: Skip) -> Tally {
        self.name_skipped(file, reason);
        Tally::of(reason)
    }

    /// A file that its owner would take for readable is named unasked.
    fn name_skipped(&mut self, file: &Path, reason: Skip) {
        if self.options.lists_skipped || matches!(reason, Skip::Encrypted | Skip::Scanned) {
            self.report.skipped_files.push(SkippedFile { file: file.to_owned(), reason });
        }
    }

    /// Adds what was skipped to the report.
    pub fn count(&mut self, tally: &Tally) {
        tally.skipped.iter().for_each(|(&reason, count)| *self.report.skipped.entry(reason).or_default() += count);
    }

    /// Enters a file in the ledger, once all that has been written so far is durable.
    pub fn remember(&mut self, path: &Path, entry: Entry) {
        self.batch.entries.push((path.to_owned(), entry));
    }

    fn push(&mut self, write: Write) -> Result<()> {
        self.batch.writes.push(write);
        if self.batch.writes.len() >= BATCH_WRITES || self.batch.bytes >= BATCH_BYTES { self.commit() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<()> {
        let Batch { mut writes, exported_ids, entries, .. } = std::mem::take(&mut self.batch);
        self.keep_ids(&mut writes, exported_ids)?;
        let expected: Vec<_> = writes.iter().map(|it| (Counter::of(it), self.rehearse(it), source_of(it))).collect();
        let outcomes = if self.options.is_dry_run {
            self.target.writer.preview(writes)
        } else {
            self.target.writer.write(writes)
        }?;
        for ((counter, rehearsed, source), outcome) in expected.into_iter().zip(outcomes) {
            let effect = rehearsed.filter(|_| outcome.effect != Effect::Forgotten).unwrap_or(outcome.effect);
            let report = &mut self.report;
            match (counter, effect) {
                (_, Effect::Forgotten) => {
                    self.skip_forgotten(source, 1);
                    continue;
                }
                (Counter::Episodes, Effect::Added) => report.added += 1,
                (Counter::Episodes, Effect::Updated) => report.updated += 1,
                (Counter::Episodes, Effect::Unchanged) => report.duplicates += 1,
                (_, Effect::Unchanged | Effect::Waits) | (Counter::None, _) => {}
                (Counter::Withdrawn, _) => report.withdrawn += 1,
                (Counter::Facts, _) => report.facts += 1,
            }
            report.redacted += if effect == Effect::Unchanged { 0 } else { outcome.redacted as u64 };
        }
        let head = self.target.log.read()?.head()?;
        if !self.options.is_dry_run && head.seq() > Seq::default() {
            for (path, entry) in entries {
                let forgotten = self.forgotten.remove(&*path.to_string_lossy()).unwrap_or_default();
                self.ledger.put(&path, Entry { forgotten, ..entry }, head)?;
            }
        }
        self.target.progress.report("reading", Unit::Bytes, self.done.min(self.total), self.total);
        Ok(())
    }

    /// An exported episode keeps its id, unless another episode of its user has that id.
    fn keep_ids(&self, writes: &mut [Write], ids: Vec<(usize, EpisodeId)>) -> Result<()> {
        let (log, mut taken) = (self.target.log.read()?, HashSet::new());
        log.expect_keys(&mut ids.iter().filter_map(|&(index, id)| match &writes[index] {
            Write::Episode(Draft { episode, .. }, _) => Some(Key::id(&episode.user, id)),
            _ => None,
        }))?;
        for (index, id) in ids {
            if let Write::Episode(Draft { episode, .. }, _) = &mut writes[index]
                && taken.insert(id)
                && log.seq_of(&Key::id(&episode.user, id))?.is_none()
            {
                episode.id = id;
            }
        }
        Ok(())
    }

    /// A dry run commits nothing, so the store cannot tell it of a key that came earlier in the same run.
    fn rehearse(&mut self, write: &Write) -> Option<Effect> {
        let (Write::Episode(Draft { episode, .. }, _), true) = (write, self.options.is_dry_run) else { return None };
        let text = Fingerprint::of([&episode.text]);
        let earlier = self.rehearsed.insert(Fingerprint::of([episode.user.as_str(), &episode.key]), text)?;
        Some(if earlier == text { Effect::Unchanged } else { Effect::Updated })
    }
}

fn source_of(write: &Write) -> Option<Arc<str>> {
    if let Write::Episode(draft, _) = write { draft.source.clone() } else { None }
}

impl Counter {
    fn of(write: &Write) -> Self {
        match write {
            Write::Episode(..) | Write::Item(Item::Episode(_), _) => Self::Episodes,
            Write::Item(Item::Statement(it), _) if it.change.assertion.stance == Stance::Holds => Self::Facts,
            Write::Withdraw { .. } => Self::Withdrawn,
            Write::Statement(statement, _) if statement.assertion.stance == Stance::Holds => Self::Facts,
            _ => Self::None,
        }
    }
}
