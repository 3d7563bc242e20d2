//! The store's side of consolidation: which episodes wait to be read, and what is known of the work so far.
//!
//! The backlog is not kept anywhere: it is the live revisions for which the log holds no extraction, or only one by
//! a local extractor that has been superseded.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::PathBuf;
use std::sync::Arc;

use annals_facts::{LocalExtractor, Source};
use annals_schemas::{Change, Extraction, Record, Revision, Role, Seq, UserId};
use annals_workers::History;
use foldhash::{HashMap, HashSet};

use super::indexes::Indexes;
use super::turn::claims;
use super::write::Write;
use super::writer::Writer;
use crate::digest::Digest;
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Claims, Key, Log};
use crate::projection::catalog::Row;
use crate::settings::Settings;

/// Counts and errors for `status`. It holds nothing of any episode, and losing it loses no fact.
const HISTORY_FILE: &str = "consolidation.json";
const TURN: &str = "consolidation";
/// An episode is read after this many spoken turns, if they are among the last so many of its session.
const TURNS_BEFORE: usize = 2;
const TURNS_LOOKED_AT: usize = 100;

/// Which episodes a consolidator is to read. The default is every user's that were never read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    pub user: Option<UserId>,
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
    pub(super) writer: Arc<Writer>,
    pub(super) settings: Arc<Settings>,
}

impl Unread {
    /// None if another consolidator has it.
    pub fn take_turn(&self) -> Result<Option<ConsolidationTurn>> {
        let lock = Lock::try_acquire(&disk::lock_path(&self.folder, TURN))?;
        lock.map(|lock| Ok(ConsolidationTurn { users: claims(&*self.log)?, _lock: lock })).transpose()
    }

    pub fn count(&self, scope: &Scope) -> Result<usize> {
        let mut count = 0;
        self.visit_unread(scope, |_, _| count += 1)?;
        Ok(count)
    }

    /// The `limit` most recently said revisions that wait to be read, newest first. With a turn, they are of users
    /// whom no other host reads until the next call.
    pub fn newest(&self, scope: &Scope, limit: usize, turn: Option<&ConsolidationTurn>) -> Result<Vec<Seq>> {
        let claims = turn.and_then(|turn| turn.users.as_deref());
        // The backlog is read after the claim, so that it lacks whatever the last holder has read.
        let claimed = claims.map(|claims| self.claim_users(claims, scope, limit)).transpose()?;
        let mut newest = BinaryHeap::new();
        self.visit_unread(scope, |user, row| {
            if claimed.as_ref().is_some_and(|claimed| !claimed.contains(&user)) {
                return;
            }
            let entry = Reverse((row.time, row.seq));
            if newest.len() < limit {
                newest.push(entry);
            } else if let Some(mut oldest) = newest.peek_mut().filter(|oldest| entry < **oldest) {
                *oldest = entry;
            }
        })?;
        Ok(newest.into_sorted_vec().into_iter().map(|Reverse((_, seq))| seq).collect())
    }

    /// Claims as few of the users who are free as have `limit` unread episodes, those who spoke last first.
    fn claim_users(&self, claims: &dyn Claims, scope: &Scope, limit: usize) -> Result<HashSet<Digest>> {
        let mut waiting: HashMap<Digest, (i64, usize)> = HashMap::default();
        self.visit_unread(scope, |user, row| {
            let (latest, count) = waiting.entry(user).or_insert((row.time, 0));
            (*latest, *count) = (row.time.max(*latest), *count + 1);
        })?;
        let mut waiting = Vec::from_iter(waiting);
        waiting.sort_unstable_by_key(|&(_, (latest, _))| Reverse(latest));

        claims.release_all()?;
        let (mut claimed, mut episodes) = (HashSet::default(), 0);
        for (user, (_, count)) in waiting {
            if episodes < limit && claims.try_claim(user)? {
                claimed.insert(user);
                episodes += count;
            }
        }
        Ok(claimed)
    }

    fn visit_unread(&self, scope: &Scope, mut visit: impl FnMut(Digest, &Row)) -> Result<()> {
        let catalog = self.indexes.catalog()?;
        let users = match &scope.user {
            Some(user) => vec![(Digest::of(user), catalog.of_user(user))],
            None => catalog.users().collect(),
        };
        let roles = self.settings.consolidation.roles();
        for (user, catalog) in users {
            let is_unread =
                |row: &Row| row.extracted <= scope.redo_through || scope.rereads && row.is_read_by_superseded;
            let unread = catalog.live_rows().filter(|row| is_unread(row) && roles.contains(&row.role));
            unread
                .filter(|row| scope.only.as_ref().is_none_or(|only| only.contains(&row.seq)))
                .rev()
                .for_each(|row| visit(user, row));
        }
        Ok(())
    }

    /// A revision with the spoken turns before it, unless it has been erased.
    pub fn source(&self, seq: Seq) -> Result<Option<Source>> {
        let Some(Revision { episode, .. }) = self.log.read()?.revision(seq)? else { return Ok(None) };
        let catalog = self.indexes.catalog()?;
        let own = catalog.of_user(&episode.user);
        let earlier = own.row_of(seq).map_or(&[][..], |row| own.around(row).0).iter().rev().take(TURNS_LOOKED_AT);
        let spoken =
            earlier.map(|&id| &own.rows[id as usize]).filter(|row| matches!(row.role, Role::User | Role::Assistant));
        let seqs: Vec<_> = spoken.take(TURNS_BEFORE).map(|row| row.seq).collect();
        drop(catalog);
        let before = self.indexes.episodes(&episode.user, seqs)?.into_iter().map(|(_, turn)| turn).collect();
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
