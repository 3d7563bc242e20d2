//! What each format version stored, as it was written then, opens and answers today.
//!
//! `ANNALS_TEST_UPDATE=1` writes that of the current version again, which is only for one that is not yet released.

use std::fs;
use std::path::{Path, PathBuf};

use annals::{
    ExtractError, Extractor, FactKind, Memory, Message, NewEpisode, NewFact, Proposal, Role, Selection,
    SnapshotOptions, SyncKey, SyncOptions, Time,
};
use annals_schemas::FORMAT_VERSION;
use serde_json::Value;

use crate::support::{Scratch, archive, column, copy_folder, options, runtime};

pub fn fixture(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{version}"))
}

pub fn is_updating() -> bool {
    std::env::var_os("ANNALS_TEST_UPDATE").is_some()
}

#[test]
fn every_version_opens() {
    if is_updating() {
        runtime().block_on(write(&fixture(FORMAT_VERSION)));
    }
    for version in 1..=FORMAT_VERSION {
        let (opened, restored) = (Scratch::new(), Scratch::new());
        copy_folder(&fixture(version).join("store"), &opened.store());
        assert_eq!(restored.json(&["restore", fixture(version).join("snapshot").to_str().unwrap()])["embedded"], 0);

        opened.text(&["export"]);
        let descriptor: Value = serde_json::from_slice(&fs::read(opened.store().join("store.json")).unwrap()).unwrap();
        assert_eq!(descriptor["format"], FORMAT_VERSION, "a read shuts out an earlier version");
        [&opened, &restored].into_iter().for_each(|scratch| assert_whole(scratch, version));
        assert_eq!(opened.text(&["export", "--embeddings"]), restored.text(&["export", "--embeddings"]));
        if version >= 2 {
            let pseudonym = opened.text(&["pseudonyms", "of", "Wilhelmina", "--user=cleo"]);
            assert!(opened.text(&["facts", "--user=cleo"]).contains(pseudonym.trim()));
            assert_exported_and_synced_copies_are_whole(&fixture(version));
        }
    }
}

pub fn assert_whole(scratch: &Scratch, version: u32) {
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
    if version >= 2 {
        assert_has_what_format_2_added(scratch);
    }
}

fn assert_has_what_format_2_added(scratch: &Scratch) {
    let episodes = &scratch.json(&["log", "--user=cleo"])["episodes"];
    assert_eq!(column(episodes, "text"), ["From the laptop.", "The door's code is 12."]);
    assert_eq!(episodes[1]["expires"], "2999-01-01T00:00:00Z");
    let facts = &scratch.json(&["facts", "--user=cleo"])["facts"];
    assert_eq!([&facts[0]["object"], &facts[0]["evidence"][0]["origin"]["kind"]], ["Hull", "kept"]);
    assert!(facts[0]["subject"].as_str().unwrap().starts_with("person_"));
    assert_eq!([&facts[1]["text"], &facts[1]["kind"]], ["Answer in French", "instruction"]);
    assert_eq!(facts[1]["pinned"], true);
}

fn assert_exported_and_synced_copies_are_whole(fixture: &Path) {
    let imported = Scratch::new();
    imported.text(&["import", "--no-wait", fixture.join("export.jsonl").to_str().unwrap()]);
    let synced =
        Scratch::with_variables(vec![("ANNALS_SYNC_KEY", fs::read_to_string(fixture.join("target.key")).unwrap())]);
    copy_folder(&fixture.join("target"), &synced.path("target"));
    synced.text(&["sync", "--user=cleo", synced.path("target").to_str().unwrap()]);
    [&imported, &synced].into_iter().for_each(assert_has_what_format_2_added);
}

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

async fn write(folder: &Path) {
    let (scratch, key) = (Scratch::new(), SyncKey::generate());
    let options = || options().extractor(Homes).clock(|| time("2024-06-01")).sync_key(key.clone());
    let retaining =
        options().set("retention.rules", "[{ wing = 'trial', days = 30 }]").set("retention.pseudonymise", true);
    let memory = retaining.open(scratch.store()).await.unwrap();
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
    fs::remove_dir_all(folder).ok();
    fs::create_dir(folder).unwrap();
    write_what_format_2_added(&memory, &options().open(scratch.path("laptop")).await.unwrap(), &folder.join("target"))
        .await;
    archive(&scratch);
    memory.user("filler").unwrap().forget(Selection::All).await.unwrap();
    memory.index().await.unwrap();

    memory.snapshot(folder.join("snapshot"), SnapshotOptions::default()).await.unwrap();
    fs::write(folder.join("export.jsonl"), scratch.text(&["export", "--all", "--user=cleo"])).unwrap();
    fs::write(folder.join("target.key"), key.reveal()).unwrap();
    drop((user, memory));
    // These name the folders of the machine that writes them.
    ["locks", "imports", "sync"].iter().for_each(|name| drop(fs::remove_dir_all(scratch.store().join(name))));
    copy_folder(&scratch.store(), &folder.join("store"));
    let descriptor = fs::read_to_string(scratch.store().join("store.json")).unwrap();
    fs::write(folder.join("store/store.json"), descriptor.replace(scratch.store().to_str().unwrap(), "/srv/annals"))
        .unwrap();
}

async fn write_what_format_2_added(memory: &Memory, laptop: &Memory, target: &Path) {
    let [here, there] = [memory, laptop].map(|it| it.user("cleo").unwrap());
    let episode = |text, said| NewEpisode::new(text).time(time(said));
    let notes = [episode("From the laptop.", "2024-05-01"), episode("A mistake.", "2024-05-02").session("slip")];
    there.add_all(notes).await.unwrap();
    here.add(episode("The door's code is 12.", "2024-05-03").expires(time("2999-01-01T00:00:00Z"))).await.unwrap();
    here.add(episode("I live in Hull.", "2020-01-01").speaker("Wilhelmina").wing("trial")).await.unwrap();
    let rule = here.add_fact(NewFact::sentence(FactKind::Instruction, "I", "Answer in French")).await.unwrap();
    here.pin_fact(rule.id, true).await.unwrap();
    let sync = async || {
        for store in [laptop, memory] {
            store.sync(target, SyncOptions::default().user(here.id().clone()).share_retention(true)).await.unwrap();
        }
    };
    sync().await;
    there.forget(Selection::Session("slip".into())).await.unwrap();
    memory.forget_expired().await.unwrap();
    sync().await;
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
