//! Which files a tool call edits, by paths that are the same in every checkout of a project.

use serde_json::Value;

use super::content;

/// The tools that edit one file: Claude Code's, then Gemini CLI's.
const EDITORS: [&str; 7] = ["Edit", "Write", "MultiEdit", "NotebookEdit", "write_file", "replace", "edit"];
const PATH_FIELDS: [&str; 4] = ["file_path", "notebook_path", "absolute_path", "path"];
/// The lines of a Codex patch that name a file.
const PATCH_HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
/// The most files that are noted for one call, and the longest path.
const MAX_FILES: usize = 200;
const MAX_PATH_BYTES: usize = 4096;

/// The files that a call made in the folder `cwd` edits, each once. Those under `root` are relative to it.
pub(super) fn files(tool: &str, input: &Value, cwd: &str, root: &str, branch: Option<&str>) -> Vec<String> {
    let (folder, paths) = match EDITORS.contains(&tool) {
        true => {
            (None, PATH_FIELDS.iter().find_map(|&field| Some(input[field].as_str()?.to_owned())).into_iter().collect())
        }
        false => patched(tool, input),
    };
    let workdir = ["workdir", "working_directory"].iter().find_map(|&field| input[field].as_str());
    let cwd = [workdir, folder.as_deref()].into_iter().flatten().fold(join("", cwd), |cwd, step| join(&cwd, step));
    let (root, mut files) = (join("", root), Vec::new());
    for path in paths.iter().filter(|path| (1..=MAX_PATH_BYTES).contains(&path.len())).take(MAX_FILES) {
        let file = within(&root, branch, &join(&cwd, path)).to_owned();
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files
}

/// The folder that a command steps into before it applies a patch, and the files that the patch names.
///
/// Codex gives a patch to a tool of its own, to the shell, or in a string of the program that `exec` runs.
fn patched(tool: &str, input: &Value) -> (Option<String>, Vec<String>) {
    let script = match tool {
        "apply_patch" => content::spell_out(input.get("input").or(input.get("patch")).unwrap_or(input)),
        "exec" if let Some(program) = input.as_str() => program.replace(r"\\n", r"\\").replace(r"\n", "\n"),
        _ => content::spell_out(input.get("command").unwrap_or(&input["cmd"])),
    };
    let Some((command, patch)) = script.split_once("*** Begin Patch") else { return Default::default() };
    if tool != "apply_patch" && !["apply_patch", "applypatch"].iter().any(|name| script.contains(name)) {
        return Default::default();
    }
    let folder = command.split_once("cd ").and_then(|(_, rest)| rest.split_once("&&"));
    let named = |line: &str| PATCH_HEADINGS.iter().find_map(|it| Some(line.strip_prefix(it)?.trim().to_owned()));
    (folder.map(|(it, _)| it.trim().trim_matches(['"', '\'']).to_owned()), patch.lines().filter_map(named).collect())
}

/// Where `path` leads from `folder`, with `/` between its parts, and no `.` or `..` that can be worked out.
fn join(folder: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    let whole = if is_absolute || folder.is_empty() { path } else { format!("{folder}/{path}") };
    let mut parts = Vec::new();
    for part in whole.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// `path` from the top of its checkout. That is `root`, or a worktree in a folder for them: the one named for `branch`,
/// whose name may have several parts, or else the first below that folder.
fn within<'a>(root: &str, branch: Option<&str>, path: &'a str) -> &'a str {
    let in_worktree = || {
        let (_, below) = ["/.claude/worktrees/", "/.worktrees/"].iter().find_map(|folder| path.split_once(folder))?;
        branch.and_then(|branch| below.strip_prefix(branch)?.strip_prefix('/')).or(Some(below.split_once('/')?.1))
    };
    // Windows' drive letter comes in either case.
    let (start, rest) = path.split_at_checked(root.len()).unwrap_or_default();
    let is_under = start == root || root.get(1..2) == Some(":") && start.eq_ignore_ascii_case(root);
    match rest.strip_prefix('/').filter(|_| is_under && !root.is_empty()) {
        Some(inside) if !inside.starts_with(".claude/worktrees/") && !inside.starts_with(".worktrees/") => inside,
        inside => in_worktree().or(inside).unwrap_or(path),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_is_the_same_in_every_checkout() {
        let cases = [
            ("/code/barn", "/code/barn/src/scale.rs", "src/scale.rs"),
            ("/code/barn/", "./src/../src/scale.rs", "src/scale.rs"),
            ("/code/barn", "/code/barn/.claude/worktrees/drift/src/scale.rs", "src/scale.rs"),
            ("/code/barn", "/code/barn/.worktrees/ana/drift/src/scale.rs", "src/scale.rs"),
            (r"C:\code\barn", r"c:\code\barn\src\scale.rs", "src/scale.rs"),
            ("/code/barn", "/code/barn-2/scale.rs", "/code/barn-2/scale.rs"),
            ("/code/barn", "../notes.md", "/code/notes.md"),
            ("", "/code/barn/scale.rs", "/code/barn/scale.rs"),
        ];
        for (root, path, file) in cases {
            assert_eq!(files("Edit", &json!({"file_path": path}), root, root, Some("ana/drift")), [file]);
        }
        assert_eq!(files("Read", &json!({"file_path": "scale.rs"}), "/code", "/code", None), [""; 0]);
    }

    #[test]
    fn a_patch_is_read_in_every_form() {
        let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n+*** Add File: c.rs\n*** End Patch";
        let script = format!("cd api && apply_patch <<'EOF'\n{patch}\nEOF");
        let calls = [
            ("apply_patch", json!(patch), "/barn/api"),
            ("apply_patch", json!({"input": patch}), "/barn/api"),
            ("shell", json!({"command": ["apply_patch", patch], "workdir": "/barn/api"}), "/barn"),
            ("shell", json!({"command": ["bash", "-lc", script]}), "/barn"),
            ("exec_command", json!({"cmd": script}), "/barn"),
            ("exec", json!(format!("await tools.apply_patch({})", json!(patch))), "/barn/api"),
        ];
        for (tool, input, cwd) in calls {
            assert_eq!(files(tool, &input, cwd, "/barn", None), ["api/a.rs", "api/b.rs"], "{input}");
        }
        assert_eq!(files("shell", &json!({"command": format!("echo '{patch}'")}), "/barn", "/barn", None), [""; 0]);
    }
}
