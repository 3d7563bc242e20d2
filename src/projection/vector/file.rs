//! One user's vectors by one model, kept by content in a file of [frames](crate::frames), which hold whole entries.
//!
//! They are derived, but dear, so they outlive the projections: a rebuild finds them here.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::entry::for_each_entry;
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::frames::{Appender, Frames};
use crate::lock::{Lock, lock_path};
use crate::log::Owner;
use crate::projection::folders;

pub(crate) const FOLDER: &str = "embeddings";
/// What follows a model's digest in the name of its folder.
const BY_USER: &str = "-users";
/// A shorter file is quick to check whole and to compute again, so it gets no folder just to record its length.
const RECORDED_FROM: u64 = 256 << 10;
/// So many locks serve all users' files.
const LOCKS: u64 = 64;
const BATCH_ENTRIES: usize = 2048;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct EmbeddingFile {
    pub(super) path: PathBuf,
    /// How long the file was after its last write, kept apart so that a loss can be told from a backlog.
    length_file: PathBuf,
    lock: PathBuf,
    undivided: Option<Box<Self>>,
}

/// Some of a file's entries.
pub(crate) struct Entries {
    frames: Frames,
    spans: HashMap<Digest, Range<usize>>,
}

impl Entries {
    pub fn get(&self, content: Digest) -> Option<&[u8]> {
        self.frames.bytes().get(self.spans.get(&content)?.clone())
    }
}

impl EmbeddingFile {
    pub fn new(store: &Path, model: Digest, owner: Owner) -> Self {
        Self {
            path: store.join(FOLDER).join(format!("{model}{BY_USER}")).join(owner.to_string()),
            length_file: folders::checkpoints(store, owner).join(format!("embeddings-{model}")),
            lock: lock_path(store, &format!("embeddings-{}", owner.0 % LOCKS)),
            undivided: Some(Self::undivided(store, model).into()),
        }
    }

    /// That of format 1, which has every user's.
    pub fn undivided(store: &Path, model: Digest) -> Self {
        Self {
            path: store.join(FOLDER).join(model.to_string()),
            length_file: store.join(folders::CHECKPOINTS).join(format!("embeddings-{model}")),
            lock: lock_path(store, "embeddings"),
            undivided: None,
        }
    }

    /// The models that have an undivided file.
    pub fn undivided_models(store: &Path) -> Result<Vec<Digest>> {
        let is_ours = |name: &String| !store.join(FOLDER).join(name).is_dir();
        Ok(disk::names(&store.join(FOLDER))?.into_iter().filter(is_ours).filter_map(|it| digest_in(&it)).collect())
    }

    /// The models that have files for users.
    pub fn models(store: &Path) -> Result<Vec<Digest>> {
        Ok(disk::names(&store.join(FOLDER))?.iter().filter_map(|name| digest_in(name.strip_suffix(BY_USER)?)).collect())
    }

    /// The users who have one by this model.
    pub fn owners(store: &Path, model: Digest) -> Result<Vec<Owner>> {
        let names = disk::names(&store.join(FOLDER).join(format!("{model}{BY_USER}")))?;
        Ok(names.iter().filter_map(|name| digest_in(name)).map(|digest| Owner(digest.0)).collect())
    }

    /// Removes the folders of the models that no user has a file by.
    pub fn remove_empty_folders(store: &Path) -> Result<()> {
        let folders = Self::models(store)?.into_iter().map(|it| store.join(FOLDER).join(format!("{it}{BY_USER}")));
        folders.for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }

    /// The file to read: until the store's vectors are divided among its users, the one that they all share.
    pub(super) fn or_undivided(&self) -> &Self {
        self.undivided.as_deref().filter(|all| all.exists() && !self.exists()).unwrap_or(self)
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Adds [encoded](super::encode) entries durably, unless `still_wanted`, which is asked under the lock, says no.
    pub fn append(&self, payload: &[u8], still_wanted: impl FnOnce() -> Result<bool>) -> Result<()> {
        for_each_entry(payload, |_, _| ())?;
        let _lock = Lock::acquire_to_read(&self.lock)?;
        if !still_wanted()? {
            return Ok(());
        }
        self.check_length().or_else(report)?;
        // The recorded length spares a walk over every frame, unless a writer died or the file was tampered with.
        if self.recorded_length()? != self.length()? && !self.ends_with_a_frame()? {
            self.rewrite(self, |_| true)?;
        }
        let mut file = Appender::open(&self.path, self.length()? as usize)?;
        file.push(payload)?;
        file.finish()?;
        self.record_length()
    }

    /// Makes the file, with these entries, unless it is there.
    pub fn create<'a>(&self, entries: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let _lock = Lock::acquire(&self.lock)?;
        if self.exists() {
            return Ok(());
        }
        self.replace(|file| Vec::from_iter(entries).chunks(BATCH_ENTRIES).try_for_each(|it| file.push(&it.concat())))
    }

    /// Rewrites the file with only the entries that `keep` wants.
    pub fn retain_only(&self, keep: impl Fn(Digest) -> bool) -> Result<()> {
        let _lock = Lock::acquire(&self.lock)?;
        self.rewrite(self, keep)
    }

