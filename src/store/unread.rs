//! The store's side of consolidation: which episodes wait to be read, and what is known of the work so far.
//!
//! The backlog is not kept anywhere: it is the live revisions for which the log holds no extraction, or only one by
//! a local extractor that has been superseded.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use annals_facts::{LocalExtractor, Source};
use annals_schemas::{Change, Extraction, Record, Revision, Role, Seq};
use annals_workers::History;
use foldhash::HashSet;

use super::agenda::Agenda;
use super::census::{CensusTaker, Count};
use super::indexes::Indexes;
use super::turn::claims;
use super::write::Write;
use super::writer::Writer;
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{Claims, Key, Log, Owner};
use crate::projection::catalog::Row;
use crate::settings::Settings;

/// Counts and errors for `status`. It holds nothing of any episode, and losing it loses no fact.
const HISTORY_FILE: &str = "consolidation.json";
const TURN: &str = "consolidation";
/// A file that asks whoever has the turn to give it up after their step.
const WANTED: &str = "consolidation.wanted";
/// Users take turns, so many episodes at a time.
const EPISODES_A_TURN: usize = 4;
/// An episode is read after this many spoken turns, if they are among the last so many of its session.
const TURNS_BEFORE: usize = 2;
const TURNS_LOOKED_AT: usize = 100;

/// Which episodes a consolidator is to read. The default is every user's that were never read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    pub users: Option<Vec<Owner>>,
    /// An extraction at or before this event does not count, so its episode is read again.
    pub redo_through: Seq,
    /// Nor does one by an earlier local extractor.
    pub rereads: bool,
    /// These revisions, and no others.
    pub only: Option<Arc<HashSet<Seq>>>,
}

/// The sole right to consolidate on this host. Hosts share the work out by user.
pub(crate) struct ConsolidationTurn {
    users: Option<Box<dyn Claims>>,
    _lock: Lock,
}

pub(crate) struct Unread {
    pub(super) folder: PathBuf,
    pub(super) log: Arc<dyn Log>,
    pub(super) indexes: Arc<Indexes>,
    pub(super) census: Arc<CensusTaker>,
    pub(super) writer: Arc<Writer>,
    pub(super) settings: Arc<Settings>,
}

impl Unread {
    /// None if another consolidator has it. If the turn `is_demanded`, that one is asked to give it up.
    pub fn take_turn(&self, is_demanded: bool) -> Result<Option<ConsolidationTurn>> {
        let (path, wanted) = (lock_path(&self.folder, TURN), lock_path(&self.folder, WANTED));
        match Lock::try_acquire(&path)? {
            Some(lock) if is_demanded => disk::remove(&wanted).and_then(|()| self.turn(lock)).map(Some),
            Some(lock) => self.turn(lock).map(Some),
            None if is_demanded => Lock::check_holder(&path).and_then(|()| disk::open_or_create(&wanted)).map(|_| None),
            None => Ok(None),
        }
    }

    /// Whether another consolidator has asked for the turn since the last call.
    pub fn is_turn_wanted(&self) -> bool {
        std::fs::remove_file(lock_path(&self.folder, WANTED)).is_ok()
    }

    fn turn(&self, lock: Lock) -> Result<ConsolidationTurn> {
        Ok(ConsolidationTurn { users: claims(&*self.log)?, _lock: lock })
    }

    pub fn count(&self, scope: &Scope) -> Result<usize> {
        match &scope.users {
            Some(users) => users.iter().map(|&owner| Ok(self.of_user(owner, scope, usize::MAX)?.len())).sum(),
            None => Ok(self.census.take()?.sum(|count| self.waiting(count, scope))),
        }
    }

