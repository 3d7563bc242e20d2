//! Which stored episode, if any, a draft is.
//!
//! An explicit key is exact. A key derived from words may be another source's too. It names a stored episode only if
//! that came from the same file, or agrees with all that the draft says.

use annals_schemas::{Change, Revision, name};

use super::Recorder;
use super::draft::Draft;
use crate::error::Result;
use crate::log::{Key, RowKey};
use crate::store::write::IfForgotten;

impl Recorder<'_> {
    /// The key that `draft` is to be written under, unless it is to be skipped as forgotten.
    pub(super) fn key_for(&mut self, draft: &Draft, if_forgotten: IfForgotten) -> Result<Option<String>> {
        let (user, own) = (&draft.episode.user, &draft.episode.key);
        if let Some(id) = draft.shared_key.as_ref().filter(|_| RowKey::parse(own).is_some()) {
            return self.row_key(draft, id, if_forgotten);
        }
        let own_key = Key::episode(user, own);
        if self.latest(&own_key)?.is_some() {
            return Ok(Some(own.clone()));
        }
        if self.skips(&own_key, if_forgotten)?
            && self.erased_at(&Key::reclaimed(user, own))? < self.erased_at(&own_key)?
        {
            return Ok(None);
        }
        let Some(shared) = &draft.shared_key else { return Ok(Some(own.clone())) };

        let shared_key = Key::episode(user, &shared.key);
        match self.current(Some(&shared_key))? {
            Some(old) if draft.amends(shared, &old) || self.is_copy(draft, &old)? => return Ok(Some(old.episode.key)),
            None if self.skips(&shared_key, if_forgotten)? => return Ok(None),
            _ => {}
        }
        let is_free = !shared.is_former && self.latest(&shared_key)?.is_none();
        Ok(Some(if is_free { &shared.key } else { own }.clone()))
    }

    /// The live revision of the episode that was last filed under `key`.
    pub(super) fn current(&mut self, key: Option<&Key>) -> Result<Option<Revision>> {
        let Some(key) = key else { return Ok(None) };
        let Some((_, Change::Episode(filed))) = self.latest(key)? else { return Ok(None) };
        Ok(match self.find(&Key::id(&filed.episode.user, filed.episode.id))? {
            Some((_, Change::Episode(current))) => Some(current),
            _ => None,
        })
    }

    /// An episode that has been relabelled is still a copy of what its earlier revisions were.
    pub(super) fn is_copy(&self, draft: &Draft, old: &Revision) -> Result<bool> {
        let fits = |it: &Revision| match (&draft.episode.wing, &it.episode.wing) {
            (Some(new), Some(old)) if draft.given.wing => name::same(new, old),
            _ => true,
        };
        let mut revision = Some(old.clone()).filter(|old| draft.agrees_with(&old.episode));
        while let Some(it) = revision.take_if(|it| !fits(it)) {
            let earlier = it.replaces.map(|seq| self.transaction.get(seq)).transpose()?.flatten();
            if let Some(Change::Episode(earlier)) = earlier.map(|record| record.event.change) {
                revision = Some(earlier);
            }
        }
        Ok(revision.is_some())
    }
}
