//! What git's files say of a folder.

use std::fs;
use std::path::{Path, PathBuf};

use gix_config::Source;

use super::remote::Remote;
use crate::disk;

/// How many clones of clones on this machine are followed to their source.
const MAX_CLONES: usize = 8;

pub(super) struct Repository {
    /// The top of the working tree that was asked about.
    pub worktree: PathBuf,
    /// That of the main working tree, or a bare repository's own folder.
    pub root: PathBuf,
    /// The git folder that all of its worktrees share.
    pub git_folder: PathBuf,
    /// `origin` comes first.
    pub remotes: Vec<Remote>,
    pub branch: Option<String>,
}

impl Repository {
    /// The one that holds `folder`. A repository that cannot be read counts as none.
    pub fn around(folder: &Path) -> Option<Self> {
        let (own, worktree) = gix_discover::upwards(folder).ok()?.0.into_repository_and_work_tree_directories();
        let shared = gix_discover::path::from_plain_file(&own.join("commondir")).and_then(Result::ok);
        let git_folder = disk::resolve(&own.join(shared.as_deref().unwrap_or(Path::new(".")))).ok()?;
        let branch = branch(&own);
        let worktree = disk::resolve(&worktree.unwrap_or(own)).ok()?;
        // A bare repository with its worktrees beside it is often in a hidden folder, such as `.bare`.
        let is_hidden = git_folder.file_name()?.as_encoded_bytes().starts_with(b".");
        let root = match shared {
            Some(_) if is_hidden => git_folder.parent()?.to_owned(),
            Some(_) => git_folder.clone(),
            None => worktree.clone(),
        };
        Some(Self { remotes: remotes(&git_folder).unwrap_or_default(), worktree, root, git_folder, branch })
    }

    /// The repository on this machine that it descends from, if it is a clone of one.
    pub fn source(&self) -> Option<Self> {
        let cloned = |clone: &Self| match clone.remotes.first()? {
            Remote::Local(path) => {
                let path = disk::resolve(&clone.root.join(path)).ok()?;
                Self::around(&path).filter(|it| it.worktree == path || it.git_folder == path)
            }
            Remote::Hosted(_) => None,
        };
        std::iter::successors(cloned(self), cloned).take(MAX_CLONES).last()
    }
}

/// A repository that keeps its references in a table has a name there that no branch can have.
fn branch(git_folder: &Path) -> Option<String> {
    let head = fs::read_to_string(git_folder.join("HEAD")).ok()?;
    head.trim().strip_prefix("ref: refs/heads/").filter(|name| !name.starts_with('.')).map(str::to_owned)
}

fn remotes(git_folder: &Path) -> Option<Vec<Remote>> {
    let config = gix_config::File::from_path_no_includes(git_folder.join("config"), Source::Local).ok()?;
    let mut sections: Vec<_> = config.sections_by_name("remote")?.collect();
    sections.sort_by_key(|section| section.header().subsection_name().is_none_or(|name| name != "origin"));
    // Git fetches from a remote's first URL, and only pushes to the others.
    Some(sections.iter().filter_map(|section| Remote::parse(&section.values("url").first()?.to_string())).collect())
}
