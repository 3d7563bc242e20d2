//! A subagent belongs to its parent's project.

use serde_json::{Value, json};

use super::agents::lines;
use super::{exported, import};
use crate::support::{Scratch, column};

#[test]
fn in_claude_code() {
    let annals = Scratch::new();
    let turn = |session: &str, cwd: &str, is_subagent: bool| {
        let message = json!({"role": "user", "content": format!("In {cwd}")});
        json!({"type": "user", "uuid": cwd, "sessionId": session, "cwd": cwd, "isSidechain": is_subagent, "message": message})
    };
    let file = |name: &str, turns: &[Value]| annals.file(&format!("projects/-home-ana-orchard/{name}"), lines(turns));
    file("one.jsonl", &[turn("one", "/home/ana/orchard", false), turn("one", "/tmp/inline", true)]);
    file("one/subagents/agent-a.jsonl", &[turn("one", "/home/ana/orchard/api", true), turn("one", "/tmp/a", true)]);
    file("agent-b.jsonl", &[turn("one", "/tmp/b", true)]);
    file("cleaned-up/subagents/agent-c.jsonl", &[turn("cleaned-up", "/home/ana/orchard/web/src", true)]);
    import(&annals, &[annals.path("projects").to_str().unwrap()]);
    assert_eq!(column(&exported(&annals), "wing"), ["orchard"; 6]);
}

#[test]
fn in_codex() {
    let annals = Scratch::new();
    let session = |day: &str, id: &str, cwd: &str, parent: Option<&str>| {
        let source = parent.map(|parent| json!({"subagent": {"thread_spawn": {"parent_thread_id": parent}}}));
        let header = json!({"type": "session_meta", "payload": {"id": id, "cwd": cwd, "source": source}});
        let turn = json!({"type": "event_msg", "payload": {"type": "user_message", "message": id}});
        annals.file(&format!("sessions/2026/03/{day}/rollout-{id}.jsonl"), lines(&[header, turn]))
    };
    session("01", "main", "/home/ana/orchard", None);
    let child = session("02", "child", "/home/ana/orchard/api", Some("main"));
    import(&annals, &[&child, &session("02", "inner", "/home/ana/orchard/api/src", Some("child"))]);
    assert_eq!(column(&exported(&annals), "wing"), ["orchard"; 2]);
}
