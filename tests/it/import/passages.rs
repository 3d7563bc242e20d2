//! A project's passages follow their text: through edits, moves and forgetting.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{assert_in_no_file, counts, exported, forget, holding, import, settled_file, table};
use crate::support::{Scratch, column, copy_folder};

/// Markdown with a section of so many sentences for each title. Twenty make a passage.
fn sections(titles: &[&str], sentences: usize) -> String {
    let body =
        |title: &str| (1..=sentences).map(|n| format!("Note {n} is about the {title} trees.")).collect::<Vec<_>>();
    titles.iter().map(|title| format!("# {title}\n\n{}\n\n", body(title).join(" "))).collect()
}

fn folder(annals: &Scratch, name: &str) -> String {
    annals.path(name).display().to_string()
}

#[test]
fn forgetting_follows_the_text_and_not_its_place() {
    // Short sections share passages, and a fresh split would cut them elsewhere after each edit.
    for sentences in [20, 6] {
        let annals = Scratch::new();
        let titles = ["apple", "beech", "cherry", "damson", "elder", "quince", "fig", "gean", "hazel", "ilex"];
        let (root, text) = (folder(&annals, "orchard"), sections(&titles, sentences));
        annals.file("orchard/notes.md", &text);
        import(&annals, &[&root]);
        annals.file("orchard/notes.md", sections(&["lime"], sentences) + &text);
        import(&annals, &[&root]);
        forget(&annals, "quince");
        let kept: Vec<_> = titles.iter().filter(|title| !holding(&annals, title).is_empty()).collect();

        let edited = text.replace("# quince", "Medlars came later.\n\n# quince");
        annals.file("orchard/notes.md", sections(&["pear", "lime"], sentences) + &edited);
        for _ in 0..2 {
            assert!(import(&annals, &[&root])["skipped"]["forgotten"].as_u64() > Some(0));
            assert_in_no_file(&annals, "quince");
            assert!(kept.iter().copied().chain(&["pear", "Medlars"]).all(|title| !holding(&annals, title).is_empty()));
        }
        import(&annals, &[&root, "--force"]);
        assert_eq!(import(&annals, &[&root])["withdrawn"], 0);
        assert!(!holding(&annals, "quince").is_empty());
    }
}

#[test]
fn a_forgotten_file_stays_so_under_another_name_but_not_in_another_project() {
    let annals = Scratch::new();
    let file = annals.file("orchard/a.txt", "Shared words");
    import(&annals, &[&folder(&annals, "orchard")]);
    forget(&annals, "Shared");
    fs::rename(file, annals.path("orchard/b.txt")).unwrap();
    annals.file("barn/a.txt", "Shared words");
    import(&annals, &[&folder(&annals, "orchard"), &folder(&annals, "barn")]);
    assert_eq!(table(&annals, &["/wing"]), json!([["barn"]]));
}

#[test]
fn a_project_that_moves_is_the_same_project() {
    let annals = Scratch::new();
    settled_file(&annals, "orchard/README.md", sections(&["apple", "quince", "cherry"], 20));
    settled_file(&annals, "orchard/src/main.rs", "fn main() {}");
    settled_file(&annals, "orchard/src/pin.txt", "The gate opens to 4711.");
    import(&annals, &[&folder(&annals, "orchard")]);
    ["quince", "4711"].iter().for_each(|word| forget(&annals, word));
    let ids = table(&annals, &["/id"]);

    for (from, to) in [("orchard", "grove"), ("grove", "orchard"), ("orchard", "field")] {
        fs::rename(annals.path(from), annals.path(to)).unwrap();
        assert_eq!(counts(&import(&annals, &[&folder(&annals, to)])), [0, 3, 0]);
        assert_eq!((table(&annals, &["/id"]), column(&exported(&annals), "wing")), (ids.clone(), vec![to; 3]));
    }
    fs::rename(annals.path("field/src"), annals.path("field/lib")).unwrap();
    assert_eq!(counts(&import(&annals, &[&folder(&annals, "field")])), [0, 1, 2]);
    assert_eq!(table(&annals, &["/room", "/metadata/path"])[2], json!(["lib", "lib/main.rs"]));
    assert_eq!(annals.json(&["forget", "--import", &folder(&annals, "field"), "--yes"])["episodes"], 3);
    assert_in_no_file(&annals, "cherry");
}

#[test]
fn a_copy_of_a_project_is_another_and_either_can_be_forgotten_alone() {
    let annals = Scratch::new();
    annals.file("old/orchard/README.md", "Apples");
    let (old, new) = (folder(&annals, "old/orchard"), folder(&annals, "new/orchard"));
    copy_folder(old.as_ref(), new.as_ref());
    assert_eq!(counts(&import(&annals, &[&old, &new])), [2, 0, 0]);
    annals.text(&["forget", "--import", &old, "--yes"]);
    assert_eq!(counts(&import(&annals, &[&new])), [0, 0, 1]);
}

