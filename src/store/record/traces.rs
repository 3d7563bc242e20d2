//! What is erased with an imported episode besides its key, so that its text is known wherever it next stands.
//!
//! Traces are kept as erased keys are: as keyed hashes, which hold no text.

use std::path::Path;

use annals_schemas::{Change, Episode, EpisodeId, ErasedKeys, Erasure, Revision, Seq, Time, UserId};

use super::Recorder;
use crate::error::Result;
use crate::items::chain;
use crate::log::{Key, RowKey, View};
use crate::sentences::sentence_bounds;
use crate::store::write::Effect;
use crate::tombstone::user_hash;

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
    let worded = sentence_bounds(text).filter(|(_, it)| it.contains(char::is_alphanumeric));
    worded.map(|(start, it)| (start + it.len() - it.trim_start().len(), it.trim()))
}

/// `text` with each paragraph on one line, and every byte at the offset that it had.
pub(crate) fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split("\n\n").map(|paragraph| paragraph.replace('\n', " "))).join("\n\n")
}

/// What traces call the project at `root`, wherever it is: a hash of its folder's name.
pub(crate) fn project_of(root: &Path) -> String {
    blake3::hash(root.file_name().unwrap_or_default().as_encoded_bytes()).to_hex().to_string()
}

/// The traces of a passage of `file`, in `project`.
pub(crate) fn passage_traces(user: &UserId, project: &str, file: &str, text: &str) -> Vec<Key> {
    let unwrapped = unwrapped(text);
    let each = sentences(text)
        .chain(sentences(&unwrapped))
        .flat_map(|(_, it)| [file, project].map(|scope| Key::sentence(user, scope, it)));
    each.chain([Key::wording(user, project, text)]).collect()
}

/// The traces of a row's whole text: under its id, and under any. The same words at another time are another row.
pub(super) fn row_traces(row: &Episode, is_timed: bool) -> Vec<Key> {
    let time = if is_timed { row.time.unix_micros().to_string() } else { String::new() };
    let scope = format!("{time} {}", row.session.as_deref().unwrap_or_default());
    Key::row(row).into_iter().chain([Key::wording(&row.user, &scope, &row.text)]).collect()
}

/// Format 1 made a row's id its key. All other keys that it derived have a colon.
fn is_row(Revision { episode, source, .. }: &Revision) -> bool {
    RowKey::parse(&episode.key).is_some()
        || episode.id.is_of_format_1() && source.is_some() && !episode.key.contains(':')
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
            keys.extend(last.map(|last| self.traces_of(last)).transpose()?.into_iter().flatten());
        }
        self.erase(&keys)
    }

    fn traces_of(&self, last: Revision) -> Result<Vec<Key>> {
        let Episode { user, key, text, .. } = &last.episode;
        let mut traces = vec![Key::traced(user, key)];
        if let Some((passage, (_, root))) = PassageKey::parse(key).zip(whereabouts(&last)) {
            return Ok([traces, passage_traces(user, &project_of(root), passage.file, text)].concat());
        }
        if !is_row(&last) {
            return Ok(Vec::new());
        }
        traces.extend([true, false].into_iter().flat_map(|is_timed| row_traces(&last.episode, is_timed)));
        // A plain date is stored as a zone's midnight, and looked up as it is written.
        if let Ok(date) = last.episode.time.date().to_string().parse::<Time>()
            && date.may_be_stored_as(last.episode.time)
            && date != last.episode.time
        {
            let mut as_written = last.episode.clone();
            as_written.time = date;
            traces.extend(row_traces(&as_written, true));
        }
        // An older copy of the file has the row's earlier text.
        let mut note = |text: &str| traces.extend(sentences(text).map(|(_, it)| Key::sentence(user, key, it)));
        note(text);
        for record in last.replaces.into_iter().flat_map(|seq| chain(&*self.transaction, seq)) {
            if let Change::Episode(earlier) = record?.event.change {
                note(&earlier.episode.text);
            }
        }
        Ok(traces)
    }

    /// The event names no user, who may have been forgotten whole. Each key does.
    pub(super) fn erase(&mut self, keys: &[Key]) -> Result<Effect> {
        if keys.is_empty() {
            return Ok(Effect::Unchanged);
        }
        let salt = self.salt_to_erase()?;
        // Sorted, so that they do not tell the order of the sentences.
        let mut hashes: Vec<_> = keys.iter().map(|key| key.hash(&salt)).collect();
        hashes.sort_unstable();
        hashes.dedup();
        self.push(
            Change::Erasure(Erasure { user: UserId::default(), keys: ErasedKeys { salt, hashes, notice: None } }),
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
        self.salt.as_ref().map_or(Ok(None), |salt| self.log.erased_at(key, salt))
    }

    /// Whether a user has ever been forgotten whole.
    pub fn has_user(&self, user: &UserId) -> Result<bool> {
        let erasure = self.salt.as_ref().map(|salt| self.log.seq_of(&Key::erased(&user_hash(user, salt))));
        Ok(erasure.transpose()?.flatten().is_some())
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
