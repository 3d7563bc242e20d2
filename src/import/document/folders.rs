//! Knows an imported folder again after it is moved or renamed, by what the file system calls it.
//!
//! Content cannot tell a moved project from another of the same template. The notes are hashes, kept beside the
//! ledger; forgetting spares them, since they are what finds its traces under a folder's former name.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Result;
use crate::import::fingerprint::Fingerprint;
use crate::import::ledger;
use crate::store::traces::project_of;

pub(super) struct Folders(PathBuf);

impl Folders {
    pub fn of(store: &Path) -> Self {
        Self(store.join(ledger::FOLDER))
    }

    /// Notes that `folder` was imported at this path, and under this name.
    pub fn note(&self, folder: &Path) -> Result<()> {
        let Some(identity) = identity(folder) else { return Ok(()) };
        add_line(&self.names_file(identity), &read(&self.names_file(identity))?, &project_of(folder))?;
        if self.was_at(folder, folder)? { Ok(()) } else { add_line(&self.path_file(folder), "", &identity.to_string()) }
    }

    /// Whether `folder` is the very one that was last imported at the path `old`.
    pub fn was_at(&self, folder: &Path, old: &Path) -> Result<bool> {
        let noted = read(&self.path_file(old))?;
        Ok(identity(folder).is_some_and(|identity| noted.trim() == identity.to_string()))
    }

    /// Every name that `folder` was imported under, as [`project_of`] gives it.
    pub fn projects(&self, folder: &Path) -> Result<Vec<String>> {
        let noted = identity(folder).map(|identity| read(&self.names_file(identity))).transpose()?;
        Ok(noted.iter().flat_map(|names| names.lines()).map(str::to_owned).collect())
    }

    fn names_file(&self, identity: Fingerprint) -> PathBuf {
        self.0.join(format!("{identity}.names"))
    }

    fn path_file(&self, path: &Path) -> PathBuf {
        self.0.join(format!("{}.folder", Fingerprint::of([path.as_os_str().as_encoded_bytes()])))
    }
}

fn read(file: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&disk::read_if_present(file)?.unwrap_or_default()).into_owned())
}

/// Writes `lines` and `line` to `file`, unless it is among them.
fn add_line(file: &Path, lines: &str, line: &str) -> Result<()> {
    if lines.contains(line) {
        return Ok(());
    }
    disk::create_folder(disk::parent(file))?;
    disk::replace(file, format!("{lines}{line}\n").as_bytes())
}

fn identity(folder: &Path) -> Option<Fingerprint> {
    let (created, inode) = disk::identity(folder)?;
    Some(inode.iter().fold(Fingerprint::of([format!("{created:?}")]), |it, inode| it.then([inode.to_le_bytes()])))
}
