//! Which stored episode, if any, a draft is.
//!
//! An explicit key is exact. A row's id, or a key derived from words, may be another source's too. It names a stored
//! episode only if that came from the same file, or agrees with all that the draft says.

use annals_schemas::{Change, Revision, name};

use super::Recorder;
use super::draft::{Draft, SharedKey};
use crate::error::Result;
use crate::log::Key;
use crate::store::write::IfForgotten;

impl Recorder<'_> {
    /// The key that `draft` is to be written under, unless it is to be skipped as forgotten.
    pub(super) fn key_for(&mut self, draft: &Draft, if_forgotten: IfForgotten) -> Result<Option<String>> {
        let (user, own) = (&draft.episode.user, &draft.episode.key);
        let own_key = Key::episode(user, own);
        if self.latest(&own_key)?.is_some() {
            return Ok(Some(own.clone()));
        }
        if self.skips(&own_key, if_forgotten)? {
            return Ok(None);
        }
        let Some(shared) = &draft.shared_key else { return Ok(Some(own.clone())) };

        let shared_key = Key::episode(user, &shared.key);
        for key in Key::row(&draft.episode).iter().chain([&shared_key]) {
            match self.current(key)? {
                Some(old) if amends(draft, shared, &old) || self.is_copy(draft, &old)? => {
                    return Ok(Some(old.episode.key));
                }
                None if self.skips(key, if_forgotten)? => return Ok(None),
                _ => {}
            }
        }
        let is_free = !shared.is_former && self.latest(&shared_key)?.is_none();
        Ok(Some(if is_free { &shared.key } else { own }.clone()))
    }

    /// The live revision of the episode that was last filed under `key`.
    fn current(&mut self, key: &Key) -> Result<Option<Revision>> {
        let Some((_, Change::Episode(filed))) = self.latest(key)? else { return Ok(None) };
        Ok(match self.find(&Key::id(&filed.episode.user, filed.episode.id))? {
            Some((_, Change::Episode(current))) => Some(current),
            _ => None,
        })
    }

    /// An episode that has been relabelled is still a copy of what its earlier revisions were.
    fn is_copy(&self, draft: &Draft, old: &Revision) -> Result<bool> {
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

/// Whether `draft` is a later version of what its own file gave.
fn amends(draft: &Draft, shared: &SharedKey, old: &Revision) -> bool {
    // A derived session changes as its opening grows, whereas each session may number its own rows.
    let is_same_place = !shared.is_former || draft.episode.session == old.episode.session;
    shared.may_amend && is_same_place && draft.source.is_some() && draft.source == old.source
}
