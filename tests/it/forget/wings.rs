//! One rule says when two wings or rooms are the same, for reading, relabelling, retention and forgetting.

use serde_json::json;

use super::{lines, objects, texts};
use crate::support::{Scratch, column};

#[test]
fn every_spelling_of_a_wing_reads_and_forgets_the_same_memories() {
    let scratch = Scratch::new();
    let spellings = ["Café Bills", "cafe\u{301} bills", "the CAFÉ  BILLS "];
    for (wing, room) in spellings.into_iter().zip(["Tax", "tax", "Rent"]) {
        scratch.text(&["add", &format!("An invoice for {room}, in {wing}."), "--wing", wing, "--room", room]);
        scratch.text(&["fact", "add", "shop", "pays", &format!("{room} {}", wing.len()), "--wing", wing]);
    }
    scratch.text(&["add", "An invoice elsewhere.", "--wing", "cafe bills"]);

    let wings = scratch.json(&["wings"])["wings"].take();
    assert_eq!(column(&wings, "name"), ["cafe bills", "Café Bills"]);
    assert_eq!(wings[1]["rooms"], json!([{"name": "Rent", "episodes": 1}, {"name": "Tax", "episodes": 2}]));
    for wing in spellings {
        let found = |field, command: &[&str]| {
            let mut answer = scratch.json(&[command, &["--wing", wing]].concat());
            answer[field].take().as_array().unwrap().len()
        };
        assert_eq!(found("hits", &["search", "invoice", "--mode", "keyword"]), 3);
        assert_eq!(found("hits", &["search", "invoice", "--mode", "keyword", "--room", "TAX"]), 2);
        assert_eq!([found("episodes", &["log"]), found("facts", &["facts"]), found("facts", &["context"])], [3; 3]);
    }
    assert_eq!(scratch.json(&["relabel", "--in-wing", "CAFÉ BILLS", "--set", "paid=true"])["episodes"], 3);

    assert_eq!(scratch.json(&["forget", "--wing", "café bills", "--yes"]), json!({"episodes": 3, "facts": 3}));
    assert_eq!((texts(&scratch, "default"), objects(&scratch, &[])), (vec!["An invoice elsewhere.".into()], vec![]));
}

#[test]
fn a_rule_covers_every_spelling_but_erases_nothing_that_format_1_kept() {
    let scratch = Scratch::new();
    let rules = "[retention]
        rules = [
            { user = 'default', days = 365 },
            { wing = 'Legal' },
            { wing = 'Deeds' }, { wing = 'deeds', days = 30 },
            { wing = 'Scratch', days = 30 },
        ]";
    scratch.file("store/annals.toml", rules);
    let last_quarter = annals::Time::from_unix_micros(annals::Time::now().unix_micros() - 90 * 86_400_000_000, 0);
    let last_quarter = last_quarter.unwrap().to_string();
    for (wing, time) in [("legal", "2020-01-01"), ("deeds", "2020-01-01"), ("scratch", &last_quarter)] {
        scratch.text(&["add", &format!("new in {wing}"), "--wing", wing, "--time", time]);
    }
    // An export keeps its ids, and these are of format 1.
    let old = [(1, "scratch"), (2, "Scratch")].map(|(number, wing)| {
        let id = format!("01900000-0000-7000-8000-00000000000{number}");
        json!({"id": id, "user": "default", "key": id, "text": format!("old in {wing}"), "wing": wing, "time": last_quarter})
    });
    scratch.text(&["import", "--no-wait", &scratch.file("export.jsonl", lines(&old))]);

    let expected = json!({"episodes": 2, "facts": 0});
    assert_eq!(scratch.json(&["forget", "--expired", "--dry-run"]), expected);
    assert!(scratch.failure(1, &["forget", "--expired"]).contains("--yes"));
    assert_eq!(scratch.json(&["forget", "--expired", "--yes"]), expected);
    assert_eq!(texts(&scratch, "default"), ["new in legal", "new in deeds", "old in scratch"]);
}
