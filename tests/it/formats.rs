//! A store and a snapshot of each format version, as they were written then, open and answer today.
//!
//! `ANNALS_TEST_UPDATE=1` writes those of the current version again, which is only for one that is not yet released.

use std::fs;
use std::path::{Path, PathBuf};

use annals::{ExtractError, Extractor, Message, NewEpisode, NewFact, Proposal, Role, Selection, SnapshotOptions, Time};
use serde_json::Value;

use crate::support::{Scratch, column, copy_folder, options, runtime};

fn fixture(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{version}"))
}

#[test]
fn version_1_opens() {
    if std::env::var_os("ANNALS_TEST_UPDATE").is_some() {
        runtime().block_on(write(&fixture(annals_schemas::FORMAT_VERSION)));
    }
    let (opened, restored) = (Scratch::new(), Scratch::new());
    copy_folder(&fixture(1).join("store"), &opened.store());
    assert_eq!(restored.json(&["restore", fixture(1).join("snapshot").to_str().unwrap()])["embedded"], 0);

    opened.text(&["export"]);
    let descriptor: Value = serde_json::from_slice(&fs::read(opened.store().join("store.json")).unwrap()).unwrap();
    assert_eq!(descriptor["format"], annals_schemas::FORMAT_VERSION, "a read shuts out the version that wrote it");

    for scratch in [&opened, &restored] {
        scratch.text(&["verify"]);
        assert_eq!(scratch.json(&["status"])["pending_embeddings"], 0);
        let best = |query, mode| scratch.json(&["search", query, "--mode", mode])["hits"][0].take();
        assert_eq!(best("数据库", "keyword")["metadata"]["ticket"], 41);
        let train = best("When does the railway service depart?", "vector");
        assert_eq!([&train["text"], &train["time"]], ["The train is at nine.", "2024-05-24T00:30:00+09:00"]);

        let facts = &scratch.json(&["facts", "--history"])["facts"];
        assert_eq!(column(facts, "object"), ["Leeds", "Lisbon"]);
        assert_eq!(column(facts, "id"), ["d0b18f95ce42a6d2", "8bf997c890ce82a5"]);
        assert_eq!(facts[1]["evidence"][0]["quote"], "I live in Lisboa");
        assert_eq!(scratch.json(&["facts", "--user", "ben"])["facts"], Value::Array(Vec::new()));

        let known = [r#"{"key": "train", "text": "The train is at nine."}"#, r#"{"key": "code", "text": "4711"}"#];
        let report = scratch.json(&["import", &scratch.file("again.jsonl", known.join("\n"))]);
        assert_eq!([&report["added"], &report["duplicates"], &report["skipped"]["forgotten"]], [0, 1, 1]);
    }
    assert_eq!(opened.text(&["export", "--embeddings"]), restored.text(&["export", "--embeddings"]));
}

async fn write(folder: &Path) {
    let time = |text: &str| text.parse::<Time>().unwrap();
    let scratch = Scratch::new();
    let options = options().extractor(Homes).clock(move || time("2024-06-01"));
    let memory = options.open(scratch.store()).await.unwrap();
    let user = memory.user("default").unwrap();
    let train = |text| NewEpisode::new(text).key("train").session("trip").time(time("2024-05-24T00:30:00+09:00"));
    let episodes = [
        train("The train is at eight."),
        NewEpisode::new("I live in Lisboa.").time(time("2024-01-10")),
        NewEpisode::new("我们决定把数据库换成新的")
            .role(Role::Assistant)
            .wing("shop")
            .room("data")
            .metadata("ticket", 41),
        NewEpisode::new("4711").key("code").session("locker"),
        train("The train is at nine."),
    ];
    user.add_all(episodes).await.unwrap();
    memory.user("ben").unwrap().add(NewEpisode::new("Chess on Friday?").speaker("Ben")).await.unwrap();
    memory.consolidate().await.unwrap();
    user.add_fact(NewFact::new("I", "lives_in", "Leeds").time(time("2019-06-01"))).await.unwrap();
    user.add_alias("Lisboa", "Lisbon").await.unwrap();
    user.forget(Selection::Session("locker".into())).await.unwrap();
    memory.index().await.unwrap();

    fs::remove_dir_all(folder).ok();
    memory.snapshot(folder.join("snapshot"), SnapshotOptions::default()).await.unwrap();
    drop((user, memory));
    fs::remove_dir_all(scratch.store().join("locks")).unwrap();
    copy_folder(&scratch.store(), &folder.join("store"));
}

struct Homes;

#[async_trait::async_trait]
impl Extractor for Homes {
    fn name(&self) -> String {
        "homes-1".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let claim = |clause: &str| Some(Proposal::new("I", "lives_in", clause.strip_prefix("I live in ")?, clause));
        Ok(message.clauses().filter_map(claim).collect())
    }
}
