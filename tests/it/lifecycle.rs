//! One memory's life: what it teaches, its changes, its scope and its expiry.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use annals::{
    ErrorKind, ExtractError, Extractor, FactQuery, Filter, ImportOptions, Labels, Memory, Message, Mode, NewEpisode,
    Proposal, Query, Selection, SnapshotOptions, Time, Update, UserMemory,
};
use serde_json::json;

use crate::forget::traces;
use crate::support::{Scratch, archive, column, options};

const CANARY: &str = "Zq7canary";

struct Homes;

#[async_trait::async_trait]
impl Extractor for Homes {
    fn name(&self) -> String {
        "homes".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let claim = |clause: &str| Some(Proposal::new("I", "lives_in", clause.strip_prefix("I live in ")?, clause));
        Ok(message.clauses().filter_map(claim).collect())
    }
}

fn day(number: i64) -> Time {
    Time::from_unix_micros((20_000 + number) * 86_400_000_000 + 1, 0).unwrap()
}

/// A store, and what sets its clock to a day.
async fn open(scratch: &Scratch) -> (Memory, impl Fn(i64) + use<>) {
    let today = Arc::new(AtomicI64::new(0));
    let clock = today.clone();
    let options = options().extractor(Homes).clock(move || day(clock.load(Ordering::Relaxed)));
    (options.open(scratch.store()).await.unwrap(), move |number| today.store(number, Ordering::Relaxed))
}

async fn homes(user: &UserMemory, query: FactQuery) -> Vec<String> {
    user.facts(query).await.unwrap().into_iter().map(|fact| fact.object).collect()
}

async fn texts(user: &UserMemory) -> Vec<String> {
    user.log(Selection::All, 100).await.unwrap().into_iter().map(|it| it.text).collect()
}

