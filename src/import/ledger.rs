//! What earlier imports have read, so that an unchanged file costs nothing and a grown one only its new lines.
//!
//! The ledger is a cache: one small file for each user and source, holding nothing that was said. An entry is written
//! after the episodes that it vouches for, and counts only while the log holds the position in it. So it is never
//! ahead of the log, and losing it, or racing for it, costs only a second reading.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::format::Thread;
use super::json::LineOffset;
use super::report::{Skip, Tally};
use super::{Format, ImportOptions};
use crate::disk;
use crate::error::{IoContext, Result};
use crate::log::{Position, View};

pub(super) const FOLDER: &str = "imports";
/// Raised whenever a reader would make something else of the same file.
const VERSION: &str = "4";
/// How much of each end of a transcript's known part is compared before reading goes on.
const PROOF_BYTES: u64 = 4 << 20;
/// File times are coarser than the clock, so a file this fresh could change again and keep its stamp.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// What is known of one file.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// The file's [`stamp`] before it was read.
    pub stamp: Option<Fingerprint>,
    pub tally: Tally,
    /// How many of the tally's episodes were not written, because they had been forgotten.
    pub forgotten: u64,
    pub is_document: bool,
    pub resume: Option<Resume>,
}

/// Where to go on in a transcript that has grown.
#[derive(Serialize, Deserialize)]
pub(super) struct Resume {
    pub point: ResumePoint,
    /// The [`proof`] of all before the mark.
    pub proof: Fingerprint,
}

/// A place in a transcript, and all that is needed to go on from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ResumePoint {
    pub place: LineOffset,
    pub format: Format,
    pub thread: Thread,
    /// What came before the place.
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    options: Fingerprint,
    format: Option<Format>,
    position: Position,
    entry: Entry,
}

pub(super) struct Ledger {
    folder: PathBuf,
    user: Fingerprint,
    options: Fingerprint,
    format: Option<Format>,
}

impl Ledger {
    pub fn new(store: &Path, options: &ImportOptions) -> Self {
        let choices = [options.wing.as_deref(), options.room.as_deref()];
        Self {
            folder: store.join(FOLDER),
            user: Fingerprint::of([options.user.as_str()]),
            options: Fingerprint::of([VERSION]).then(choices.map(Option::unwrap_or_default)),
            format: options.format,
        }
    }

    pub fn get(&self, source: &Path, log: &dyn View) -> Result<Option<Entry>> {
        let Some(bytes) = disk::read_if_present(&self.path_of(source))? else { return Ok(None) };
        let stored = bytes.split_first_chunk().filter(|(sum, json)| u32::from_le_bytes(**sum) == crc32fast::hash(json));
        match stored.map(|(_, json)| serde_json::from_slice::<Stored>(json)) {
            Some(Ok(it)) => Ok((self.is_read_alike(&it) && log.holds(&it.position)?).then_some(it.entry)),
            _ => {
                tracing::debug!(
                    "the record of importing {} is unreadable, so the file is read again",
                    source.display()
                );
                Ok(None)
            }
        }
    }

    /// Needs neither a sync nor a rename: an entry that a crash or another writer tears fails its checksum.
    pub fn put(&self, source: &Path, entry: Entry, position: Position) -> Result<()> {
        // A document is wanted again as soon as capture is on.
        if entry.is_document && entry.tally == Tally::of(Skip::Private) {
            return Ok(());
        }
        let path = self.path_of(source);
        let file = disk::open_or_create(&path)?;
        let write = move || {
            let json = serde_json::to_vec(&Stored { options: self.options, format: self.format, position, entry })?;
            let bytes = [&crc32fast::hash(&json).to_le_bytes()[..], &json].concat();
            (&file).write_all(&bytes).and_then(|()| file.set_len(bytes.len() as u64))
        };
        write().at("write", &path)
    }

    /// One tool's transcript is read the same whether or not its format is named, so hooks and imports share entries.
    fn is_read_alike(&self, stored: &Stored) -> bool {
        let found = stored.entry.resume.as_ref().map(|it| it.point.format).filter(|format| !format.is_generic());
        stored.options == self.options && stored.format.or(found) == self.format.or(found)
    }

    fn path_of(&self, source: &Path) -> PathBuf {
        self.folder.join(self.user.then([source.as_os_str().as_encoded_bytes()]).to_string())
    }
}

/// Drops every entry, since their hashes are derived from text.
pub(crate) fn clear_ledger(store: &Path) -> Result<()> {
    let folder = store.join(FOLDER);
    // An entry is known by its name and, unless a crash left it empty, by how it begins after its checksum.
    disk::remove_ours(&folder, |name| {
        let mut start = Vec::new();
        name.len() == 32
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
            && File::open(folder.join(name)).and_then(|file| file.take(15).read_to_end(&mut start)).is_ok()
            && (start.is_empty() || start.ends_with(br#"{"options":"#))
    })
}

/// A value that changes whenever the file does, unless the file is too fresh to have one.
pub(super) fn stamp(file: &Metadata) -> Option<Fingerprint> {
    let modified = file.modified().ok().filter(|time| !time.elapsed().is_ok_and(|age| age < SETTLING_TIME))?;
    let stamp = Fingerprint::of([format!("{} {modified:?}", file.len())]);
    // A copy can be given its original's time, but not its time of change.
    #[cfg(unix)]
    let stamp = {
        use std::os::unix::fs::MetadataExt;
        stamp.then([file.ctime(), file.ctime_nsec()].map(i64::to_le_bytes))
    };
    Some(stamp)
}

/// A hash of a file's first `length` bytes: all of them up to 8 MiB, and beyond that both ends, so that its cost is
/// bounded. An edit between the ends still shows unless it keeps the length.
pub(super) fn proof(mut file: &File, length: u64) -> io::Result<Fingerprint> {
    let mut hasher = blake3::Hasher::new();
    let head = length.min(PROOF_BYTES);
    for (start, end) in [(0, head), (length.saturating_sub(PROOF_BYTES).max(head), length)] {
        file.seek(SeekFrom::Start(start))?;
        hasher.update_reader(file.take(end - start))?;
    }
    Ok(Fingerprint::of([hasher.finalize().as_bytes()]))
}
