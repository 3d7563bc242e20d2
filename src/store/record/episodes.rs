//! Recording an episode, its new labels or its withdrawal.

use annals_schemas::{Change, Episode, Revision, Seq, UserId, Withdrawal};

use super::Recorder;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::{Effect, IfForgotten, Outcome};

impl Recorder<'_> {
    pub(super) fn episode(&mut self, revision: &Revision, if_forgotten: IfForgotten) -> Result<Outcome> {
        let Episode { id, user, key, text, .. } = &revision.episode;
        let key = Key::episode(user, key);
        let (id, replaces, effect) = match self.latest(&key)? {
            Some((_, Change::Episode(old))) if old.episode.text == *text => (old.episode.id, None, Effect::Unchanged),
            Some((seq, Change::Episode(old))) => (old.episode.id, Some(seq), Effect::Updated),
            Some((seq, Change::Withdrawal(gone))) => (gone.episode, Some(seq), Effect::Added),
            _ if self.skips(&key, if_forgotten)? => return Ok(Outcome::of(Effect::Forgotten)),
            _ => (*id, None, Effect::Added),
        };
        if effect != Effect::Unchanged {
            let mut revision = Revision { replaces, ..revision.clone() };
            revision.episode.id = id;
            self.push(Change::Episode(revision), effect)?;
        }
        Ok(Outcome { episode: Some(id), ..Outcome::of(effect) })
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
