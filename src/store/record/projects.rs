//! Recording what is known of a project.

use annals_schemas::{Change, ProjectNote, Seq};

use super::Recorder;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::Effect;

impl Recorder<'_> {
    pub(super) fn project(&mut self, note: &ProjectNote, previous: Option<Seq>) -> Result<Effect> {
        if self.transaction.seq_of(&Key::project_notes(&note.user))? != previous {
            return Ok(Effect::Unchanged);
        }
        self.push(Change::Project(note.clone()), Effect::Added)
    }
}
