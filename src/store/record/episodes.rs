//! Recording an episode, its new labels or its withdrawal.

use annals_schemas::{Change, Episode, Revision, Seq, UserId, Withdrawal};

use super::Recorder;
use super::draft::Draft;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::{Effect, IfForgotten, Outcome};

impl Recorder<'_> {
    pub(super) fn episode(&mut self, draft: &Draft, if_forgotten: IfForgotten) -> Result<Outcome> {
        let Some(key) = self.key_for(draft, if_forgotten)? else { return Ok(Outcome::of(Effect::Forgotten)) };
        let (revision, effect) = match self.latest(&Key::episode(&draft.episode.user, &key))? {
            Some((seq, Change::Episode(old))) => {
                let Episode { user, text, .. } = &draft.episode;
                if *text != old.episode.text && self.skips(&Key::wording(user, &key, text), if_forgotten)? {
                    return Ok(Outcome::of(Effect::Forgotten));
                }
                let revision = draft.applied_to(&old);
                if revision == old {
                    return Ok(Outcome { episode: Some(old.episode.id), ..Outcome::of(Effect::Unchanged) });
                }
                // Two sets of metadata may each be within the limit, and not together.
                revision.episode.validate()?;
                (Revision { replaces: Some(seq), ..revision }, Effect::Updated)
            }
            // It comes back with its id and its labels.
            Some((seq, Change::Withdrawal(gone))) if let Some(old) = self.transaction.revision(gone.replaces)? => {
                let revision = draft.applied_to(&old);
                revision.episode.validate()?;
                (Revision { replaces: Some(seq), ..revision }, Effect::Added)
            }
            _ => {
                let mut revision = draft.revision();
                revision.episode.key = key;
                (revision, Effect::Added)
            }
        };
        let episode = Some(revision.episode.id);
        self.push(Change::Episode(revision), effect).map(|effect| Outcome { episode, ..Outcome::of(effect) })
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
