//! What a coding agent is reminded of.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::Scratch;

const LOCKED: &str = "Error: sqlite database is locked (SQLITE_BUSY) while running migration 12";

/// A transcript of Claude Code in the project `kiln`.
struct Session {
    name: &'static str,
    day: u8,
    branch: &'static str,
    lines: Vec<String>,
}

impl Session {
    fn new(name: &'static str, day: u8, branch: &'static str) -> Self {
        Self { name, day, branch, lines: Vec::new() }
    }

    fn say(mut self, role: &str, content: impl Into<Value>) -> Self {
        let time = format!("2025-04-{:02}T10:{:02}:00Z", self.day, self.lines.len());
        let record = json!({"type": role, "uuid": Uuid::new_v4(), "sessionId": self.name, "timestamp": time,
            "cwd": "/home/ana/kiln", "gitBranch": self.branch, "message": {"role": role, "content": content.into()}});
        self.lines.push(record.to_string());
        self
    }

    fn call(self, tool: &str, input: Value, result: &str) -> Self {
        let (id, is_error) = (Uuid::new_v4(), result.starts_with("Exit code"));
        self.say("assistant", json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]))
            .say("user", json!([{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}]))
    }

    fn run(self, command: &str, result: &str) -> Self {
        self.call("Bash", json!({"command": command}), result)
    }

    fn edit(self, file: &str, text: &str) -> Self {
        let input = json!({"file_path": format!("/home/ana/kiln/{file}"), "new_string": text});
        self.call("Edit", input, "The file has been updated successfully.")
    }
}

fn kiln() -> Scratch {
    let sessions = [
        Session::new("ramp", 1, "feat/ramp")
            .say("user", "Limit the kiln's heating ramp to 150 degrees an hour, so that thick stoneware doesn't crack")
            .say("assistant", "Let me check how the ramp is computed.")
            .edit("src/ramp.rs", "const MAX_RAMP: f32 = 150.0;")
            .say(
                "assistant",
                "The heating ramp is now clamped by `MAX_RAMP` in `ramp.rs`. All tests pass. Ready to merge.",
            )
            .say("user", "yes, commit and push")
            .run("git push", "Everything up-to-date")
            .say("assistant", "Committed and pushed."),
        Session::new("migrate", 2, "fix/migrations")
            .say("user", "Add a column for the glaze to the firings table")
            .run("make migrate", &format!("Exit code 1\n{LOCKED}"))
            .say(
                "assistant",
                "The database is locked because the dev server holds it open, so the server must stop first.",
            )
            .run("make migrate", "Applied 1 migration")
            .say("assistant", "The firings table has a `glaze` column, which defaults to none."),
        Session::new("notes", 3, "main")
            .say("user", "For the record, the staging controller listens on port 5433.")
            .say("assistant", "Noted.")
            .say("user", "Show me the probe's settings")
            .run("cat probe.toml", "thermocouple_offset_k7 = 4.5")
            .say("assistant", "That is the whole file."),
    ];
    let annals = Scratch::new();
    for session in sessions {
        annals.text(&["import", &annals.file(&format!("{}.jsonl", session.name), session.lines.join("\n") + "\n")]);
    }
    annals
}

