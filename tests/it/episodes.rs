//! Writing, browsing and relabelling episodes.

use annals::limits::MAX_METADATA_BYTES;
use annals::{ErrorKind, NewEpisode, Selection};
use serde_json::{Value, json};

use crate::support::{Scratch, column, files_under, succeeded};

#[test]
fn reading_a_store_that_is_not_there_gives_nothing_and_creates_nothing() {
    let annals = Scratch::new();
    assert_eq!(annals.json(&["log"]), json!({ "episodes": [] }));
    assert_eq!(annals.json(&["status"])["episodes"], 0);
    assert_eq!(annals.json(&["verify"])["ok"], true);
    assert_eq!(annals.text(&["export"]), "");
    assert!(!annals.store().exists());
}

#[test]
fn a_key_makes_a_write_idempotent_for_its_user() {
    let annals = Scratch::new();
    let first = annals.json(&["add", "Draft one", "--key", "reply"]);
    let again = annals.json(&["add", "Draft one", "--key", "reply"]);
    let grown = annals.json(&["add", "Draft one, finished", "--key", "reply"]);
    let other = annals.json(&["add", "Draft one", "--key", "reply", "--user", "ben"]);

    let outcome = |added: &Value| json!([added["id"] == first["id"], added["duplicate"], added["updated"]]);
    let expected = json!([[true, false, false], [true, true, false], [true, false, true], [false, false, false]]);
    assert_eq!(json!([&first, &again, &grown, &other].map(outcome)), expected);
    assert_eq!(column(&annals.json(&["log"])["episodes"], "text"), ["Draft one, finished"]);
}

