//! The whole engine, end to end, on the real models.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, column};

fn answers(scratch: &Scratch) -> Value {
    let hits = |query| scratch.json(&["search", query, "--explain", "--now", "2025-01-01"])["hits"].clone();
    json!([hits("where is home?"), hits("E0502"), scratch.json(&["facts", "--history"])])
}

#[test]
fn a_move_ends_the_old_home_and_every_answer_survives_a_rebuild_and_a_restore() {
    let scratch = Scratch::new();
    scratch.text(&["add", "I live in New York.", "--time", "2023-01-10"]);
    scratch.text(&["add", "The build fails with E0502.", "--role", "tool"]);
    scratch.text(&["add", "I just moved to Chicago.", "--time", "2024-06-01"]);
    let done = scratch.json(&["consolidate"]);
    assert_eq!([&done["new_facts"], &done["expired"]], [2, 1]);
    assert_eq!(column(&scratch.json(&["facts"])["facts"], "object"), ["Chicago"]);
    assert_eq!(column(&scratch.json(&["facts", "--as-of", "2023-12-31"])["facts"], "object"), ["New York"]);
    assert_eq!(scratch.json(&["facts", "--history", "--user", "ben"])["facts"], json!([]));
    assert_eq!(scratch.json(&["search", "Chicago", "--user", "ben"])["hits"], json!([]));

    let expected = answers(&scratch);
    scratch.text(&["rebuild"]);
    assert_eq!(expected[1][0]["text"], "The build fails with E0502.");
    for derived in ["projections", "embeddings"] {
        fs::remove_dir_all(scratch.store().join(derived)).unwrap();
        assert_eq!(answers(&scratch), expected, "without {derived}");
    }
    let (copy, backup) = (Scratch::new(), scratch.path("backup"));
    scratch.text(&["snapshot", backup.to_str().unwrap()]);
    copy.text(&["restore", backup.to_str().unwrap()]);
    assert_eq!(answers(&copy), expected);
}

#[test]
fn the_demo_shows_what_it_says_and_leaves_the_users_store_alone() {
    let scratch = Scratch::new();
    let output = scratch.text(&["--json", "demo"]);
    let steps: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(column(&steps[1]["hits"], "text").concat().contains("shakshuka"), "{}", steps[1]);
    let homes = steps.iter().filter(|step| step["facts"].is_array() && step.get("text").is_none()).map(|step| {
        let facts = step["facts"].as_array().unwrap().iter().filter(|fact| fact["predicate"] == "lives_in");
        facts.map(|fact| fact["object"].as_str().unwrap()).collect::<Vec<_>>().join(", ")
    });
    assert_eq!(homes.collect::<Vec<_>>(), ["Chicago", "New York", "", "New York, Chicago", "New York"]);
    assert!(!scratch.store().exists());
}
