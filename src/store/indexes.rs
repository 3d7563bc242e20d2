//! Every user's projections: opened on demand, and closed again, the least recently used first, to stay under a cap.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_schemas::{Episode, Seq, UserId};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::selection::Selection;
use super::user_indexes::UserIndexes;
use crate::error::Result;
use crate::log::{Log, Owner, UserLog, View};
use crate::projection::graph::IndexedTimeline;
use crate::projection::{ProjectionFiles, folders};

/// In a store with no more users than this, even the smallest have files, and all stay open.
pub(crate) const FEW_USERS: usize = 16;
/// Each has a dozen files mapped, and the system limits those.
const MOST_OPEN: usize = 2048;

pub(crate) struct Indexes {
    folder: PathBuf,
    log: Arc<dyn Log>,
    cap_bytes: usize,
    open: Mutex<Open>,
    asked: Mutex<Asked>,
}

#[derive(Default)]
struct Open {
    /// Each with the time of its last use, which counts uses.
    users: HashMap<Owner, (Arc<UserIndexes>, u64)>,
    uses: u64,
    /// The log's, when those that erasure had outdated were last closed.
    generation: u64,
}

/// The users whom this process has read or written for, if it is one host of a shared log.
#[derive(Default)]
struct Asked {
    in_order: Vec<Owner>,
    all: HashSet<Owner>,
}

impl Indexes {
    pub(super) fn new(folder: &Path, log: Arc<dyn Log>, cap_bytes: usize) -> Self {
        Self { folder: folder.to_owned(), log, cap_bytes, open: Mutex::default(), asked: Mutex::default() }
    }

    /// A user's, which stay open for the next call.
    pub fn of(&self, user: impl Into<Owner>) -> Arc<UserIndexes> {
        let (owner, mut open) = (user.into(), self.open.lock());
        open.uses += 1;
        let now = open.uses;
        if let Some((indexes, used)) = open.users.get_mut(&owner) {
            *used = now;
            return indexes.clone();
        }
        let (closed, indexes) = (self.make_room(&mut open), self.apart(owner, true));
        open.users.insert(owner, (indexes.clone(), now));
        // Freeing them takes a moment, which need not hold up others.
        drop((open, closed));
        indexes
    }

    /// The same for a pass over all users. It closes nobody else's, and leaves no files on a host of a shared log.
    pub fn in_passing(&self, owner: Owner) -> Arc<UserIndexes> {
        let (is_shared, open) = (self.log.shared().is_some(), self.open.lock());
        match open.users.get(&owner) {
            Some((indexes, _)) => indexes.clone(),
            None if is_shared || open.users.len() >= FEW_USERS => self.apart(owner, !is_shared),
            None => {
                drop(open);
                self.of(owner)
            }
        }
    }

    /// Ones that no other caller has.
    pub fn apart(&self, owner: Owner, may_commit: bool) -> Arc<UserIndexes> {
        Arc::new(UserIndexes::new(&self.folder, UserLog { log: self.log.clone(), owner }, may_commit))
    }

    pub fn timeline(&self, user: &UserId) -> Result<Arc<IndexedTimeline>> {
        self.of(user).timeline()
    }

    pub fn episodes(&self, user: &UserId, seqs: impl IntoIterator<Item = Seq>) -> Result<Vec<(Seq, Episode)>> {
        self.of(user).episodes(seqs)
    }

    pub fn select(&self, user: &UserId, selection: &Selection) -> Result<Vec<Seq>> {
        self.of(user).select(user, selection)
    }

    /// Notes that this process serves a user. A host of a shared log works in the background for those alone.
    pub fn serve(&self, owner: Owner) {
        if self.log.shared().is_some() && owner != Owner::STORE {
            let Asked { in_order, all } = &mut *self.asked.lock();
            in_order.extend(all.insert(owner).then_some(owner));
        }
    }

    pub(super) fn serves(&self, owner: Owner) -> bool {
        self.log.shared().is_none() || self.asked.lock().all.contains(&owner)
    }

    /// Those that it has come to serve, after the first so many.
    pub(super) fn served_after(&self, count: usize) -> Vec<Owner> {
        self.asked.lock().in_order[count..].to_vec()
    }

