//! Picking out some of a user's episodes.

use annals_schemas::{EpisodeId, Seq, Time, UserId};

use super::Store;
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::log::Key;
use crate::projection::catalog::Row;

/// Some of one user's episodes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// These very episodes. It is an error if the user lacks one.
    Episodes(Vec<EpisodeId>),
    /// Those of a conversation.
    Session(String),
    /// Those filed under a project or person.
    Wing(String),
    /// Those said before a time.
    Before(Time),
    /// Every one.
    All,
}

impl Store {
    /// The latest revisions of the selected episodes that are live, in the order in which they were first written.
    pub fn select(&self, user: &UserId, selection: &Selection) -> Result<Vec<Seq>> {
        let catalog = self.catalog.current(&*self.log)?;
        let shelf = catalog.shelf(user);
        let rows =
            |wanted: &dyn Fn(&Row) -> bool| shelf.live_rows().filter(|row| wanted(row)).map(|row| row.seq).collect();
        Ok(match selection {
            Selection::Episodes(ids) => {
                let view = self.log.read()?;
                let row_of = |&id| {
                    let seq = view.seq_of(&Key::id(user, id))?;
                    seq.and_then(|seq| shelf.row_of(seq)).ok_or_else(|| no_episode(user, id))
                };
                let found: std::collections::BTreeSet<_> = ids.iter().map(row_of).collect::<Result<_>>()?;
                found.into_iter().map(|id| shelf.rows[id as usize].seq).collect()
            }
            Selection::Session(name) => {
                let turns = shelf.session_id(name).into_iter().flat_map(|id| &shelf.sessions[id as usize].turns);
                turns.map(|&id| shelf.rows[id as usize].seq).collect()
            }
            Selection::Wing(name) => {
                let wing = Digest::of(name);
                rows(&|row| row.wing == wing)
            }
            Selection::Before(time) => rows(&|row| row.time < time.unix_micros()),
            Selection::All => rows(&|_| true),
        })
    }
}

fn no_episode(user: &UserId, id: EpisodeId) -> Error {
    Error::new(ErrorKind::NotFound, format!("user {user} has no episode {id}"))
}
