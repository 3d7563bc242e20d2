//! Turns that were taken back or only copied are left out, or withdrawn if they were captured first.

use annals::ImportOptions;
use serde_json::{Value, json};

use super::agents::{call, claude, codex, codex_exchange, codex_header, lines, objects, result, texts, with};
use super::{assert_in_no_file, counts, import, table};
use crate::support::{Scratch, runtime};

/// The store holds `expected` whether the file is imported whole or as each line is written, and reading it again
/// changes nothing. Returns the store that followed it line by line.
#[track_caller]
fn assert_leaves(records: &[Value], expected: &[&str]) -> Scratch {
    let (whole, growing) = (Scratch::new(), Scratch::new());
    import(&whole, &[&whole.file("glaze.jsonl", lines(records))]);
    for length in 1..=records.len() {
        import(&growing, &[&growing.file("glaze.jsonl", lines(&records[..length]))]);
    }
    for annals in [&whole, &growing] {
        assert_eq!(texts(annals), expected);
        let again = import(annals, &[annals.path("glaze.jsonl").to_str().unwrap(), "--force"]);
        assert_eq!([&again["added"], &again["updated"], &again["withdrawn"]], [0, 0, 0]);
    }
    growing
}

#[test]
fn a_rewind_in_claude_code() {
    let records = [
        claude(1, 0, "user", "Plan a cake."),
        claude(2, 1, "assistant", "Any allergies?"),
        claude(3, 2, "attachment", ""),
        claude(4, 3, "user", "I'm allergic to peanuts."),
        claude(5, 4, "assistant", "No peanuts."),
        claude(6, 5, "user", "Go on."),
        claude(7, 2, "user", "<command-name>/model</command-name>"),
        claude(8, 7, "user", "I'm allergic to pecans."),
    ];
    assert_leaves(&records, &["Plan a cake.", "Any allergies?", "I'm allergic to pecans."]);
    assert_leaves(&[claude(1, 0, "user", "Plan a cake."), claude(2, 0, "user", "Plan a pie.")], &["Plan a pie."]);

    let (captured, imported) = (Scratch::new(), Scratch::new());
    import(&captured, &[&captured.file("glaze.jsonl", lines(&records[..5]))]);
    assert_eq!(objects(&captured), ["peanuts"]);
    assert_eq!(import(&captured, &[&captured.file("glaze.jsonl", lines(&records))])["withdrawn"], 2);
    assert_eq!(objects(&captured), ["pecans"]);

    assert_eq!(import(&imported, &[&imported.file("glaze.jsonl", lines(&records))])["skipped"]["abandoned"], 3);
    assert_in_no_file(&imported, "peanuts");
}

#[test]
fn claude_codes_other_branches_take_nothing_back() {
    let records = [
        claude(1, 0, "user", "List both."),
        claude(2, 1, "assistant", call("a", "ls", json!({}))),
        claude(3, 2, "assistant", call("b", "pwd", json!({}))),
        claude(4, 2, "user", result("a", "cone.rs", false)),
        claude(5, 3, "user", result("b", "/kiln", false)),
        with(claude(6, 0, "user", "Look around."), "isSidechain", true),
        claude(7, 1, "system", "A retry, which the next prompt follows"),
        claude(8, 7, "user", "Thanks."),
        claude(9, 0, "system", "A compaction"),
        claude(10, 9, "user", "Go on."),
    ];
    assert_leaves(&records, &["List both.", "ls", "pwd", "cone.rs", "/kiln", "Look around.", "Thanks.", "Go on."]);

    let terminals = [(1, 0, "Start."), (2, 1, "Left."), (3, 1, "Right."), (4, 2, "Left again.")];
    assert_leaves(&terminals.map(|(id, parent, text)| claude(id, parent, "user", text)), &terminals.map(|it| it.2));
}

