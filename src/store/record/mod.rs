//! Deciding, inside a transaction, what event each write comes to.

mod arrivals;
mod draft;
mod episodes;
mod facts;
mod identity;
mod notices;
mod projects;
mod recorder;
mod rows;
mod tombstones;
pub(crate) mod traces;

use annals_schemas::Change;

use super::write::{Effect, Outcome, Write};
use crate::error::Result;
pub(crate) use draft::{Draft, Given, HasLeft, Revises, SharedKey};
pub(super) use recorder::Recorder;

impl Recorder<'_> {
    pub fn record(&mut self, write: &Write) -> Result<Outcome> {
        self.remaining = self.remaining.saturating_sub(1);
        let effect = match write {
            Write::Episode(draft, if_forgotten) => return self.episode(draft, *if_forgotten),
            Write::Relabel { seq, episode } => self.relabel(*seq, episode),
            Write::Update { seq, episode } => self.update(*seq, episode),
            Write::Withdraw { user, key } => self.withdraw(user, key),
            Write::Extraction { extraction, previous } => self.extraction(extraction, *previous),
            Write::Statement(statement, if_forgotten) => self.statement(statement, *if_forgotten),
            Write::Alias(alias) => self.push(Change::Alias(alias.clone()), Effect::Added),
            Write::Pin(pin) => self.push(Change::Pin(pin.clone()), Effect::Added),
            Write::Project { note, previous } => self.project(note, *previous),
            Write::Tombstone(tombstone) if tombstone.is_reclaiming => self.tombstone(tombstone),
            Write::Tombstone(tombstone) => {
                self.trace(&tombstone.user, &tombstone.episodes).and_then(|_| self.tombstone(tombstone))
            }
            Write::Erase(keys) => self.erase(keys),
            Write::Item(item, carrier) => return self.item(item, carrier),
            Write::Notice { notice, via } => self.notice(notice, via),
        };
        effect.map(Outcome::of)
    }
}
