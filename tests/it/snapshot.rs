//! Snapshots and restores, through the binary and the library.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use annals::{NewEpisode, NewFact, SnapshotOptions, Time};
use serde_json::{Value, json};

use crate::support::{Scratch, files_under, options, succeeded};

/// Two users' episodes and facts, all embedded. One episode was updated, and one has several chunks.
fn filled() -> Scratch {
    let scratch = Scratch::new();
    let long =
        format!("{} The ferry leaves from pier nine.", "We talked about the garden and the weather. ".repeat(60));
    for args in [
        &["add", "The train is at eight.", "--key", "train", "--session", "trip"][..],
        &["add", &long, "--session", "trip", "--role", "assistant", "--time", "2024-05-24T00:30:00+09:00"],
        &["add", "The train is at nine.", "--key", "train", "--session", "trip"],
        &["add", "我们决定把数据库换成新的", "--wing", "shop", "--metadata", r#"{"ticket": 41}"#],
        &["add", "My locker code is on the fridge.", "--user", "ben"],
        &["fact", "add", "me", "lives_in", "Leeds", "--time", "2019-06-01"],
        &["fact", "add", "me", "lives_in", "Lisboa", "--time", "2024-01-10"],
        &["alias", "add", "Lisboa", "Lisbon"],
        &["fact", "add", "me", "likes", "chess", "--user", "ben"],
        &["rebuild"],
    ] {
        scratch.text(args);
    }
    scratch
}

/// All that a user can see of a store.
fn contents(scratch: &Scratch, user: &str) -> (String, Value) {
    (scratch.text(&["export", "--embeddings", "--user", user]), scratch.json(&["facts", "--history", "--user", user]))
}

/// Takes a snapshot beside the store, and gives its folder.
fn snapshot(scratch: &Scratch, name: &str, flags: &[&str]) -> String {
    let folder = scratch.path(name).into_os_string().into_string().unwrap();
    scratch.text(&[&["snapshot", &folder], flags].concat());
    folder
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_restored_store_answers_as_the_old_one_did() {
    let (old, new) = (filled(), Scratch::new());
    let folder = snapshot(&old, "a/new folder", &[]);
    assert_eq!(
        new.json(&["restore", &folder]),
        json!({ "events": 9, "episodes": 4, "embedded": 0, "pending_embeddings": 0 })
    );
    for user in ["default", "ben"] {
        assert_eq!(contents(&new, user), contents(&old, user));
    }
    new.text(&["verify"]);

    let tables = |folder: &str| {
        serde_json::from_slice::<Value>(&fs::read(Path::new(folder).join("manifest.json")).unwrap()).unwrap()["tables"]
            .take()
    };
    assert!(tables(&folder)["embeddings"]["rows"].as_u64().unwrap() > 4, "the long episode has several chunks");
    assert_eq!(tables(&snapshot(&new, "again", &[])), tables(&folder), "every table has the same checksum");
    assert_eq!(new.json(&["add", "The train is at nine.", "--key", "train"])["duplicate"], true);
}

#[test]
fn one_users_snapshot_holds_nobody_else() {
    let (old, new) = (filled(), Scratch::new());
    let restored = new.json(&["restore", &snapshot(&old, "ben", &["--user", "ben"])]);
    assert_eq!([&restored["events"], &restored["embedded"]], [2, 0]);
    assert_eq!(contents(&new, "ben"), contents(&old, "ben"));
    assert_eq!(contents(&new, "default"), (String::new(), json!({ "facts": [] })));
}

#[test]
fn increments_restore_in_any_order_but_only_as_a_whole_chain() {
    let (old, new) = (filled(), Scratch::new());
    let full = snapshot(&old, "full", &[]);
    old.text(&["add", "The train is cancelled.", "--key", "train"]);
    let second = snapshot(&old, "second", &["--base", &full]);
    old.text(&["fact", "add", "me", "lives_in", "Oslo"]);
    let third = snapshot(&old, "third", &["--base", &second]);

    assert!(new.failure(1, &["restore", &third]).contains("continues from event 10"));
    assert!(new.failure(1, &["restore", &full, &third]).contains("continues from event 10"));
    assert!(new.failure(1, &["restore", &full, &full]).contains("a second full snapshot"));
    let restored = new.json(&["restore", &third, &full, &second]);
    assert_eq!([&restored["events"], &restored["embedded"]], [11, 1]);
    assert_eq!(contents(&new, "default"), contents(&old, "default"));

    let fourth = old.path("fourth").display().to_string();
    assert!(new.failure(1, &["snapshot", &fourth, "--base", &third]).contains("of another store"));
    assert!(
        old.failure(1, &["snapshot", &fourth, "--base", &third, "--user", "ben"]).contains("not of the same users")
    );
}

#[test]
fn a_damaged_snapshot_is_named_and_nothing_is_written() {
    let (old, new) = (Scratch::new(), Scratch::new());
    old.text(&["fact", "add", "me", "likes", "tea"]);
    let folder = snapshot(&old, "snapshot", &[]);
    for path in files_under(Path::new(&folder)) {
        let whole = fs::read(&path).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        let flipped = [&[whole[0] ^ 1], &whole[1..]].concat();
        for damaged in [Some(&flipped[..]), Some(&whole[..whole.len() / 2]), None] {
            damaged.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
            assert!(new.failure(1, &["restore", &folder]).contains(name), "{name}");
        }
        fs::write(&path, whole).unwrap();
    }
    let manifest = Path::new(&folder).join("manifest.json");
    fs::write(&manifest, r#"{"version": 3}"#).unwrap();
    assert!(new.failure(1, &["restore", &folder]).contains("format version 3"));
    assert!(!new.store().exists());
}

#[test]
fn nothing_is_ever_overwritten() {
    let scratch = Scratch::new();
    scratch.text(&["fact", "add", "me", "likes", "tea"]);
    fs::create_dir(scratch.path("empty")).unwrap();
    let folder = snapshot(&scratch, "empty", &[]);
    for target in [&folder, &scratch.file("notes", "mine")] {
        assert!(scratch.failure(1, &["snapshot", target]).contains("something is already there"));
    }
    assert!(scratch.failure(1, &["restore", &folder]).contains("already holds memories"));
    assert_eq!(names_in(&scratch.path("")), ["empty", "notes", "store"]);
}

#[test]
fn without_the_model_a_restore_still_brings_everything_back() {
    let (old, new) = (Scratch::new(), Scratch::new());
    old.text(&["add", "Never embedded."]);
    let no_model = format!("embedding_model={}", new.path("no model").display());
    let output = new.run(&[
        "--json",
        "restore",
        &snapshot(&old, "snapshot", &[]),
        "--setting",
        &no_model,
        "--setting",
        "offline=true",
    ]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("everything is restored"));
    assert_eq!(serde_json::from_str::<Value>(&succeeded(output)).unwrap()["pending_embeddings"], 1);
    assert_eq!(new.text(&["export"]), old.text(&["export"]));
}

#[tokio::test]
async fn a_snapshot_is_of_one_moment_and_appears_only_when_whole() {
    let scratch = Arc::new(Scratch::new());
    let padded = |number| NewEpisode::new(format!("{number} {}", "padding ".repeat(20_000)));
    scratch.memory().await.user("ana").unwrap().add_all((0..20).map(padded)).await.unwrap();

    let (target, meanwhile) = (scratch.path("snapshot"), scratch.clone());
    let write_meanwhile = move |_: annals::Progress| {
        meanwhile.text(&["fact", "add", "me", "likes", "tea"]);
        assert!(!meanwhile.path("snapshot").exists());
    };
    let memory = options().on_progress(write_meanwhile).open(scratch.store()).await.unwrap();
    let manifest = memory.snapshot(&target, SnapshotOptions::default()).await.unwrap();
    assert_eq!(["events", "episodes", "facts"].map(|table| manifest.tables[table].rows), [20, 20, 0]);
    assert!(scratch.json(&["facts"])["facts"][0]["evidence"].as_array().unwrap().len() > 1);
}

#[tokio::test]
async fn the_schedule_takes_one_an_interval_if_something_changed_and_keeps_the_newest() {
    let scratch = Scratch::new();
    let minutes = Arc::new(AtomicI64::new(0));
    let clock = minutes.clone();
    let options =
        options().clock(move || Time::from_unix_micros(clock.load(Ordering::Relaxed) * 60_000_000, 0).unwrap());
    let unscheduled = options.clone().open(scratch.store()).await.unwrap();
    let options = options.set("snapshots.interval_minutes", "60").set("snapshots.keep", "2");
    let memory = options.open(scratch.store()).await.unwrap();
    let (user, folder) = (memory.user("ana").unwrap(), scratch.store().join("snapshots"));

    user.add_fact(NewFact::new("I", "likes", "tea")).await.unwrap();
    unscheduled.start_workers().drain().await.unwrap();
    assert!(!folder.exists());
    memory.snapshot(folder.join("by-hand"), SnapshotOptions::default()).await.unwrap();

    for (minute, writes, kept) in
        [(0, false, &[1][..]), (59, true, &[1]), (60, false, &[1, 2]), (500, false, &[1, 2]), (501, true, &[2, 3])]
    {
        minutes.store(minute, Ordering::Relaxed);
        if writes {
            user.add_fact(NewFact::new("I", "likes", "tea")).await.unwrap();
        }
        memory.start_workers().drain().await.unwrap();
        let mut names = names_in(&folder);
        assert_eq!(names.pop().unwrap(), "by-hand");
        let seqs: Vec<u64> = names.iter().map(|name| name.rsplit('-').next().unwrap().parse().unwrap()).collect();
        assert_eq!(seqs, kept, "at minute {minute}");
    }
}

/// Prints the rows of the SQL in its argument, as JSON.
const DUCKDB: &str = "import duckdb, json, sys; print(json.dumps(duckdb.sql(sys.argv[1]).fetchall(), default=str))";

#[test]
#[ignore = "needs ANNALS_TEST_PYTHON, a Python with DuckDB and pandas: source .ci/python.sh"]
fn the_manuals_queries_run_in_duckdb_and_pandas() {
    let scratch = filled();
    let folder = snapshot(&scratch, "snapshot", &[]);
    let python = |args: &[&str]| {
        let program = std::env::var_os("ANNALS_TEST_PYTHON").unwrap();
        succeeded(Command::new(program).current_dir(&folder).arg("-c").args(args).output().unwrap())
    };
    let blocks = |language: &'static str| {
        include_str!("../../docs/snapshots.md").split("```").filter_map(move |block| block.strip_prefix(language))
    };
    let answers: Vec<Value> = blocks("sql").map(|sql| serde_json::from_str(&python(&[DUCKDB, sql])).unwrap()).collect();
    let [per_wing, then, evidence, tickets, nearest] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!(*per_wing, json!([["ben", null, 1], ["default", "shop", 1], ["default", null, 2]]));
    assert_eq!(*then, json!([["default", "user", "lives_in", "Leeds"]]));
    assert_eq!(*evidence, json!([["Leeds", "stated", null], ["Lisbon", "stated", null], ["chess", "stated", null]]));
    assert_eq!(*tickets, json!([["41", "我们决定把数据库换成新的"]]));
    assert_eq!(nearest[0][0], "The train is at nine.");
    assert_eq!(blocks("python").map(|code| python(&[code])).collect::<String>(), "{'assistant': 1, 'user': 3}\n");
}
