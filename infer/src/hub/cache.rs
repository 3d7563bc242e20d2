//! One model's part of the Hugging Face cache.
//!
//! `refs/main` names a commit, `snapshots/COMMIT/FILE` links to `blobs/HASH`, and `.no_exist/COMMIT/FILE` records that
//! the commit has no such file. A blob gets its name only once its hash is checked, so a kill leaves at worst
//! `blobs/HASH.incomplete`, which the next download resumes under the same lock as the Python clients take.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::remote::{Remote, RemoteFile, is_commit};
use super::{Hub, WEIGHTS};
use crate::error::{ModelError, Result};

pub(super) struct Repository<'a> {
    hub: &'a Hub,
    id: &'a str,
    folder_name: String,
    /// The commit to use, whichever `refs/main` names.
    pin: Option<&'a str>,
    /// `None` when offline.
    remote: Option<Remote>,
}

impl<'a> Repository<'a> {
    pub(super) fn new(hub: &'a Hub, id: &'a str, pin: Option<&'a str>, remote: Option<Remote>) -> Result<Self> {
        let is_name = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if !id.splitn(2, '/').all(is_name) {
            return Err(ModelError::BadName { model: id.into() });
        }
        let mut repository =
            Self { hub, id, folder_name: format!("models--{}", id.replace('/', "--")), pin: None, remote };
        // Another revision that is already here is better than no model.
        let is_offered = |pin| {
            let look_up = |remote: &Remote| matches!(remote.look_up(id, pin, WEIGHTS), Ok(Some(_)));
            repository.remote.as_ref().is_some_and(look_up)
        };
        match pin {
            Some(pin) if !repository.has_weights(pin) && repository.is_cached() && !is_offered(pin) => {
                tracing::warn!("revision {pin} of {id} cannot be had now, so the one in the cache is used");
            }
            pin => repository.pin = pin,
        }
        Ok(repository)
    }

    /// Whether the model can be loaded without the hub.
    pub(super) fn is_cached(&self) -> bool {
        self.commit().is_ok_and(|commit| commit.is_some_and(|commit| self.has_weights(&commit)))
    }

    fn has_weights(&self, commit: &str) -> bool {
        self.root().join("snapshots").join(commit).join(WEIGHTS).is_file()
    }

    fn root(&self) -> PathBuf {
        self.hub.cache.join(&self.folder_name)
    }

    fn main_file(&self) -> PathBuf {
        self.root().join("refs").join("main")
    }

    /// The commit that files come from, unless the hub is yet to say.
    fn commit(&self) -> Result<Option<String>> {
        match self.pin.map_or_else(|| fs::read_to_string(self.main_file()), |pin| Ok(pin.to_owned())) {
            Ok(commit) => Ok(Some(commit.trim().to_owned()).filter(|commit| is_commit(commit))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(ModelError::io(self.id, &self.main_file(), cause)),
        }
    }

    /// The path of `file`, downloaded if need be, or `None` if the model has no such file.
    pub(super) fn fetch(&self, file: &str) -> Result<Option<PathBuf>> {
        let root = self.root();
        let snapshot = |commit: &str| root.join("snapshots").join(commit).join(file);
        let absence = |commit: &str| root.join(".no_exist").join(commit).join(file);
        let known = self.commit()?;
        match &known {
            Some(commit) if snapshot(commit).is_file() => return Ok(Some(snapshot(commit))),
            Some(commit) if absence(commit).is_file() => return Ok(None),
            _ => {}
        }

        let offline = || ModelError::Offline { model: self.id.into(), file: file.into() };
        let remote = self.remote.as_ref().ok_or_else(offline)?;
        let Some(found) = remote.look_up(self.id, known.as_deref().unwrap_or("main"), file)? else {
            // The record only saves a request, so a read-only cache works without it.
            if let Some(Err(error)) = known.map(|commit| self.create(&absence(&commit), |path| fs::write(path, ""))) {
                tracing::debug!(%error, "cannot record that a model lacks a file");
            }
            return Ok(None);
        };

        let lock = self.hub.cache.join(".locks").join(&self.folder_name).join(format!("{}.lock", found.hash));
        let _lock = self.create(&lock, |path| File::create(path).and_then(|lock| lock.lock().map(|()| lock)))?;
        let blob = root.join("blobs").join(&found.hash);
        if !blob.is_file() {
            self.download(&found, &blob)?;
        }
        let path = snapshot(&found.commit);
        if !path.is_file() {
            self.create(&path, |path| link(&blob, &root, path))?;
        }
        if known.is_none() {
            self.create(&self.main_file(), |path| fs::write(path, &found.commit))?;
        }
        Ok(Some(path))
    }

    fn download(&self, source: &RemoteFile, blob: &Path) -> Result<()> {
        let path = blob.with_extension("incomplete");
        // Not to append, since Windows would then refuse to shorten it.
        let open = |path: &Path| File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut file = self.create(&path, open)?;
        let local = |cause| ModelError::io(self.id, &path, cause);

        let kept = file.metadata().map_err(local)?.len();
        if kept < source.size {
            let (mut done, mut body) = source.read_from(kept)?;
            file.set_len(done).and_then(|()| file.seek(SeekFrom::Start(done))).map_err(local)?;
            let label = format!("{}/{}", self.id, source.file);
            let mut buffer = vec![0; 1 << 17];
            while done < source.size {
                (self.hub.on_download)(&label, done, source.size);
                let length = body.read(&mut buffer).map_err(|cause| source.failure(cause))?;
                if length == 0 {
                    return Err(source.failure(format!("it ended after {done} of {} bytes", source.size)));
                }
                file.write_all(&buffer[..length]).map_err(local)?;
                done += length as u64;
            }
            (self.hub.on_download)(&label, source.size, source.size);
        }

        file.rewind().map_err(local)?;
        if !source.matches(&file).map_err(local)? {
            fs::remove_file(&path).map_err(local)?;
            return Err(source.failure("its contents do not match their hash"));
        }
        file.sync_all().and_then(|()| fs::rename(&path, blob)).map_err(local)
    }

    /// Calls `make` on `path` once its folder exists.
    fn create<T>(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| make(path));
        made.map_err(|cause| ModelError::io(self.id, path, cause))
    }
}

/// Links `path` to `blob`, both below `root`, in a way that survives moving the cache.
#[cfg(unix)]
fn link(blob: &Path, root: &Path, path: &Path) -> io::Result<()> {
    let up = path.ancestors().skip(1).take_while(|&folder| folder != root).map(|_| Path::new(".."));
    std::os::unix::fs::symlink(up.collect::<PathBuf>().join(blob.strip_prefix(root).map_err(io::Error::other)?), path)
}

/// A symbolic link takes a privilege on Windows, and some of its file systems have no links at all.
#[cfg(not(unix))]
fn link(blob: &Path, _root: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(blob, path).or_else(|_| fs::rename(blob, path))
}
