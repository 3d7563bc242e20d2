//! Digests of invented sessions, as `annals sessions` gives them.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/sessions");

/// A store of the sessions `grams`, `drift` and `export`.
fn barn() -> Scratch {
    let annals = Scratch::new();
    annals.text(&["import", "--no-wait", FIXTURES]);
    annals
}

fn sessions(annals: &Scratch, flags: &[&str]) -> Value {
    annals.json(&[&["sessions"], flags].concat())["sessions"].take()
}

/// The text of one remark of each row.
fn texts<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field]["text"].as_str().unwrap_or_default()).collect()
}

/// The digest of the one session that a file holds.
fn digest_of(name: &str, records: impl IntoIterator<Item = Value>) -> Value {
    let (annals, lines): (_, String) = (Scratch::new(), records.into_iter().map(|it| format!("{it}\n")).collect());
    annals.text(&["import", "--no-wait", &annals.file(name, lines)]);
    sessions(&annals, &[])[0].take()
}

enum Step<'a> {
    User(&'a str),
    Agent(&'a str),
    Edit(&'a str),
    /// A command, and what it printed. It failed if that begins with its exit code.
    Run(&'a str, &'a str),
    Call(&'a str, Value),
}
use Step::{Agent, Call, Edit, Run, User};

/// The digest of a session of Claude Code.
fn digest(steps: &[Step]) -> Value {
    let messages = steps.iter().enumerate().flat_map(|(id, step)| {
        let call = |name: &str, input: Value, output: &str| {
            let (id, is_error) = (id.to_string(), output.starts_with("Exit code"));
            vec![
                ("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}])),
                ("user", json!([{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}])),
            ]
        };
        match step {
            User(text) => vec![("user", json!(text))],
            Agent(text) => vec![("assistant", json!(text))],
            Edit(file) => call("Edit", json!({"file_path": format!("/code/barn/{file}")}), ""),
            Run(command, output) => call("Bash", json!({"command": command}), output),
            Call(name, input) => call(name, input.clone(), ""),
        }
    });
    let records = messages.enumerate().map(|(at, (role, content))| {
        json!({"type": role, "uuid": format!("m{at}"), "sessionId": "s", "cwd": "/code/barn", "gitBranch": "main",
            "timestamp": format!("2024-03-05T09:{at:02}:00Z"), "message": {"role": role, "content": content}})
    });
    digest_of("s.jsonl", records)
}

#[test]
fn a_digest_says_what_was_asked_and_done_and_where_that_was_said() {
    let annals = barn();
    let drift = &sessions(&annals, &["drift"])[0];
    assert_eq!(drift["request"]["text"], "Why are the evening weights too high?");
    assert_eq!(
        drift["outcome"]["text"],
        "The scale now tares before each batch, because it drifts as the barn warms up."
    );
    assert_eq!([&drift["wing"], &drift["branches"][0], &drift["source"]], ["barn", "fix/drift", "claude-code"]);
    assert_eq!(column(&drift["files"], "path"), ["README.md", "src/scale.rs"], "the edit of port.rs was refused");
    assert_eq!(
        [&drift["commits"][0]["hash"], &drift["commits"][0]["subject"]],
        ["4be71c0", "Tare the scale before each batch"]
    );
    assert_eq!(texts(&drift["fixes"], "error"), ["Error: no serial port at /dev/ttyUSB0"]);
    assert_eq!(
        texts(&drift["fixes"], "remedy"),
        ["The tare test needs a port, so it must run with `SCALE_PORT=loop` set."]
    );
    assert_eq!(drift["open"], json!([]));
    assert_eq!(texts(&drift["tasks"], "request")[1..], ["Describe the wiring of the serial cable in the README"]);

    for piece in [&drift["request"], &drift["outcome"], &drift["fixes"][0]["error"], &drift["fixes"][0]["remedy"]] {
        let turn = annals.json(&["log", "--around", piece["episode"].as_str().unwrap(), "--turns", "0"]);
        assert!(column(&turn["episodes"], "text")[0].contains(piece["text"].as_str().unwrap()), "{piece}");
    }
    let open = &sessions(&annals, &["export"])[0]["open"];
    assert_eq!(column(open, "kind"), ["todo", "question"]);
    assert_eq!(column(open, "text"), ["Add the CSV header", "Should the header be in English or in Welsh?"]);
}

#[test]
fn sessions_are_listed_by_branch_file_and_day_with_only_the_tasks_that_fit() {
    let annals = barn();
    let names = |flags: &[&str]| column(&sessions(&annals, flags), "session").join(" ");
    assert_eq!(names(&[]), "export drift grams");
    assert_eq!([names(&["--branch", "main"]), names(&["--branch", "fix"])], ["grams", ""]);
    assert_eq!([names(&["--wing", "Barn"]), names(&["--wing", "shop"])], ["export drift grams", ""]);
    for path in ["scale.rs", "src/scale.rs", "./src/Scale.rs", r"src\scale.rs", "/home/ana/barn/src/scale.rs"] {
        assert_eq!(names(&["--file", path]), "drift grams", "{path}");
    }
    for path in ["ale.rs", "tests/scale.rs", "port.rs", "/"] {
        assert_eq!(names(&["--file", path]), "", "{path}");
    }
    assert_eq!(names(&["--file", "scale.rs", "--since", "2024-02-26", "--until", "2024-03-03"]), "grams");
    assert_eq!(names(&["--day", "2024-03-05"]), "drift");
    assert_eq!(names(&["--day", "2024-03-04", "--setting", "time_zone=Pacific/Honolulu"]), "drift");

    let readme = &sessions(&annals, &["--file", "readme.md"])[0];
    assert_eq!(readme["outcome"]["text"], "Added a section on wiring, which says that pins 2 and 3 are crossed.");
    assert_eq!([&readme["commits"], &readme["other_tasks"]], [&json!([]), &json!(1)]);
    assert_eq!(names(&["--user", "ben"]), "");
}

#[test]
fn pages_skip_and_repeat_nothing_even_of_sessions_at_one_time() {
    let annals = Scratch::new();
    let line = |session| format!("{}\n", json!({"text": "Count the bales.", "session": session, "time": "2024-03-05"}));
    annals.text(&["import", "--no-wait", &annals.file("a.jsonl", ["a", "b", "c"].map(line).concat())]);
    let first = annals.json(&["sessions", "--limit", "2"]);
    annals.text(&["add", "Sweep the loft.", "--session", "d"]);
    let second = annals.json(&["sessions", "--limit", "2", "--cursor", first["next"].as_str().unwrap()]);
    assert_eq!(
        [column(&first["sessions"], "session"), column(&second["sessions"], "session")].concat(),
        ["c", "b", "a"]
    );
    assert_eq!(second.get("next"), None);
}

#[test]
fn bad_requests_are_told_what_is_wrong() {
    let annals = barn();
    assert!(annals.failure(2, &["sessions", "--day", "2024-03-05T09:00"]).contains("a date alone"));
    assert!(annals.failure(1, &["sessions", "--cursor", "7"]).contains("cursor"));
    assert!(annals.failure(1, &["sessions", "--since", "2024-03-06", "--until", "2024-03-05"]).contains("later than"));
    assert!(annals.failure(1, &["sessions", "loft"]).contains("no session named \"loft\""));
}

#[test]
fn a_digest_follows_forgetting_and_keeps_to_a_wing() {
    let annals = barn();
    let drift = sessions(&annals, &["drift"])[0].take();
    let id = |piece: &Value| piece["episode"].as_str().unwrap().to_owned();
    annals.text(&["relabel", &id(&drift["tasks"][1]["request"]), "--wing", "private"]);
    assert!(!annals.text(&["sessions", "--wing", "barn", "drift"]).contains("serial cable"));
    assert!(!annals.text(&["sessions", "--wing", "private"]).contains("evening"));

    annals.text(&["forget", "--yes", &id(&drift["fixes"][0]["remedy"])]);
    assert!(!annals.text(&["--json", "sessions"]).contains("SCALE_PORT"));
    annals.text(&["forget", "--yes", "--session", "drift"]);
    assert_eq!(column(&sessions(&annals, &[]), "session"), ["export", "grams"]);
}

#[test]
fn the_request_is_the_first_prompt_with_a_subject_or_a_plans_title() {
    let report = "Moved the hay ledger into SQLite.";
    let greeted =
        digest(&[User("hi"), Agent("Hello! What shall we do?"), User("Put the hay ledger in SQLite"), Agent(report)]);
    assert_eq!(
        [texts(&greeted["tasks"], "request"), texts(&greeted["tasks"], "outcome")],
        [["Put the hay ledger in SQLite"], [report]]
    );

    let plan = "Implement the following plan:\n\n# Plan: Keep the ledger in SQLite\n\n## Steps\n1. Add a table";
    let planned =
        digest(&[User(plan), Edit("ledger.rs"), Agent(report), User("ok, push it"), Agent("Pushed to `main`.")]);
    assert_eq!(
        [texts(&planned["tasks"], "request"), texts(&planned["tasks"], "outcome")],
        [["Keep the ledger in SQLite"], [report]]
    );
}

#[test]
fn the_outcome_is_the_report_of_the_work_and_not_what_was_said_last() {
    let report = "Here's a summary:\n\n**Problem:** wet bales were weighed twice.\n\nSome history.\n\nRemoved the second \
        weighing.\n\n## Verification\n- `cargo test` ran\n\nThe branch is ready to merge.";
    let done = digest(&[
        User("Why is the ledger too heavy?"),
        Edit("scale.rs"),
        Agent(report),
        Run("git status", "clean"),
        Agent("That was a stale background job."),
        User("thanks"),
        Agent("You're welcome! Let me know if anything else comes up."),
    ]);
    assert_eq!(done["outcome"]["text"], "Problem: wet bales were weighed twice. Removed the second weighing.");
}

#[test]
fn only_commits_that_were_made_in_the_project_count() {
    let made = digest(&[
        User("Commit the ledger"),
        Run("git commit -m 'Blocked'", "Exit code 1\npre-commit hook failed"),
        Run("git commit -qm 'Empty'", "Exit code 1\nnothing to commit"),
        Run("git log -1 --format='[main %h] %s'", "[main 0000000] Older"),
        Run("cd /tmp && git init x && cd x && git commit -m init", "[main (root-commit) 1111111] init"),
        Run("cd /code/barn && git commit -m Ledgr", "[main 2222222] Ledgr"),
        Run("git commit --amend -m Ledger && git push", "Exit code 1\n[main 3333333] Ledger\nerror: failed to push"),
        Run("git commit -q -m \"Add a loft\"", ""),
    ]);
    assert_eq!(column(&made["commits"], "subject"), ["Ledger", "Add a loft"]);
    assert_eq!([&made["commits"][0]["hash"], &made["commits"][1]["hash"]], [&json!("3333333"), &Value::Null]);
}

#[test]
fn an_error_is_fixed_only_by_what_came_before_its_end() {
    let (failed, piped) = ("E   TimeoutError: the loft sensor gave no reading\n1 failed", "pytest 2>&1 | tail");
    let fixed = digest(&[
        User("Get the sensor tests going"),
        Run("grep -r sensr .", "Exit code 2\ngrep: sensr: No such file or directory"),
        Run("go build ./...", "Exit code 1\nloft.go:3:2: undefined: sensor"),
        Agent("The file needs to import the sensor package, because the type moved there."),
        Run("go build ./...", ""),
        Run(piped, failed),
        Agent("The sensor times out because its cable is slow, so I will double the delay."),
        Run(piped, failed),
        Agent("The sensor must be woken before its first reading."),
        Run(piped, "3 passed"),
        Run("ruff check", "Exit code 1\nloft.py:9:1: B018 Found a useless expression of the sensor"),
        Run("ruff check", "All checks passed!"),
        Agent("The expression of the sensor is now in volts, because the loft's meter reads those."),
        Run("ruff check", "Exit code 1\nloft.py:4:1: E402 Module level import not at top of file"),
        Agent("I need to fix the lint errors."),
    ]);
    assert_eq!(texts(&fixed["fixes"], "error"), ["E TimeoutError: the loft sensor gave no reading"]);
    assert_eq!(texts(&fixed["fixes"], "remedy"), ["The sensor must be woken before its first reading."]);
    assert_eq!(column(&fixed["open"], "text"), ["loft.py:4:1: E402 Module level import not at top of file"]);
}

#[test]
fn a_session_that_was_cut_short_leaves_its_request_and_todos_open() {
    let cut = digest(&[
        User("Count the bales in the loft"),
        Call("TaskCreate", json!({"subject": "Find the ladder"})),
        Call("TaskCreate", json!({"subject": "Climb it"})),
        Call("TaskUpdate", json!({"taskId": "1", "status": "completed"})),
        Agent("Let me look at the ladder."),
        Edit("ladder.rs"),
    ]);
    assert_eq!(column(&cut["open"], "text"), ["Climb it", "Count the bales in the loft"]);
    assert_eq!(cut["outcome"], Value::Null);
}

#[test]
fn codex_and_gemini_cli_have_digests_too() {
    let (request, report) = ("Print the total weight", "Added `total.py`, which sums the ledger.");
    let (error, remedy) =
        ("zsh: command not found: python", "There is no `python` here, so it needs `python3` instead.");
    let (commit, made) = ("git commit -am 'Sum the ledger'", "[main 9f00d1e] Sum the ledger");
    let runs = [("python total.py", 127, error), ("python3 total.py", 0, "412"), (commit, 0, made)];

    let said = |role, text| json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]});
    let patch = "*** Begin Patch\n*** Add File: total.py\n+print(412)\n*** End Patch";
    let plan = json!({"plan": [{"step": "Sum it", "status": "completed"}, {"step": "Round it", "status": "pending"}]});
    let mut items = vec![
        said("user", request),
        json!({"type": "custom_tool_call", "call_id": "p", "name": "apply_patch", "input": patch}),
    ];
    for (command, code, output) in runs {
        let (arguments, output) = (
            json!({"command": ["bash", "-lc", command]}),
            format!("Exit code: {code}\nWall time: 0 seconds\nOutput:\n{output}"),
        );
        items.push(
            json!({"type": "function_call", "call_id": command, "name": "shell", "arguments": arguments.to_string()}),
        );
        items.push(json!({"type": "function_call_output", "call_id": command, "output": output}));
        items.extend((code != 0).then(|| said("assistant", remedy)));
    }
    items.extend([
        json!({"type": "function_call", "call_id": "u", "name": "update_plan", "arguments": plan.to_string()}),
        said("assistant", report),
    ]);
    let header = json!({"type": "session_meta", "timestamp": "2024-03-05T09:00:00Z", "payload": {"id": "c", "cwd": "/code/barn"}});
    let items = items.into_iter().map(|item| json!({"type": "response_item", "payload": item}));
    let codex = digest_of("rollout.jsonl", [header].into_iter().chain(items));

    let call = |name: &str, args: Value, output: String| json!({"id": args.to_string(), "name": name, "args": args, "result": [{"functionResponse": {"response": {"output": output}}}]});
    let [failed, retried, committed] = runs.map(|(command, code, output)| {
        call("run_shell_command", json!({"command": command}), format!("Output: {output}\nExit Code: {code}"))
    });
    let written = call(
        "write_file",
        json!({"file_path": "total.py"}),
        "Successfully created and wrote to new file: total.py.".into(),
    );
    let todos = json!({"todos": [{"description": "Sum it", "status": "completed"}, {"description": "Round it", "status": "pending"}]});
    let messages = json!([
        {"id": "1", "type": "user", "content": request},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [written, failed]},
        {"id": "3", "type": "gemini", "content": remedy, "toolCalls": [retried, committed, call("write_todos", todos, String::new())]},
        {"id": "4", "type": "gemini", "content": report},
    ]);
    let gemini = digest_of(
        "session.json",
        [json!({"sessionId": "g", "startTime": "2024-03-05T09:00:00Z", "messages": messages})],
    );

    for digest in [codex, gemini] {
        assert_eq!([&digest["request"]["text"], &digest["outcome"]["text"]], [request, report], "{digest}");
        assert_eq!(
            [texts(&digest["fixes"], "error"), texts(&digest["fixes"], "remedy")],
            [[error], [remedy]],
            "{digest}"
        );
        assert_eq!([column(&digest["files"], "path"), column(&digest["commits"], "hash")], [["total.py"], ["9f00d1e"]]);
        assert_eq!(column(&digest["open"], "text"), ["Round it"], "{digest}");
    }
}

