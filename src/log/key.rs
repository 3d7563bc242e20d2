use std::collections::BTreeSet;

use annals_schemas::{Change, Episode, EpisodeId, ErasedKeys, Event, EventId, ItemName, Mark, Revision, Seq, UserId};

/// A name under which the log finds an event. It is written in the event's own transaction, which is what makes
/// writes idempotent.
///
/// A key starts with its user, so no lookup can reach another's event. Those of the whole store start with no name at all.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key(Vec<u8>);

/// The key of an imported row that has only an id.
#[derive(Clone, Copy)]
pub(crate) struct RowKey<'a> {
    /// Whether the id names it within its file. It does not in a stream or an archive, or if the file repeats it.
    pub is_placed: bool,
    /// Tells it from other files' rows with that id.
    pub file: &'a str,
    pub id: &'a str,
}

impl<'a> RowKey<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let (kind, rest) = key.split_once(':').filter(|(kind, _)| ["row", "unplaced-row"].contains(kind))?;
        let (file, id) = rest.split_once(':').filter(|(file, _)| file.len() >= 32)?;
        Some(Self { is_placed: kind == "row", file, id })
    }
}

impl std::fmt::Display for RowKey<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", if self.is_placed { "row" } else { "unplaced-row" }, self.file, self.id)
    }
}

impl Key {
    /// Finds an episode's latest revision or withdrawal by the source's key.
    pub fn episode(user: &UserId, key: &str) -> Self {
        Self::new(user, b'k', key.as_bytes())
    }

    /// Finds the same by the episode's id.
    pub fn id(user: &UserId, id: EpisodeId) -> Self {
        Self::new(user, b'i', id.as_bytes())
    }

    /// Finds an imported row by its id, session and text, whichever file it came from.
    pub fn row(episode: &Episode) -> Option<Self> {
        let id = RowKey::parse(&episode.key)?.id;
        Some(Self::hashed(&episode.user, b'r', [id, episode.session.as_deref().unwrap_or_default(), &episode.text]))
    }

    /// Finds an imported row by its id and session in the file `source`, whatever that was called before.
    pub fn place(episode: &Episode, source: Option<&str>) -> Option<Self> {
        let id = RowKey::parse(&episode.key).filter(|key| key.is_placed)?.id;
        Some(Self::hashed(&episode.user, b'f', [source?, episode.session.as_deref().unwrap_or_default(), id]))
    }

    /// Stands for a text within a `scope`: a project, a key, or a session at a time. It is only ever erased.
    pub fn wording(user: &UserId, scope: &str, text: &str) -> Self {
        Self::hashed(user, b'p', [scope, text.trim()])
    }

    /// Stands for a sentence or a line anywhere in a `scope`: a project, a file or a row. It is only ever erased.
    pub fn sentence(user: &UserId, scope: &str, sentence: &str) -> Self {
        Self::hashed(user, b'l', [scope, &bare_words(sentence)])
    }

    /// Is erased with the passage or row that has this key, to say that its text was erased too. Format 1 erased only keys.
    pub fn traced(user: &UserId, key: &str) -> Self {
        Self::new(user, b't', key.as_bytes())
    }

    /// Is erased with the passage that has this key, to say that it was only reclaimed, and may be written again.
    pub fn reclaimed(user: &UserId, key: &str) -> Self {
        Self::new(user, b'w', key.as_bytes())
    }

    /// Finds the latest extraction from one revision.
    pub fn extraction(user: &UserId, source: Seq) -> Self {
        Self::new(user, b'x', &source.0.to_be_bytes())
    }

    /// Finds the latest statement with this key.
    pub fn statement(user: &UserId, key: &str) -> Self {
        Self::new(user, b's', key.as_bytes())
    }

    /// Finds a statement, alias, pin, note or kept extraction that has come from another store.
    pub fn arrived(user: &UserId, id: EventId) -> Self {
        Self::new(user, b'a', id.to_string().as_bytes())
    }

    /// Is erased with a session, so that its later turns are known to be unwanted too.
    pub fn session(user: &UserId, session: &str) -> Self {
        Self::new(user, b'c', session.as_bytes())
    }

    /// Is erased when a forced import brings a session back. The later of the two erasures counts.
    pub fn revived_session(user: &UserId, session: &str) -> Self {
        Self::new(user, b'v', session.as_bytes())
    }

    /// Finds the latest note on a project that has this mark.
    pub fn mark(user: &UserId, mark: &Mark) -> Self {
        Self::new(user, b'm', mark.0.as_bytes())
    }

    /// Finds the latest note on any of a user's projects.
    pub fn project_notes(user: &UserId) -> Self {
        Self::new(user, b'm', &[])
    }

    /// Finds a user's latest revision that has an expiry. Most have none, and then nothing need be looked for.
    pub fn expiring(user: &UserId) -> Self {
        Self::new(user, b'd', &[])
    }

