//! Snapshots on a file system. A draft is a hidden folder beside its target, and is published by a rename.

use std::fs::File;
use std::path::{self, PathBuf};
use std::{fmt, io};

use tempfile::TempDir;

use super::{Draft, FILES, FilePatch, Location, occupied};
use crate::disk;
use crate::error::{IoContext, Result};

pub(super) const DRAFT_INFIX: &str = ".partial-";
const STAGED_FILE: &str = ".annals-staged";

pub(in crate::snapshot) struct Folder(pub PathBuf);

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Location for Folder {
    fn join(&self, name: &str) -> Box<dyn Location> {
        Box::new(Self(self.0.join(name)))
    }

    fn names(&self) -> Result<Vec<String>> {
        if self.0.is_file() { Ok(Vec::new()) } else { disk::names(&self.0) }
    }

    fn open(&self, name: &str) -> Result<Option<File>> {
        let path = self.0.join(name);
        if self.0.is_file() { Ok(None) } else { disk::if_present(File::open(&path)).at("open", &path) }
    }

    fn draft(&self) -> Result<Box<dyn Draft>> {
        if self.0.is_file() || !self.names()?.is_empty() {
            return Err(occupied(self));
        }
        let target = disk::if_present(disk::resolve(&self.0)).transpose().unwrap_or_else(|| path::absolute(&self.0));
        let target = target.at("find", &self.0)?;
        let (parent, name) = (target.parent().unwrap_or(&target), target.file_name().unwrap_or_default());
        let folder = disk::temporary_folder(parent, &format!(".{}{DRAFT_INFIX}", name.display()))?;
        Ok(Box::new(Staging { folder, files: Vec::new(), target }))
    }

    fn replace(&self, name: &str, mut contents: File) -> Result<()> {
        let staged = self.0.join(STAGED_FILE);
        disk::remove(&staged)?;
        let mut file = disk::open_or_create(&staged)?;
        io::copy(&mut contents, &mut file).and_then(|_| file.sync_all()).at("write", &staged)?;
        disk::rename(&staged, &self.0.join(name))
    }

    fn patch(&self, name: &str, patch: &FilePatch) -> Result<()> {
        let (path, Some(file)) = (self.0.join(name), self.open(name)?) else { return Ok(()) };
        disk::unshare(&file, &path)?;
        patch.apply(&disk::open_or_create(&path)?).at("write", &path)
    }

    fn remove(&self) -> Result<()> {
        if !self.0.is_dir() {
            return Ok(());
        }
        FILES.iter().chain([&STAGED_FILE]).try_for_each(|name| disk::remove(&self.0.join(name)))?;
        FILES.iter().try_for_each(|name| disk::remove(&self.0.join(name).with_extension(disk::UNSHARED)))?;
        if self.names()?.is_empty() { disk::remove(&self.0) } else { Ok(()) }
    }
}

struct Staging {
    folder: TempDir,
    files: Vec<PathBuf>,
    target: PathBuf,
}

impl Draft for Staging {
    fn create(&mut self, name: &str) -> Result<File> {
        let path = self.folder.path().join(name);
        disk::open_or_create(&path).inspect(|_| self.files.push(path.clone()))
    }

    fn publish(self: Box<Self>) -> Result<()> {
        for path in &self.files {
            File::options().write(true).open(path).and_then(|file| file.sync_all()).at("write", path)?;
        }
        disk::sync_folder(self.folder.path())?;
        disk::rename(self.folder.path(), &self.target)
    }
}
