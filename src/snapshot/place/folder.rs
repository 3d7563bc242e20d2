//! Snapshots on a file system. A draft is a hidden folder beside its target, and is published by a rename.

use std::fs::{self, File};
use std::path::{self, PathBuf};
use std::{fmt, io};

use tempfile::TempDir;

use super::{Draft, Place, occupied};
use crate::disk;
use crate::error::{IoContext, Result};
use crate::snapshot::manifest;

pub(in crate::snapshot) struct Folder(pub PathBuf);

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Place for Folder {
    fn join(&self, name: &str) -> Box<dyn Place> {
        Box::new(Self(self.0.join(name)))
    }

    fn names(&self) -> Result<Vec<String>> {
        let entries = disk::if_present(fs::read_dir(&self.0)).at("list", &self.0)?.into_iter().flatten();
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>().at("list", &self.0)?;
        names.sort_unstable();
        Ok(names)
    }

    fn open(&self, name: &str) -> Result<Option<File>> {
        let path = self.0.join(name);
        if self.0.is_file() { Ok(None) } else { disk::if_present(File::open(&path)).at("open", &path) }
    }

    fn draft(&self) -> Result<Box<dyn Draft>> {
        if self.0.is_file() || !self.names()?.is_empty() {
            return Err(occupied(self));
        }
        let target = disk::if_present(fs::canonicalize(&self.0)).transpose().unwrap_or_else(|| path::absolute(&self.0));
        let target = target.at("find", &self.0)?;
        let (parent, name) = (target.parent().unwrap_or(&target), target.file_name().unwrap_or_default());
        let folder = disk::temporary_folder(parent, &format!(".{}.partial-", name.display()))?;
        Ok(Box::new(Staging { folder, files: Vec::new(), target }))
    }

    fn remove(&self) -> Result<()> {
        if self.0.is_dir() && !self.0.is_symlink() {
            disk::remove(&self.0.join(manifest::FILE))?;
        }
        disk::remove(&self.0)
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
