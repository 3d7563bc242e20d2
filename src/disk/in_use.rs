//! Replacing, moving and removing files that are in use, by the means that Windows allows.
//!
//! Windows neither deletes nor replaces a file that any process has mapped, and renames no folder in which a file is
//! open. But it renames such a file, and deletes it once its last user lets go. So a file in the way is first set aside
//! under a name of no meaning. Those who have it go on reading it, as they do on Unix.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use crate::waiting::wait_for;

/// How the name of a file that has been set aside begins.
const ASIDE: &str = ".annals-deleted-";
/// `ERROR_SHARING_VIOLATION`: another program has the file to itself, as a virus scanner does for a moment.
const IS_HELD: i32 = 32;
const HELD_FOR: Duration = Duration::from_secs(5);

/// It is one step if the system allows, as NTFS does for any file whose target is not mapped.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(from, || match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied && from.is_dir() => move_entries(from, to),
        Err(error) if error.kind() == ErrorKind::PermissionDenied && to.is_file() => displace(from, to),
        renamed => renamed,
    })
}

/// Removes a file or a whole folder. Its name is free at once.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    remove_into(path, path.parent().unwrap_or(path))
}

/// Deletes an entry of `folder` if it is one that was set aside, which a crash may leave, and says whether it was.
pub(super) fn sweep(folder: &Path, name: &str) -> bool {
    let is_aside = name.starts_with(ASIDE);
    if is_aside {
        delete_when_closed(&folder.join(name)).ok();
    }
    is_aside
}

/// For a moment there is no file at `to`.
fn displace(from: &Path, to: &Path) -> io::Result<()> {
    let aside = to.with_file_name(aside_name());
    fs::rename(to, &aside)?;
    fs::rename(from, to).or_else(|error| fs::rename(&aside, to).and(Err(error)))?;
    discard(&aside)
}

/// If it can no longer be opened, another process has swept it.
fn discard(aside: &Path) -> io::Result<()> {
    patiently(aside, || match delete_when_closed(aside) {
        Err(error) if error.raw_os_error() != Some(IS_HELD) && fs::File::open(aside).is_err() => Ok(()),
        deleted => deleted,
    })
}

/// They go in the order of their names. So what vouches for the others goes last: tantivy's `meta.json`, and a
/// snapshot's `manifest.json`.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    if !entries(to)?.is_empty() {
        return Err(ErrorKind::DirectoryNotEmpty.into());
    }
    entries(from)?.iter().try_for_each(|name| rename(&from.join(name), &to.join(name)))?;
    remove_emptied(from)
}

/// What is in use waits in `bin`, so that it keeps no folder under `path` from being removed.
fn remove_into(path: &Path, bin: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        let aside = bin.join(aside_name());
        return patiently(path, || fs::rename(path, &aside)).and_then(|()| discard(&aside));
    }
    for name in entries(path)? {
        remove_into(&path.join(name), bin).or_else(|error| ignore(error, ErrorKind::NotFound))?;
    }
    remove_emptied(path)
}

/// A folder in which a file still waits to be deleted stays, and counts as empty.
fn remove_emptied(folder: &Path) -> io::Result<()> {
    fs::remove_dir(folder).or_else(|error| ignore(error, ErrorKind::DirectoryNotEmpty))
}

fn entries(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !sweep(folder, &name.to_string_lossy()));
    names.sort_unstable();
    Ok(names)
}

fn aside_name() -> String {
    format!("{ASIDE}{}", uuid::Uuid::new_v4().simple())
}

/// Has the system delete a file once nobody has it open.
#[cfg(windows)]
fn delete_when_closed(path: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE: u32 = 0x0001_0000;
    const DELETE_ON_CLOSE: u32 = 0x0400_0000;
    /// `OPEN_REPARSE_POINT` and `BACKUP_SEMANTICS`: a link is opened itself, even one to a folder.
    const LINK_ITSELF: u32 = 0x0020_0000 | 0x0200_0000;
    fs::File::options().access_mode(DELETE).custom_flags(DELETE_ON_CLOSE | LINK_ITSELF).open(path).map(drop)
}

#[cfg(not(windows))]
fn delete_when_closed(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

fn patiently(path: &Path, mut change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let attempt = || match change() {
        Err(error) if error.raw_os_error() == Some(IS_HELD) => Ok(false),
        changed => changed.map(|()| true),
    };
    let is_done = wait_for(path.display(), attempt, |waited| waited > HELD_FOR)?;
    if is_done { Ok(()) } else { Err(io::Error::from_raw_os_error(IS_HELD)) }
}

fn ignore(error: io::Error, harmless: ErrorKind) -> io::Result<()> {
    if error.kind() == harmless { Ok(()) } else { Err(error) }
}

#[cfg(test)]
mod tests {
    use memmap2::Mmap;

    use super::*;

    /// Makes a file, and maps it.
    fn mapped(path: &Path, text: &str) -> Mmap {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        annals_infer::map_file(&fs::File::open(path).unwrap()).unwrap()
    }

    fn all_names(folder: &Path) -> Vec<OsString> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()).collect()
    }

    #[test]
    fn a_mapped_file_is_replaced_under_its_reader_and_leaves_nothing() {
        for replace in [rename, displace] {
            let folder = tempfile::tempdir().unwrap();
            let (path, staged) = (folder.path().join("file"), folder.path().join("staged"));
            let maps = [mapped(&path, "old"), mapped(&staged, "new")];
            replace(&staged, &path).unwrap();
            assert_eq!((&maps[0][..], &fs::read(&path).unwrap()[..]), (&b"old"[..], &b"new"[..]));
            drop(maps);
            assert_eq!(all_names(folder.path()), ["file"]);
        }
    }

    #[test]
    fn a_replacement_that_fails_leaves_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let _map = mapped(&path, "old");
        assert!(displace(&folder.path().join("missing"), &path).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
    }

    #[test]
    fn a_folder_of_mapped_files_is_swapped_out_and_removed() {
        for shift in [rename, move_entries] {
            let store = tempfile::tempdir().unwrap();
            let [live, staged, retired] = ["live", "staged", "retired"].map(|name| store.path().join(name));
            let maps = [mapped(&live.join("a"), "old"), mapped(&live.join("in/b"), "old")];
            drop(mapped(&staged.join("a"), "new"));
            assert!(shift(&staged, &live).is_err(), "two folders are never merged");

            shift(&live, &retired).and_then(|()| shift(&staged, &live)).unwrap();
            assert_eq!(fs::read(retired.join("in/b")).unwrap(), b"old");
            remove(&retired).unwrap();
            assert_eq!(entries(store.path()).unwrap(), ["live"]);
            assert_eq!((&maps[0][..], &fs::read(live.join("a")).unwrap()[..]), (&b"old"[..], &b"new"[..]));
            drop(maps);
            assert_eq!([all_names(store.path()), all_names(&live)], [["live"], ["a"]]);
        }
    }

    #[test]
    fn what_a_crash_left_aside_goes_when_its_folder_is_listed() {
        let folder = tempfile::tempdir().unwrap();
        ["kept".to_owned(), aside_name()].iter().for_each(|name| drop(mapped(&folder.path().join(name), "text")));
        assert_eq!(entries(folder.path()).unwrap(), ["kept"]);
        assert_eq!(all_names(folder.path()), ["kept"]);
    }
}
