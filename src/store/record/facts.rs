//! Recording what an extractor found, and what a caller states.

use annals_facts::timeline::restates;
use annals_schemas::{Assertion, Change, EventId, Extraction, Seq, Statement};

use super::Recorder;
use crate::error::Result;
use crate::items::{Names, counting_extraction};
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
        let Some(read) = self.transaction.get(*source)? else { return Ok(Effect::Unchanged) };
        let Change::Episode(revision) = &read.event.change else { return Ok(Effect::Unchanged) };
        let names = Names::of(&revision.episode.key, revision.descent.life);
        let named = names.take_assertions(*episode, &extraction.assertions, &mut self.notices(user)?)?;
        let mut forgotten = Vec::from_iter(named.into_iter().map(|place| &extraction.assertions[place]));
        for assertion in &extraction.assertions {
            forgotten.extend(self.is_barred(extraction, assertion)?.then_some(assertion));
        }
        let (source_id, first_read) = (Some(read.id()), self.first_read(*source)?);
        let mut extraction = Extraction { source_id, first_read, ..extraction.clone() };
        let goes = |it: &mut Assertion| forgotten.iter().any(|&gone| gone == it || restates(it, gone));
        if let count @ 1.. = extraction.assertions.extract_if(.., goes).count() {
            extraction.rejected.insert("forgotten".to_owned(), count as u32);
        }
        self.push(Change::Extraction(extraction), Effect::Added)
    }

    /// The first of the extractions that a new one from the revision at `source` supersedes.
    fn first_read(&self, source: Seq) -> Result<Option<EventId>> {
        let Some((earlier, _)) = counting_extraction(&*self.transaction, source)? else { return Ok(None) };
        Ok(match &earlier.event.change {
            Change::Extraction(it) if !it.assertions.is_empty() => it.first_read.or(Some(earlier.id())),
            _ => None,
        })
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
        let Some(name) = &statement.key else { return self.push(Change::Statement(statement.clone()), Effect::Added) };
        let key = Key::statement(&statement.user, name);
        let (effect, life) = match self.latest(&key)? {
            Some((_, Change::Statement(old))) if is_same(&old.assertion, &statement.assertion) => {
                return Ok(Effect::Unchanged);
            }
            Some((_, Change::Statement(old))) => (Effect::Updated, old.life),
            _ => {
                let life = self.next_life(&statement.user, name, |names| vec![names.statement()])?;
                if self.skips(&key, if_forgotten)? || life > 0 && if_forgotten == IfForgotten::Skip {
                    return Ok(Effect::Forgotten);
                }
                (Effect::Added, life)
            }
        };
        self.push(Change::Statement(Statement { life, ..statement.clone() }), effect)
    }
}

/// A plain date is another instant in each zone that it is imported in, and still the same date.
fn is_same(old: &Assertion, new: &Assertion) -> bool {
    (old.time == new.time || old.time.civil() == new.time.civil())
        && *old == Assertion { time: old.time, ..new.clone() }
}
