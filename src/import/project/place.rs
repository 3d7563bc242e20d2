//! All that can be told of a working folder without the store.

use std::env;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use annals_schemas::Mark;

use super::marks;
use super::remote::Remote;
use super::repository::Repository;
use super::workplace::{Workplace, folder_name};
use crate::disk;

/// What stands between a repository's folder and a worktree's name, where the path alone shows which is whose.
const WORKTREE_FOLDERS: [&str; 3] = ["/.claude/worktrees/", "/.worktrees/", ".worktrees/"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub kind: Kind,
    /// The top of a repository's main working tree, or else the folder itself.
    pub root: PathBuf,
    /// The top of the linked worktree that the folder is in.
    pub worktree: Option<PathBuf>,
    /// Its remote's host and path.
    pub remote: Option<String>,
    /// What it keeps when it is moved on its disk.
    pub disk: Option<Mark>,
    /// When a repository was made or cloned, in microseconds since 1970.
    pub made: Option<i64>,
    /// That of the repository on this machine of which it is a clone.
    pub source: Option<Mark>,
    /// The branch that is checked out.
    pub branch: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Repository,
    /// A folder that is in no repository.
    Plain,
    /// A folder that is no longer there, or is on another machine.
    Gone,
    /// A repository whose folder now holds another.
    Replaced,
}

impl Place {
    pub fn of(workplace: &Workplace) -> Self {
        let (folder, remote) = (resolved(&workplace.folder), workplace.remote.as_deref().and_then(Remote::hosted));
        let nearest = folder.ancestors().find(|it| it.is_absolute() && it.is_dir());
        // Dotfiles kept in git do not make one project of all that is under a home folder.
        let repository = nearest.and_then(Repository::around).filter(|it| !is_home(&it.worktree));
        let unseen = |kind, root, remote| Self {
            kind,
            root,
            worktree: None,
            remote,
            disk: None,
            made: None,
            source: None,
            branch: None,
        };
        match (repository, remote) {
            (Some(repository), None) => Self::of_repository(repository),
            (Some(repository), Some(recorded)) => {
                let is_own = |it: &Remote| matches!(it, Remote::Hosted(own) if own.eq_ignore_ascii_case(&recorded));
                match repository.remotes.iter().any(is_own) {
                    true => Self::of_repository(repository),
                    false if nearest == Some(&folder) => unseen(Kind::Replaced, folder, Some(recorded)),
                    false => unseen(Kind::Gone, folder, Some(recorded)),
                }
            }
            (None, None) if nearest == Some(&folder) => {
                // Nothing but its name says what a plain folder is, so one that is renamed is another project.
                let disk = marks::disk(&folder, &folder.file_name().unwrap_or_default().to_string_lossy());
                Self { disk, ..unseen(Kind::Plain, folder, None) }
            }
            (None, remote) => unseen(Kind::Gone, without_worktree(folder), remote),
        }
    }

    fn of_repository(repository: Repository) -> Self {
        let disk = |it: &Repository| marks::disk(&it.git_folder, "");
        let made = disk::identity(&repository.git_folder).and_then(|(made, _)| made.duration_since(UNIX_EPOCH).ok());
        let source = repository.source();
        let remote = match source.as_ref().unwrap_or(&repository).remotes.first() {
            Some(Remote::Hosted(address)) => Some(address.clone()),
            _ => None,
        };
        Self {
            kind: Kind::Repository,
            disk: disk(&repository),
            made: made.map(|it| it.as_micros() as i64),
            source: source.as_ref().and_then(disk),
            remote,
            worktree: Some(repository.worktree).filter(|it| *it != repository.root),
            root: repository.root,
            branch: repository.branch,
        }
    }

    /// The folders that stand for it.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let folders = [&self.root].into_iter().chain(&self.worktree);
        folders.filter(|_| self.kind != Kind::Replaced).map(PathBuf::as_path)
    }

    /// Its folder's name.
    pub fn name(&self) -> Option<String> {
        let root = self.root.to_string_lossy();
        folder_name(root.strip_suffix(".git").unwrap_or(&root)).map(str::to_owned)
    }
}

/// A path without links, as far as it exists. One from Windows is given slashes, if this is not Windows.
pub(super) fn resolved(folder: &str) -> PathBuf {
    let path = Path::new(folder);
    let path = if path.is_absolute() { disk::canonical(path) } else { folder.replace('\\', "/").into() };
    path.components().collect()
}

fn without_worktree(folder: PathBuf) -> PathBuf {
    let path = folder.to_string_lossy().replace('\\', "/");
    let repository = WORKTREE_FOLDERS.iter().find_map(|inner| Some(Path::new(path.split_once(inner)?.0)));
    // Some keep the worktrees of all their repositories in their home folder.
    repository.filter(|it| it.file_name().is_some() && !is_home(it)).map_or(folder, |it| it.components().collect())
}

/// Whether it is this account's home, or looks like another's, or is above one.
fn is_home(folder: &Path) -> bool {
    let is_of_homes = |it: &Path| it.components().count() <= 3 && (it.ends_with("home") || it.ends_with("Users"));
    folder.parent().is_none_or(is_of_homes)
        || env::home_dir().is_some_and(|home| disk::canonical(&home).starts_with(folder))
}
