//! The log cannot be rebuilt. Damage to it is named, never served and never written over, and the rest is salvaged.

use std::collections::BTreeMap;
use std::fs;

use memchr::memmem;
use serde_json::json;

use super::assert_refused;
use crate::support::{Scratch, copy_folder, runtime};

const NOTES: usize = 200;

/// A store of notes, with its log's bytes and its export.
fn filled() -> (Scratch, Vec<u8>, String) {
    let scratch = Scratch::new();
    let lines = (1..=NOTES).map(|number| format!("{}\n", json!({ "text": format!("note number {number}.") })));
    scratch.text(&["import", "--no-wait", &scratch.file("notes.jsonl", lines.collect::<String>())]);
    let export = scratch.text(&["export"]);
    let log = fs::read(scratch.store().join("log.redb")).unwrap();
    (scratch, log, export)
}

/// What `salvage` reports, and the new store's export.
fn salvaged(scratch: &Scratch) -> (serde_json::Value, String) {
    let new = Scratch::new();
    let report = scratch.json(&["salvage", new.store().to_str().unwrap()]);
    new.text(&["verify"]);
    (report, new.text(&["export"]))
}

#[test]
fn a_damaged_event_is_named_and_all_the_others_are_salvaged() {
    let (scratch, mut log, export) = filled();
    for at in memmem::find_iter(&log, "note number 77.").collect::<Vec<_>>() {
        log[at] ^= 1;
    }
    scratch.file("store/log.redb", &log);
    for args in [&["verify"][..], &["export"], &["rebuild"], &["forget", "--all", "--yes"]] {
        assert_refused(&scratch.run(args), "the log is damaged");
    }
    let (report, saved) = salvaged(&scratch);
    assert_eq!(report, json!({ "events": NOTES - 1, "lost": [{ "start": 77, "end": 77 }] }));
    assert!(saved.lines().eq(export.lines().filter(|line| !line.contains("note number 77."))));
}

#[test]
fn a_salvage_brings_along_many_vectors_and_the_key_of_the_pseudonyms() {
    let (scratch, new) = (Scratch::new(), Scratch::new());
    let notes = String::from_iter((0..1000).map(|number| format!("{}\n", json!({"text": format!("note {number}")}))));
    scratch.text(&["import", &scratch.file("notes.jsonl", notes)]);
    scratch.text(&["pseudonyms", "new-key"]);
    scratch.text(&["salvage", new.store().to_str().unwrap()]);
    let status = new.json(&["status"]);
    assert_eq!([&status["episodes"], &status["pending_embeddings"]], [1000, 0]);
    assert_eq!(new.text(&["pseudonyms", "of", "Teo"]), scratch.text(&["pseudonyms", "of", "Teo"]));
}