    pub fn remove(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.lock)?;
        self.remove_locked()
    }

    /// Replaces another store's file by what is intact in this one.
    pub fn copy_to(&self, other: &Self) -> Result<()> {
        let _lock = Lock::acquire(&other.lock)?;
        other.rewrite(self, |_| true)
    }

    /// Visits every intact entry with its content, a few thousand at a time.
    pub fn for_each_batch(&self, mut visit: impl FnMut(&[(Digest, Vec<u8>)]) -> Result<()>) -> Result<()> {
        let (frames, mut batch) = (Frames::map(&self.path)?, Vec::new());
        for payload in frames.from(0).flatten().filter_map(|frame| frames.payload(&frame).ok()) {
            for_each_entry(payload, |content, span| batch.push((content, payload[span].to_vec())))?;
            if batch.len() >= BATCH_ENTRIES {
                batch.chunks(BATCH_ENTRIES).try_for_each(&mut visit)?;
                batch.clear();
            }
        }
        visit(&batch)
    }

    /// The contents that have been embedded since the file had `length` bytes.
    pub fn contents_after(&self, length: u64) -> Result<HashSet<Digest>> {
        let (frames, mut contents) = (Frames::map(&self.path)?, HashSet::default());
        if (frames.bytes().len() as u64) < length {
            return Err(Error::damaged("the embeddings have shrunk"));
        }
        for frame in frames.from(length as usize) {
            for_each_entry(frames.payload(&frame?)?, |content, _| _ = contents.insert(content))?;
        }
        Ok(contents)
    }

    /// The entries that have been added since the file had `length` bytes; all that are intact, if it has been replaced.
    pub fn entries_after(&self, length: u64) -> Result<Entries> {
        let (frames, mut spans) = (Frames::map(&self.path)?, HashMap::default());
        let goes_on =
            length as usize == frames.bytes().len() || frames.from(length as usize).next().is_some_and(|it| it.is_ok());
        for frame in frames.from(if goes_on { length as usize } else { 0 }).flatten() {
            let Ok(payload) = frames.payload(&frame) else { continue };
            let start = frame.span.start;
            for_each_entry(payload, |content, span| _ = spans.insert(content, start + span.start..start + span.end))?;
        }
        Ok(Entries { frames, spans })
    }

    pub fn verify(&self) -> Result<()> {
        let frames = Frames::map(&self.path)?;
        frames.from(0).try_for_each(|frame| frames.payload(&frame?).map(drop))?;
        // It may only have been rewritten meanwhile.
        self.check_length().or_else(|_| Lock::acquire(&self.lock).and_then(|_lock| self.check_length()))
    }

    /// Makes the file sound again, if `error` is damage to it. What is lost returns to the backlog.
    pub(super) fn mend_after(&self, error: Error) -> Result<()> {
        report(error).and_then(|()| self.retain_only(|_| true))
    }

    pub fn length(&self) -> Result<u64> {
        Ok(disk::if_present(fs::metadata(&self.path)).at("read", &self.path)?.map_or(0, |file| file.len()))
    }

    fn check_length(&self) -> Result<()> {
        match (self.recorded_length()?, self.length()?) {
            (recorded, length) if length < recorded => {
                Err(Error::damaged(format!("it has {length} bytes, though {recorded} were written")))
            }
            _ => Ok(()),
        }
    }

    fn ends_with_a_frame(&self) -> Result<bool> {
        let frames = Frames::map(&self.path)?;
        Ok(frames.from(0).last().map_or(Ok(0), |last| last.map(|it| it.span.end)).ok() == Some(frames.bytes().len()))
    }

    /// Fills this file with what is intact and wanted in `source`.
    fn rewrite(&self, source: &Self, keep: impl Fn(Digest) -> bool) -> Result<()> {
        let frames = Frames::map(&source.path)?;
        self.replace(|copy| {
            for payload in frames.from(0).flatten().filter_map(|frame| frames.payload(&frame).ok()) {
                let mut kept = Vec::with_capacity(payload.len());
                for_each_entry(payload, |content, span| {
                    if keep(content) {
                        kept.extend(&payload[span]);
                    }
                })?;
                if !kept.is_empty() {
                    copy.push(&kept)?;
                }
            }
            Ok(())
        })
    }

    /// The file is a new one, so that those who have mapped the old can go on reading it. An empty one is removed.
    fn replace(&self, fill: impl FnOnce(&mut Appender) -> Result<()>) -> Result<()> {
        let staging = self.path.with_extension("new");
        [&staging, &self.path.with_extension(disk::UNSHARED)].into_iter().try_for_each(|path| disk::remove(path))?;
        let mut file = Appender::open(&staging, 0)?;
        fill(&mut file)?;
        file.finish()?;
        if disk::size(&staging) == 0 {
            return self.remove_locked();
        }
        // Or a kill before the new length is recorded would make the shorter file look like a loss.
        disk::remove(&self.length_file)?;
        disk::rename(&staging, &self.path)?;
        self.record_length()
    }

    fn remove_locked(&self) -> Result<()> {
        disk::remove(&self.length_file)?;
        ["new", disk::UNSHARED, ""].iter().try_for_each(|stage| disk::remove(&self.path.with_extension(stage)))
    }

    fn recorded_length(&self) -> Result<u64> {
        Ok(disk::read_if_present(&self.length_file)?
            .and_then(|bytes| bytes.try_into().ok())
            .map_or(0, u64::from_le_bytes))
    }

    fn record_length(&self) -> Result<()> {
        match self.length()? {
            ..RECORDED_FROM if !disk::parent(&self.length_file).exists() => Ok(()),
            length => disk::replace(&self.length_file, &length.to_le_bytes()),
        }
    }
}

/// The digest that names a file, or one that is being rewritten.
fn digest_in(name: &str) -> Option<Digest> {
    let (name, stage) = name.split_once('.').unwrap_or((name, "new"));
    Owner::parse(name).filter(|_| ["new", disk::UNSHARED].contains(&stage)).map(|it| Digest(it.0))
}

/// Tells of damage that is about to be mended, and passes on any other error.
fn report(error: Error) -> Result<()> {
    if error.kind() != ErrorKind::Damaged {
        return Err(error);
    }
    tracing::warn!("some stored embeddings will be computed again, because their file is damaged: {error}");
    Ok(())
}
