//! A store's folder as operators treat it: shared with other files, copied, put back from a backup, and moved.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use annals::{ErrorKind, Memory, Mode, NewEpisode, NewFact, Query, Selection, SnapshotOptions, Time};

use super::assert_refused;
use crate::forget::traces;
use crate::support::{Scratch, files_under, succeeded, without_models};

/// As `cp -a` does it, over whatever is there.
fn copy(from: &Path, to: &Path) {
    succeeded(Command::new("cp").arg("-a").arg(from.join(".")).arg(to).output().unwrap());
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    files_under(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

/// Sorted by name.
fn snapshots(target: &Path) -> Vec<PathBuf> {
    let manifests = files_under(target).into_iter().filter(|file| file.ends_with("manifest.json"));
    manifests.map(|file| file.parent().unwrap().to_owned()).collect()
}

/// The texts that a chain of snapshots restores.
fn restored(chain: &[&Path]) -> Vec<String> {
    let new = Scratch::new();
    let restore = ["restore", "--setting", "offline=true", "--setting", "embedding_model=no/model"];
    new.text(&restore.into_iter().chain(chain.iter().map(|path| path.to_str().unwrap())).collect::<Vec<_>>());
    new.text(&["verify"]);
    crate::support::column(&new.json(&["log"])["episodes"], "text").into_iter().map(Into::into).collect()
}

async fn open(folder: &Path) -> Memory {
    without_models().open(folder).await.unwrap()
}

/// Adds `text` in a session of that name, and has the schedule take that day's snapshot.
async fn live_a_day(folder: &Path, target: &Path, day: i64, text: &str) {
    let now = Time::from_unix_micros(Time::now().unix_micros() + (day - 100) * 86_400_000_000, 0).unwrap();
    let options = without_models().clock(move || now).set("consolidation.background", false);
    let options = options.set("snapshots.interval_minutes", 60).set("snapshots.target", target.display());
    let memory = options.open(folder).await.unwrap();
    memory.user("default").unwrap().add(NewEpisode::new(text).session(text).key(text)).await.unwrap();
    // There is no embedding model, which the indexing worker says.
    let failure = memory.start_workers().drain().await.unwrap_err();
    assert!(failure.to_string().contains("indexing"), "{failure}");
}

async fn forget(folder: &Path, session: &str) -> annals::Result<()> {
    open(folder).await.user("default")?.forget(Selection::Session(session.into())).await.map(drop)
}

#[tokio::test]
async fn forgetting_deletes_no_file_that_annals_did_not_make() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let theirs = [
        "imports/chat.jsonl",
        "imports/d41d8cd98f00b204e9800998ecf8427e",
        "scratch/draft.md",
        "snapshots/monday.sql",
        "snapshots/site/manifest.json",
        "embeddings/products.npy",
        "projections/graph-of-sales.png",
        "projections/vector.txt",
        "checkpoints/model.pt",
    ];
    let mut theirs = Vec::from(theirs.map(|name| scratch.file(&format!("store/{name}"), r#"{"text": "mine"}"#)));
    scratch.text(&["import", &theirs[0]]);
    scratch.text(&["add", "zqxdoomed", "--session", "x"]);
    scratch.text(&["snapshot", scratch.store().join("snapshots/own").to_str().unwrap()]);
    theirs.push(scratch.file("store/snapshots/own/notes.txt", "taken before the move"));
    other.text(&["add", "another store's"]);
    other.text(&["snapshot", scratch.store().join("snapshots/other").to_str().unwrap()]);
    let others = contents(&scratch.store().join("snapshots/other"));

    scratch.text(&["forget", "--session", "x", "--yes"]);
    scratch.text(&["rebuild"]);
    theirs.iter().for_each(|file| assert!(Path::new(file).exists(), "{file}"));
    assert!(contents(&scratch.store().join("snapshots/other")) == others);
    assert_eq!(traces(&scratch.store(), "zqxdoomed"), [].into());
}

#[test]
fn no_store_is_made_where_it_would_overwrite_a_file() {
    for name in ["backends.json", "consolidation.json", "store.json"] {
        let scratch = Scratch::new();
        let file = scratch.file(&format!("store/{name}"), "mine");
        assert_refused(&scratch.run(&["add", "one"]), name);
        assert!(!scratch.run(&["migrate"]).status.success());
        assert_eq!(fs::read_to_string(file).unwrap(), "mine");
    }
}

#[tokio::test]
async fn each_scheduled_snapshot_survives_less_what_was_forgotten() {
    let scratch = Scratch::new();
    let (store, target) = (scratch.store(), scratch.path("backups"));
    for (day, text) in (0..).zip(["first", "zqxsecret", "third"]) {
        live_a_day(&store, &target, day, text).await;
    }
    let before = snapshots(&target);
    // With settings that do not name the target.
    forget(&store, "zqxsecret").await.unwrap();

    assert_eq!(snapshots(&target), before);
    let held: Vec<_> = before.iter().map(|snapshot| restored(&[snapshot])).collect();
    assert_eq!(held, [&["first"][..], &["first"], &["first", "third"]]);
    assert_eq!(traces(&target, "zqxsecret"), [].into());

    let new = Scratch::new();
    new.text(&["restore", before[2].to_str().unwrap()]);
    let again = new.file("again.jsonl", r#"{"key": "zqxsecret", "text": "zqxsecret"}"#);
    assert_eq!(new.json(&["import", &again])["skipped"]["forgotten"], 1);
}

#[tokio::test]
async fn a_chain_in_the_stores_folder_still_restores_after_a_forget() {
    let scratch = Scratch::new();
    let memory = open(&scratch.store()).await;
    let (user, [full, more]) =
        (memory.user("default").unwrap(), ["full", "more"].map(|name| scratch.store().join("snapshots").join(name)));
    user.add(NewEpisode::new("zqxsecret at first").key("k").wing("health")).await.unwrap();
    user.add_fact(NewFact::new("I", "has", "zqxsecret").wing("health")).await.unwrap();
    user.add_fact(NewFact::new("I", "likes", "zqxoolong")).await.unwrap();
    memory.snapshot(&full, SnapshotOptions::default()).await.unwrap();
    user.add(NewEpisode::new("zqxsecret later").key("k").wing("health")).await.unwrap();
    user.add("kept").await.unwrap();
    memory.snapshot(&more, SnapshotOptions::default().base(&full)).await.unwrap();

    user.forget(Selection::Wing("health".into())).await.unwrap();
    assert_eq!(traces(&scratch.store(), "zqxsecret"), [].into());
    assert_eq!(restored(&[&full, &more]), ["kept"]);
    assert_eq!(traces(&more, "zqxoolong"), ["facts.parquet".into()].into());
}

#[tokio::test]
async fn a_copy_leaves_the_originals_snapshots_and_a_moved_store_keeps_its_own() {
    let scratch = Scratch::new();
    let [store, staging, moved, target] = ["store", "staging", "moved", "backups"].map(|name| scratch.path(name));
    live_a_day(&store, &target, 0, "zqxsecret").await;
    scratch.file("store/annals.toml", format!("snapshots.target = {target:?}"));
    let originals = contents(&target);
    copy(&store, &staging);
    fs::rename(&store, &moved).unwrap();

    for day in 1..10 {
        live_a_day(&staging, &target, day, &format!("day {day}")).await;
    }
    forget(&staging, "zqxsecret").await.unwrap();
    assert!(originals.iter().all(|(file, bytes)| fs::read(file).unwrap() == *bytes));
    assert_eq!((snapshots(&target).len(), traces(&target, "zqxsecret").len()), (8, 1));

    forget(&moved, "zqxsecret").await.unwrap();
    assert_eq!((snapshots(&target).len(), traces(&target, "zqxsecret").len()), (8, 0));
}

#[tokio::test]
async fn forgetting_is_complete_however_the_store_was_rolled_back() {
    for only_the_log in [false, true] {
        let scratch = Scratch::new();
        let [store, backup, target] = ["store", "backup", "backups"].map(|name| scratch.path(name));
        live_a_day(&store, &target, 0, "mistake").await;
        live_a_day(&store, &target, 1, "zqxsecret").await;
        scratch.text(&["fact", "add", "me", "has", "zqxsecret", "--wing", "health"]);
        copy(&store, &backup);
        forget(&store, "mistake").await.unwrap();
        live_a_day(&store, &target, 2, "lost").await;
        live_a_day(&store, &target, 3, "zqxlost").await;
        if only_the_log {
            fs::copy(backup.join("log.redb"), store.join("log.redb")).unwrap();
        } else {
            copy(&backup, &store);
        }
        scratch.json(&["facts"]);

        forget(&store, "zqxsecret").await.unwrap();
        scratch.text(&["forget", "--wing", "health", "--yes"]);
        forget(&store, "zqxlost").await.unwrap();
        assert_eq!(traces(&scratch.path(""), "zqxsecret"), ["backup".into()].into());
        assert_eq!(traces(&scratch.path(""), "zqxlost"), [].into());
        assert_eq!(restored(&[snapshots(&target).last().unwrap()]), ["lost"], "what only a snapshot holds stays");
    }
}

#[tokio::test]
async fn a_target_that_is_away_is_shown_and_retried_alone() {
    let scratch = Scratch::new();
    let [store, target, away] = ["store", "backups", "away"].map(|name| scratch.path(name));
    live_a_day(&store, &target, 0, "zqxsecret").await;
    live_a_day(&store, &target, 1, "kept").await;
    // So much that the projections have files.
    let filler =
        scratch.file("filler.jsonl", serde_json::json!({"role": "tool", "text": "=".repeat(1 << 19)}).to_string());
    scratch.text(&["import", "--no-wait", &filler]);
    scratch.text(&["search", "kept", "--mode", "keyword"]);
    scratch.text(&["status"]);
    fs::rename(&target, &away).unwrap();
    assert_refused(&scratch.run(&["forget", "--session", "zqxsecret", "--yes"]), "backups, which holds scheduled");
    assert_eq!(traces(&store, "zqxsecret"), [].into());

    let projections = contents(&store.join("projections"));
    let unfinished = &scratch.json(&["status"])["unfinished_forgetting"];
    assert_eq!(unfinished["parts"], serde_json::json!(["snapshots"]));
    assert!(unfinished["last_error"].as_str().unwrap().contains("is missing"));
    assert!(contents(&store.join("projections")) == projections, "nothing is built again");
    let memory = scratch.memory().await;
    assert!(memory.start_workers().drain().await.unwrap_err().to_string().contains("forgetting"));
    assert_eq!(memory.status().await.unwrap().pending_embeddings, 0);

    fs::rename(&away, &target).unwrap();
    assert!(scratch.json(&["status"])["unfinished_forgetting"].is_null());
    assert_eq!(traces(&target, "zqxsecret"), [].into());
}

#[tokio::test]
async fn a_store_that_is_moved_while_it_is_open_is_not_begun_again() {
    let scratch = Scratch::new();
    scratch.text(&["add", "one"]);
    let (idle, used) = (open(&scratch.store()).await, open(&scratch.store()).await);
    used.user("default").unwrap().add("two").await.unwrap();
    fs::rename(scratch.store(), scratch.path("moved")).unwrap();
    for memory in [idle, used] {
        let user = memory.user("default").unwrap();
        let searched = user.search(Query::new("one").mode(Mode::Keyword)).await;
        for error in [user.add("three").await.unwrap_err(), searched.unwrap_err(), memory.index().await.unwrap_err()] {
            assert!(error.kind() == ErrorKind::Storage && error.to_string().contains("was moved"), "{error}");
        }
        memory.start_workers().drain().await.unwrap_err();
    }
    assert!(!scratch.store().exists());
}

#[test]
fn the_smallest_store_misses_its_log() {
    let scratch = Scratch::new();
    scratch.text(&["add", "one"]);
    for file in ["log.redb", "log.lock"] {
        fs::remove_file(scratch.store().join(file)).unwrap();
    }
    let snapshot = scratch.path("snapshot");
    for args in [&["verify"][..], &["export"], &["add", "two"], &["snapshot", snapshot.to_str().unwrap()]] {
        assert_refused(&scratch.run(args), "log.redb is missing");
    }
}

#[test]
fn an_increment_is_refused_if_its_base_cannot_be_restored() {
    let scratch = Scratch::new();
    let [full, more] = ["full", "more"].map(|name| scratch.path(name).display().to_string());
    scratch.text(&["add", "one"]);
    scratch.text(&["snapshot", &full]);
    scratch.file("full/embeddings.parquet", "");
    assert_refused(&scratch.run(&["snapshot", &more, "--base", &full]), "embeddings.parquet is damaged");
}

#[tokio::test]
async fn a_folder_that_is_set_aside_gives_way_to_the_copy_in_its_place() {
    let scratch = Scratch::new();
    let [store, aside, target] = ["store", "aside", "backups"].map(|name| scratch.path(name));
    live_a_day(&store, &target, 0, "zqxsecret").await;
    fs::rename(&store, &aside).unwrap();
    copy(&aside, &store);
    forget(&aside, "zqxsecret").await.unwrap();
    assert_eq!(traces(&target, "zqxsecret").len(), 1);
    forget(&store, "zqxsecret").await.unwrap();
    assert_eq!(traces(&target, "zqxsecret"), [].into());
}

#[tokio::test]
async fn a_store_that_is_restored_in_its_old_place_takes_over_its_snapshots() {
    let scratch = Scratch::new();
    let [store, target] = ["store", "backups"].map(|name| scratch.path(name));
    live_a_day(&store, &target, 0, "zqxsecret").await;
    live_a_day(&store, &target, 1, "kept").await;
    let newest = snapshots(&target).pop().unwrap();
    fs::remove_dir_all(&store).unwrap();
    open(&store).await.restore([&newest]).await.unwrap();
    scratch.file("store/annals.toml", format!("snapshots.target = {target:?}"));
    scratch.text(&["snapshot", store.join("copies/2026/monday").to_str().unwrap()]);

    forget(&store, "zqxsecret").await.unwrap();
    assert_eq!(traces(&scratch.path(""), "zqxsecret"), [].into());
    assert_eq!(restored(&[&newest]), ["kept"]);
}

#[tokio::test]
async fn a_bare_mount_point_is_not_taken_for_the_disk() {
    let scratch = Scratch::new();
    let [store, target, disk] = ["store", "backups", "disk"].map(|name| scratch.path(name));
    live_a_day(&store, &target, 0, "zqxsecret").await;
    fs::rename(&target, &disk).unwrap();
    live_a_day(&store, &target, 1, "written to the mount point").await;
    assert!(forget(&store, "zqxsecret").await.unwrap_err().to_string().contains("is missing"));
    assert_eq!(traces(&target, "zqxsecret"), [].into());

    fs::rename(&target, scratch.path("hidden")).unwrap();
    fs::rename(&disk, &target).unwrap();
    assert!(scratch.json(&["status"])["unfinished_forgetting"].is_null());
    assert_eq!(traces(&target, "zqxsecret"), [].into());
}

#[tokio::test]
async fn links_neither_spare_forgotten_text_nor_carry_a_forget_to_the_original() {
    let scratch = Scratch::new();
    let [store, staging, log] = ["store", "staging", "elsewhere.redb"].map(|name| scratch.path(name));
    scratch.text(&["add", "zqxsecret", "--session", "x"]);
    scratch.text(&["rebuild"]);
    succeeded(Command::new("cp").arg("-al").args([&store, &staging]).output().unwrap());
    open(&staging).await.user("default").unwrap().add("zqxstaged").await.unwrap();
    scratch.text(&["rebuild", "--store", staging.to_str().unwrap()]);
    forget(&staging, "x").await.unwrap();
    assert!(scratch.text(&["export"]).contains("zqxsecret") && traces(&store, "zqxstaged").is_empty());
    scratch.text(&["verify"]);

    fs::rename(store.join("log.redb"), &log).unwrap();
    std::os::unix::fs::symlink(&log, store.join("log.redb")).unwrap();
    forget(&store, "x").await.unwrap();
    assert!(store.join("log.redb").is_symlink());
    assert_eq!(traces(&scratch.path(""), "zqxsecret"), [].into());
}
