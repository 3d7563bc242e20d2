//! One suite for everything that is derived from the log: whatever befalls its files, `verify` names it, normal use
//! heals it and says so, and the answers are the same.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Scratch, column, copy_folder, files_under, succeeded};

/// A sound store, a copy of it from half way through its life, and what it answers.
struct Sound {
    now: Vec<(PathBuf, Vec<u8>)>,
    older: Vec<(PathBuf, Vec<u8>)>,
    parts: Vec<String>,
    answers: Vec<Value>,
}

static SOUND: LazyLock<Sound> = LazyLock::new(|| {
    let scratch = Scratch::new();
    let stages = [
        ("Leeds", ["The spare key is with the neighbours.", "The train leaves at eight.", "Buy oat milk."]),
        ("Lisbon", ["The key to the shed is lost.", "The ferry is slower than the train.", "Water the basil."]),
    ];
    let [older, now] = stages.map(|(city, texts)| {
        scratch.text(&["fact", "add", "me", "lives_in", city]);
        let lines = texts.map(|text| format!("{}\n", json!({ "text": text, "session": city })));
        scratch.text(&["import", &scratch.file("notes.jsonl", lines.concat())]);
        let read = |file: PathBuf| (file.strip_prefix(scratch.store()).unwrap().to_owned(), fs::read(&file).unwrap());
        files_under(&scratch.store()).into_iter().map(read).collect()
    });
    let parts = column(&scratch.json(&["verify"])["checks"], "part")[1..].iter().map(|&part| part.to_owned()).collect();
    let (answers, warnings) = answers(&scratch);
    assert_eq!(warnings, "");
    Sound { now, older, parts, answers }
});

/// What a user sees of the store, and what they are told meanwhile.
fn answers(scratch: &Scratch) -> (Vec<Value>, String) {
    let queries = ["where is the key?", "train", "herbs"].map(|it| format!("{}\n", json!({ "query": it })));
    let outputs = [
        scratch.run_with_input(&["search", "--batch", "--now", "2030-01-01"], queries.concat()),
        scratch.run(&["--json", "facts", "--history"]),
        scratch.run(&["export"]),
    ];
    let warnings = outputs.iter().map(|output| String::from_utf8_lossy(&output.stderr)).collect();
    let timeless = |line: &str| {
        let mut answer: Value = serde_json::from_str(line).unwrap();
        answer["took_ms"] = Value::Null;
        answer
    };
    (outputs.map(succeeded).concat().lines().map(timeless).collect(), warnings)
}

fn is_of(part: &str, file: &Path) -> bool {
    let is_its_folder = |name: &std::ffi::OsStr| name.to_str().unwrap().starts_with(&format!("{part}-"));
    file.starts_with(part) || file.starts_with("projections") && file.iter().nth(2).is_some_and(is_its_folder)
}

/// A store of these files.
fn store_of<'a>(files: impl IntoIterator<Item = &'a (PathBuf, Vec<u8>)>) -> Scratch {
    let scratch = Scratch::new();
    for (file, contents) in files {
        scratch.file(&format!("store/{}", file.display()), contents);
    }
    scratch
}

/// Damages each of a part's files in turn. tantivy's hidden files are only its locks and its list of what to tidy.
fn with_each_file(damage: impl Fn(&Path, Vec<u8>)) {
    for part in &SOUND.parts {
        let is_data = |file: &Path| is_of(part, file) && !file.file_name().unwrap().to_str().unwrap().starts_with('.');
        // One of each kind stands for all the segments.
        let mut files: Vec<_> = SOUND.now.iter().filter(|(file, _)| is_data(file)).collect();
        files.sort_by_key(|(file, _)| file.extension());
        files.dedup_by_key(|(file, _)| file.extension());
        assert!(!files.is_empty(), "{part} has no files");
        for (file, contents) in files {
            let scratch = store_of(&SOUND.now);
            damage(&scratch.store().join(file), contents.clone());
            assert_named_and_healed(&scratch, part, &file.display().to_string());
        }
    }
}

fn assert_named_and_healed(scratch: &Scratch, part: &str, case: &str) {
    let output = scratch.run(&["--json", "verify"]);
    let verdict: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{case}: {output:?}"));
    let damaged = verdict["checks"].as_array().unwrap().iter().filter(|check| !check["damage"].is_null());
    assert_eq!(damaged.map(|check| &check["part"]).collect::<Vec<_>>(), [part], "{case}");
    assert_eq!(output.status.code(), Some(1), "{case}");

    let (answers, warnings) = answers(scratch);
    assert_eq!(answers, SOUND.answers, "{case}");
    assert!(warnings.lines().count() == 1 && warnings.contains(part), "{case}: {warnings}");
    assert!(scratch.run(&["verify"]).status.success(), "{case}");
}

#[test]
fn a_truncated_file() {
    with_each_file(|file, contents| fs::write(file, &contents[..contents.len() * 3 / 4]).unwrap());
}

#[test]
fn a_flipped_bit() {
    with_each_file(|file, mut contents| {
        contents[1] ^= 0x80;
        fs::write(file, contents).unwrap();
    });
}

#[test]
fn a_deleted_file() {
    with_each_file(|file, _| fs::remove_file(file).unwrap());
}

#[test]
fn an_older_copy_or_none() {
    for part in &SOUND.parts {
        let others = || SOUND.now.iter().filter(|(file, _)| !is_of(part, file));
        let older = SOUND.older.iter().filter(|(file, _)| is_of(part, file));
        assert_named_and_healed(&store_of(others().chain(older)), part, &format!("an older {part}"));
        assert_named_and_healed(&store_of(others()), part, &format!("no {part}"));
    }
}

#[test]
fn the_projections_of_another_store() {
    let (scratch, other) = (store_of(&SOUND.now), Scratch::new());
    let lines = (0..20).map(|number| format!("{}\n", json!({ "text": format!("Another key, number {number}.") })));
    other.text(&["import", &other.file("notes.jsonl", lines.collect::<String>())]);
    fs::remove_dir_all(scratch.store().join("projections")).unwrap();
    copy_folder(&other.store().join("projections"), &scratch.store().join("projections"));
    assert!(scratch.failure(1, &["verify"]).contains("catalog, keyword, vector, graph"));
    assert_eq!(answers(&scratch).0, SOUND.answers);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases / 16,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_bit_of_any_derived_file_changes_an_answer(file: Index, bit: Index) {
        let is_derived = |file: &Path| ["projections", "embeddings", "checkpoints"].iter().any(|it| file.starts_with(it));
        let files: Vec<_> = SOUND.now.iter().filter(|(file, bytes)| is_derived(file) && !bytes.is_empty()).collect();
        let (scratch, (file, mut contents)) = (store_of(&SOUND.now), (*file.get(&files)).clone());
        let bit = bit.index(contents.len() * 8);
        contents[bit / 8] ^= 1 << (bit % 8);
        fs::write(scratch.store().join(&file), contents).unwrap();
        prop_assert_eq!(&answers(&scratch).0, &SOUND.answers, "bit {} of {}", bit, file.display());
    }
}
