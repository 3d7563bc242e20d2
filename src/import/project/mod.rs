//! Which project a conversation belongs to.

use annals_schemas::limits::check_name;

/// Where a turn was said, as its transcript records it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Workplace {
    pub folder: String,
    /// The URL of the repository's remote.
    pub remote: Option<String>,
}

/// The wing of work done in the folder `cwd`: the folder's own name, with either kind of separator. A worktree that
/// Claude Code made belongs to its repository.
///
/// ```
/// assert_eq!(annals::project_wing("/home/ana/orchard/"), Some("orchard"));
/// assert_eq!(annals::project_wing(r"C:\code\orchard"), Some("orchard"));
/// assert_eq!(annals::project_wing("/home/ana/orchard/.claude/worktrees/fix-pool"), Some("orchard"));
/// assert_eq!(annals::project_wing("/"), None);
/// ```
pub fn project_wing(cwd: &str) -> Option<&str> {
    let worktree = ["/.claude/worktrees/", r"\.claude\worktrees\"].iter().find_map(|folder| cwd.find(folder));
    let cwd = &cwd[..worktree.unwrap_or(cwd.len())];
    cwd.rsplit(['/', '\\']).find(|part| !part.is_empty()).filter(|name| check_name("wing", name).is_ok())
}

/// The project that a folder belongs to.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Project {
    /// The wing that its memories are filed under.
    pub wing: String,
    /// Whether what is said in the folder is stored.
    pub is_captured: bool,
}

impl Project {
    pub(crate) fn of(folder: &str) -> Option<Self> {
        Some(Self { wing: project_wing(folder)?.to_owned(), is_captured: true })
    }
}
