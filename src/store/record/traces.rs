//! What is erased with an imported episode besides its key, so that its text is known wherever it next stands.
//!
//! Traces are kept as erased keys are: as keyed hashes, which hold no text.

use std::path::Path;

use annals_schemas::{Change, Episode, EpisodeId, ErasedKeys, Erasure, Revision, Seq, UserId};
use unicode_segmentation::UnicodeSegmentation;

use super::Recorder;
use crate::error::Result;
use crate::log::{Key, View};
use crate::store::write::Effect;

/// The key of a passage: the path under which its file was first imported, and a number that no other has had.
#[derive(Clone, Copy)]
pub(crate) struct PassageKey<'a> {
    pub file: &'a str,
    pub number: u64,
}

impl<'a> PassageKey<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let (file, number) = key.strip_prefix("file:")?.rsplit_once('#')?;
        Some(Self { file, number: number.parse().ok()? })
    }
}

impl std::fmt::Display for PassageKey<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "file:{}#{}", self.file, self.number)
    }
}

/// Where a passage's file was last seen, and the folder that it was imported with.
pub(crate) fn whereabouts(Revision { episode, source, .. }: &Revision) -> Option<(&Path, &Path)> {
    let first = Path::new(PassageKey::parse(&episode.key)?.file);
    let relative = Path::new(episode.metadata.get("path").and_then(|path| path.as_str()).unwrap_or_default());
    // A passage that came by way of an export has that as its source.
    let file = source.as_deref().map(Path::new).filter(|source| source.ends_with(relative)).unwrap_or(first);
    Some((file, file.ancestors().nth(relative.iter().count().max(1))?))
}

/// The sentences and lines of `text` that have a letter or a digit, trimmed, each with its offset.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let worded = text.split_sentence_bound_indices().filter(|(_, it)| it.contains(char::is_alphanumeric));
    worded.map(|(start, it)| (start + it.len() - it.trim_start().len(), it.trim()))
}

/// The traces of a passage of `file`, in the project at `root`.
pub(crate) fn passage_traces(user: &UserId, root: &Path, file: &str, text: &str) -> Vec<Key> {
    let each = sentences(text).map(|(_, sentence)| Key::sentence(user, file, sentence));
    each.chain([whole_passage(user, root, text)]).collect()
}

/// The trace that follows a whole passage to any file of its project, and the project to any place.
pub(crate) fn whole_passage(user: &UserId, root: &Path, text: &str) -> Key {
    Key::passage(user, &root.file_name().unwrap_or_default().to_string_lossy(), text)
}

fn traces_of(revision: &Revision) -> Vec<Key> {
    let Episode { user, key, text, .. } = &revision.episode;
    match PassageKey::parse(key).zip(whereabouts(revision)) {
        Some((PassageKey { file, .. }, (_, root))) => {
            [passage_traces(user, root, file, text), vec![Key::traced(user, key)]].concat()
        }
        None => Key::row(&revision.episode).into_iter().collect(),
    }
}

impl Recorder<'_> {
    /// Erases the traces of episodes that are about to be forgotten.
    pub(super) fn trace(&mut self, user: &UserId, ids: &[EpisodeId]) -> Result<Effect> {
        let mut keys = Vec::new();
        for &id in ids {
            let last = match self.find(&Key::id(user, id))? {
                Some((_, Change::Episode(revision))) => Some(revision),
                Some((_, Change::Withdrawal(gone))) => self.transaction.revision(gone.replaces)?,
                _ => None,
            };
            keys.extend(last.iter().flat_map(traces_of));
        }
        self.erase(&keys)
    }

    /// The event names no user, who may have been forgotten whole. Each key does.
    pub(super) fn erase(&mut self, keys: &[Key]) -> Result<Effect> {
        if keys.is_empty() {
            return Ok(Effect::Unchanged);
        }
        let salt = self.salt()?.map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned);
        self.salt = Some(Some(salt.clone()));
        // Sorted, so that they do not tell the order of the sentences.
        let mut hashes: Vec<_> = keys.iter().map(|key| key.hash(&salt)).collect();
        hashes.sort_unstable();
        hashes.dedup();
        self.push(
            Change::Erasure(Erasure { user: UserId::default(), keys: ErasedKeys { salt, hashes } }),
            Effect::Added,
        )
    }
}

/// Tells which keys a log has erased.
pub(crate) struct Erased<'a> {
    log: &'a dyn View,
    salt: Option<String>,
}

impl<'a> Erased<'a> {
    pub fn of(log: &'a dyn View) -> Result<Self> {
        let salt = log.find(&Key::salt())?.and_then(|record| Some(record.event.change.erased_keys()?.salt.clone()));
        Ok(Self { log, salt })
    }

    pub fn is_empty(&self) -> bool {
        self.salt.is_none()
    }

    /// The event that last erased `key`.
    pub fn at(&self, key: &Key) -> Result<Option<Seq>> {
        self.salt.as_ref().map_or(Ok(None), |salt| self.log.seq_of(&Key::erased(&key.hash(salt))))
    }

    pub fn has_any(&self, keys: impl IntoIterator<Item = Key>) -> Result<bool> {
        keys.into_iter().try_fold(false, |found, key| Ok(found || self.at(&key)?.is_some()))
    }

    /// Says which keys are about to be asked for, so that a distant log can fetch them together.
    pub fn expect(&self, keys: impl Iterator<Item = Key>) -> Result<()> {
        let Some(salt) = &self.salt else { return Ok(()) };
        self.log.expect_keys(&mut keys.map(|key| Key::erased(&key.hash(salt))))
    }
}