#[tokio::test]
async fn learning_reads_only_what_it_is_given_and_tells_the_same_again() {
    let scratch = Scratch::new();
    let (memory, _) = open(&scratch).await;
    let ana = memory.user("ana").unwrap();
    let said = ["Leeds", "Leeds", "Oslo", "Rome"].into_iter().zip(-9..);
    let added =
        ana.add_all(said.map(|(home, at)| NewEpisode::new(format!("I live in {home}.")).time(day(at)))).await.unwrap();
    let mut told = Vec::new();
    for at in [0, 1, 2, 2] {
        let learned = ana.learn([added[at].id]).await.unwrap();
        told.push(
            [learned.new, learned.confirmed, learned.ended]
                .map(|facts| String::from_iter(facts.into_iter().map(|it| it.object))),
        );
    }
    assert_eq!(told, [["Leeds", "", ""], ["", "Leeds", ""], ["Oslo", "", "Leeds"], ["Oslo", "", "Leeds"]]);
    assert_eq!(memory.status().await.unwrap().consolidation.backlog, 1);
    assert_eq!(memory.user("ben").unwrap().learn([added[3].id]).await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn an_update_takes_the_old_texts_facts_and_keeps_them_for_other_changes() {
    let scratch = Scratch::new();
    let (memory, _) = open(&scratch).await;
    let ana = memory.user("ana").unwrap();
    let id = ana.add_all(["I live in Leeds.", "Later."]).await.unwrap()[0].id;
    ana.learn([id]).await.unwrap();
    ana.update(id, Update::default().labels(Labels::default().set("seen", true)).expires(day(9))).await.unwrap();
    assert_eq!(homes(&ana, FactQuery::default()).await, ["Leeds"]);

    for _ in 0..2 {
        let episode = ana.update(id, "I live in Oslo.<private> On the quay.</private>").await.unwrap();
        assert!(!episode.text.contains("quay") && episode.expires == Some(day(9)) && episode.metadata["seen"] == true);
    }
    assert!(homes(&ana, FactQuery::default().history()).await.is_empty());
    assert_eq!((ana.history(id).await.unwrap().len(), texts(&ana).await[1].as_str()), (3, "Later."));
    ana.update(id, "I live in Oslo.").await.unwrap();
    assert_eq!(ana.learn([id]).await.unwrap().new[0].object, "Oslo");
    assert_eq!(memory.user("ben").unwrap().update(id, "Mine.").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test(flavor = "multi_thread")]
async fn updates_at_the_same_time_are_all_kept() {
    let scratch = Scratch::new();
    let ana = scratch.memory().await.user("ana").unwrap();
    let id = ana.add("A note.").await.unwrap().id;
    let updates = (0..8).map(|number| {
        let (ana, labels) = (ana.clone(), Labels::default().set(number.to_string(), true));
        async move { ana.update(id, Update::default().labels(labels)).await.unwrap() }
    });
    tokio::task::JoinSet::from_iter(updates).join_all().await;
    assert_eq!(ana.episode(id).await.unwrap().metadata.len(), 8);
}

#[tokio::test]
async fn an_expired_episode_is_never_read_and_what_it_had_ended_holds_again() {
    let scratch = Scratch::new();
    let (memory, set_day) = open(&scratch).await;
    let ana = memory.user("ana").unwrap();
    ana.add(NewEpisode::new("I live in Leeds.").time(day(-9))).await.unwrap();
    let kept = ana.add(NewEpisode::new("Kept.").expires(day(2))).await.unwrap().id;
    ana.add(NewEpisode::new(format!("I live in {CANARY}.")).expires(day(2))).await.unwrap();
    ana.update(kept, Update::default().never_expires()).await.unwrap();
    ana.consolidate().await.unwrap();

    set_day(1);
    assert_eq!(homes(&ana, FactQuery::default()).await, [CANARY]);
    set_day(2);
    assert_eq!(homes(&ana, FactQuery::default()).await, ["Leeds"]);
    assert!(ana.search(Query::new(CANARY).mode(Mode::Keyword)).await.unwrap().hits.is_empty());
    assert_eq!(texts(&ana).await, ["I live in Leeds.", "Kept."]);
    memory.finish_forgetting().await.unwrap();
    assert!(traces(&scratch.store(), CANARY).is_empty());
}

#[tokio::test]
async fn the_workers_erase_it_for_a_user_who_never_comes_back() {
    let scratch = Scratch::new();
    let (memory, set_day) = open(&scratch).await;
    // The later one goes first, and the earlier must still be found.
    let episodes = [NewEpisode::new(CANARY).expires(day(5)), NewEpisode::new("Brief.").expires(day(2))];
    memory.user("ana").unwrap().add_all(episodes).await.unwrap();
    archive(&scratch);
    set_day(3);
    assert_eq!(memory.preview_forget_expired().await.unwrap().episodes, 1);
    assert_eq!(memory.forget_expired().await.unwrap().episodes, 1);
    assert!(!traces(&scratch.store(), CANARY).is_empty());

    set_day(5);
    let idle =
        options().set("consolidation.background", false).set("embedding_model", "absent/model").set("offline", true);
    idle.clock(|| day(5)).open(scratch.store()).await.unwrap().start_workers().drain().await.ok();
    assert!(traces(&scratch.store(), CANARY).is_empty());
}

#[tokio::test]
async fn a_key_inherits_an_expiry_only_until_it_has_come() {
    let scratch = Scratch::new();
    let (memory, set_day) = open(&scratch).await;
    let ana = memory.user("ana").unwrap();
    let code = |text| NewEpisode::new(text).key("code");
    ana.add(code("One.").expires(day(2))).await.unwrap();
    let id = ana.add(code("Two.")).await.unwrap().id;
    assert_eq!(ana.episode(id).await.unwrap().expires, Some(day(2)));

    set_day(3);
    let id = ana.add(code("Three.")).await.unwrap().id;
    assert_eq!(Vec::from_iter(ana.history(id).await.unwrap().into_iter().map(|it| it.episode.expires)), [None]);
    assert_eq!(ana.add(code("Four.").expires(day(3))).await.unwrap_err().kind(), ErrorKind::Invalid);
}

#[tokio::test]
async fn an_expiry_survives_a_snapshot_and_is_not_read_into_other_tools_files() {
    let (scratch, copy) = (Scratch::new(), Scratch::new());
    let ((memory, _), (restored, set_day)) = (open(&scratch).await, open(&copy).await);
    memory.user("default").unwrap().add(NewEpisode::new("Brief.").expires(day(2))).await.unwrap();
    let passport = scratch.file("papers.jsonl", json!({"text": "Passport.", "expires": "2001-01-01"}).to_string());
    memory.import([passport], ImportOptions::default()).await.unwrap();
    memory.snapshot(scratch.path("snapshot"), SnapshotOptions::default()).await.unwrap();
    restored.restore([scratch.path("snapshot")]).await.unwrap();
    set_day(2);
    assert_eq!(texts(&restored.user("default").unwrap()).await, ["Passport."]);
}

#[tokio::test]
async fn an_agent_has_the_facts_that_it_was_told() {
    let scratch = Scratch::new();
    let (memory, _) = open(&scratch).await;
    let ana = memory.user("ana").unwrap();
    ana.add(NewEpisode::new("I live in Leeds.").agent("chef").run("1")).await.unwrap();
    ana.add(NewEpisode::new("Hello.").agent("coach").run("1")).await.unwrap();
    ana.consolidate().await.unwrap();
    for (agent, expected) in [("chef", &["Leeds"][..]), ("coach", &[])] {
        assert_eq!(homes(&ana, FactQuery::default().filter(Filter::agent(agent))).await, expected);
    }
    let forgotten = ana.forget(Selection::Agent("chef".into())).await.unwrap();
    assert_eq!((forgotten.episodes, forgotten.facts, texts(&ana).await), (1, 1, vec!["Hello.".to_owned()]));
}

#[test]
fn mem0s_memories_become_episodes_and_then_facts_in_its_words() {
    let scratch = Scratch::new();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/import/mem0.json");
    assert_eq!(scratch.json(&["import", file, "--no-wait"])["added"], 3);
    let list = serde_json::from_slice::<serde_json::Value>(&std::fs::read(file).unwrap()).unwrap()["results"].take();
    let bare = scratch.file("bare.json", format!("\u{feff}{list:#}").replace('\n', "\r\n"));
    assert_eq!(scratch.json(&["import", &bare, "--no-wait"])["duplicates"], 3);

    let seats = scratch.json(&["log", "--user", "ana", "--run", "trip-7"])["episodes"][0].take();
    assert_eq!(seats["metadata"], json!({"run": "trip-7", "distilled_by": "mem0", "categories": ["travel"]}));
    let starts = |field: &str, day| seats[field].as_str().unwrap().starts_with(day);
    assert!(starts("time", "2025-04-01") && starts("expires", "2099-12-31T23:59"), "{seats}");

    scratch.text(&["consolidate"]);
    let facts = |flags: &[&str]| scratch.json(&[&["facts"], flags].concat())["facts"].take();
    assert_eq!(column(&facts(&["--user", "ana", "--agent", "chef"]), "text"), ["User is allergic to peanuts"]);
    assert_eq!(facts(&["--user", "ben"]), json!([]));
    assert!(scratch.text(&["context", "--user", "ana", "Book a table for Friday"]).contains("allergic to peanuts"));
}

#[tokio::test]
async fn a_danger_is_recalled_before_it_is_read_for_facts() {
    let scratch = Scratch::new();
    let ana = scratch.memory().await.user("ana").unwrap();
    let said = ["Shellfish makes my throat swell up.", "The bus was late again.", "I'm allergic to peanuts."];
    ana.add_all(said.map(|text| NewEpisode::new(text).session(text))).await.unwrap();
    let dinner = ana.context("What should I cook tonight?").await.unwrap().text;
    assert_eq!(said.map(|text| dinner.contains(text)), [true, false, true], "{dinner}");
    assert_eq!(ana.context("Thanks, go on").await.unwrap().text, "");
}

#[test]
fn only_a_later_export_of_mem0s_changes_a_memory() {
    let scratch = Scratch::new();
    let import = |home: &str, month: u8, expiry: Option<&str>| {
        let memory = json!({
            "id": "1", "user_id": "default", "memory": format!("User lives in {home}"), "expiration_date": expiry,
            "created_at": "2025-01-01T10:00:00Z", "updated_at": format!("2025-{month:02}-01T10:00:00Z"),
        });
        let file = scratch.file(&format!("{home}.json"), json!({ "results": [memory] }).to_string());
        scratch.text(&["import", &file, "--no-wait", "--force"]);
        scratch.json(&["log"])["episodes"][0].take()
    };
    let id = import("Leeds", 3, Some("2099-01-01"))["id"].as_str().unwrap().to_owned();
    assert_eq!(import("Hull", 2, None)["text"], "User lives in Leeds");
    scratch.text(&["update", &id, "User lives near Leeds"]);
    assert_eq!(import("Leeds", 3, Some("2099-01-01"))["text"], "User lives near Leeds");

    scratch.text(&["consolidate"]);
    let later = import("York", 4, None);
    assert_eq!((&later["text"], later.get("expires")), (&json!("User lives in York"), None));
    assert_eq!(scratch.json(&["facts"])["facts"], json!([]));
    assert_eq!(scratch.json(&["import", &scratch.file("none.json", r#"{"results": []}"#)])["failed"], 0);
}