    /// Up to `limit` revisions that wait to be read: each user's newest first, and the users in turn. With the turn,
    /// they are of users whom no other host reads until the next call, and those go to the back of the `agenda`.
    pub fn next(
        &self,
        scope: &Scope,
        agenda: &mut Agenda,
        limit: usize,
        turn: Option<&ConsolidationTurn>,
    ) -> Result<Vec<Seq>> {
        match &scope.users {
            Some(users) => agenda.queue.extend(users.iter().copied()),
            None => agenda.follow(&*self.log, &self.indexes, || {
                Ok(self.census.take()?.each(|count| self.waiting(count, scope)).into_iter().map(|it| it.0).collect())
            })?,
        }
        let claims = turn.and_then(|turn| turn.users.as_deref());
        claims.iter().try_for_each(|claims| claims.release_all())?;
        // One host must not claim every user. Without the turn it is enough to know that there is work.
        let users = if claims.is_some() || turn.is_none() { 1 } else { limit / EPISODES_A_TURN };
        let (mut backlogs, mut found) = (Vec::new(), 0);
        for _ in 0..agenda.queue.len() {
            let Some(owner) = agenda.queue.first().filter(|_| found < limit || backlogs.len() < users) else { break };
            // The backlog is read after the claim, so that it lacks whatever the last holder has read.
            let is_ours = claims.map_or(Ok(true), |claims| claims.try_claim(Digest(owner.0)))?;
            let backlog = if is_ours { self.of_user(owner, scope, limit)? } else { Vec::new() };
            agenda.queue.pop();
            agenda.queue.extend((!is_ours || !backlog.is_empty()).then_some(owner));
            found += backlog.len();
            backlogs.extend((!backlog.is_empty()).then_some(backlog));
        }
        let shares =
            (0..limit).flat_map(|round| backlogs.iter().filter_map(move |it| it.chunks(EPISODES_A_TURN).nth(round)));
        Ok(shares.flatten().copied().take(limit).collect())
    }

    fn waiting(&self, count: &Count, scope: &Scope) -> usize {
        let roles = self.settings.consolidation.roles();
        if scope.redo_through.0 > 0 { count.of_roles(roles) } else { count.unread(roles, scope.rereads) }
    }

    /// The `limit` most recently said of a user's revisions that wait to be read, newest first.
    fn of_user(&self, owner: Owner, scope: &Scope, limit: usize) -> Result<Vec<Seq>> {
        let (indexes, roles) = (self.indexes.of(owner), self.settings.consolidation.roles());
        let is_unread = |row: &&Row| {
            (row.extracted <= scope.redo_through || scope.rereads && row.is_read_by_superseded)
                && roles.contains(&row.role)
                && scope.only.as_ref().is_none_or(|only| only.contains(&row.seq))
        };
        let mut unread =
            Vec::from_iter(indexes.catalog()?.live_rows().filter(is_unread).map(|it| Reverse((it.time, it.seq))));
        if unread.len() > limit {
            unread.select_nth_unstable(limit);
            unread.truncate(limit);
        }
        unread.sort_unstable();
        Ok(unread.into_iter().map(|Reverse((_, seq))| seq).collect())
    }

    /// A revision with the spoken turns before it, unless it has been erased.
    pub fn source(&self, seq: Seq) -> Result<Option<Source>> {
        let Some(Revision { episode, .. }) = self.log.read()?.revision(seq)? else { return Ok(None) };
        let indexes = self.indexes.of(&episode.user);
        let own = indexes.catalog()?;
        let earlier = own.row_of(seq).map_or(&[][..], |row| own.around(row).0).iter().rev().take(TURNS_LOOKED_AT);
        let spoken =
            earlier.map(|&id| &own.rows[id as usize]).filter(|row| matches!(row.role, Role::User | Role::Assistant));
        let seqs: Vec<_> = spoken.take(TURNS_BEFORE).map(|row| row.seq).collect();
        drop(own);
        let before = indexes.episodes(seqs)?.into_iter().map(|(_, turn)| turn).collect();
        Ok(Some(Source { seq, episode, before }))
    }

    /// Appends the extractions, except any whose episode was meanwhile changed, erased or read by someone else.
    pub fn record(&self, scope: &Scope, extractions: Vec<Extraction>) -> Result<()> {
        let view = self.log.read()?;
        let mut writes = Vec::new();
        for extraction in extractions {
            let previous = view.find(&Key::extraction(&extraction.user, extraction.source))?;
            let counts = |Record { seq, event }: &Record| match &event.change {
                Change::Extraction(it) if scope.rereads && LocalExtractor::supersedes(&it.extractor) => false,
                _ => *seq > scope.redo_through,
            };
            if !previous.as_ref().is_some_and(counts) {
                writes.push(Write::Extraction { extraction, previous: previous.map(|record| record.seq) });
            }
        }
        drop(view);
        self.writer.write(writes).map(drop)
    }

    /// What the last consolidator published. If that is unreadable, the counts start again.
    pub fn history(&self) -> Result<History> {
        let bytes = disk::read_if_present(&self.folder.join(HISTORY_FILE))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    pub fn publish(&self, history: &History) -> Result<()> {
        let json = serde_json::to_vec(history).map_err(|cause| Error::caused_by(ErrorKind::Storage, cause))?;
        disk::replace(&self.folder.join(HISTORY_FILE), &json)
    }
}