#[test]
fn the_first_releases_calls_are_paired_in_order_and_their_files_read_from_their_text() {
    let turns = [
        ("user", json!({}), "Rename the bale counter"),
        ("tool", json!({"tool": "Edit"}), "Edit\nfile_path: /code/barn/bales.rs\nold_string: n"),
        ("tool", json!({"tool": "Edit"}), "Edit\nfile_path: /code/barn/loft.rs\nold_string: n"),
        ("tool", json!({}), "The file /code/barn/bales.rs has been updated."),
        ("tool", json!({"error": true}), "<tool_use_error>String to replace not found in file.</tool_use_error>"),
        ("assistant", json!({}), "Renamed `n` to `bales`."),
    ];
    let annals = Scratch::new();
    let lines = turns.map(|(role, metadata, text)| {
        format!("{}\n", json!({"session": "old", "role": role, "metadata": metadata, "text": text}))
    });
    annals.text(&["import", "--no-wait", &annals.file("old.jsonl", lines.concat())]);
    let old = &sessions(&annals, &["--file", "bales.rs"])[0];
    assert_eq!(column(&old["files"], "path"), ["/code/barn/bales.rs"]);
    assert_eq!(old["outcome"]["text"], "Renamed `n` to `bales`.");
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let annals = Scratch::new();
    annals.text(&["add", "Clear \x1b[2J the loft", "--session", "s"]);
    let text = annals.text(&["sessions"]);
    assert!(text.contains(r"Clear \u{1b}[2J the loft") && !text.contains('\x1b'), "{text}");
}
