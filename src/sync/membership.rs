//! What a store remembers of a target that it has joined.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use annals_schemas::{Seq, Time, UserId, name};
use serde::{Deserialize, Serialize};

use super::SyncTarget;
use super::scope::Scope;
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, Result};
use crate::log::{Key, Lineage, Owner, View};

const FOLDER: &str = "sync";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Membership {
    pub target: String,
    /// The store's name there, which is random.
    pub(super) machine: String,
    pub(super) key_tag: String,
    pub(super) scope: Scope,
    pub(super) shares_retention: bool,
    /// The [stamp](crate::home::Home::stamp) of the store that joined.
    pub(super) home: Vec<String>,
    /// The highest number that it has given a file.
    pub(super) last_number: u64,
    pub(super) progress: Progress,
    pub(super) last_synced: Option<Time>,
    pub(super) last_error: Option<String>,
}

/// How far the store has come with a target. The default is always safe.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The log that the rest is true of.
    pub log: Option<Landmark>,
    /// The last event that has been sent, or need not be.
    pub sent: Seq,
    /// The last notice that has been acted on in the store, and the last in the target.
    pub erased: Seq,
    pub purged: Seq,
    /// How long each user's file of vectors was.
    pub vectors: BTreeMap<Owner, u64>,
}

/// A log's last event at some time. Unlike a position, it is known again after that event has been edited or erased.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Landmark {
    lineage: Lineage,
    seq: Seq,
    recorded: Time,
}

impl Landmark {
    pub fn of(log: &dyn View) -> Result<Option<Self>> {
        let last = if log.is_empty()? { None } else { log.get(log.last()?)? };
        Ok(last.map(|it| Self { lineage: log.lineage(), seq: it.seq, recorded: it.event.recorded }))
    }

    /// Whether `log` has gone on from it, and has not been rolled back or replaced.
    pub fn is_in(&self, log: &dyn View) -> Result<bool> {
        let now = log.lineage();
        if now.store != self.lineage.store || now.generation < self.lineage.generation || log.last()? < self.seq {
            return Ok(false);
        }
        Ok(log.get(self.seq)?.map_or(now.generation > self.lineage.generation, |it| it.event.recorded == self.recorded))
    }
}

impl Membership {
    /// All of the store's in `folder`.
    pub fn all(folder: &Path) -> Result<Vec<Self>> {
        let is_ours = |name: &&String| name.strip_suffix(".json").and_then(Owner::parse).is_some();
        let names = disk::names(&folder.join(FOLDER))?;
        let all = names.iter().filter(is_ours).map(|name| Self::read(&folder.join(FOLDER).join(name)));
        let mut all = all.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        all.sort_by(|a, b| a.target.cmp(&b.target));
        Ok(all)
    }

    pub(super) fn of(folder: &Path, target: &str) -> Result<Option<Self>> {
        Self::read(&path(folder, target, "json"))
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let unreadable = |cause| {
            Error::damaged(format!("{}, which records a sync target, is unreadable: {cause}", path.display()))
                .with_hint("delete it, and sync with that target as you first did; nothing is lost")
        };
        disk::read_if_present(path)?.map(|json| serde_json::from_slice(&json).map_err(unreadable)).transpose()
    }

    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        disk::create_folder(&folder.join(FOLDER))?;
        disk::replace(&path(folder, &self.target, "json"), &serde_json::to_vec(self).map_err(Error::damaged)?)
    }

    /// Whether what retention erases of `user`'s is to reach this target.
    pub fn follows_retention_of(&self, user: &UserId) -> bool {
        self.shares_retention && self.scope.has_user(user)
    }

    pub fn shares_wing(&self, user: &UserId, wing: &str) -> bool {
        self.scope.has_user(user) && self.scope.wing().is_some_and(|shared| name::same(shared, wing))
    }

    pub fn status(self, log: &dyn View) -> Result<SyncTarget> {
        let Self { target, scope, shares_retention, last_synced, last_error, progress, .. } = self;
        Ok(SyncTarget {
            user: scope.user().cloned(),
            wing: scope.wing().map(str::to_owned),
            member: scope.member().map(str::to_owned),
            has_unsent_erasure: last_notice(log)? > progress.purged,
            target,
            shares_retention,
            last_synced,
            last_error,
        })
    }
}

/// One of the store's files about `target`.
pub(super) fn path(folder: &Path, target: &str, extension: &str) -> PathBuf {
    folder.join(FOLDER).join(format!("{}.{extension}", Digest::of(target)))
}

pub(super) fn last_notice(log: &dyn View) -> Result<Seq> {
    Ok(log.seq_of(&Key::notice())?.unwrap_or_default())
}
