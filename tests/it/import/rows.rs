//! When two rows or messages are the same.

use serde_json::{Value, json};

use super::{assert_in_no_file, counts, exported, fixture, forget, import, table};
use crate::support::{Scratch, column, succeeded};

fn numbered(texts: &[&str]) -> String {
    texts.iter().zip(1..).map(|(text, id)| format!("{}\n", json!({"id": id, "text": text}))).collect()
}

#[test]
fn a_rows_id_holds_within_its_file_and_a_copy_adds_nothing() {
    let annals = Scratch::new();
    let tickets = annals.file("tickets.jsonl", numbered(&["Printer", "VPN"]));
    let notes = annals.file("notes.jsonl", numbered(&["Milk", "Dentist"]));
    annals.text(&["add", "Keyed", "--key", "1"]);
    assert_eq!(counts(&import(&annals, &[&tickets, &notes])), [4, 0, 0]);
    assert_eq!(
        counts(&import(&annals, &[&annals.file("copy.jsonl", numbered(&["Milk", "Dentist", "Bus"]))])),
        [1, 0, 2]
    );
    annals.file("tickets.jsonl", numbered(&["Printer, mended", "VPN"]));
    assert_eq!(counts(&import(&annals, &[&tickets, &notes])), [0, 1, 3]);
    for text in ["Piped", "Piped later", "Piped"] {
        succeeded(annals.run_with_input(&["import", "-", "--no-wait"], numbered(&[text])));
    }
    let texts = ["Keyed", "Printer, mended", "VPN", "Milk", "Dentist", "Bus", "Piped", "Piped later"];
    assert_eq!(column(&exported(&annals), "text"), texts);
    annals.text(&["verify"]);
}

#[test]
fn each_session_of_a_file_may_number_its_own_rows() {
    let annals = Scratch::new();
    let rows = json!([{"id": 1, "session": "a", "text": "Hello"}, {"id": 1, "session": "b", "text": "Hello"}]);
    assert_eq!(counts(&import(&annals, &[&annals.file("a.json", rows.to_string())])), [2, 0, 0]);
}

#[test]
fn files_that_were_joined_keep_all_their_rows() {
    let annals = Scratch::new();
    let file = annals.file("all.jsonl", numbered(&["Printer", "VPN"]) + &numbered(&["Milk", "VPN"]));
    assert_eq!([(); 2].map(|()| counts(&import(&annals, &[&file]))), [[3, 0, 1], [0, 0, 4]]);
}

#[test]
fn a_forgotten_row_stays_so_in_a_copy_and_takes_no_other_with_it() {
    let annals = Scratch::new();
    let tickets = annals.file("tickets.jsonl", numbered(&["Printer"]));
    import(&annals, &[&tickets]);
    annals.text(&["forget", "--import", &tickets, "--yes"]);
    let (copy, notes) = (annals.file("b.jsonl", numbered(&["Printer"])), annals.file("c.jsonl", numbered(&["Milk"])));
    assert_eq!(import(&annals, &[&tickets, &copy, &notes])["skipped"], json!({"forgotten": 2}));
    assert_eq!(column(&exported(&annals), "text"), ["Milk"]);
}

fn chat(day: &str, reply: &str) -> Value {
    json!([{"role": "user", "content": "Good morning", "time": day}, {"role": "assistant", "content": reply}])
}

#[test]
fn conversations_that_open_alike_each_keep_their_opening() {
    let annals = Scratch::new();
    let chats = [chat("2026-03-02", "Rain."), chat("2026-03-03", "Rain."), chat("2026-03-03", "Sun.")];
    let lines: String = chats[1..].iter().map(|messages| format!("{}\n", json!({"messages": messages}))).collect();
    let files = [annals.file("monday.json", chats[0].to_string()), annals.file("later.jsonl", lines)];
    assert_eq!(counts(&import(&annals, &[&files[0], &files[1]])), [6, 0, 0]);
    assert_eq!(counts(&import(&annals, &[&files[1], &files[0], "--force"])), [0, 0, 6]);
}

#[test]
fn a_mended_time_is_applied() {
    let annals = Scratch::new();
    import(&annals, &[&annals.file("a.json", chat("2062-03-02", "Rain.").to_string())]);
    assert_eq!(counts(&import(&annals, &[&annals.file("a.json", chat("2026-03-02", "Rain.").to_string())])), [0, 2, 0]);
    assert_eq!(column(&exported(&annals), "time"), ["2026-03-02T00:00:00Z"; 2]);
}

