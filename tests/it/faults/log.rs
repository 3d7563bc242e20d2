//! The log cannot be rebuilt. Damage to it is named, never served and never written over, and the rest is salvaged.

use std::fs;

use memchr::memmem;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::assert_refused;
use crate::support::{Scratch, succeeded};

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

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases / 8,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    /// A page's structure is at its start, so that is where the bits are flipped.
    #[test]
    fn a_flipped_bit_is_harmless_or_found(page: Index, bit in prop_oneof![0..64_usize, 0..2560_usize]) {
        let (scratch, mut log, export) = filled();
        let mut pages: Vec<_> = log.chunks_mut(4096).filter(|page| page.iter().any(|&byte| byte != 0)).collect();
        page.get_mut(&mut pages)[bit / 8] ^= 1 << (bit % 8);
        scratch.file("store/log.redb", &log);

        let verified = scratch.run(&["verify"]);
        if !verified.status.success() {
            assert_refused(&verified, "the log is damaged");
            prop_assert!(fs::read(scratch.store().join("log.redb")).unwrap() == log);
            prop_assert!(salvaged(&scratch).1.lines().count() >= NOTES - 1);
        }
        let exported = scratch.run(&["export"]);
        if verified.status.success() || exported.status.success() {
            prop_assert!(succeeded(exported) == export);
        }
    }
}
