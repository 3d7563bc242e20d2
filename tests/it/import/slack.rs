//! Slack's exports.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{assert_in_no_file, counts, exported, forget, holding, import, table, zipped};
use crate::support::{Scratch, column, files_under};

const EXPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/import/slack");

/// The sample as a zip, with its days in the wrong order and within a folder.
fn zip(annals: &Scratch) -> String {
    let name = |file: &Path| format!("export/{}", file.strip_prefix(EXPORT).unwrap().display()).replace('\\', "/");
    let mut files = Vec::from_iter(files_under(EXPORT.as_ref()).iter().map(|it| (name(it), fs::read(it).unwrap())));
    files.sort_by(|one, other| other.cmp(one));
    annals.file("slack.zip", zipped(&Vec::from_iter(files.iter().map(|(name, bytes)| (&**name, &**bytes)))))
}

/// Writes an export with one channel, and gives its folder.
fn export(annals: &Scratch, folder: &str, channel: &str, days: &[Value]) -> String {
    annals.file(&format!("{folder}/channels.json"), json!([{"id": "C1", "name": channel, "created": 1}]).to_string());
    for (day, messages) in days.iter().enumerate() {
        annals.file(&format!("{folder}/{channel}/2026-03-0{}.json", day + 1), messages.to_string());
    }
    annals.path(folder).to_str().unwrap().to_owned()
}

fn said(second: u32, text: &str, more: Value) -> Value {
    let mut message = json!({"type": "message", "user": "U1", "text": text, "ts": stamp(second)});
    message.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    message
}

fn stamp(second: u32) -> String {
    format!("{}.000200", 1_772_359_200 + second)
}

#[test]
fn an_export_is_the_same_as_a_zip_and_as_a_folder() {
    let (annals, other) = (Scratch::new(), Scratch::new());
    let report = import(&annals, &[&zip(&annals)]);
    assert_eq!(report["skipped"], json!({"bookkeeping": 8, "media": 1, "empty": 1}));
    let (channel, thread) = ("slack-C07ORCHARD", "slack-C07ORCHARD-1772445840.000100");
    let question = "@here @Ana Lee are the figs & pears (https://example.org/figs?a=1&b=2) in #orchard <ripe>?";
    let expected = json!([
        ["slack-D07BEN", "Ana Lee, Ben Ode", "user", "Ana Lee", "Lunch? ana@example.org"],
        [channel, "orchard", "user", "Ana Lee", "I live in Leeds."],
        [channel, "orchard", "user", "Ben Ode", "I live in Cardiff."],
        [thread, "orchard", "user", "Sam Roy (sam)", question],
        [channel, "orchard", "assistant", "Weather", "Frost tonight\nLow: -3"],
        [channel, "orchard", "assistant", "Frost Watch", "I live in the cloud."],
        [channel, "orchard", "user", "Sam Roy (sroy)", "The gate code is wrong."],
        [thread, "orchard", "user", "Gwen Pugh", "Not until August."],
    ]);
    assert_eq!(table(&annals, &["/session", "/room", "/role", "/speaker", "/text"]), expected);
    let leeds = &holding(&annals, "Leeds")[0];
    assert_eq!([&leeds["key"], &leeds["time"]], ["slack:C07ORCHARD:1772445660.000100", "2026-03-02T10:01:00.0001Z"]);

    assert_eq!(counts(&import(&annals, &[EXPORT])), [0, 0, 8]);
    assert_eq!(counts(&import(&annals, &[&format!("{EXPORT}/orchard/2026-03-03.json")])), [0, 0, 1]);
    import(&other, &[EXPORT]);
    let fields = ["/key", "/time", "/speaker", "/text", "/metadata"];
    assert_eq!(table(&other, &fields), table(&annals, &fields));
}

#[test]
fn each_members_facts_are_their_own() {
    let annals = Scratch::new();
    import(&annals, &[EXPORT]);
    let named_user = json!({"user_profile": {"real_name": "User"}});
    import(
        &annals,
        &[&export(&annals, "other", "general", &[json!([said(0, "<@U2|Ben Ode> I live in Hull.", named_user)])])],
    );
    annals.text(&["consolidate"]);
    let facts = annals.json(&["facts"]);
    let mut homes = column(&facts["facts"], "text");
    homes.retain(|fact| fact.contains("live"));
    homes.sort_unstable();
    assert_eq!(homes, ["Ana Lee lives in Leeds", "Ben Ode lives in Cardiff", "User (U1) lives in Hull"]);
}

#[test]
fn a_later_export_edits_and_deletes_and_an_earlier_one_undoes_nothing() {
    let annals = Scratch::new();
    let reply = said(2, "Which gate?", json!({"thread_ts": stamp(1)}));
    let old = export(
        &annals,
        "old",
        "farm",
        &[json!([said(0, "Pick on Monday.", json!({})), said(1, "Shut it.", json!({})), reply])],
    );
    assert_eq!(counts(&import(&annals, &[&old])), [3, 0, 0]);

    let first = json!([
        said(0, "Pick on Friday.", json!({"edited": {"ts": stamp(9)}})),
        said(1, "This message was deleted.", json!({"subtype": "tombstone"})),
        said(3, "Tpyo", json!({})),
        said(5, "Typo", json!({"subtype": "message_changed", "original_ts": stamp(3)})),
        said(4, "Typp", json!({"subtype": "message_changed", "original_ts": stamp(3)})),
        said(7, "", json!({"subtype": "message_changed", "original_ts": stamp(3), "text": null})),
        said(6, "Ten crates.", json!({})),
    ]);
    let second = json!([
        said(90_000, "", json!({"subtype": "message_deleted", "original_ts": stamp(2)})),
        said(90_001, "", json!({"subtype": "message_changed", "message": said(6, "Twelve crates.", json!({}))})),
    ]);
    let new = export(&annals, "new", "renamed", &[first, second]);
    assert_eq!(import(&annals, &[&new])["withdrawn"], 2);
    for again in [&old, &new] {
        assert_eq!(counts(&import(&annals, &[again, "--force"]))[0], 0);
        let mut texts = Vec::from_iter(column(&exported(&annals), "text").into_iter().map(str::to_owned));
        texts.sort();
        assert_eq!(texts, ["Pick on Friday.", "Twelve crates.", "Typo"]);
    }
}

#[test]
fn a_forgotten_message_stays_forgotten_when_it_is_edited() {
    let annals = Scratch::new();
    import(
        &annals,
        &[&export(&annals, "old", "farm", &[json!([said(0, "Zanzibar", json!({})), said(1, "Hi", json!({}))])])],
    );
    forget(&annals, "Zanzibar");
    let edited = said(0, "Zanzibar!", json!({"edited": {"ts": stamp(9)}}));
    assert_eq!(import(&annals, &[&export(&annals, "new", "farm", &[json!([edited])])])["skipped"]["forgotten"], 1);
    assert_in_no_file(&annals, "Zanzibar");
}