#[test]
fn an_event_that_is_missing_is_not_passed_over() {
    let (scratch, ..) = filled();
    let database = redb::Database::open(scratch.store().join("log.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(redb::TableDefinition::<u64, &[u8]>::new("events")).unwrap().remove(77).unwrap();
    transaction.commit().unwrap();
    drop(database);
    for args in [&["verify"][..], &["export"], &["rebuild"], &["forget", "--all", "--yes"]] {
        assert_refused(&scratch.run(args), "the log is damaged");
    }
}

#[test]
fn a_log_that_will_not_open_is_left_as_it_is() {
    let (scratch, log, export) = filled();
    let headless = [&[0; 4096], &log[4096..]].concat();
    let cut = memmem::rfind(&log, b"note number 100.").unwrap();
    for (damaged, saves) in [(&headless[..], NOTES..=NOTES), (&log[..cut], 1..=NOTES - 1), (&[], 0..=0)] {
        scratch.file("store/log.redb", damaged);
        for args in [&["verify"][..], &["add", "one more"], &["export"], &["rebuild"], &["forget", "--all", "--yes"]] {
            assert_refused(&scratch.run(args), "the log is damaged");
        }
        let (report, saved) = salvaged(&scratch);
        assert!(saves.contains(&saved.lines().count()) && saved.lines().all(|line| export.contains(line)), "{report}");
        assert!(fs::read(scratch.store().join("log.redb")).unwrap() == damaged);
    }
}

#[test]
fn a_log_that_is_gone_or_rolled_back_is_named() {
    let (scratch, older, _) = filled();
    scratch.text(&["add", "one more"]);
    scratch.text(&["rebuild"]);
    scratch.file("store/log.redb", older);
    let verdict = String::from_utf8(scratch.run(&["verify"]).stdout).unwrap();
    assert!(verdict.contains("the log ends at 200, so the log may be an older copy"), "{verdict}");
    fs::remove_file(scratch.store().join("log.redb")).unwrap();
    assert_refused(&scratch.run(&["add", "afresh"]), "log.redb is missing");
}

#[test]
fn reading_leaves_the_log_as_it_is_even_after_a_kill() {
    let (scratch, ..) = filled();
    let path = scratch.store().join("log.redb");
    let memory = runtime().block_on(scratch.memory());
    runtime().block_on(memory.user("default").unwrap().add("acknowledged")).unwrap();
    let as_if_killed = fs::read(&path).unwrap();
    drop(memory);
    let notes = scratch.file("more.jsonl", r#"{"text": "new"}"#);
    for log in [fs::read(&path).unwrap(), as_if_killed] {
        scratch.file("store/log.redb", &log);
        assert!(scratch.text(&["export"]).contains("acknowledged"));
        let dry_runs = [&["forget", "--all", "--dry-run"][..], &["import", "--dry-run", &notes]];
        for args in [&["search", "note", "--mode", "keyword"][..], &["status"], &["verify"]].iter().chain(&dry_runs) {
            scratch.text(args);
            assert!(fs::read(&path).unwrap() == log, "{args:?}");
        }
    }
}

/// Past the size at which a writer checks every page, it still checks those that say which are free.
#[test]
fn a_large_log_takes_no_write_on_damaged_bookkeeping() {
    let scratch = Scratch::new();
    let line = |number| format!("{}\n", json!({ "text": format!("{number}{}", " ".repeat(1 << 20)) }));
    scratch.text(&["import", "--no-wait", &scratch.file("large.jsonl", (0..17).map(line).collect::<String>())]);
    let mut log = fs::read(scratch.store().join("log.redb")).unwrap();
    for at in memmem::find_iter(&log, "allocator_state").collect::<Vec<_>>() {
        log[at] ^= 1;
    }
    scratch.file("store/log.redb", &log);
    assert_refused(&scratch.run(&["add", "one more"]), "the log is damaged");
    assert!(fs::read(scratch.store().join("log.redb")).unwrap() == log);
}

/// `ANNALS_TEST_FLIPS` sets how many. A page's structure is at its start, so that is where the bits are flipped.
#[test]
fn a_flipped_bit_costs_at_most_its_own_event_and_every_failure_says_why() {
    let asked = std::env::var("ANNALS_TEST_FLIPS").ok().map(|flips| flips.parse().unwrap());
    let ((sound, log, export), mut random) = (filled(), fastrand::Rng::with_seed(1));
    let pages: Vec<_> =
        (0..log.len()).step_by(4096).filter(|&at| log[at..][..4096].iter().any(|&it| it != 0)).collect();
    let mut tally = BTreeMap::<_, usize>::new();
    for _ in 0..asked.unwrap_or(16) {
        let (scratch, mut log, reach) = (Scratch::new(), log.clone(), [64, 2560][random.usize(..2)]);
        let bit = random.choice(&pages).unwrap() * 8 + random.usize(..reach);
        log[bit / 8] ^= 1 << (bit % 8);
        copy_folder(&sound.store(), &scratch.store());
        let path = scratch.file("store/log.redb", &log);

        let outcomes = [&["verify"][..], &["export"], &["add", "one more"]].map(|args| {
            assert!(fs::read(&path).unwrap() == log, "bit {bit}");
            let output = scratch.run(args);
            if !output.status.success() {
                assert_refused(&output, "the log is damaged");
            } else if args == ["export"] {
                assert!(output.stdout == export.as_bytes(), "bit {bit}");
            }
            output.status.success()
        });
        let (after, may_lose) = match outcomes {
            [true, true, true] => (scratch.text(&["export"]), 0),
            [true, ..] => panic!("verify missed bit {bit}"),
            // The file is as the flip left it, so an event that cannot be salvaged is one that the flip touched.
            _ if fs::read(&path).unwrap() == log => (salvaged(&scratch).1, 1),
            _ => panic!("the log was written after bit {bit} was flipped"),
        };
        let lost = export.lines().filter(|line| !after.contains(line)).count();
        assert!(lost <= may_lose, "bit {bit} lost {lost}");
        *tally.entry((outcomes, lost)).or_default() += 1;
    }
    if asked.is_some() {
        println!("([verify, export, add] succeeded, events lost): {tally:#?}");
    }
}
