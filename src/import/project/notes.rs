//! Reading and writing the log's notes on one user's projects.

use annals_schemas::{Change, Mark, Noted, ProjectNote, Seq, Tie, UserId, name};

use super::marks;
use crate::error::Result;
use crate::import::ImportTarget;
use crate::log::{Key, View};
use crate::store::{Effect, Write};

/// The notes at one moment. Each is found by a key, whatever the size of the log.
pub(super) struct Notes<'a> {
    view: Box<dyn View>,
    user: &'a UserId,
}

/// The latest note that a decision took into account.
#[derive(Clone, Copy)]
pub(super) struct Basis(Option<Seq>);

impl<'a> Notes<'a> {
    pub fn of(target: &ImportTarget, user: &'a UserId) -> Result<Self> {
        Ok(Self { view: target.log.read()?, user })
    }

    pub fn get(&self, mark: &Mark) -> Result<Option<ProjectNote>> {
        Ok(match self.view.find(&Key::mark(self.user, mark))?.map(|record| record.event.change) {
            Some(Change::Project(note)) => Some(note),
            _ => None,
        })
    }

    /// The notes under any of `marks`, each once.
    pub fn all(&self, marks: &[Mark]) -> Result<Vec<ProjectNote>> {
        self.view.expect_keys(&mut marks.iter().map(|mark| Key::mark(self.user, mark)))?;
        let mut notes = Vec::new();
        for mark in marks {
            notes.extend(self.get(mark)?.filter(|note| !notes.contains(note)));
        }
        Ok(notes)
    }

    /// The project that has `mark`, as it is now: its wing may since have been renamed, or merged into another.
    pub fn tie(&self, mark: &Mark) -> Result<Option<Tie>> {
        let tie_of = |mark: &Mark| -> Result<_> {
            Ok(self.get(mark)?.and_then(|note| if let Noted::Tie(tie) = note.says { Some(tie) } else { None }))
        };
        let Some(mut tie) = tie_of(mark)? else { return Ok(None) };
        // Every tie is filed under its own wing too, so each step leads to a later one.
        while let Some(later) = tie_of(&marks::wing(&tie.wing))? {
            let is_last = name::same(&later.wing, &tie.wing);
            tie = later;
            if is_last {
                break;
            }
        }
        Ok(Some(tie))
    }

    pub fn first_tie(&self, marks: impl IntoIterator<Item = Mark>) -> Result<Option<Tie>> {
        marks.into_iter().find_map(|mark| self.tie(&mark).transpose()).transpose()
    }

    /// Lets go of the log, so that it can be written to.
    pub fn close(self) -> Result<Basis> {
        self.view.seq_of(&Key::project_notes(self.user)).map(Basis)
    }
}

/// Writes a note unless another has come since `basis`, and says whether it did.
pub(super) fn write(
    target: &ImportTarget,
    user: &UserId,
    basis: Basis,
    mut marks: Vec<Mark>,
    says: Noted,
) -> Result<bool> {
    if let Noted::Tie(tie) = &says {
        marks.push(marks::wing(&tie.wing));
    }
    let write = Write::Project { note: ProjectNote { user: user.clone(), marks, says }, previous: basis.0 };
    Ok(target.writer.write(vec![write])?.iter().all(|outcome| outcome.effect == Effect::Added))
}