fn context(annals: &Scratch, arguments: &[&str]) -> String {
    annals.json(&[&["context"], arguments].concat())["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_task_gets_its_precedent_without_filler_statuses_or_tools() {
    let text = context(&kiln(), &["Let the heating ramp go up to 200 degrees an hour for porcelain"]);
    for wanted in ["thick stoneware", "clamped by `MAX_RAMP`", "src/ramp.rs", "feat/ramp", "2025-04-01"] {
        assert!(text.contains(wanted), "{wanted} in {text}");
    }
    for unwanted in ["Let me check", "tests pass", "Ready to merge", "pushed", "const MAX_RAMP", "glaze"] {
        assert!(!text.contains(unwanted), "{unwanted} in {text}");
    }
}

#[test]
fn routine_and_other_subjects_get_nothing() {
    let annals = kiln();
    for prompt in ["yes, commit and push", "is it ready to merge?", "run the tests", "Write a haiku about autumn rain"]
    {
        assert_eq!(context(&annals, &[prompt]), "", "{prompt}");
    }
}

#[test]
fn a_short_question_recalls_what_it_names() {
    let annals = kiln();
    for (prompt, answer) in [
        ("MAX_RAMP?", "clamped by"),
        ("staging port?", "5433"),
        ("Connect to the staging controller and read its temperature", "5433"),
        ("what is thermocouple_offset_k7?", "4.5"),
    ] {
        let text = context(&annals, &[prompt]);
        assert!(text.contains(answer), "{prompt}: {text}");
    }
}

#[tokio::test]
async fn an_error_gets_its_fix_and_a_like_one_does_not() -> annals::Result<()> {
    let annals = kiln();
    let again = LOCKED.replace("12", "15");
    assert!(context(&annals, &[&format!("deploy broke:\n{again}")]).contains("the server must stop first"));

    let user = crate::support::options().open(annals.store()).await?.user("default")?;
    let fix = user.context(annals::ContextQuery::error(format!("Exit code 1\n{again}"))).await?.text;
    assert!(fix.contains(LOCKED) && fix.contains("the server must stop first") && !fix.contains("glaze"), "{fix}");
    for output in ["Error: sqlite database has no table named cones", ""] {
        assert_eq!(user.context(annals::ContextQuery::error(output)).await?.text, "");
    }
    Ok(())
}

#[test]
fn the_brief_sums_up_the_latest_sessions_and_the_branchs_come_first() {
    let annals = kiln();
    let brief = context(&annals, &["--wing", "kiln"]);
    assert!(brief.contains("clamped by") && brief.contains("`glaze` column"), "{brief}");
    assert!(
        !brief.contains("Ready to merge") && !brief.contains("Let me check") && !brief.contains("pushed"),
        "{brief}"
    );
    let tight = context(&annals, &["--wing", "kiln", "--branch", "feat/ramp", "--budget", "150"]);
    assert!(tight.contains("clamped by") && !tight.contains("glaze"), "{tight}");

    let on = |branch| context(&annals, &["--coding", "--wing", "kiln", "--branch", branch]);
    let (own, new) = (on("fix/migrations"), on("feat/cones"));
    assert!(own.contains("asked: \"Add a column") && !own.contains("clamped by"), "{own}");
    assert!(new.contains("`glaze` column") && !new.contains("Add a column"), "others' work gets a line: {new}");
}

#[test]
fn a_personal_fact_reaches_a_coding_prompt_only_if_it_bears_on_it() {
    let annals = kiln();
    annals.text(&["fact", "add", "user", "allergic_to", "peanuts"]);
    let task = "Let the heating ramp go up to 200 degrees an hour";
    assert!(context(&annals, &[task]).contains("peanuts"));
    for arguments in [&["--coding", "--wing", "kiln", task][..], &["--coding", "--wing", "kiln"]] {
        assert!(!context(&annals, arguments).contains("peanuts"));
    }
    let lunch = context(
        &annals,
        &["--coding", "--wing", "kiln", "Order lunch for me from the Thai place, minding my allergies"],
    );
    assert!(lunch.contains("peanuts"), "{lunch}");
}

#[test]
fn a_commits_subject_finds_the_session_that_did_the_work() {
    let hits = kiln().json(&["search", "--explain", "clamp the heating ramp"]);
    let work = |hit: &Value| {
        hit["signals"].as_array().unwrap().iter().any(|it| it["signal"] == "work" && it["value"].as_f64() > Some(0.0))
    };
    assert!(hits["hits"][0]["session"] == "ramp" && work(&hits["hits"][0]), "{hits}");
}
