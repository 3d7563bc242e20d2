//! Reclaiming frees what re-imports left behind, changes nothing that is live, and is not forgetting.

use std::fs;

use serde_json::{Value, json};

use super::{assert_in_no_file, counts, exported, forget, holding, import};
use crate::support::{Scratch, column};

/// Markdown with a passage for each title.
fn sections(titles: &[&str]) -> String {
    let body = |title: &str| Vec::from_iter((1..=20).map(|n| format!("Note {n} is about the {title} trees.")));
    titles.iter().map(|title| format!("# {title}\n\n{}\n\n", body(title).join(" "))).collect()
}

fn import_as(annals: &Scratch, text: &str) -> Value {
    annals.file("orchard/notes.md", text);
    import(annals, &[annals.path("orchard").to_str().unwrap()])
}

#[test]
fn old_passages_leave_every_file_and_come_back_with_their_text() {
    let annals = Scratch::new();
    assert_eq!(annals.text(&["reclaim"]), "There is nothing to reclaim.\n");
    let (first, shed) = (sections(&["apple", "beech"]) + "Prune the medlar.", "Oil the scythe.");
    let file = annals.file("orchard/shed.md", shed);
    import_as(&annals, &first);
    let export = annals.file("export.jsonl", annals.text(&["export"]));
    fs::remove_file(file).unwrap();
    import_as(&annals, &first.replace("medlar", "quince"));
    annals.text(&["add", "The gate is red.", "--key", "gate"]);
    annals.text(&["add", "The gate is blue.", "--key", "gate"]);
    annals.text(&["fact", "add", "me", "grows", "apples"]);
    let live = || (exported(&annals), annals.json(&["facts", "--history"]), holding(&annals, "quince"));
    let before = live();

    let expected =
        json!({ "superseded": 1, "withdrawn": 1, "bytes": before.2[0]["text"].as_str().unwrap().len() + shed.len() });
    assert_eq!(annals.json(&["reclaim", "--user", "ben"])["bytes"], 0);
    assert_eq!(annals.json(&["reclaim", "--dry-run"]), expected);
    assert_eq!(annals.json(&["reclaim"]), expected);
    assert_eq!(annals.json(&["reclaim"])["bytes"], 0);
    ["medlar", "scythe"].iter().for_each(|word| assert_in_no_file(&annals, word));
    assert_eq!(live(), before);
    annals.text(&["verify"]);
    assert_eq!(counts(&import_as(&annals, &first.replace("medlar", "quince")))[..2], [0, 0]);

    annals.file("orchard/shed.md", shed);
    assert_eq!(counts(&import_as(&annals, &first))[..2], [1, 1]);
    assert_eq!(holding(&annals, "medlar")[0]["id"], before.2[0]["id"]);
    assert_eq!(holding(&annals, "scythe").len(), 1);
    assert_eq!(import(&annals, &[&export])["skipped"]["forgotten"], Value::Null);
}

#[test]
fn what_was_forgotten_stays_so_and_its_key_is_not_used_again() {
    let annals = Scratch::new();
    import_as(&annals, &sections(&["apple", "beech", "cherry"]));
    forget(&annals, "cherry");
    import_as(&annals, &sections(&["apple", "cherry"]));
    assert_eq!(annals.json(&["reclaim"])["withdrawn"], 1);

    import_as(&annals, &sections(&["apple", "beech", "cherry", "damson", "elder"]));
    let found = ["apple", "beech", "cherry", "damson", "elder"].map(|title| holding(&annals, title).len());
    assert_eq!(found, [1, 1, 0, 1, 1]);
}

#[test]
fn a_scheduled_snapshot_does_not_bring_a_withdrawn_passage_back() {
    let annals = Scratch::new();
    import_as(&annals, &sections(&["apple", "beech"]));
    import_as(&annals, &sections(&["apple"]));
    let snapshot = annals.store().join("snapshots/before").display().to_string();
    annals.text(&["snapshot", &snapshot]);
    annals.text(&["reclaim"]);

    let restored = Scratch::new();
    restored.text(&["restore", &snapshot]);
    assert_eq!(exported(&restored), exported(&annals));
    assert_in_no_file(&restored, "beech");
}

#[test]
fn a_passage_keeps_two_events_however_often_it_changed_and_snapshots_follow() {
    let annals = Scratch::new();
    let snapshot = |name: &str| annals.store().join("snapshots").join(name).display().to_string();
    annals.file("orchard/shed.md", "Oil the scythe.");
    for fruit in ["medlar", "quince", "damson"] {
        import_as(&annals, &format!("Prune the {fruit}."));
    }
    annals.text(&["snapshot", &snapshot("early")]);
    import_as(&annals, "");
    let last = ["damson", "cherry"].map(|fruit| format!("Prune the {fruit}."));
    last.iter().for_each(|text| drop(import_as(&annals, text)));
    annals.text(&["snapshot", &snapshot("late")]);
    let events = |name: &str| {
        let manifest = annals.json(&["snapshot", annals.path(name).to_str().unwrap()]);
        manifest["tables"]["events"]["rows"].as_u64().unwrap()
    };
    let (before, grown) = (exported(&annals), events("before"));

    assert_eq!(annals.json(&["reclaim"])["superseded"], 4);
    // Three revisions and the withdrawal go, and each of two tombstones leaves an erasure.
    assert_eq!((exported(&annals), events("after")), (before.clone(), grown - 4 + 2));
    annals.text(&["verify"]);
    for name in ["early", "late"] {
        let restored = Scratch::new();
        restored.text(&["restore", &snapshot(name)]);
        restored.text(&["verify"]);
        ["medlar", "quince", "damson"].iter().for_each(|word| assert_in_no_file(&restored, word));
        import(&restored, &[annals.path("orchard").to_str().unwrap()]);
        assert_eq!(column(&exported(&restored), "id"), column(&before, "id"));
        assert_eq!(column(&exported(&restored), "text"), column(&before, "text"));
    }
}

#[test]
fn only_documents_are_reclaimed() {
    let annals = Scratch::new();
    for text in ["I live in Oslo.", "I live in Lyon."] {
        annals.text(&["add", text, "--key", "file:/diary.md#1"]);
    }
    assert_eq!(annals.json(&["reclaim", "--dry-run"])["bytes"], 0);
}
