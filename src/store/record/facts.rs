//! Recording what an extractor found, and what a caller states.

use annals_schemas::{Assertion, Change, Extraction, Seq, Statement};

use super::Recorder;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::{Effect, IfForgotten};
use crate::tombstone::Reading;

impl Recorder<'_> {
    pub(super) fn extraction(&mut self, extraction: &Extraction, previous: Option<Seq>) -> Result<Effect> {
        let Extraction { user, episode, source, .. } = extraction;
        if self.transaction.seq_of(&Key::id(user, *episode))? != Some(*source)
            || self.transaction.seq_of(&Key::extraction(user, *source))? != previous
        {
            return Ok(Effect::Unchanged);
        }
        let mut extraction = extraction.clone();
        for assertion in std::mem::take(&mut extraction.assertions) {
            if self.is_forgotten(&Reading::of(*episode, &assertion))? {
                *extraction.rejected.entry("forgotten".to_owned()).or_default() += 1;
            } else {
                extraction.assertions.push(assertion);
            }
        }
        self.push(Change::Extraction(extraction), Effect::Added)
    }

    fn is_forgotten(&mut self, reading: &Reading) -> Result<bool> {
        let Some(hash) = self.salt()?.map(|salt| reading.hash(salt)) else { return Ok(false) };
        Ok(self.transaction.seq_of(&Key::erased(&hash))?.is_some())
    }

    pub(super) fn statement(&mut self, statement: &Statement, if_forgotten: IfForgotten) -> Result<Effect> {
        let effect = match statement.key.as_ref().map(|key| Key::statement(&statement.user, key)) {
            None => Effect::Added,
            Some(key) => match self.latest(&key)? {
                Some((_, Change::Statement(old))) if is_same(&old.assertion, &statement.assertion) => {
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

/// A plain date is another instant in each zone that it is imported in, and still the same date.
fn is_same(old: &Assertion, new: &Assertion) -> bool {
    (old.time == new.time || old.time.civil() == new.time.civil())
        && *old == Assertion { time: old.time, ..new.clone() }
}
