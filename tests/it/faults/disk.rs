//! A disk that is full or read-only, and who may read what is on it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use annals::{ErrorKind, Mode, Query, Selection, SnapshotOptions};
use serde_json::json;

use super::{assert_refused, limited, through};
use crate::support::{Scratch, succeeded, this_test, without_models};

const NOBODY: u32 = 65534;
/// Tells a test that it is running with a small disk, and where that is.
const SMALL_DISK: &str = "ANNALS_TEST_SMALL_DISK";

/// Text that neither compresses nor indexes small.
fn noise(number: usize) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let words = (0..50_000).map(|at| if at % 8 == 0 { ' ' } else { random.lowercase() });
    format!("note{number}{}", String::from_iter(words))
}

fn paths_under(folder: &Path) -> Vec<PathBuf> {
    ignore::WalkBuilder::new(folder).standard_filters(false).build().map(|entry| entry.unwrap().into_path()).collect()
}

#[test]
fn a_limit_on_the_size_of_files_is_a_clear_error_and_loses_nothing() {
    let scratch = Scratch::new();
    assert_refused(&limited(&scratch, "-f 8", &["add", "first"]), "make room");
    let add = |number| limited(&scratch, "-f 4096", &["add", &noise(number), "--role", "tool"]);
    let acknowledged = (0..200).take_while(|&number| add(number).status.success()).count();
    assert!((1..200).contains(&acknowledged));

    let lines: String = (200..300).map(|number| format!("{}\n", json!({ "text": noise(number) }))).collect();
    let (more, snapshot) = (scratch.file("more.jsonl", lines), scratch.path("snapshot"));
    for (limit, args) in [
        ("-f 4096", &["add", &noise(acknowledged)][..]),
        ("-f 4096", &["import", "--no-wait", &more]),
        ("-f 64", &["rebuild"]),
        ("-f 64", &["snapshot", snapshot.to_str().unwrap()]),
    ] {
        assert_refused(&limited(&scratch, limit, args), "make room");
    }
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 2, "no part of a snapshot is left");

    scratch.text(&["verify"]);
    scratch.text(&["add", "There is room again."]);
    assert_eq!(scratch.text(&["export"]).lines().count(), acknowledged + 1);
}

