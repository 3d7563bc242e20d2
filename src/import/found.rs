//! What a reader hands on.

use annals_schemas::{EpisodeId, NewEpisode, Time, UserId};

use super::project::Workplace;
use crate::store::Given;

/// An episode as a reader found it.
#[derive(Debug, PartialEq)]
pub(super) struct Found {
    pub episode: NewEpisode,
    /// What the source states, as against what was inferred. Only that changes an episode that is already stored.
    pub given: Given,
    pub naming: Naming,
    /// Whether it is known to be the first in its file with that key.
    pub is_first: bool,
    /// Whether it moves to this file from one that no longer holds it.
    pub follows_file: bool,
    pub line: Option<u64>,
    /// The user that the source names, if it names one.
    pub user: Option<UserId>,
    /// The id that it had in the store that exported it.
    pub id: Option<EpisodeId>,
    pub workplace: Option<Workplace>,
    /// Whether it was said in another folder than its workplace's, which may be another repository's.
    pub has_strayed: bool,
}

/// A document that an export holds, which is to be cut into passages.
pub(super) struct Upload {
    /// Its project's id, and name.
    pub project: String,
    pub wing: Option<String>,
    /// Its path within the project, with slashes.
    pub name: String,
    pub text: String,
    pub time: Option<Time>,
}

/// How far an episode's key tells it from every other.
#[derive(Debug, PartialEq)]
pub(super) enum Naming {
    Exact,
    /// The key is a row's id, which another file may use too.
    RowId,
    /// The key is derived from words that another source may have too.
    Derived,
    /// Format 1 gave it this other key.
    Formerly(String),
}

impl From<NewEpisode> for Found {
    fn from(episode: NewEpisode) -> Self {
        Self {
            episode,
            given: Given::default(),
            naming: Naming::Exact,
            is_first: true,
            follows_file: false,
            line: None,
            user: None,
            id: None,
            workplace: None,
            has_strayed: false,
        }
    }
}