    /// The same among all users.
    pub fn any_expiring() -> Self {
        Self(b"\0d".to_vec())
    }

    /// Finds the latest tombstone. A scrub leaves none.
    pub fn tombstone() -> Self {
        Self(b"\0t".to_vec())
    }

    /// Finds the latest event that holds erased keys, and so their salt.
    pub fn salt() -> Self {
        Self(b"\0s".to_vec())
    }

    /// Finds the event that last erased the key with this [`hash`](Self::hash).
    pub fn erased(hash: &str) -> Self {
        Self([b"\0e", hash.as_bytes()].concat())
    }

    /// Finds the latest event with a notice.
    pub fn notice() -> Self {
        Self::erased("notice")
    }

    /// Finds the latest whose notice, for the user whose name has the hash `owner`, has this name.
    pub fn noticed(owner: &str, name: &ItemName) -> Self {
        Self::erased(&format!("{owner}{}", name.0))
    }

    /// What stands for this key once it is erased. The recipe is part of the store's format.
    pub fn hash(&self, salt: &str) -> String {
        blake3::keyed_hash(blake3::hash(salt.as_bytes()).as_bytes(), &self.0).to_hex()[..32].to_owned()
    }

    pub fn all_of(Event { id, arrival, change, .. }: &Event) -> Vec<Self> {
        let is_single = match change {
            Change::Episode(_) | Change::Withdrawal(_) => false,
            Change::Extraction(it) => it.is_kept,
            _ => true,
        };
        let mut keys = Self::of_change(change);
        keys.extend(id.filter(|_| is_single && arrival.is_some()).map(|id| Self::arrived(change.user(), id)));
        keys
    }

    fn of_change(change: &Change) -> Vec<Self> {
        let user = change.user();
        match change {
            Change::Episode(Revision { episode, source, descent, .. }) => {
                let ids = descent.former_ids.iter().chain([&episode.id]).map(|&id| Self::id(user, id));
                let own = ids.chain([Self::episode(user, &episode.key)]);
                let of_row = Self::row(episode).into_iter().chain(Self::place(episode, source.as_deref()));
                let of_expiry = episode.expires.into_iter().flat_map(|_| [Self::expiring(user), Self::any_expiring()]);
                own.chain(of_row).chain(of_expiry).collect()
            }
            Change::Withdrawal(gone) => vec![Self::episode(user, &gone.key), Self::id(user, gone.episode)],
            Change::Extraction(extraction) => vec![Self::extraction(user, extraction.source)],
            Change::Statement(statement) => statement.key.iter().map(|key| Self::statement(user, key)).collect(),
            Change::Alias(_) | Change::Pin(_) => Vec::new(),
            Change::Project(note) => {
                note.marks.iter().map(|mark| Self::mark(user, mark)).chain([Self::project_notes(user)]).collect()
            }
            Change::Tombstone(tombstone) => {
                let ids = tombstone.episodes.iter().map(|&(id, _)| Self::id(user, id));
                ids.chain([Self::tombstone()]).chain(Self::all_erased(&tombstone.keys)).collect()
            }
            Change::Erasure(erasure) => Self::all_erased(&erasure.keys).collect(),
        }
    }

    fn all_erased(keys: &ErasedKeys) -> impl Iterator<Item = Self> {
        let of_notice = keys.notice.iter().flat_map(|notice| {
            let names = BTreeSet::from_iter(notice.names.values().flatten());
            names.into_iter().map(|name| Self::noticed(&notice.owner, name)).chain([Self::notice()])
        });
        keys.hashes.iter().map(|hash| Self::erased(hash)).chain(of_notice).chain([Self::salt()])
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// What an archive files it under, which holds no name. One user's are near one another. This is part of the format.
    pub fn filed(&self, store: &[u8; 16]) -> u128 {
        let hash = |bytes: &[u8]| {
            let hash = blake3::Hasher::new().update(store).update(bytes).finalize();
            u128::from_le_bytes(hash.as_bytes().as_chunks().0[0])
        };
        hash(self.0.split(|&byte| byte == 0).next().unwrap_or_default()) << 112 | hash(&self.0) >> 16
    }

    /// Only the last of the `parts` may hold a NUL.
    fn hashed<const N: usize>(user: &UserId, kind: u8, parts: [&str; N]) -> Self {
        Self::new(user, kind, &blake3::hash(parts.join("\0").as_bytes()).as_bytes()[..16])
    }

    /// A user's name holds no NUL, so the parts cannot run into each other.
    fn new(user: &UserId, kind: u8, name: &[u8]) -> Self {
        Self([user.as_str().as_bytes(), &[0, kind], name].concat())
    }
}

/// A sentence without the punctuation, markup and spacing that a formatter may change.
pub(crate) fn bare_words(sentence: &str) -> String {
    Vec::from_iter(sentence.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())).join(" ")
}
