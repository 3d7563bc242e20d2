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

    fn import(self, annals: &Scratch) {
        annals.text(&["import", &annals.file(&format!("{}.jsonl", self.name), self.lines.join("\n") + "\n")]);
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
        session.import(&annals);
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
}

fn brief(annals: &Scratch, branch: &str, now: &str) -> String {
    context(annals, &["--coding", "--wing", "kiln", "--branch", branch, "--now", now])
}

#[test]
fn a_coding_brief_tells_of_its_own_branch_however_old_and_of_no_other() {
    let annals = kiln();
    let mut moved_on = Session::new("cones", 4, "feat/cones")
        .say("user", "Convert Orton cone numbers to temperatures")
        .edit("src/cones.rs", "fn celsius()")
        .say("assistant", "Added `celsius`, which looks a cone up in Orton's table.");
    moved_on.branch = "docs/wiring";
    moved_on
        .say("user", "Describe the relay wiring diagram in the electrician's manual")
        .edit("docs/wiring.md", "The relay")
        .say("assistant", "Added a section on the relay to the manual.")
        .import(&annals);

    let (own, left) = (brief(&annals, "fix/migrations", "2026-01-01"), brief(&annals, "feat/cones", "2026-01-01"));
    assert!(own.contains("asked: \"Add a column") && !own.contains("clamped by") && !own.contains("relay"), "{own}");
    assert!(left.contains("Orton's table") && !left.contains("relay"), "{left}");
    assert_eq!(brief(&annals, "feat/new", "2025-04-04T11:00Z"), "");

    let mut begun = Session::new("bisque", 5, "main")
        .say("user", "Offer a bisque schedule among the presets")
        .edit("src/presets.rs", "BISQUE")
        .say("assistant", "Added the `BISQUE` preset.");
    begun.branch = "feat/bisque";
    begun.say("user", "Write snapshot coverage for every preset curve").import(&annals);
    assert!(brief(&annals, "feat/bisque", "2026-01-01").contains("`BISQUE` preset"));
}

#[test]
fn a_trunks_last_work_fades_from_the_brief_and_what_is_unfinished_more_slowly() {
    let annals = kiln();
    let work = |name, day| {
        Session::new(name, day, "main")
            .say("user", "Sound the buzzer when the lid opens during a firing")
            .edit("src/lid.rs", "buzz()")
            .say("assistant", "Added `buzz`, which the lid's switch calls.")
    };
    work("lid", 10).import(&annals);
    let [fresh, recent, old] =
        ["10T10:30Z", "11T08:00Z", "12T10:00Z"].map(|it| brief(&annals, "main", &format!("2025-04-{it}")));
    assert!(fresh.contains("Added `buzz`") && !fresh.contains("staging"), "{fresh}");
    assert!(recent.contains("Added `buzz`") && !recent.contains("asked"), "{recent}");
    assert_eq!(old, "");

    let todo = json!({"todos": [{"content": "Debounce the switch", "status": "pending"}]});
    work("again", 20).call("TodoWrite", todo, "Todos have been modified.").import(&annals);
    assert!(brief(&annals, "main", "2025-04-22T10:00Z").contains("unfinished: \"Debounce the switch"));
    assert_eq!(brief(&annals, "main", "2025-04-25"), "");

    let mut went_on = work("went-on", 26);
    went_on.branch = "feat/lid";
    went_on.say("user", "Then debounce the lid's switch too").say("assistant", "It waits 20 ms.").import(&annals);
    let part =
        context(&annals, &["--coding", "--wing", "kiln", "--branch", "feat/lid", "--until", "2025-04-26T10:04:30Z"]);
    assert!(part.contains("2025-04-26") && !part.contains("unfinished"), "a filter's edge is no loose end: {part}");
}

#[test]
fn work_that_the_user_objected_to_comes_with_the_objection() {
    let annals = kiln();
    Session::new("vent", 5, "feat/vent")
        .say("user", "Open the vent damper while the kiln cools below quartz inversion")
        .edit("src/vent.rs", "damper.open()")
        .say("assistant", "Added `cool`, which opens the vent damper fully below quartz inversion.")
        .say("user", "no, fully open is too much, the draught dunts big platters. Half at most")
        .import(&annals);
    let precedent = context(&annals, &["Close the vent damper again once the kiln cools past quartz inversion"]);
    assert!(precedent.contains("opens the vent damper fully"), "{precedent}");
    assert!(precedent.contains("objection: \"no, fully open is too much"), "{precedent}");
    assert!(!context(&annals, &["Let the heating ramp go up to 200 degrees an hour"]).contains("objection"));
}

#[test]
fn a_pointer_shows_the_whole_sentence_that_ties_it_to_the_task() {
    let annals = kiln();
    let tie = "The pyrometer's reading is now smoothed over five samples.";
    for (name, day) in [("first", 5), ("second", 6), ("third", 7)] {
        let report = format!(
            "Moved the {name} group of helpers into a module of their own, and renamed several so that they read alike. {tie}"
        );
        Session::new(name, day, "main")
            .say("user", format!("Tidy the {name} group of helpers"))
            .edit("src/pyrometer.rs", "fn smooth()")
            .say("assistant", report)
            .import(&annals);
    }
    let text =
        context(&annals, &["Make the number of samples over which the pyrometer's reading is smoothed a setting"]);
    assert!(text.contains(&format!("outcome: \"{tie}\"")), "{text}");
}

#[test]
fn a_remark_is_no_current_fact_until_it_is_confirmed_and_gives_way_to_later_work() {
    let annals = kiln();
    for (name, remark) in [
        ("firm", "we should store the soak durations as whole minutes"),
        ("guess", "I guess we should drop the pyrometer calibration table"),
    ] {
        Session::new(name, 5, "main").say("user", remark).say("assistant", "Understood.").import(&annals);
    }
    annals.text(&["consolidate"]);
    let facts = annals.json(&["facts"])["facts"].take();
    let id = |words| {
        facts.as_array().unwrap().iter().find(|it| it["text"].as_str().unwrap().contains(words)).unwrap()["id"]
            .as_str()
            .unwrap()
    };
    let ask = |prompt| context(&annals, &["--coding", "--wing", "kiln", "--without-standing", prompt]);
    let (soak, table) = ("Store the soak durations of each schedule", "Print the pyrometer calibration table on start");

    let quoted = ask(soak);
    assert!(quoted.contains("user: \"we should store the soak") && !quoted.contains("Current facts"), "{quoted}");
    assert!(!ask("Store the photos of each firing").contains("whole minutes"));
    assert!(!ask(table).contains("drop the"));
    annals.text(&["fact", "confirm", id("calibration")]);
    assert!(ask(table).contains("Current facts"));

    Session::new("seconds", 9, "main")
        .say("user", "A minute is too coarse for raku, so store soak durations in seconds")
        .edit("src/soak.rs", "seconds: u32")
        .say("assistant", "Soak durations are now stored in seconds.")
        .import(&annals);
    let later = ask(soak);
    assert!(later.contains("in seconds") && !later.contains("whole minutes"), "{later}");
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
