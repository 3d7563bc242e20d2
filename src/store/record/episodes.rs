//! Recording an episode, its new labels or its withdrawal.

use annals_schemas::{Change, Episode, Extraction, Revision, Seq, UserId, Withdrawal};

use super::Recorder;
use super::draft::{Draft, Revises};
use crate::error::Result;
use crate::log::Key;
use crate::store::write::{Effect, IfForgotten, Outcome};

impl Recorder<'_> {
    pub(super) fn episode(&mut self, draft: &Draft, if_forgotten: IfForgotten) -> Result<Outcome> {
        let Some(key) = self.key_for(draft, if_forgotten)? else { return Ok(Outcome::of(Effect::Forgotten)) };
        let (revision, effect) = match self.latest(&Key::episode(&draft.episode.user, &key))? {
            Some((seq, Change::Episode(old))) => {
                let Episode { user, text, .. } = &draft.episode;
                let revision = draft.applied_to(&old);
                let is_rewritten = revision.episode.text != old.episode.text;
                if is_rewritten && self.skips(&Key::wording(user, &key, text), if_forgotten)? {
                    return Ok(Outcome::of(Effect::Forgotten));
                }
                if revision == old {
                    return Ok(Outcome { episode: Some(old.episode.id), ..Outcome::of(Effect::Unchanged) });
                }
                // Two sets of metadata may each be within the limit, and not together.
                revision.episode.validate()?;
                let episode = Some(old.episode.id);
                let was_wrong = is_rewritten && draft.given.revises == Revises::IfLater;
                return self
                    .replace(seq, &old, revision, was_wrong)
                    .map(|effect| Outcome { episode, ..Outcome::of(effect) });
            }
            // It comes back with its id and its labels.
            Some((seq, Change::Withdrawal(gone))) if let Some(old) = self.transaction.revision(gone.replaces)? => {
                if draft.given.only_that_it_was_said
                    && draft.episode.time.unix_micros() <= old.episode.time.unix_micros()
                {
                    return Ok(Outcome::of(Effect::Unchanged));
                }
                let revision = draft.applied_to(&old);
                revision.episode.validate()?;
                (Revision { replaces: Some(seq), ..revision }, Effect::Added)
            }
            _ => {
                let Some(life) = self.life_for(draft, &key, if_forgotten)? else {
                    return Ok(Outcome::of(Effect::Forgotten));
                };
                let mut revision = draft.revision();
                (revision.episode.key, revision.descent.life) = (key, life);
                (revision, Effect::Added)
            }
        };
        let episode = Some(revision.episode.id);
        self.push(Change::Episode(revision), effect).map(|effect| Outcome { episode, ..Outcome::of(effect) })
    }

    pub(super) fn update(&mut self, seq: Seq, episode: &Episode) -> Result<Effect> {
        match self.find(&Key::id(&episode.user, episode.id))? {
            Some((latest, Change::Episode(old))) if latest == seq && old.episode != *episode => {
                let is_rewritten = episode.text != old.episode.text;
                let embedding = old.embedding.clone().filter(|_| !is_rewritten);
                let new = Revision { episode: episode.clone(), embedding, ..old.clone() };
                self.replace(seq, &old, new, is_rewritten)
            }
            _ => Ok(Effect::Unchanged),
        }
    }

    /// Replaces `old`, which is at `seq`. What was read from it holds if only its metadata or its expiry changes. It goes
    /// at once with its role, or if it `was_wrong`.
    pub(super) fn replace(&mut self, mut seq: Seq, old: &Revision, new: Revision, was_wrong: bool) -> Result<Effect> {
        let Episode { user, key, role, .. } = &old.episode;
        let extraction = match self.find(&Key::extraction(user, seq))? {
            Some((_, Change::Extraction(extraction))) => Some(extraction),
            _ => None,
        };
        let is_read_alike = extraction.is_some() && {
            let mut relabelled = old.episode.clone();
            relabelled.metadata.clone_from(&new.episode.metadata);
            relabelled.expires = new.episode.expires;
            relabelled == new.episode
        };
        // The new role may be one that is never read, and then nothing would supersede the old facts.
        if (was_wrong || new.episode.role != *role) && extraction.as_ref().is_some_and(|it| !it.assertions.is_empty()) {
            self.withdraw(user, key)?;
            seq = self.last;
        }
        self.push(Change::Episode(Revision { replaces: Some(seq), ..new }), Effect::Updated)?;
        if let Some(extraction) = extraction.filter(|_| is_read_alike) {
            self.extraction(&Extraction { source: self.last, ..extraction }, None)?;
        }
        Ok(Effect::Updated)
    }

    pub(super) fn relabel(&mut self, seq: Seq, episode: &Episode) -> Result<Effect> {
        match self.find(&Key::id(&episode.user, episode.id))? {
            Some((latest, Change::Episode(old))) if latest == seq && old.episode != *episode => self.push(
                Change::Episode(Revision { episode: episode.clone(), replaces: Some(seq), ..old }),
                Effect::Updated,
            ),
            _ => Ok(Effect::Unchanged),
        }
    }

    pub(super) fn withdraw(&mut self, user: &UserId, key: &str) -> Result<Effect> {
        let Some((replaces, Change::Episode(old))) = self.latest(&Key::episode(user, key))? else {
            return Ok(Effect::Unchanged);
        };
        let withdrawal = Withdrawal { user: user.clone(), episode: old.episode.id, key: key.to_owned(), replaces };
        self.push(Change::Withdrawal(withdrawal), Effect::Updated)
    }
}
