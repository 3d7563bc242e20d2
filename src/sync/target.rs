//! The folder or bucket that machines share.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};
#[cfg(feature = "s3")]
use crate::s3::Prefix;

pub(super) enum Target {
    Folder(PathBuf),
    #[cfg(feature = "s3")]
    Bucket(Prefix),
}

/// A file in a target.
#[derive(Clone)]
pub(super) struct Listed {
    pub name: String,
    /// Its size and date, which change when it does.
    pub stamp: String,
}

impl Target {
    /// The one that an `s3://` URL or a path names. It is displayed the same however it was spelled.
    pub fn named(name: &Path) -> Result<Self> {
        // A URL is never repeated in an error until it is known to hold no password.
        match name.to_str().and_then(|name| name.split_once("://")) {
            None => Ok(Self::Folder(disk::canonical(&path::absolute(name).at("find", name)?).components().collect())),
            #[cfg(feature = "s3")]
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("s3") => Prefix::connect(path).map(Self::Bucket),
            Some((scheme, _)) => {
                let s3 = if cfg!(feature = "s3") { "" } else { " in a build with the `s3` feature" };
                Err(Error::new(ErrorKind::Invalid, format!("a sync target cannot be at a URL that begins {scheme}://"))
                    .with_hint(format!("name a folder, or s3://BUCKET/PATH{s3}")))
            }
        }
    }

    /// Makes the folder, but none above it: those may be a disk that is not plugged in.
    pub fn create(&self) -> Result<()> {
        match self {
            Self::Folder(folder) if !folder.is_dir() => fs::create_dir(folder).at("create the sync target", folder),
            _ => Ok(()),
        }
    }

    /// Its files, sorted, but for the hidden ones in which carriers keep what is still on its way.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let mut files = match self {
            Self::Folder(folder) => list_folder(folder).map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => {
                    Error::new(ErrorKind::Unavailable, format!("the sync target {self} is not there")).with_hint(
                        "plug it in or mount it; if it is gone for good, `annals sync --leave` it, or `--join` it anew",
                    )
                }
                _ => Error::io("list", folder, cause),
            })?,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => Vec::from_iter(
                bucket.list()?.into_iter().filter_map(|(name, stamp)| Some(Listed { name, stamp: stamp? })),
            ),
        };
        files.retain(|file| !file.name.starts_with(['.', '~']));
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    /// The first `limit` bytes of a file, unless it has gone.
    pub fn read(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let path = PathBuf::from(format!("{self}/{name}"));
        let file = match self {
            Self::Folder(folder) => disk::if_present(File::open(folder.join(name))).at("open", &path)?,
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => bucket.child(name).download()?,
        };
        let mut bytes = Vec::new();
        Ok(file.map(|file| file.take(limit).read_to_end(&mut bytes)).transpose().at("read", &path)?.map(|_| bytes))
    }

    /// Adds a file, durably and whole. In a folder it has the usual permissions, since other accounts may share that.
    pub fn add(&self, name: &str, bytes: Vec<u8>, writer: &str) -> Result<()> {
        match self {
            Self::Folder(folder) => {
                let staged = staged(folder, writer);
                let write = |mut file: File| file.write_all(&bytes).and_then(|()| file.sync_all());
                File::create(&staged).and_then(write).at("write", &staged)?;
                disk::rename(&staged, &folder.join(name))
            }
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => bucket.child(name).put(bytes),
        }
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match self {
            Self::Folder(folder) => disk::remove(&folder.join(name)),
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => bucket.child(name).delete(),
        }
    }

    /// Removes the file that `writer` was adding when it was killed.
    pub fn tidy(&self, writer: &str) -> Result<()> {
        match self {
            Self::Folder(folder) if staged(folder, writer).exists() => disk::remove(&staged(folder, writer)),
            _ => Ok(()),
        }
    }
}

fn staged(folder: &Path, writer: &str) -> PathBuf {
    folder.join(format!(".annals-{writer}.tmp"))
}

fn list_folder(folder: &Path) -> io::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(file) = disk::if_present(fs::metadata(entry.path()))?.filter(|it| it.is_file())
            && let Ok(name) = entry.file_name().into_string()
        {
            let written = file.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            files.push(Listed { name, stamp: format!("{} {}", file.len(), written.as_nanos()) });
        }
    }
    Ok(files)
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            #[cfg(feature = "s3")]
            Self::Bucket(bucket) => bucket.fmt(f),
        }
    }
}
