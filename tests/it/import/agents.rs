//! Records as the coding agents write them, and what is kept of where each turn was said.

use serde_json::{Value, json};

use super::{counts, exported, import, table};
use crate::support::{Scratch, column};

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The record numbered `id` of a Claude Code session, which follows `parent`, or nothing if that is 0.
pub fn claude(id: u32, parent: u32, kind: &str, content: impl Into<Value>) -> Value {
    let uuid = |number: u32| (number > 0).then(|| format!("00000000-0000-4000-8000-{number:012}"));
    json!({
        "type": kind, "uuid": uuid(id), "parentUuid": uuid(parent), "sessionId": "glaze", "cwd": "/home/kim/kiln",
        "timestamp": format!("2026-03-02T10:{id:02}:00Z"), "message": {"content": content.into()},
    })
}

pub fn call(id: &str, name: &str, input: Value) -> Value {
    json!([{"type": "tool_use", "id": id, "name": name, "input": input}])
}

pub fn result(id: &str, text: &str, is_error: bool) -> Value {
    json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}])
}

pub fn with(mut record: Value, field: &str, value: impl Into<Value>) -> Value {
    record[field] = value.into();
    record
}

/// A line of a Codex session, written on that `day` of March.
pub fn codex(day: u32, kind: &str, payload: Value) -> Value {
    json!({"timestamp": format!("2026-03-{day:02}T10:00:00Z"), "type": kind, "payload": payload})
}

pub fn codex_header(day: u32, id: &str) -> Value {
    let time = format!("2026-03-{day:02}T10:00:00Z");
    codex(day, "session_meta", json!({"id": id, "timestamp": time, "cwd": "/home/kim/kiln", "source": "cli"}))
}

/// A prompt on both channels, and its reply.
pub fn codex_exchange(day: u32, prompt: &str, reply: &str) -> Vec<Value> {
    vec![
        codex(day, "response_item", json!({"type": "message", "role": "user", "content": [{"text": prompt}]})),
        codex(day, "event_msg", json!({"type": "user_message", "message": prompt})),
        codex(day, "event_msg", json!({"type": "agent_message", "message": reply})),
    ]
}

pub fn texts(annals: &Scratch) -> Vec<String> {
    column(&exported(annals), "text").into_iter().map(str::to_owned).collect()
}

pub fn objects(annals: &Scratch) -> Vec<String> {
    annals.text(&["consolidate"]);
    column(&annals.json(&["facts"])["facts"], "object").into_iter().map(str::to_owned).collect()
}

#[test]
fn a_turn_has_its_branch_and_a_call_its_files_and_its_results_label() {
    let annals = Scratch::new();
    let records = [
        claude(1, 0, "assistant", call("a", "Edit", json!({"file_path": "/home/kim/kiln/src/cone.rs"}))),
        claude(2, 1, "assistant", call("b", "Bash", json!({"command": "ls"}))),
        claude(3, 2, "user", result("b", "cone.rs", false)),
        claude(4, 1, "user", result("a", "String to replace not found", true)),
    ];
    let branches = ["main", "fix/cone", "fix/cone", "HEAD"];
    let records: Vec<_> = records.into_iter().zip(branches).map(|(it, branch)| with(it, "gitBranch", branch)).collect();
    import(&annals, &[&annals.file("glaze.jsonl", lines(&records))]);
    let expected = json!([["main", ["src/cone.rs"]], ["fix/cone", null], ["fix/cone", null], [null, null]]);
    assert_eq!(table(&annals, &["/metadata/branch", "/metadata/files"]), expected);
    let calls = table(&annals, &["/metadata/call"]);
    assert!(calls[0] == calls[3] && calls[1] == calls[2] && calls[0] != calls[1], "{calls}");
}

#[test]
fn a_stored_turn_gains_its_branch_without_being_read_or_embedded_again() {
    let (annals, turn) = (Scratch::new(), claude(1, 0, "user", "I live in Leeds."));
    annals.text(&["import", &annals.file("glaze.jsonl", lines(std::slice::from_ref(&turn)))]);
    assert_eq!(objects(&annals), ["Leeds"]);
    let facts = annals.json(&["facts"]);

    let on = |branch| with(turn.clone(), "gitBranch", branch);
    assert_eq!(counts(&import(&annals, &[&annals.file("glaze.jsonl", lines(&[on("main")]))])), [0, 1, 0]);
    assert_eq!(annals.json(&["rebuild"])["embedded"], 0);
    assert_eq!(annals.json(&["consolidate"])["episodes"], 0);
    assert_eq!(annals.json(&["facts"])["facts"][0]["id"], facts["facts"][0]["id"]);

    let copy = with(with(on("later"), "sessionId", "resumed"), "entrypoint", "sdk-ts");
    assert_eq!(counts(&import(&annals, &[&annals.file("resumed.jsonl", lines(&[copy]))])), [0, 0, 1]);
    assert_eq!(table(&annals, &["/role", "/metadata/branch"]), json!([["user", "main"]]));
}

#[test]
fn whole_records_are_recovered_from_damaged_lines() {
    let annals = Scratch::new();
    let [a, b, c, d, e] = [1, 2, 3, 4, 5].map(|id| claude(id, id - 1, "user", format!("é \"{{{id}\\")).to_string());
    let torn = &a.as_bytes()[..=a.find('é').unwrap()];
    let file = [a.as_bytes(), b.as_bytes(), b"\0\0\n", torn, c.as_bytes(), d.as_bytes(), b"\n\0", e.as_bytes(), b"\n"];
    let (report, _) = super::import_with_faults(&annals, &[&annals.file("glaze.jsonl", file.concat())]);
    assert_eq!((&report["failed"], &report["problems"][0]["line"]), (&json!(1), &json!(2)));
    assert_eq!(texts(&annals), [1, 2, 3, 4, 5].map(|id| format!("é \"{{{id}\\")));
}

/// Codex's messages are named by all that came before them.
#[test]
fn what_is_newly_left_out_or_recovered_changes_no_later_key() {
    let annals = Scratch::new();
    let goal = json!({"type": "message", "role": "user", "content": [{"text": "<goal_context>Go on</goal_context>"}]});
    let lost = codex(2, "event_msg", json!({"type": "agent_message", "message": "Recovered."}));
    let start = lines(&[codex_header(2, "glaze"), codex(2, "response_item", goal)]);
    let file = format!("{start}\0{lost}\n{}", lines(&codex_exchange(2, "Fire it.", "Fired.")));
    import(&annals, &[&annals.file("glaze.jsonl", file)]);
    assert_eq!(texts(&annals), ["Recovered.", "Fire it.", "Fired."]);
    assert_eq!(exported(&annals)[2]["key"], "codex:bdafdc197bdd17cc88f0ec13b5484fc8");
}
