//! Learning a folder's remote from what git printed there. Claude Code's transcripts record it nowhere else.

use std::collections::HashSet;
use std::sync::LazyLock;

use annals_schemas::NewEpisode;
use regex::Regex;

/// A command that talks to a remote, and the remote if it is named.
static TALKS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u:\b)git +(?:push|fetch|pull)(?: +-[^ \n]+)*(?: +([^ \n0-9&|;>-][^ \n;&|]*))?"));
/// One that may run in another repository, or talk to several.
static STRAYS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u:\b)(?:cd|pushd|clone|submodules?|workdir|ssh|docker|GIT_DIR)(?-u:\b)| -C | --all| --git-dir")
});
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?mR)^(?:(?:To|From) ([^ \r\n]+)|origin\t([^ \r\n]+) \(fetch\))$"));

/// Follows the calls of one transcript.
#[derive(Default)]
pub(super) struct GitOutput {
    /// The calls whose results will tell of `origin`.
    awaited: HashSet<String>,
}

impl GitOutput {
    /// The URL of `origin`, if `turn` is a result that shows it.
    pub fn remote_in(&mut self, turn: &NewEpisode) -> Option<String> {
        let call = turn.metadata.get("call")?.as_str()?;
        if turn.metadata.contains_key("tool") {
            self.awaited.extend(asks_origin(&turn.text).then(|| call.to_owned()));
            return None;
        }
        self.awaited.take(call)?;
        let shown = ADDRESS.captures(&turn.text)?;
        Some(shown.get(1).or(shown.get(2))?.as_str().to_owned())
    }
}

fn asks_origin(call: &str) -> bool {
    if !call.contains("git ") {
        return false;
    }
    let remotes: Vec<_> = TALKS.captures_iter(call).map(|it| it.get(1).map_or("origin", |it| it.as_str())).collect();
    (!remotes.is_empty() || call.contains("git remote -v"))
        && remotes.iter().all(|&remote| remote == "origin")
        && !STRAYS.is_match(call)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(command: &str, output: &str) -> Option<String> {
        let (mut git, turn) = (GitOutput::default(), |text: &str| NewEpisode::new(text).metadata("call", "c1"));
        git.remote_in(&turn(&format!("Bash\ncommand: {command}")).metadata("tool", "Bash"));
        git.remote_in(&turn(output))
    }

    #[test]
    fn only_the_origin_of_the_working_folder_is_believed() {
        let output = "remote: done\r\nTo example.com:acme/api.git\r\n   1a2b..3c4d  main -> main";
        for command in ["git push", "git push -u origin main 2>&1", "git push 2>&1 | tail", "git add . && git push"] {
            assert_eq!(shown(command, output).as_deref(), Some("example.com:acme/api.git"), "{command}");
        }
        let others = ["git push fork", "git push https://h/x", "cd ../web && git push", "git -C web push", "cat log"];
        others.iter().for_each(|command| assert_eq!(shown(command, output), None, "{command}"));
        assert_eq!(shown("git remote -v", "fork\th:a/b (fetch)\norigin\th:c/d (fetch)").as_deref(), Some("h:c/d"));
    }
}