    /// The users whom this folder indexes: all or, on a host of a shared log, those that it has been asked about.
    pub fn owners(&self) -> Result<Vec<Owner>> {
        let mut owners = BTreeSet::from_iter(folders::owners(&self.folder)?);
        owners.extend(if self.log.shared().is_some() { self.served_after(0) } else { self.log.read()?.owners()? });
        Ok(Vec::from_iter(owners))
    }

    /// Commits every projection up to the log's head.
    pub fn commit(&self) -> Result<()> {
        self.with_files(|indexes, is_one_of_many| {
            let head = indexes.log.read()?.head()?;
            // Among many, a folder is not opened only to see that it is still sound.
            let is_level =
                |files: &&dyn ProjectionFiles| is_one_of_many && files.committed().is_ok_and(|it| it == head);
            indexes.all().into_iter().filter(|files| !is_level(files)).try_for_each(ProjectionFiles::commit)
        })
    }

    /// Replaces every projection by one built from the log alone.
    pub fn rebuild(&self) -> Result<()> {
        self.with_files(|indexes, _| indexes.all().iter().try_for_each(|files| files.rebuild()))
    }

    /// Leaves nothing in these users' projections, in memory or on the disk, of what the log has erased.
    pub fn scrub(&self, owners: &[Owner]) -> Result<()> {
        self.close_outdated()?;
        for &owner in owners {
            self.apart(owner, true).all().iter().try_for_each(|files| files.scrub())?;
            folders::remove_if_empty(&self.folder, owner);
        }
        folders::remove_undivided(&self.folder)
    }

    /// Closes those that erasure has outdated, whose maps would keep replaced files on the disk.
    pub fn close_outdated(&self) -> Result<()> {
        let (view, known) = (self.log.read()?, self.open.lock().generation);
        if view.lineage().generation != known {
            let rewritten = view.rewritten_after(known)?;
            let mut open = self.open.lock();
            open.generation = view.lineage().generation;
            let closed = Vec::from_iter(rewritten.iter().map(|(owner, _)| open.users.remove(owner)));
            drop((open, closed));
        }
        Ok(())
    }

    /// The few users whose indexes were last used.
    pub fn latest(&self) -> Vec<Owner> {
        let mut users = Vec::from_iter(self.open.lock().users.iter().map(|(&owner, &(_, used))| (used, owner)));
        users.sort_unstable();
        users.into_iter().rev().take(FEW_USERS).map(|(_, owner)| owner).collect()
    }

    /// Those of the open ones that lacked embeddings when they were last read.
    pub fn lacking_vectors(&self) -> Vec<Owner> {
        let is_behind = |indexes: &UserIndexes| indexes.vectors.glance(|it| it.is_behind()) == Some(true);
        self.open.lock().users.iter().filter(|(_, (indexes, _))| is_behind(indexes)).map(|(&owner, _)| owner).collect()
    }

    /// Runs `work` for each user who has files here, or should have, and tells it whether there are many users.
    fn with_files(&self, work: impl Fn(&UserIndexes, bool) -> Result<()>) -> Result<()> {
        if self.log.is_empty()? {
            return Ok(());
        }
        let owners = self.owners()?;
        for indexes in owners.iter().map(|&owner| self.apart(owner, true)) {
            if owners.len() <= FEW_USERS || !indexes.needs_no_files()? {
                work(&indexes, owners.len() > FEW_USERS)?;
            }
        }
        folders::remove_undivided(&self.folder)
    }

    /// Takes out enough to leave room for many more. Those in use stay, so that nobody's are loaded twice over.
    fn make_room(&self, open: &mut Open) -> Vec<Arc<UserIndexes>> {
        let mut users = Vec::from_iter(open.users.iter().map(|(&owner, (it, used))| (*used, owner, it.bytes())));
        let mut bytes: usize = users.iter().map(|&(.., bytes)| bytes).sum();
        if bytes <= self.cap_bytes && users.len() < MOST_OPEN {
            return Vec::new();
        }
        users.sort_unstable();
        // The last one used may be larger than the cap, and must not be loaded anew for each other user's call.
        users.pop();
        let mut closed = Vec::new();
        for (_, owner, own) in users {
            let is_crowded = bytes > self.cap_bytes / 8 * 7 || open.users.len() > MOST_OPEN / 8 * 7;
            if is_crowded && Arc::strong_count(&open.users[&owner].0) == 1 {
                closed.extend(open.users.remove(&owner).map(|(indexes, _)| indexes));
                bytes -= own;
            }
        }
        closed
    }
}
