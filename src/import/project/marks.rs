//! What the log knows projects and sessions by. The recipes are part of the store's format.

use std::path::Path;
use std::time::UNIX_EPOCH;

use annals_schemas::{Mark, name};

use crate::disk;

/// A remote's host and path. Hosts ignore the letter case of both.
pub(super) fn remote(address: &str) -> Mark {
    of("remote", address.to_lowercase())
}

/// What the file system calls a folder, with the `name` that it must keep too.
pub(super) fn disk(folder: &Path, name: &str) -> Option<Mark> {
    let (created, inode) = disk::identity(folder)?;
    let created = created.duration_since(UNIX_EPOCH).ok()?.as_nanos();
    Some(of("disk", format!("{created} {} {name}", inode.unwrap_or_default())))
}

/// A working copy, while it has this remote.
pub(super) fn copy(disk: &Mark, remote: &Mark) -> Mark {
    of("copy", format!("{} {}", disk.0, remote.0))
}

/// A remote that a working copy was seen to have.
pub(super) fn cloned(remote: &Mark) -> Mark {
    of("cloned", &remote.0)
}

/// One that a second was seen to have too.
pub(super) fn cloned_again(remote: &Mark) -> Mark {
    of("cloned again", &remote.0)
}

/// Whatever was at `path` before the working copy `disk`.
pub(super) fn before(disk: &Mark, path: &Path) -> Mark {
    of("before", [disk.0.as_bytes(), path.as_os_str().as_encoded_bytes()].concat())
}

pub(super) fn folder(path: &Path) -> Mark {
    of("folder", path.as_os_str().as_encoded_bytes())
}

/// A folder that was seen to be the top of a working tree.
pub(super) fn top(path: &Path) -> Mark {
    of("top", path.as_os_str().as_encoded_bytes())
}

/// A folder whose remote was seen or recorded.
pub(super) fn attested(path: &Path) -> Mark {
    of("attested", path.as_os_str().as_encoded_bytes())
}

pub(super) fn wing(wing: &str) -> Mark {
    of("wing", name::normal(wing))
}

pub(super) fn carried_over() -> Mark {
    of("carried over", "")
}

/// The pauses of whatever has the mark `scope`.
pub(super) fn pauses(scope: &Mark) -> Mark {
    of("pauses", &scope.0)
}

/// The pauses that a working copy has from the folders that it was seen in.
pub(super) fn carried_pauses(disk: &Mark) -> Mark {
    of("carried pauses", &disk.0)
}

/// The pauses that a file in this folder called for.
pub(super) fn shared_pauses(path: &Path) -> Mark {
    of("shared pauses", path.as_os_str().as_encoded_bytes())
}

pub(super) fn session_pauses(session: &str) -> Mark {
    of("session pauses", session)
}

fn of(kind: &str, value: impl AsRef<[u8]>) -> Mark {
    Mark(blake3::hash(&[kind.as_bytes(), b"\0", value.as_ref()].concat()).to_hex()[..32].to_owned())
}
