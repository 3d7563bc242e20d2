//! A working folder, as a transcript spells it.

use annals_schemas::limits::check_name;

/// Where a turn was said, as its transcript records it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Workplace {
    pub folder: String,
    /// The URL of the repository's remote.
    pub remote: Option<String>,
}

impl Workplace {
    pub fn at(folder: impl Into<String>) -> Self {
        Self { folder: folder.into(), remote: None }
    }
}

/// The last part of a path with either kind of separator, if that will do as a name.
pub(crate) fn folder_name(folder: &str) -> Option<&str> {
    folder.rsplit(['/', '\\']).find(|part| !part.is_empty()).filter(|name| check_name("wing", name).is_ok())
}

/// The wing that format 1 gave to work in `folder`.
pub(crate) fn former_wing(folder: &str) -> Option<&str> {
    let worktree = ["/.claude/worktrees/", r"\.claude\worktrees\"].iter().find_map(|inner| folder.find(inner));
    folder_name(&folder[..worktree.unwrap_or(folder.len())])
}
