//! What a sync did, and how a store stands with its targets.

use std::collections::BTreeSet;
use std::fmt;

use annals_schemas::{Time, UserId};
use serde::Serialize;

use crate::erasure::Forgotten;

/// What one sync did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// The folder or the `s3://` URL.
    pub target: String,
    /// How many episodes, stated facts, corrections, aliases and pins were sent, new or changed.
    pub sent: u64,
    /// How many came that were new or changed.
    pub received: u64,
    /// How many came, and were left out since they have been forgotten or have expired here.
    pub left_out: u64,
    /// What was erased here, since another machine had forgotten it.
    pub forgotten: Forgotten,
    /// How many files were read.
    pub files_read: u64,
    /// How many were added, and their size.
    pub files_written: u64,
    #[expect(missing_docs, reason = "it is described with the count")]
    pub bytes_written: u64,
    /// How many were replaced, to take out what has been forgotten.
    pub files_rewritten: u64,
    /// The members of a shared wing who have files in the target.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub members: BTreeSet<String>,
    /// The files that could not be taken in. All else was, and the next sync tries them again.
    pub problems: Vec<SyncProblem>,
    /// What was amiss and has been put right, or does no harm.
    pub notes: Vec<SyncProblem>,
}

/// Something amiss with one of a target's files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SyncProblem {
    /// Its name or, if it is missing, how that would begin.
    pub file: String,
    /// What is wrong, and what comes of that.
    pub cause: String,
}

impl SyncProblem {
    pub(super) fn new(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { file: file.to_string(), cause: cause.to_string() }
    }
}

impl fmt::Display for SyncProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file, self.cause)
    }
}

/// A target that a store has joined.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SyncTarget {
    /// The folder or the `s3://` URL.
    pub target: String,
    /// The one user who is synced, if it is not all of them.
    pub user: Option<UserId>,
    /// Their one wing that is shared.
    pub wing: Option<String>,
    /// Their name among its members.
    pub member: Option<String>,
    /// Whether this store's retention reaches it.
    pub shares_retention: bool,
    /// When a sync last came to its end.
    pub last_synced: Option<Time>,
    /// Why the latest failed, or its first problem.
    pub last_error: Option<String>,
    /// Whether something has been forgotten since, which the target and the other machines still hold.
    pub has_unsent_erasure: bool,
}
