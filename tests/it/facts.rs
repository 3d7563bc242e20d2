//! Facts through the binary: time, corrections, aliases and the graph.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// Runs `fact add` with the words of `line`, and gives the fact's id.
fn add(scratch: &Scratch, line: &str) -> String {
    let args: Vec<_> = ["fact", "add"].into_iter().chain(line.split(' ')).collect();
    scratch.json(&args)["id"].as_str().unwrap().to_owned()
}

/// The objects of the facts that the words of `line` ask for.
fn objects(scratch: &Scratch, line: &str) -> String {
    column(&scratch.json(&line.split(' ').collect::<Vec<_>>())["facts"], "object").join(", ")
}

const MOVES: [&str; 3] = [
    "me lives_in Leeds --time 2019-06-01",
    "me lives_in Oslo --time 2021-03-05T09:00+01:00",
    "me lives_in Lisbon --time 2024-01-10",
];

fn moved() -> (Scratch, [String; 3]) {
    let scratch = Scratch::new();
    let ids = MOVES.map(|line| add(&scratch, line));
    (scratch, ids)
}

#[test]
fn facts_are_current_unless_a_time_is_asked_for() {
    let (scratch, _) = moved();
    add(&scratch, "me lives_in Mars --time 2999-01-01");
    for (query, expected) in [
        ("facts", "Lisbon"),
        ("facts --as-of 2019-05-31", ""),
        ("facts --as-of 2021-03-05T07:59:59Z", "Leeds"),
        ("facts --as-of 2021-03-05", "Oslo"),
        ("facts --history", "Leeds, Oslo, Lisbon, Mars"),
        ("facts --history --as-of 2022-01-01", "Leeds, Oslo"),
        ("facts --history --about OSLO", "Oslo"),
        ("facts --history --known-at 2024-06-01", ""),
        ("facts --history --user ben", ""),
    ] {
        assert_eq!(objects(&scratch, query), expected, "{query}");
    }
    let oslo = &scratch.json(&["facts", "--as-of", "2022-01-01"])["facts"][0];
    assert_eq!([&oslo["valid_from"], &oslo["valid_to"]], ["2021-03-05T09:00:00+01:00", "2024-01-10T00:00:00Z"]);
}

#[test]
fn three_moves_in_any_order_are_one_timeline() {
    let timeline = |order: [usize; 3]| {
        let scratch = Scratch::new();
        order.iter().for_each(|&index| drop(add(&scratch, MOVES[index])));
        scratch.text(&["facts", "--history"])
    };
    let expected = timeline([0, 1, 2]);
    assert!(expected.contains("2021-03-05 to 2024-01-10  user lives_in Oslo"), "{expected}");
    for order in [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        assert_eq!(timeline(order), expected);
    }
}

#[test]
fn the_vocabulary_says_what_replaces_unless_a_flag_does() {
    let scratch = Scratch::new();
    for line in [
        "me likes tea",
        "me likes coffee",
        "me works_at Acme",
        "me Works-At Hooli --also",
        "me desk 101",
        "me desk 102 --replace",
        "shop uses MySQL --qualifier database --wing shop",
        "shop uses Axum --qualifier framework --wing shop",
        "shop uses SQLite --qualifier Database --wing shop",
    ] {
        add(&scratch, line);
    }
    assert_eq!(objects(&scratch, "facts"), "tea, coffee, Acme, Hooli, 102, Axum, SQLite");
    assert_eq!(objects(&scratch, "facts --wing shop"), "Axum, SQLite");
}

#[test]
fn a_repeat_adds_evidence() {
    let scratch = Scratch::new();
    assert_eq!(add(&scratch, "me works_at Acme"), add(&scratch, "I works_at ACME --time 2020-01-01"));
    let facts = &scratch.json(&["facts"])["facts"];
    assert_eq!([facts, &facts[0]["evidence"]].map(|list| list.as_array().unwrap().len()), [1, 2]);
}

#[test]
fn ending_keeps_the_past_and_retracting_reopens_it() {
    let (scratch, [_, oslo, lisbon]) = moved();
    let before = scratch.json(&["why", &lisbon])["fact"]["evidence"][0]["recorded"].as_str().unwrap().to_owned();
    scratch.text(&["fact", "retract", &lisbon]);
    assert_eq!(objects(&scratch, "facts"), "Oslo");
    assert_eq!(objects(&scratch, &format!("facts --known-at {before}")), "Lisbon");

    assert_eq!(scratch.json(&["fact", "end", &oslo, "--time", "2023-01-01"])["valid_to"], "2023-01-01T00:00:00Z");
    assert_eq!([objects(&scratch, "facts"), objects(&scratch, "facts --history")], ["", "Leeds, Oslo"]);
    assert_eq!(add(&scratch, "me lives_in Oslo --time 2023-01-01"), oslo, "an ending can be undone");
}

