//! The files that the program keeps or edits itself, outside the library.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Whether a file's contents must survive a power cut.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    Disposable,
}

/// A file's bytes, unless there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Gives a file new contents in one step. It keeps its permissions and any link to it; a new one is private.
pub fn replace(path: &Path, contents: &[u8], durability: Durability) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;

        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(contents)?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        if durability == Durability::Synced {
            file.as_file().sync_all()?;
        }
        // `persist` would fail on Windows while anyone has the old file open.
        let staged = file.into_temp_path().keep()?;
        fs::rename(&staged, path).inspect_err(|_| drop(fs::remove_file(&staged)))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