#[test]
fn a_known_key_applies_what_is_given_and_keeps_the_rest() {
    let annals = Scratch::new();
    let add = |args: &str| annals.json(&[&["add", "--key", "k"], &*args.split(' ').collect::<Vec<_>>()].concat());
    add(r#"one --session s --role tool --speaker Zoë --wing w --room r --time 2024-05-24 --metadata {"a":1,"b":1}"#);
    let mut expected = annals.json(&["export"]);

    assert_eq!(add("two")["updated"], true);
    expected["text"] = "two".into();
    assert_eq!(annals.json(&["export"]), expected);

    assert_eq!(add(r#"two --time 2024-06-01 --role user --metadata {"b":2}"#)["updated"], true);
    (expected["time"], expected["role"], expected["metadata"]["b"]) =
        ("2024-06-01T00:00:00Z".into(), "user".into(), 2.into());
    assert_eq!(add("two --wing w")["duplicate"], true);
    assert_eq!(annals.json(&["export"]), expected);

    let line = annals.file("a.jsonl", r#"{"key": "k", "text": "two", "room": "hall"}"#);
    assert_eq!(annals.json(&["import", "--no-wait", &line])["updated"], 1);
    expected["room"] = "hall".into();
    assert_eq!(annals.json(&["export"]), expected);
}

#[tokio::test]
async fn a_write_that_fails_in_a_shared_commit_fails_alone() {
    let annals = Scratch::new();
    let ana = annals.memory().await.user("ana").unwrap();
    // Each of these is within the limit on metadata. Only the log can tell that two of them are not.
    let heavy = |field| NewEpisode::new("heavy").key("heavy").metadata(field, "x".repeat(MAX_METADATA_BYTES * 2 / 3));
    ana.add(heavy("first")).await.unwrap();
    let mut writers = tokio::task::JoinSet::new();
    for is_bad in (0..60).map(|n| n % 6 == 0) {
        let (ana, episode) = (ana.clone(), if is_bad { heavy("second") } else { NewEpisode::new("light") });
        writers.spawn(async move { (is_bad, ana.add(episode).await.err().map(|error| error.kind())) });
    }
    for (is_bad, failure) in writers.join_all().await {
        assert_eq!(failure, is_bad.then_some(ErrorKind::Invalid));
    }
    assert_eq!(ana.log(Selection::All, 100).await.unwrap().len(), 51);
}

#[test]
fn an_episode_reads_back_exactly_with_every_field() {
    let annals = Scratch::new();
    let text = "  Zoë said:\r\n\t\"no\" \u{0} 🙂  ";
    let flags = "--json add - --key k --session s --role Assistant --speaker Zoë --wing acme/api --room r \
        --time 2024-05-24T00:30:00+09:00 --metadata {\"n\":[1.5]}";
    let added = succeeded(annals.run_with_input(&flags.split(' ').collect::<Vec<_>>(), text));
    let expected = json!({
        "id": serde_json::from_str::<Value>(&added).unwrap()["id"], "user": "default", "key": "k", "session": "s",
        "role": "assistant", "speaker": "Zoë", "time": "2024-05-24T00:30:00+09:00", "wing": "acme/api", "room": "r",
        "metadata": { "n": [1.5] }, "text": text,
    });
    assert_eq!(annals.json(&["export"]), expected);
}

#[test]
fn bad_input_names_its_cause_and_writes_nothing() {
    let annals = Scratch::new();
    assert!(annals.failure(1, &["add", " \n"]).contains("invalid text: it is empty"));
    assert!(annals.failure(1, &["add", "x", "--wing", "../etc"]).contains("is a path, not a name"));
    assert!(annals.failure(2, &["add", "x", "--user", "a/b"]).contains("is a path, not a name"));
    assert!(annals.failure(2, &["add", "x", "--time", "01/02/2024"]).contains("ambiguous"));
    let oversized = annals.run_with_input(&["add", "-"], "x".repeat(annals::limits::MAX_TEXT_BYTES + 1));
    assert!(String::from_utf8(oversized.stderr).unwrap().contains("over the limit"));
    assert!(!annals.store().exists());
}

#[tokio::test]
async fn a_batch_is_written_whole_or_not_at_all() {
    let annals = Scratch::new();
    let ana = annals.memory().await.user("ana").unwrap();
    assert_eq!(ana.add_all(["fine", ""]).await.unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(ana.log(Selection::All, 10).await.unwrap(), []);
}

#[tokio::test]
async fn concurrent_writes_each_get_their_own_answer() {
    let annals = Scratch::new();
    let ana = annals.memory().await.user("ana").unwrap();
    let mut writers = tokio::task::JoinSet::new();
    for n in 0..100 {
        let (ana, text) = (ana.clone(), format!("note {}", n / 2));
        writers.spawn(async move { (ana.add(NewEpisode::new(&text).key(&text)).await.unwrap(), text) });
    }
    let answers = writers.join_all().await;
    assert_eq!(answers.iter().filter(|(added, _)| added.duplicate).count(), 50);
    for (added, text) in answers {
        assert_eq!(ana.episode(added.id).await.unwrap().text, text);
    }
}

#[test]
fn the_turns_around_an_episode_are_its_sessions_in_the_order_written() {
    let annals = Scratch::new();
    let add = |text, session| annals.json(&["add", text, "--key", &text[..1], "--session", session])["id"].clone();
    let ids = [add("a", "one"), add("b", "one"), add("x", "two"), add("c", "one"), add("d", "one"), add("e", "one")];
    add("b, corrected", "one");
    let middle = ids[3].as_str().unwrap();

    let around = annals.json(&["log", "--around", middle, "--turns", "1"]);
    assert_eq!(column(&around["episodes"], "text"), ["b, corrected", "c", "d"]);
    assert_eq!(column(&annals.json(&["log", "--session", "one", "--limit", "2"])["episodes"], "text"), ["d", "e"]);
    assert!(annals.failure(1, &["log", "--around", middle, "--user", "ben"]).contains("has no episode"));
}

#[test]
fn relabelling_moves_episodes_and_keeps_their_ids() {
    let annals = Scratch::new();
    let id = annals.json(&["add", "one", "--wing", "biling", "--metadata", r#"{"draft":true}"#])["id"].clone();
    annals.json(&["add", "two", "--wing", "billing", "--room", "tax"]);

    let relabel = ["relabel", "--in-wing", "biling", "--wing", "billing", "--unset", "draft", "--set", "rank=2"];
    assert_eq!(annals.json(&relabel), json!({ "episodes": 1 }));
    let rooms = json!([{ "name": null, "episodes": 1 }, { "name": "tax", "episodes": 1 }]);
    assert_eq!(annals.json(&["wings"]), json!({ "wings": [{ "name": "billing", "episodes": 2, "rooms": rooms }] }));
    let moved = &annals.json(&["log"])["episodes"][0];
    assert_eq!((&moved["id"], &moved["metadata"]), (&id, &json!({ "rank": 2 })));
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let annals = Scratch::new();
    annals.json(&["add", "one"]);
    annals.file("store/store.json", r#"{"format": 3, "embedding": "something new"}"#);
    let contents = || files_under(&annals.store()).iter().map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>();
    let before = contents();
    assert!(annals.failure(1, &["add", "two"]).contains("format version 3"));
    assert!(contents() == before);
}
