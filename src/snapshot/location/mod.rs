//! Where snapshots are kept.

mod contract;
mod file_patch;
mod folder;
#[cfg(feature = "s3")]
mod s3;

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use contract::occupied;
pub(super) use contract::{Draft, FILES, Location, MANIFEST};
pub(super) use file_patch::FilePatch;
pub(super) use folder::Folder;

/// The snapshot that an entry of this name is a draft of, if it is one.
pub(super) fn drafted(name: &str) -> Option<&str> {
    Some(name.strip_prefix('.')?.rsplit_once(folder::DRAFT_INFIX)?.0)
}

/// The place that an `s3://` URL or a path names. A relative path starts at `origin`.
pub(super) fn named(name: &Path, origin: &Path) -> Result<Box<dyn Location>> {
    // A URL is never repeated in an error until it is known to hold no password.
    match name.to_str().and_then(|name| name.split_once("://")) {
        None => Ok(Box::new(Folder(origin.join(name)))),
        #[cfg(feature = "s3")]
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("s3") => Ok(Box::new(crate::s3::Prefix::connect(path)?)),
        Some((scheme, _)) => {
            let s3 = if cfg!(feature = "s3") { "" } else { " in a build with the `s3` feature" };
            Err(Error::new(ErrorKind::Invalid, format!("snapshots cannot be kept at a URL that begins {scheme}://"))
                .with_hint(format!("name a folder, or s3://BUCKET/PATH{s3}")))
        }
    }
}