#[tokio::test]
#[ignore = "needs Linux's user namespaces, in which to mount a small tmpfs"]
async fn a_process_goes_on_once_a_full_disk_has_room_again() {
    let Some(disk) = std::env::var_os(SMALL_DISK).map(PathBuf::from) else {
        let (scratch, test, mut unshare) = (Scratch::new(), this_test(), Command::new("unshare"));
        // The mount is that process's alone, and goes with it.
        let script = format!(r#"mount -t tmpfs -o size=24m none "${SMALL_DISK}" && exec "$0" "$@""#);
        unshare.args(["-rm", "sh", "-c", &script]).arg(test.get_program()).env(SMALL_DISK, scratch.path(""));
        return assert!(succeeded(through(&mut unshare, &test)).contains("1 passed"));
    };
    let memory = without_models().open(disk.join("store")).await.unwrap();
    let (user, ballast) = (memory.user("ana").unwrap(), disk.join("ballast"));
    let doomed = user.add("doomed").await.unwrap().id;
    let mut acknowledged = 0;
    for round in 0..3 {
        fs::write(&ballast, vec![1; 24 << 20]).unwrap_err();
        let ballast_file = fs::File::options().write(true).open(&ballast).unwrap();
        ballast_file.set_len(ballast_file.metadata().unwrap().len() - (400 << 10)).unwrap();
        drop(ballast_file);
        let full = loop {
            match user.add(noise(acknowledged)).await {
                Ok(_) => acknowledged += 1,
                Err(error) => break error,
            }
        };
        let also = match round {
            0 => memory.rebuild().await.map(drop),
            1 => user.forget(Selection::Episodes(vec![doomed])).await.map(drop),
            _ => memory.snapshot(disk.join("snapshot"), SnapshotOptions::default()).await.map(drop),
        };
        for error in [full, also.unwrap_err()] {
            assert!(error.kind() == ErrorKind::Storage && error.hint().unwrap_or("").contains("make room"), "{error}");
        }

        fs::remove_file(&ballast).unwrap();
        user.add("There is room again.").await.unwrap();
        assert!(memory.verify().await.unwrap().ok);
        for number in 0..acknowledged {
            let hits = user.search(Query::new(format!("note{number}")).mode(Mode::Keyword)).await.unwrap().hits;
            assert!(hits[0].episode.text == noise(number));
        }
    }
}

#[test]
fn a_read_only_store_can_be_read_and_refuses_the_rest() {
    let scratch = Scratch::new();
    scratch.text(&["fact", "add", "me", "likes", "tea"]);
    scratch.text(&["add", "one"]);
    // More than a reader would keep to itself, if it could commit it.
    (0..8).for_each(|number| drop(scratch.text(&["add", &noise(number)])));
    // Permissions do not bind root, so another account runs a copy of the binary that it can reach.
    let program = scratch.path("annals");
    succeeded(Command::new("cp").arg(env!("CARGO_BIN_EXE_annals")).arg(&program).output().unwrap());
    let account = Some(fs::metadata(&program).unwrap().uid()).filter(|&account| account != 0).unwrap_or(NOBODY);
    let set_modes = |mode| {
        for path in paths_under(&scratch.path("")) {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o555);
    let new = scratch.path("new").display().to_string();
    let run = |args: &[&str]| through(Command::new(&program).uid(account), &scratch.command(args));
    for (args, expected) in [
        (&["search", "one", "--mode", "keyword"][..], "one"),
        (&["context", "note7"], "note7"),
        (&["export"], "note7"),
        (&["facts"], "tea"),
        (&["status"], "9 of 1 user"),
        (&["verify"], "ok"),
    ] {
        assert!(succeeded(run(args)).contains(expected), "{args:?}");
    }
    for args in [&["add", "two"][..], &["rebuild"], &["add", "one", "--store", &new]] {
        assert_refused(&run(args), "must be writable");
    }
    set_modes(0o700);
    assert_eq!(scratch.text(&["export"]).lines().count(), 9);
}

#[test]
#[ignore = "needs root, to give a store to another account"]
fn root_does_not_lock_a_stores_owner_out() {
    let scratch = Scratch::new();
    scratch.text(&["add", "one"]);
    if std::os::unix::fs::chown(scratch.store().join("store.json"), Some(NOBODY), None).is_err() {
        return println!("SKIPPED: only root can give a store to another account");
    }
    for args in [&["forget", "--all", "--yes"][..], &["rebuild"]] {
        assert_refused(&scratch.run(args), "belongs to another account");
    }
    assert_eq!(scratch.text(&["export"]).lines().count(), 1);
}

#[test]
fn every_file_of_a_store_or_a_snapshot_is_private() {
    let scratch = Scratch::new();
    let notes = scratch.file("notes.jsonl", r#"{"text": "One.", "session": "a"}"#);
    let [snapshot, restored, salvaged] = ["snapshot", "restored", "salvaged"].map(|name| scratch.path(name));
    let [snapshot, restored, salvaged] = [&snapshot, &restored, &salvaged].map(|path| path.to_str().unwrap());
    for args in [
        &["add", "Two."][..],
        &["import", &notes],
        &["forget", "--session", "a", "--yes"],
        &["snapshot", snapshot],
        &["restore", snapshot, "--store", restored],
        &["salvage", salvaged],
    ] {
        let mut careless = Command::new("sh");
        careless.args(["-c", r#"umask 0 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_annals")]);
        succeeded(through(&mut careless, &scratch.command(args)));
    }
    fs::remove_file(notes).unwrap();
    for path in &paths_under(&scratch.path(""))[1..] {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{}", path.display());
    }
}