#[test]
fn a_fork_that_is_rewound_leaves_its_parent_whole() {
    let annals = Scratch::new();
    let parent = [claude(1, 0, "user", "Plan a cake."), claude(2, 1, "user", "With plums.")];
    let fork = [&parent[..], &[claude(3, 1, "user", "With figs.")]].concat();
    let fork: Vec<_> = fork.into_iter().map(|record| with(record, "sessionId", "fork")).collect();
    import(&annals, &[&annals.file("glaze.jsonl", lines(&parent))]);
    import(&annals, &[&annals.file("fork.jsonl", lines(&fork))]);
    assert_eq!(texts(&annals), ["Plan a cake.", "With plums.", "With figs."]);
}

#[test]
fn a_session_that_only_grew_is_not_read_again() {
    let annals = Scratch::new();
    let records = [claude(1, 0, "user", "Plan."), claude(2, 1, "assistant", "Yes."), claude(3, 2, "user", "Go on.")];
    import(&annals, &[&annals.file("glaze.jsonl", lines(&records[..2]))]);
    let report = import(&annals, &[&annals.file("glaze.jsonl", lines(&records))]);
    assert_eq!((counts(&report), &report["bytes_read"]), ([1, 0, 2], &json!(lines(&records[2..]).len())));
}

#[test]
fn a_rewind_reaches_back_past_instalments() {
    let annals = Scratch::new();
    let turns = [(1, 0, "Plan."), (2, 1, "Plums."), (3, 2, "More."), (4, 1, "Figs."), (5, 4, "Bake.")];
    let file = annals.file("glaze.jsonl", lines(&turns.map(|(id, parent, text)| claude(id, parent, "user", text))));
    runtime().block_on(async {
        let memory = annals.memory().await;
        for _ in turns {
            memory.import([&file], ImportOptions::default().instalment(1)).await.unwrap();
        }
    });
    assert_eq!(texts(&annals), ["Plan.", "Figs.", "Bake."]);
}

#[test]
fn a_rollback_in_codex() {
    let records = [
        vec![codex_header(2, "glaze")],
        codex_exchange(2, "Plan a cake.", "Any allergies?"),
        codex_exchange(2, "Peanuts.", "No peanuts."),
        codex_exchange(2, "Go on.", "Done."),
        vec![codex(2, "event_msg", json!({"type": "thread_rolled_back", "num_turns": 2}))],
        codex_exchange(2, "Pecans.", "No pecans."),
    ];
    assert_leaves(&records.concat(), &["Plan a cake.", "Any allergies?", "Pecans.", "No pecans."]);
}

#[test]
fn a_codex_session_that_goes_on_in_a_new_file() {
    let annals = Scratch::new();
    let file = |name: &str, first: usize, day: u32, exchanges: &[(&str, &str)]| {
        let said = exchanges.iter().flat_map(|(prompt, reply)| codex_exchange(day, prompt, reply));
        let records = [codex_header(day, "glaze")].into_iter().chain(said).zip(first..);
        let records: Vec<_> = records.map(|(record, ordinal)| with(record, "ordinal", ordinal)).collect();
        annals.file(&format!("sessions/2026/03/0{day}/rollout-{day}-{name}.jsonl"), lines(&records))
    };
    let first = file("glaze", 0, 2, &[("Plan a cake.", "Any allergies?"), ("Peanuts.", "No peanuts.")]);
    file("glaze_2", 4, 3, &[("Pecans.", "No pecans.")]);
    for source in [annals.path("sessions").to_str().unwrap(), &first] {
        import(&annals, &[source, "--force"]);
        assert_eq!(texts(&annals), ["Plan a cake.", "Any allergies?", "Pecans.", "No pecans."]);
    }
}

#[test]
fn a_codex_fork_stores_its_parents_turns_once_with_their_first_time() {
    let parent = [vec![codex_header(2, "glaze")], codex_exchange(2, "I live in Leeds.", "Noted.")].concat();
    let copy = parent.iter().map(|record| with(record.clone(), "timestamp", "2026-03-09T10:00:00Z"));
    let fork: Vec<_> =
        [codex_header(9, "fork")].into_iter().chain(copy).chain(codex_exchange(10, "Go on.", "Done.")).collect();
    for order in [["parent", "fork"], ["fork", "parent"], ["fork", "fork"]] {
        let annals = Scratch::new();
        for name in order {
            import(&annals, &[&annals.file(name, lines(if name == "fork" { &fork } else { &parent }))]);
        }
        let (then, now) = (["glaze", "2026-03-02T10:00:00Z"], ["fork", "2026-03-10T10:00:00Z"]);
        assert_eq!(table(&annals, &["/session", "/time"]), json!([then, then, now, now]), "{order:?}");
    }
}

