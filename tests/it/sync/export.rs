//! `export --all`, whose lines are what sync carries.

use super::*;

#[test]
fn a_whole_memory_goes_out_and_comes_back_as_it_was() {
    let target = Target::new();
    let (old, new) = (target.machine_with(&[]), target.machine());
    old.text(&["import", "--no-wait", &transcript(&old, 3)]);
    old.add(&["I work at Acme.", "--time=2020-01-01"]);
    old.text(&["consolidate"]);
    old.text(&["forget", "--expired", "--yes", "--setting=retention.days=2000", "--setting=retention.keep_facts=true"]);
    let id_of = |text: &str| {
        let facts = old.json(&["facts"])["facts"].clone();
        facts.as_array().unwrap().iter().find(|fact| fact["text"] == text).unwrap()["id"].as_str().unwrap().to_owned()
    };
    old.text(&["fact", "correct", &id_of("user lives in York"), "Hull"]);
    old.text(&["fact", "pin", &id_of("user works at Acme")]);
    old.text(&["alias", "add", "Acme", "Acme Ltd"]);
    old.add(&["Another user's.", "--user=ben"]);

    let export = old.text(&["export", "--all"]);
    let lines = Value::from_iter(export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let mut types = column(&lines, "type");
    types.dedup();
    assert_eq!(types, ["episode", "kept", "statement", "pin", "alias", "fact"]);
    assert!(export.contains(r#""text":"user lives in Hull""#) && !export.contains("Another user"));

    let file = new.file("all.jsonl", format!("\u{feff}{}", export.replace('\n', "\r\n\r\n")));
    assert_eq!(new.json(&["import", "--no-wait", &file])["added"], 3);
    assert_eq!(new.sight(), old.sight());
    assert_eq!(new.text(&["export", "--all"]), export);
    assert_eq!(new.json(&["status"])["consolidation"]["backlog"], 0);
    for machine in [&new, &old] {
        let events = machine.json(&["status"])["events"].clone();
        assert_eq!(machine.json(&["import", "--no-wait", &file])["duplicates"], 3);
        assert_eq!(machine.json(&["status"])["events"], events);
    }
}

#[test]
fn it_brings_back_what_was_forgotten_only_by_force() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    laptop.add(&["A quokka."]);
    laptop.text(&["fact", "add", "I", "likes", "wombats"]);
    let file = laptop.file("all.jsonl", laptop.text(&["export", "--all"]));
    exchange(&[&laptop, &desktop]);
    laptop.text(&["forget", "--all", "--yes"]);
    assert_eq!(laptop.json(&["import", "--no-wait", &file])["skipped"]["forgotten"], 2);
    laptop.text(&["import", "--no-wait", "--force", &file]);
    exchange(&[&laptop, &desktop]);
    for machine in [laptop, desktop] {
        assert_eq!([machine.texts(), machine.facts()], [["A quokka."], ["user likes wombats"]]);
    }
}

#[test]
fn a_bad_line_is_named_and_the_rest_comes_in() {
    let target = Target::new();
    let [old, new] = [(); 2].map(|()| target.machine());
    old.add(&["One."]);
    old.add(&["Two."]);
    let file = new.file("all.jsonl", old.text(&["export", "--all"]).replace(r#""text":"Two.""#, r#""text":2"#));
    assert!(new.failure(1, &["import", "--no-wait", &file]).contains("line 2"));
    assert_eq!(new.texts(), ["One."]);
}
