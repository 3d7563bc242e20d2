//! Which stored episode, if any, a row with an id is.
//!
//! The id names the row within the file that now holds it. Its text follows it to another file, and is what stays
//! forgotten: an id alone may be given to any other row.

use annals_schemas::Revision;

use super::Recorder;
use super::draft::{Draft, SharedKey};
use super::traces::{row_traces, sentences};
use crate::error::Result;
use crate::log::{Key, RowKey};
use crate::store::write::IfForgotten;

impl Recorder<'_> {
    /// The key that the row is to be written under, unless it is forgotten. `id` is the key that format 1 gave it.
    pub(super) fn row_key(&mut self, draft: &Draft, id: &SharedKey, rule: IfForgotten) -> Result<Option<String>> {
        let (new, user) = (&draft.episode, &draft.episode.user);
        let placed = self.current(Key::place(new, draft.source.as_deref()).as_ref())?;
        let former = self.current(Some(&Key::episode(user, &id.key)))?;
        // The file that had this name has been renamed, and its row has kept the key.
        let is_key_taken = placed.as_ref().is_some_and(|it| it.source != draft.source);
        let stored = match placed {
            Some(it) => Some(it).filter(|_| !is_key_taken),
            None => self.current(Some(&Key::episode(user, &new.key)))?,
        };
        let stored = stored.or_else(|| former.clone().filter(|it| draft.amends(id, it))).map(|it| it.episode);
        if stored.as_ref().is_some_and(|it| it.text == new.text) {
            return Ok(stored.map(|it| it.key));
        }

        let is_the_same = |it: &Revision| stored.is_none() || draft.has_left(it);
        for copy in [self.current(Key::row(new).as_ref())?, former].into_iter().flatten() {
            if self.is_copy(draft, &copy)? && is_the_same(&copy) {
                return Ok(Some(copy.episode.key));
            }
        }
        let keys = if stored.is_some() { &[][..] } else { &[&new.key, &id.key] };
        if self.is_forgotten_row(draft, keys, rule)? {
            // The text that had this id has given it up, and may well have another by now.
            stored.map(|it| self.withdraw(user, &it.key)).transpose()?;
            return Ok(None);
        }
        Ok(Some(match (stored, RowKey::parse(&new.key)) {
            (Some(it), _) => it.key,
            (None, Some(key)) if is_key_taken => RowKey { file: &new.id.to_string(), ..key }.to_string(),
            (None, _) => new.key.clone(),
        }))
    }

    /// Whether its text was forgotten under any id, or one of its sentences under one of its `keys`.
    fn is_forgotten_row(&mut self, draft: &Draft, keys: &[&String], rule: IfForgotten) -> Result<bool> {
        if rule == IfForgotten::Write || self.salt()?.is_none() {
            return Ok(false);
        }
        let (new, user) = (&draft.episode, &draft.episode.user);
        let whole = row_traces(new, draft.given.time);
        if self.has_erased_any(&whole)? {
            return Ok(true);
        }
        let mut traces = Vec::new();
        for key in keys {
            if self.erased_at(&Key::episode(user, key))?.is_none() {
                continue;
            }
            // Format 1 left no trace of the text, so it is taken to be what now has the id.
            if self.erased_at(&Key::traced(user, key))?.is_none() {
                return self.erase(&whole).map(|_| true);
            }
            traces.extend(sentences(&new.text).map(|(_, sentence)| Key::sentence(user, key, sentence)));
        }
        self.has_erased_any(&traces)
    }

    fn has_erased_any(&mut self, keys: &[Key]) -> Result<bool> {
        keys.iter().try_fold(false, |found, key| Ok(found || self.erased_at(key)?.is_some()))
    }
}