#[test]
fn why_names_the_evidence_and_the_facts_on_either_side() {
    let (scratch, [leeds, oslo, lisbon]) = moved();
    let why = scratch.json(&["why", &oslo.to_uppercase()]);
    assert_eq!(why["fact"]["evidence"][0]["origin"], json!({ "kind": "stated" }));
    assert_eq!([&why["replaced"][0]["id"], &why["replaced_by"]["id"]], [&leeds, &lisbon]);
    assert!(scratch.text(&["why", &oslo]).contains(&format!("so it was ended by:\n{lisbon}")));
}

#[test]
fn bad_corrections_are_refused_and_change_nothing() {
    let (scratch, [leeds, _, lisbon]) = moved();
    let before = scratch.json(&["facts", "--history"]);
    for (code, args, cause) in [
        (2, &["why", "12"][..], "16 hexadecimal digits"),
        (1, &["fact", "retract", &lisbon, "--user", "ben"], "ben has no fact"),
        (1, &["fact", "end", &leeds], "already ends at 2021-03-05"),
        (1, &["fact", "end", &lisbon, "--time", "2020-01-01"], "since it began at 2024-01-10"),
        (1, &["fact", "add", "me", "--", "?!", "x"], "invalid predicate"),
        (1, &["fact", "add", "me", "likes", "a\x1b[2J"], "control character"),
        (1, &["fact", "add", "me", "likes", &"x".repeat(257)], "the limit is 256"),
        (1, &["alias", "add", "The Hague", "hague"], "already stands for"),
        (1, &["alias", "remove", "NYC"], "has no alias"),
    ] {
        let message = scratch.failure(code, args);
        assert!(message.contains(cause), "{args:?}: {message}");
    }
    assert_eq!(scratch.json(&["facts", "--history"]), before);
}

#[test]
fn a_secret_in_a_fact_or_an_alias_is_redacted() {
    let (scratch, secret) = (Scratch::new(), format!("ghp_{}", "aB3xY9".repeat(6)));
    add(&scratch, &format!("{secret} opens {secret} --qualifier {secret}"));
    scratch.text(&["alias", "add", "my token", &secret]);
    assert!(!String::from_utf8_lossy(&fs::read(scratch.store().join("log.redb")).unwrap()).contains(&secret));
}

#[test]
fn an_alias_merges_entities_until_it_is_removed() {
    let scratch = Scratch::new();
    add(&scratch, "Bob lives_in Leeds --time 2020-01-01");
    add(&scratch, "Robert lives_in Oslo --time 2022-01-01");
    assert_eq!(scratch.json(&["alias", "add", "bob", "Robert"])["aliases"], json!({ "bob": "Robert" }));
    assert_eq!(objects(&scratch, "facts --about Bob"), "Oslo");
    assert!(scratch.failure(1, &["alias", "add", "Robert", "Bob"]).contains("already stands for"));
    scratch.text(&["alias", "remove", "BOB"]);
    assert_eq!(objects(&scratch, "facts --about Bob"), "Leeds");
}

#[test]
fn the_graph_is_walked_at_a_point_in_time() {
    let scratch = Scratch::new();
    for line in ["me knows Teo", "Teo works_at Acme", "Acme based_in Lyon"] {
        add(&scratch, &format!("{line} --time 2020-01-01"));
    }
    add(&scratch, "Teo works_at Hooli");
    assert_eq!(objects(&scratch, "graph me"), "Teo, Hooli");
    assert_eq!(objects(&scratch, "graph me --hops 3 --as-of 2021-01-01"), "Teo, Acme, Lyon");
    assert_eq!(objects(&scratch, "graph Lyon --to me --as-of 2021-01-01"), "Lyon, Acme, Teo");
    assert_eq!(scratch.text(&["graph", "Lyon", "--to", "me"]), "No path.\n");
    assert!(scratch.text(&["graph", "--dot", "--history"]).contains(r#"1 -> 2 [ label = "works_at" style = dashed ]"#));
}

#[test]
fn facts_and_their_ids_survive_replay() {
    let (scratch, [_, oslo, _]) = moved();
    scratch.text(&["fact", "retract", &oslo]);
    scratch.text(&["rebuild"]);
    let before: Value = scratch.json(&["facts", "--history"]);
    fs::remove_dir_all(scratch.store().join("projections")).unwrap();
    assert!(String::from_utf8_lossy(&scratch.run(&["verify"]).stdout).contains("graph"));
    assert_eq!(scratch.json(&["facts", "--history"]), before);
}
