//! Open WebUI's export.

use serde_json::{Value, json};

use super::agents::texts;
use super::{counts, fixture, import, table};
use crate::support::Scratch;

#[test]
fn a_chat_gives_its_live_branch_without_what_is_folded_away() {
    let annals = Scratch::new();
    let file = annals.file("chat-export.json", fixture("open-webui.json"));
    assert_eq!(import(&annals, &[&file])["skipped"], json!({"reasoning": 2, "media": 1, "abandoned": 1}));
    let expected = json!([
        ["user", "How many coats of celadon?"],
        ["document", "Cone 10."],
        ["tool", "lookup\nglaze: celadon"],
        ["tool", "Potter's notes"],
        ["assistant", "Two.\n<details><summary>Why</summary>It runs.</details>"],
        ["user", "And tenmoku?"],
        ["tool", "lookup\nglaze: tenmoku"],
        ["tool", "Thick"],
        ["assistant", "Three."],
    ]);
    assert_eq!(table(&annals, &["/role", "/text"]), expected);
    let first = json!(["glaze", "2026-03-02T10:00:01Z", {"source": "open-webui", "title": "Glaze"}]);
    assert_eq!(table(&annals, &["/session", "/time", "/metadata"])[0], first);
    assert_eq!(counts(&import(&annals, &[&file])), [0, 0, 9]);

    let mut export: Value = serde_json::from_str(&fixture("open-webui.json")).unwrap();
    export[0]["chat"]["history"]["currentId"] = json!("b");
    assert_eq!(import(&annals, &[&annals.file("later.json", export.to_string())])["withdrawn"], 7);
    assert_eq!(texts(&annals), ["How many coats of celadon?", "Cone 10.", "Nine."]);
}

#[test]
fn chats_without_ids_are_apart_and_another_accounts_prompts_are_not_the_users() {
    let annals = Scratch::new();
    let chat = |account, text| json!({"user_id": account, "chat": {"messages": [{"id": "1", "role": "user", "content": text}]}});
    import(&annals, &[&annals.file("all.json", json!([chat("ana", "Tea?"), chat("ben", "Coffee?")]).to_string())]);
    assert_eq!(table(&annals, &["/speaker", "/text"]), json!([[null, "Tea?"], ["account ben", "Coffee?"]]));
}
