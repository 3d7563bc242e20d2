//! Lists the files of a folder as git would see them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::input::InputFile;
use super::report::Skip;

#[derive(Default)]
pub(super) struct Listing {
    /// In the order of their names, which puts a session's subagents before the session.
    pub files: Vec<InputFile>,
    /// Those that were gone through.
    pub folders: Vec<PathBuf>,
    /// What was passed over, as the user would know it.
    pub skipped: Vec<(PathBuf, Skip)>,
    /// Folders that could not be listed.
    pub failures: Vec<String>,
}

/// Lists the regular files under `root`, which the user `named` so, leaving out the folder `store`. Links are not followed.
pub(super) fn list(named: &Path, root: &Path, store: Option<PathBuf>) -> Listing {
    let is_in_project = is_in_project(root);
    let mut walk = WalkBuilder::new(root);
    walk.parents(is_in_project).require_git(is_in_project).git_global(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| Some(entry.path()) != store.as_deref() && !is_installed(entry));

    // The walker passes over what is ignored in silence, so that is all entries less those it gave.
    let (mut listing, mut ignored) = (Listing::default(), BTreeSet::new());
    let shown = |path: &Path| named.join(path.strip_prefix(root).unwrap_or(path));
    for entry in walk.build() {
        let (metadata, entry) = match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok(found) => found,
            Err(error) => {
                listing.failures.push(error.to_string());
                continue;
            }
        };
        ignored.remove(entry.path());
        if metadata.is_dir() {
            ignored.extend(fs::read_dir(entry.path()).into_iter().flatten().flatten().map(|inner| inner.path()));
            listing.folders.push(entry.into_path());
        } else if metadata.is_file() {
            listing.files.push(InputFile::new(shown(entry.path()), entry.into_path(), false, &metadata));
        } else {
            listing.skipped.push((shown(entry.path()), if metadata.is_symlink() { Skip::Link } else { Skip::Binary }));
        }
    }
    listing.skipped.extend(ignored.iter().map(|path| (shown(path), Skip::Ignored)));
    listing
}

/// Whether `entry` is a folder that a package manager or a compiler fills, which not every project says to ignore.
fn is_installed(entry: &DirEntry) -> bool {
    const NAMES: [&str; 5] = ["node_modules", "bower_components", "jspm_packages", "site-packages", "__pycache__"];
    // Python's and conda's environments, Cargo's `target` and other caches, CMake's builds, and CocoaPods.
    const MARKERS: [&str; 5] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "Pods.xcodeproj"];
    // Go's, Composer's and Bundler's.
    const VENDOR_MARKERS: [&str; 3] = ["modules.txt", "autoload.php", "bundle"];
    let holds = |markers: &[&str]| markers.iter().any(|marker| entry.path().join(marker).exists());
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (NAMES.iter().any(|&name| entry.file_name() == name)
            || holds(&MARKERS)
            || entry.file_name() == "vendor" && holds(&VENDOR_MARKERS))
}

/// Whether the ignore files above `root` speak for it. They do within a repository, but not in a tool's hidden folder:
/// a repository of settings often ignores all of `~/.claude/projects`.
fn is_in_project(root: &Path) -> bool {
    let is_hidden = |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    root.ancestors().take_while(|folder| !is_hidden(folder)).any(|folder| folder.join(".git").exists())
}