#[test]
fn the_same_note_is_one_in_each_wing_and_a_relabelled_one_is_still_known() {
    let annals = Scratch::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| annals.file(&format!("{name}.jsonl"), r#"{"text": "Renew it."}"#));
    import(&annals, &[&a, "--wing", "car"]);
    assert_eq!(counts(&import(&annals, &[&b, "--wing", "flat"])), [1, 0, 0]);
    annals.text(&["relabel", "--in-wing", "car", "--wing", "van"]);
    assert_eq!(import(&annals, &[&c, "--wing", "car"])["added"], 0);
}

#[test]
fn a_wing_in_another_letter_case_makes_no_other_row() {
    let annals = Scratch::new();
    let note = |wing| annals.file("a.jsonl", json!({"text": "Renew it.", "wing": wing}).to_string());
    assert_eq!(["Car", "car", "CAR"].map(|wing| counts(&import(&annals, &[&note(wing)]))[0]), [1, 0, 0]);
}

#[test]
fn what_a_transcript_only_implies_does_not_undo_a_relabelling() {
    let annals = Scratch::new();
    let file = annals.file("session.jsonl", fixture("claude-code/session.jsonl"));
    import(&annals, &[&file]);
    annals.text(&["relabel", "--in-wing", "orchard", "--wing", "grove"]);
    assert_eq!(counts(&import(&annals, &[&file, "--force"])), [0, 0, 8]);
    assert_eq!(table(&annals, &["/wing"])[0], json!(["grove"]));
}

#[test]
fn a_forgotten_row_stays_so_under_another_id_and_its_id_is_free() {
    let annals = Scratch::new();
    let rows = |texts| annals.file("a.jsonl", numbered(texts));
    import(&annals, &[&rows(&["Alpha", "Bravo. Ring back.", "Charlie"])]);
    forget(&annals, "Bravo");
    assert_eq!(import(&annals, &[&rows(&["Alpha", "Bravo. Ring today.", "Charlie"])])["skipped"]["forgotten"], 1);
    let file = rows(&["Alpha", "New", "Bravo. Ring back.", "Charlie"]);
    for _ in 0..2 {
        assert_eq!(import(&annals, &[&file])["skipped"], json!({"forgotten": 1}));
        assert_eq!(column(&exported(&annals), "text"), ["Alpha", "New", "Charlie"]);
    }
    assert_in_no_file(&annals, "Bravo");
}

#[test]
fn forgotten_text_leaves_the_row_that_had_it_before() {
    let annals = Scratch::new();
    import(&annals, &[&annals.file("a.jsonl", numbered(&["Alpha", "Bravo"]))]);
    let file = annals.file("a.jsonl", numbered(&["New", "Alpha", "Bravo"]));
    import(&annals, &[&file]);
    forget(&annals, "Bravo");
    assert_eq!(counts(&import(&annals, &[&file])), [0, 0, 2]);
    assert_eq!(column(&exported(&annals), "text"), ["New", "Alpha"]);
    assert_in_no_file(&annals, "Bravo");
    annals.text(&["verify"]);
}

#[test]
fn a_replaced_text_goes_with_the_wing_or_the_time_that_it_had() {
    for which in [["--wing", "secret"], ["--before", "2021-01-01"]] {
        let annals = Scratch::new();
        let row = json!({"key": "k", "text": "wordalpha", "wing": "secret", "time": "2020-01-01"});
        let file = annals.file("a.jsonl", row.to_string());
        import(&annals, &[&file]);
        annals.text(&["add", "harmless", "--key", "k", "--wing", "public", "--time", "2022-01-01"]);
        let forget = || annals.json(&[&["forget", "--yes"], &which[..]].concat());
        assert_eq!(forget(), json!({"episodes": 0, "facts": 0, "earlier_texts": 1}));
        assert_eq!(forget(), json!({"episodes": 0, "facts": 0}));
        assert_eq!(import(&annals, &[&file])["skipped"]["forgotten"], 1);
        assert_eq!(column(&exported(&annals), "text"), ["harmless"]);
        assert_in_no_file(&annals, "wordalpha");
        annals.text(&["verify"]);
    }
}

#[test]
fn rows_follow_their_file_when_it_is_renamed() {
    let annals = Scratch::new();
    let rows = |first| numbered(&[first, "VPN"]) + r#"{"text": "No id"}"#;
    let a = annals.file("a.jsonl", rows("Printer"));
    import(&annals, &[&a]);
    std::fs::remove_file(a).unwrap();
    assert_eq!(counts(&import(&annals, &[&annals.file("b.jsonl", rows("Printer"))])), [0, 3, 0]);
    let b = annals.file("b.jsonl", rows("Printer, mended"));
    assert_eq!(counts(&import(&annals, &[&b])), [0, 1, 2]);
    assert_eq!(annals.json(&["forget", "--import", &b, "--yes"])["episodes"], 3);
    assert_in_no_file(&annals, "Printer");
}

#[test]
fn rotating_a_file_loses_no_row_in_whichever_order_the_files_come() {
    for is_newest_first in [true, false] {
        let (annals, days) = (Scratch::new(), ["Monday", "Tuesday", "Friday"]);
        let file = |(age, day): (usize, &&str)| annals.file(&format!("b.{age}.jsonl"), numbered(&[day]));
        let mut files = Vec::new();
        for today in 1..=days.len() {
            files = days[..today].iter().rev().enumerate().map(file).collect();
            let mut order: Vec<_> = files.iter().map(String::as_str).collect();
            if !is_newest_first {
                order.reverse();
            }
            assert_eq!(import(&annals, &order)["added"], 1);
            assert_eq!(counts(&import(&annals, &order)), [0, 0, today as u64]);
        }
        annals.text(&["forget", "--import", &files[0], "--yes"]);
        let mut left: Vec<_> = column(&exported(&annals), "text").into_iter().map(|it| it.to_owned()).collect();
        left.sort();
        assert_eq!(left, days[..2]);
        assert_in_no_file(&annals, "Friday");
    }
}
