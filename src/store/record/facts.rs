//! Recording what an extractor found, and what a caller states.

use annals_schemas::{Change, Extraction, Seq, Statement};

use super::Recorder;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::{Effect, IfForgotten};

impl Recorder<'_> {
    pub(super) fn extraction(&mut self, extraction: &Extraction, previous: Option<Seq>) -> Result<Effect> {
        let Extraction { user, episode, source, .. } = extraction;
        if self.transaction.seq_of(&Key::id(user, *episode))? != Some(*source)
            || self.transaction.seq_of(&Key::extraction(user, *source))? != previous
        {
            return Ok(Effect::Unchanged);
        }
        self.push(Change::Extraction(extraction.clone()), Effect::Added)
    }

    pub(super) fn statement(&mut self, statement: &Statement, if_forgotten: IfForgotten) -> Result<Effect> {
        let effect = match statement.key.as_ref().map(|key| Key::statement(&statement.user, key)) {
            None => Effect::Added,
            Some(key) => match self.latest(&key)? {
                Some((_, Change::Statement(old))) if old.assertion == statement.assertion => {
                    return Ok(Effect::Unchanged);
                }
                Some(_) => Effect::Updated,
                None if self.skips(&key, if_forgotten)? => return Ok(Effect::Forgotten),
                None => Effect::Added,
            },
        };
        self.push(Change::Statement(statement.clone()), effect)
    }
}
