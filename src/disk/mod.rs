//! The few things that a store asks of the file system. What is made here is private to its owner: on Windows,
//! by the rights that it inherits from the store's folder.

#![cfg_attr(windows, allow(unused_mut, unused_variables, reason = "modes, owners and links are Unix's"))]

#[cfg(any(windows, test))]
mod in_use;

#[cfg(unix)]
use std::fs::rename as move_over;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
#[cfg(windows)]
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{IoContext, Result};
#[cfg(windows)]
use in_use::rename as move_over;

/// The extension of the copy that [`unshare`] makes, and that a kill may leave.
pub(crate) const UNSHARED: &str = "unshared";
/// `FILE_FLAG_BACKUP_SEMANTICS`.
#[cfg(windows)]
const OPENS_FOLDERS: u32 = 0x0200_0000;

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at("create", path)
}

/// Makes a folder in `parent` that is removed when it is dropped, unless it has been renamed.
pub(crate) fn temporary_folder(parent: &Path, prefix: &str) -> Result<tempfile::TempDir> {
    create_folder(parent)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent).at("write in", parent)
}

/// Opens a file for reading and writing, creating it and its folder if need be.
pub(crate) fn open_or_create(path: &Path) -> Result<File> {
    create_folder(parent(path))?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path).at("open", path)
}

/// Makes the files that another library has put in a folder as private as those made here.
pub(crate) fn make_private(folder: &Path) -> Result<()> {
    #[cfg(unix)]
    for entry in fs::read_dir(folder).at("list", folder)? {
        let path = entry.at("list", folder)?.path();
        if_present(fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600)))
            .at("protect", &path)?;
    }
    Ok(())
}

/// Whether a file is there, and has another owner than one that this process made beside it would.
pub(crate) fn belongs_to_another(path: &Path) -> Result<bool> {
    #[cfg(unix)]
    if let Some(file) = if_present(fs::metadata(path)).at("read", path)? {
        let ours = tempfile::tempfile_in(parent(path)).and_then(|file| file.metadata()).at("write in", parent(path))?;
        return Ok(ours.uid() != file.uid());
    }
    Ok(false)
}

/// Puts a copy in the place of an open `file` if it has other hard links, as after `cp -al`, so that writing at `path`
/// changes none of them. Says whether it did. The caller keeps other writers out.
pub(crate) fn unshare(file: &File, path: &Path) -> Result<bool> {
    #[cfg(unix)]
    if file.metadata().at("read", path)?.nlink() > 1 {
        let path = resolve(path).at("find", path)?;
        let copy = path.with_extension(UNSHARED);
        remove(&copy)?;
        fs::copy(&path, &copy).and_then(|_| File::open(&copy)?.sync_all()).at("write", &copy)?;
        return rename(&copy, &path).map(|()| true);
    }
    Ok(false)
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(fs::read(path)).at("read", path)
}

/// Gives `path` these contents, durably. A reader or a crash sees the old contents or the new.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let folder = parent(path);
    create_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder).at("write in", folder)?;
    file.write_all(contents).and_then(|()| file.as_file().sync_all()).at("write", path)?;
    let staged = file.into_temp_path().keep().map_err(|failure| failure.error).at("write", path)?;
    move_over(&staged, path).inspect_err(|_| drop(fs::remove_file(&staged))).at("replace", path)?;
    sync_folder(folder)
}

/// Renames a file or folder, durably. On Windows it takes several steps, if a file in the folder is open or the file
/// that is replaced is mapped.
pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    move_over(from, to).at("rename", from)?;
    sync_folder(parent(to))
}

/// Removes a file or a whole folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    #[cfg(unix)]
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    #[cfg(windows)]
    let removed = in_use::remove(path);
    if_present(removed).map(drop).at("remove", path)
}

/// The names in a folder, sorted. One that is not there has none.
pub(crate) fn names(folder: &Path) -> Result<Vec<String>> {
    let entries = if_present(fs::read_dir(folder)).at("list", folder)?.into_iter().flatten();
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>().at("list", folder)?;
    #[cfg(windows)]
    names.retain(|name| !in_use::sweep(folder, name));
    names.sort_unstable();
    Ok(names)
}

/// Deletes what a crash on Windows has left of the files that were removed from a folder. Listing it does so too.
pub(crate) fn sweep(folder: &Path) -> Result<()> {
    if cfg!(windows) { names(folder).map(drop) } else { Ok(()) }
}

/// Removes the entries of a folder that `is_ours` knows by name. Any folder of a store may hold its user's files too.
pub(crate) fn remove_ours(folder: &Path, is_ours: impl Fn(&str) -> bool) -> Result<()> {
    names(folder)?.iter().filter(|name| is_ours(name)).try_for_each(|name| remove(&folder.join(name)))
}

/// Makes the names in a folder durable.
#[cfg(unix)]
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).at("sync", folder)
}

/// Makes the names in a folder durable. NTFS can; the file systems that refuse have no other way.
#[cfg(windows)]
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    File::options().write(true).custom_flags(OPENS_FOLDERS).open(folder).and_then(|it| it.sync_all()).ok();
    Ok(())
}

/// The bytes in a file, or in all the files under a folder. What vanishes meanwhile counts for nothing.
pub(crate) fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An absolute path without links. Unlike std's, it begins with `\\?\` on Windows only where it must, so it can be
/// shown, and compared with the paths that other programs record.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// The same, as far as the path still exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    let resolved = |known: &Path| Some(resolve(known).ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// When a folder was made, and its inode: what it keeps when it moves within its disk. Inodes are used again, so one
/// alone will not do.
pub(crate) fn identity(folder: &Path) -> Option<(SystemTime, Option<u64>)> {
    let (FileId { created, inode }, _) = FileId::at(folder).ok()?;
    Some((created?, Some(inode)))
}

/// Tells a file from one that has been renamed into its place, for as long as the first is open or mapped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FileId {
    /// Windows hands it on to the next file of the same name.
    pub created: Option<SystemTime>,
    pub inode: u64,
}

#[cfg(unix)]
impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(|it| Self::in_metadata(&it))
    }

    /// That of the file or folder at `path`, with its length.
    pub fn at(path: &Path) -> io::Result<(Self, u64)> {
        path.metadata().map(|it| (Self::in_metadata(&it), it.len()))
    }

    fn in_metadata(file: &fs::Metadata) -> Self {
        Self { created: file.created().ok(), inode: file.ino() }
    }
}

#[cfg(windows)]
impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self { created: file.metadata()?.created().ok(), inode: winapi_util::file::information(file)?.file_index() })
    }

    /// That of the file or folder at `path`, with its length.
    pub fn at(path: &Path) -> io::Result<(Self, u64)> {
        let file = File::options().access_mode(0).custom_flags(OPENS_FOLDERS).open(path)?;
        Ok((Self::of(&file)?, file.metadata()?.len()))
    }
}