#[test]
fn a_deleted_project_is_not_taken_for_one_that_shares_a_file() {
    let annals = Scratch::new();
    for project in ["orchard", "barn"] {
        annals.file(&format!("{project}/LICENSE"), "Do as you like.");
        annals.file(&format!("{project}/README.md"), format!("About the {project}"));
    }
    import(&annals, &[&folder(&annals, "orchard")]);
    fs::remove_dir_all(annals.path("orchard")).unwrap();
    let report = import(&annals, &[&folder(&annals, "barn")]);
    assert_eq!((counts(&report), &report["withdrawn"]), ([2, 0, 0], &json!(0)));
}

#[test]
fn a_file_is_withdrawn_while_it_is_ignored_or_no_text() {
    let annals = Scratch::new();
    for name in ["customers.txt", "data/dump.txt", "notes.txt", "main.py", ".github/ci.yml"] {
        settled_file(&annals, &format!("orchard/{name}"), name);
    }
    let root = folder(&annals, "orchard");
    import(&annals, &[&root, &folder(&annals, "orchard/.github")]);
    let ignore = annals.file("orchard/.gitignore", "customers.txt\ndata/\n");
    annals.file("orchard/notes.txt", r#"{"theme": "dark"}"#);
    assert_eq!(import(&annals, &[&root])["withdrawn"], 3);
    assert_eq!(column(&exported(&annals), "text"), ["main.py", ".github/ci.yml"]);
    fs::remove_file(ignore).unwrap();
    assert_eq!(counts(&import(&annals, &[&root])), [2, 0, 1]);
}

/// Version 0.1.0 imported these very files and forgot the quinces and the VPN. Its folder is gone, as after a move.
#[test]
fn importing_again_into_a_store_of_format_1_doubles_and_revives_nothing() {
    let annals = Scratch::new();
    let snapshot = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1-imports");
    annals.text(&["restore", snapshot.to_str().unwrap()]);
    let rows = r#"[{"id": 1, "text": "Printer"}, {"id": 2, "text": "VPN"}, {"text": "Milk", "wing": "Home"}]"#;
    annals.file("orchard/rows.json", rows);
    let notes = |titles| annals.file("orchard/notes.md", sections(titles, 20));
    notes(&["lime", "apple", "quince", "cherry"]);
    let report = import(&annals, &[&folder(&annals, "orchard")]);
    assert_eq!([&report["added"], &report["skipped"]["forgotten"], &report["withdrawn"]], [1, 2, 0]);

    // From then on the forgotten text is known by itself.
    annals.file("orchard/rows.json", r#"[{"id": 1, "text": "Printer"}, {"id": 3, "text": "VPN"}]"#);
    notes(&["quince", "lime", "apple", "pear", "cherry"]);
    assert_eq!(import(&annals, &[&folder(&annals, "orchard")])["added"], 1);
    assert_eq!(holding(&annals, "pear").len(), 1);
    ["quince", "VPN"].iter().for_each(|word| assert_in_no_file(&annals, word));
}

#[test]
fn two_projects_of_one_template_are_two_and_a_moved_one_may_have_changed() {
    let annals = Scratch::new();
    for project in ["one", "two"] {
        annals.file(&format!("{project}/LICENSE"), "MIT license text");
        annals.file(&format!("{project}/CONDUCT.md"), "Be nice");
        annals.file(&format!("{project}/README.md"), format!("design of {project}"));
    }
    import(&annals, &[&folder(&annals, "one")]);
    fs::rename(annals.path("one"), annals.path("archived")).unwrap();
    assert_eq!(counts(&import(&annals, &[&folder(&annals, "two")])), [3, 0, 0]);
    annals.file("archived/README.md", "design of old");
    assert_eq!(counts(&import(&annals, &[&folder(&annals, "archived")])), [0, 3, 0]);
    assert_eq!(column(&exported(&annals), "wing"), [["archived"; 3], ["two"; 3]].concat());
}

#[test]
fn a_forgotten_passage_stays_so_in_a_file_that_is_renamed_and_edited() {
    let annals = Scratch::new();
    let text = "The vault code is kumquat seventeen.\nHarvest lasts six weeks.\n";
    let file = annals.file("p/a.md", text);
    import(&annals, &[&folder(&annals, "p")]);
    forget(&annals, "kumquat");
    fs::remove_file(file).unwrap();
    annals.file("p/b.md", text.replace("six", "seven"));
    import(&annals, &[&folder(&annals, "p")]);
    assert_eq!(column(&exported(&annals), "text"), ["Harvest lasts seven weeks."]);
}

#[test]
fn a_forgotten_project_stays_so_when_its_folder_is_renamed() {
    let annals = Scratch::new();
    annals.file("grove/a.md", "Quinces");
    import(&annals, &[&folder(&annals, "grove")]);
    annals.text(&["forget", "--wing", "grove", "--yes"]);
    for (from, to) in [("grove", "field"), ("field", "meadow")] {
        fs::rename(annals.path(from), annals.path(to)).unwrap();
        assert_eq!(import(&annals, &[&folder(&annals, to)])["skipped"], json!({"forgotten": 1}));
    }
    ["Quinces", "grove"].iter().for_each(|word| assert_in_no_file(&annals, word));
}

#[test]
fn forgotten_text_leaves_the_withdrawn_passage_that_had_it_before() {
    let annals = Scratch::new();
    let file = annals.file("p/a.md", "The code is kumquat.\nPrune in March.\n");
    import(&annals, &[&folder(&annals, "p")]);
    fs::remove_file(file).unwrap();
    annals.file("p/b.md", "The code is kumquat.\nPrune in April.\n");
    assert_eq!(import(&annals, &[&folder(&annals, "p")])["withdrawn"], 1);
    forget(&annals, "kumquat");
    annals.file("p/a.md", "The code is kumquat.\nPrune in March.\n");
    import(&annals, &[&folder(&annals, "p")]);
    assert_eq!(column(&exported(&annals), "text"), ["Prune in March."]);
    assert_in_no_file(&annals, "kumquat");
}

#[test]
fn a_withdrawn_passage_comes_back_with_its_labels_and_gives_them_to_no_other() {
    let annals = Scratch::new();
    let import_with = |titles: &[&str]| {
        annals.file("p/a.md", sections(titles, 20));
        import(&annals, &[&folder(&annals, "p")]);
    };
    import_with(&["apple", "quince"]);
    annals.text(&["relabel", holding(&annals, "quince")[0]["id"].as_str().unwrap(), "--wing", "legal"]);
    fs::remove_file(annals.path("p/a.md")).unwrap();
    import(&annals, &[&folder(&annals, "p")]);
    import_with(&["lime", "quince", "apple"]);
    assert_eq!(holding(&annals, "quince")[0]["wing"], "legal");
    import_with(&["lime", "apple"]);
    import_with(&["lime", "apple", "pear"]);
    import_with(&["lime", "apple", "pear", "quince"]);
    assert_eq!(["lime", "pear", "quince"].map(|it| holding(&annals, it)[0]["wing"].clone()), ["p", "p", "legal"]);
}

#[test]
fn a_forgotten_sentence_stays_so_when_it_is_formatted_anew() {
    let annals = Scratch::new();
    annals.file("p/a.md", "The vault code is kumquat\nseventeen, said twice.\n");
    import(&annals, &[&folder(&annals, "p")]);
    forget(&annals, "kumquat");
    for text in [
        "The vault code is kumquat seventeen, said twice.",
        "- **The vault code is kumquat seventeen, said twice.**",
        "> The vault code\n> is kumquat seventeen,\n> said twice.",
    ] {
        annals.file("p/a.md", format!("Prune in March.\n\n{text}\n"));
        import(&annals, &[&folder(&annals, "p")]);
        assert_eq!(column(&exported(&annals), "text"), ["Prune in March."], "{text}");
    }
}

#[test]
fn a_moved_projects_deleted_files_are_forgotten_with_it() {
    for by_wing in [false, true] {
        let annals = Scratch::new();
        for (file, text) in [("a", "Quinces"), ("b", "Medlars"), ("c", "Pears")] {
            annals.file(&format!("grove/{file}.md"), text);
        }
        import(&annals, &[&folder(&annals, "grove")]);
        for (from, to, deleted) in [("grove", "field", "field/a.md"), ("field", "meadow", "meadow/b.md")] {
            fs::rename(annals.path(from), annals.path(to)).unwrap();
            fs::remove_file(annals.path(deleted)).unwrap();
            import(&annals, &[&folder(&annals, to)]);
        }
        // Another project has since had the first one's folder.
        let file = annals.file("grove/d.md", "Damsons");
        import(&annals, &[&folder(&annals, "grove")]);
        fs::remove_file(file).unwrap();
        import(&annals, &[&folder(&annals, "grove")]);

        let which = if by_wing { ["--wing", "meadow"] } else { ["--import", &folder(&annals, "meadow")] };
        assert_eq!(annals.json(&["forget", which[0], which[1], "--yes"])["episodes"], 3);
        ["Quinces", "Medlars", "Pears"].iter().for_each(|word| assert_in_no_file(&annals, word));
    }
}
