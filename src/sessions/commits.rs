//! The commits that a session made.

use annals_schemas::EpisodeId;
use serde::Serialize;

use super::call::{Call, branch_of};
use super::pattern::Pattern;
use super::prose::clip;

static COMMITS: Pattern = Pattern::any(&[r"\bgit (?:-[cC] \S+ )*(?:commit|cherry-pick|revert)\b"]);
/// What git prints once it has made a commit: the branch, the hash and the subject.
static MADE: Pattern =
    Pattern::any(&[r"(?m)^(?:Output: )?\[(detached HEAD|\S+) (?:\(root-commit\) )?([0-9a-f]{7,40})\] (.+)$"]);
/// A commit that prints nothing, and the first line of its message.
static QUIET: Pattern = Pattern::any(&[
    r#"\bgit commit (?:--?\w+ )*(?:(?:-q|--quiet) (?:--?\w+ )*-a?m|-a?qa?m) (?:"\$\(cat <<\S+\n(.+)|"([^"\n]+)|\x27([^\x27\n]+))"#,
]);
static TEMPORARY_FOLDER: Pattern =
    Pattern::any(&[r#"\b(?:cd|git -C) "?(?:(?:/private)?/(?:tmp|var/folders)\b|\$\(mktemp|\$\{?(?:tmp|temp|test))"#]);

/// A commit that the agent made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Commit {
    /// As git abbreviated it; null if git was told to be quiet.
    pub hash: Option<String>,
    /// The first line of its message.
    pub subject: String,
    /// The branch that it was made on.
    pub branch: Option<String>,
    /// The episode that shows it.
    pub episode: EpisodeId,
}

/// Each commit, with its call's place. One that was amended is replaced, and one in a throw-away repository left out.
pub(super) fn made_by(calls: &[Call]) -> Vec<(usize, Commit)> {
    let mut commits: Vec<(usize, Commit)> = Vec::new();
    let mut is_in_temporary_folder = false;
    for call in calls {
        if let Some(command) = call.command.filter(|command| command.contains("cd ") || command.contains("git -C ")) {
            is_in_temporary_folder = TEMPORARY_FOLDER.is_in(command);
        }
        let Some(command) = call.command.filter(|command| COMMITS.is_in(command)) else { continue };
        let own_branch = branch_of(call.episode);
        for commit in shown(call, command, own_branch) {
            let is_elsewhere = command.contains("git init") || commit.branch.as_deref() != own_branch;
            if is_elsewhere && is_in_temporary_folder {
                continue;
            }
            let amends = |(_, last): &mut (usize, Commit)| last.branch == commit.branch && command.contains(" --amend");
            commits.pop_if(amends);
            commits.push((call.at, commit));
        }
    }
    commits
}

fn shown(call: &Call, command: &str, own_branch: Option<&str>) -> Vec<Commit> {
    let commit = |hash: Option<&str>, subject: &str, branch: Option<&str>| Commit {
        hash: hash.map(str::to_owned),
        subject: clip(subject, 200),
        branch: branch.filter(|&it| it != "detached HEAD").map(str::to_owned),
        episode: call.result.unwrap_or(call.episode).id,
    };
    // Git's word holds even if a later part of the command failed.
    let printed = MADE.groups(call.output()).map(|[branch, hash, subject]| commit(Some(hash), subject, Some(branch)));
    let has_failed = call.is_an_error() || call.output().contains("nothing to commit");
    let quiet = QUIET.groups::<3>(command).filter(|_| !has_failed).map(|it| commit(None, &it.concat(), own_branch));
    printed.chain(quiet).collect()
}
