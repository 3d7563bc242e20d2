//! Recording what an extractor found, and what a caller states.

use annals_facts::timeline::restates;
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
        let mut forgotten = Vec::new();
        for assertion in &extraction.assertions {
            forgotten.extend(self.is_barred(extraction, assertion)?.then_some(assertion));
        }
        let mut extraction = extraction.clone();
        let goes = |it: &mut Assertion| forgotten.iter().any(|&gone| gone == it || restates(it, gone));
        if let count @ 1.. = extraction.assertions.extract_if(.., goes).count() {
            extraction.rejected.insert("forgotten".to_owned(), count as u32);
        }
        self.push(Change::Extraction(extraction), Effect::Added)
    }

    /// Whether an assertion has been forgotten, or has words of a fact or a turn that has.
    fn is_barred(&mut self, Extraction { user, episode, .. }: &Extraction, assertion: &Assertion) -> Result<bool> {
        for &turn in &assertion.draws_on {
            if !matches!(self.find(&Key::id(user, turn))?, Some((_, Change::Episode(_)))) {
                return Ok(true);
            }
        }
        let mut readings = vec![Reading::of(*episode, assertion)];
        if self.is_forgotten(&Reading::of_any_word(*episode))? {
            readings.extend(Reading::of_each_word(*episode, assertion));
        }
        readings.iter().try_fold(false, |is_barred, reading| Ok(is_barred || self.is_forgotten(reading)?))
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