#[test]
fn a_codex_forks_own_turn_is_known_by_its_id_however_soon_it_comes() {
    let id = |millis: u32| format!("019cae00-{millis:04}-7000-8000-000000000000");
    let turn = |millis| vec![codex(9, "event_msg", json!({"type": "task_started", "turn_id": id(millis)}))];
    let headers = vec![codex_header(9, &id(3)), codex_header(9, &id(1))];
    let fork = [headers, turn(2), codex_exchange(9, "Old.", "Yes."), turn(4), codex_exchange(9, "New.", "No.")];
    let annals = assert_leaves(&fork.concat(), &["Old.", "Yes.", "New.", "No."]);
    assert_eq!(table(&annals, &["/session"]), json!([[id(1)], [id(1)], [id(3)], [id(3)]]));
}

fn gemini(id: u32, kind: &str, content: impl Into<Value>) -> Value {
    json!({"id": id.to_string(), "timestamp": format!("2026-03-{id:02}T10:00:00Z"), "type": kind, "content": content.into()})
}

fn gemini_opening() -> Vec<Value> {
    vec![
        json!({"sessionId": "glaze", "projectHash": "0b7d"}),
        gemini(1, "user", "Yes."),
        gemini(2, "gemini", "Where do you live?"),
        gemini(3, "user", "I live in Leeds."),
        gemini(4, "gemini", "Noted."),
    ]
}

#[test]
fn a_rewind_in_gemini() {
    let rest = vec![json!({"$rewindTo": "3"}), gemini(5, "user", "I live in Porto.")];
    assert_leaves(&[gemini_opening(), rest].concat(), &["Yes.", "Where do you live?", "I live in Porto."]);
}

#[test]
fn a_compression_in_gemini() {
    let copies = [
        gemini(5, "user", json!([{"text": "<state_snapshot>I asked.</state_snapshot>"}])),
        gemini(6, "gemini", json!([{"text": "Got it. Thanks for the additional context!"}])),
        gemini(7, "user", json!([{"text": "I live in Leeds."}])),
        gemini(8, "gemini", json!([{"text": "Noted."}])),
    ];
    let patched = [&copies[..], &[json!({"$patch": {"removeIds": ["1", "2", "3", "4"]}})]].concat();
    for compression in [patched, vec![json!({"$set": {"messages": copies}})]] {
        let records = [gemini_opening(), compression, vec![gemini(9, "user", "Yes.")]].concat();
        let annals = assert_leaves(&records, &["Yes.", "Where do you live?", "I live in Leeds.", "Noted.", "Yes."]);
        assert_eq!(table(&annals, &["/time"])[2][0], "2026-03-03T10:00:00Z");
    }
}

#[test]
fn an_edit_since_the_last_export_of_a_chat() {
    let claude_ai = |said: &[&str]| {
        let message = |text| json!({"uuid": text, "parent_message_uuid": "top", "sender": "human", "text": text});
        json!({"uuid": "cake", "chat_messages": said.iter().map(message).collect::<Vec<_>>()})
    };
    let chatgpt = |said: &[&str]| {
        let node = |text| json!({"message": {"author": {"role": "user"}, "content": {"parts": [text]}}});
        let mapping: Value = said.iter().map(|text| (*text, node(text))).collect();
        json!({"id": "cake", "current_node": said.last(), "mapping": mapping})
    };
    for export in [claude_ai, chatgpt] {
        let annals = Scratch::new();
        import(&annals, &[&annals.file("march.json", export(&["Peanuts"]).to_string())]);
        let report = import(&annals, &[&annals.file("april.json", export(&["Peanuts", "Pecans"]).to_string())]);
        assert_eq!((counts(&report), &report["withdrawn"]), ([1, 0, 0], &json!(1)));
        assert_eq!(texts(&annals), ["Pecans"]);
    }
}
