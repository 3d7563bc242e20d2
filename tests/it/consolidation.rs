//! Consolidation: with the real model through the binary, and with a program's own extractor through the library.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use annals::{ExtractError, Extractor, FactQuery, Memory, Message, NewEpisode, Proposal, Role, Selection, UserMemory};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::{Scratch, column, files_under, options};

/// Imports episodes without embedding them.
pub fn write(scratch: &Scratch, episodes: impl IntoIterator<Item = Value>) {
    let lines: Vec<_> = episodes.into_iter().map(|episode| episode.to_string()).collect();
    scratch.text(&["import", "--no-wait", &scratch.file("episodes.jsonl", lines.join("\n"))]);
}

/// Each current attribute as a phrase, sorted.
pub fn phrases(scratch: &Scratch, user: &str) -> Vec<String> {
    let facts: Vec<annals::Fact> =
        serde_json::from_value(scratch.json(&["facts", "--kind=attribute", "--user", user])["facts"].take()).unwrap();
    let mut phrases: Vec<_> = facts.iter().map(ToString::to_string).collect();
    phrases.sort();
    phrases
}

#[test]
fn a_move_ends_the_old_home() {
    let scratch = Scratch::new();
    scratch.text(&["add", "I live in New York", "--time", "2024-01-05"]);
    scratch.text(&["add", "I just moved to Chicago", "--time", "2024-06-01"]);
    assert_eq!(scratch.json(&["status"])["consolidation"]["backlog"], 2);

    let done = scratch.json(&["consolidate"]);
    assert_eq!(["episodes", "new_facts", "expired", "rejected"].map(|count| &done[count]), [2, 2, 1, 0]);
    assert_eq!(phrases(&scratch, "default"), ["user lives_in Chicago"]);
    assert_eq!(column(&scratch.json(&["facts", "--as-of", "2024-03-01"])["facts"], "object"), ["New York"]);
    assert_eq!(phrases(&scratch, "ben"), [""; 0]);

    assert_eq!(scratch.json(&["consolidate"])["episodes"], 0);
    let status = &scratch.json(&["status"])["consolidation"];
    assert_eq!([&status["backlog"], &status["episodes"]], [0, 2]);
    assert!(status["episodes_per_second"].as_f64().unwrap() > 0.0);
}

#[test]
fn the_local_model_reads_people_projects_and_endings() {
    let cases: [(&[&str], &[&str]); 14] = [
        (
            &["I live in Madrid.", "My brother Teo moved to Valencia."],
            &["Teo lives_in Valencia", "user has_relative Teo (brother)", "user lives_in Madrid"],
        ),
        (&["I own a Honda Civic.", "I sold the Civic."], &[]),
        (&["I use Vim.", "I switched from Vim to Helix."], &["user uses Helix"]),
        (&["I like tea.", "I like coffee."], &["user likes coffee", "user likes tea"]),
        (&["I work at Acme.", "I run Acme's GitHub."], &["user works_at Acme"]),
        (
            &["We use MySQL as our database.", "Our web framework is Django.", "Our database is SQLite now."],
            &["shop uses Django (web framework)", "shop uses SQLite (database)"],
        ),
        (
            &["I'm allergic to sesame and eggs, so what can I bake?"],
            &["user allergic_to eggs", "user allergic_to sesame"],
        ),
        (&["If I lived in Paris I'd walk more.", "Translate: \"I live in Oslo.\"", "ok, thanks!"], &[]),
        (&["As a nurse, what shoes should I buy?"], &["user works_as nurse"]),
        (&["As a result, what should I do?", "As a lawyer, you must know the answer.", "As a team, we care."], &[]),
        (&["I got a new cat litter box on Monday, and the hallway smells so much better already."], &[]),
        (&["I have a younger sister.", "I like that it's biodegradable.", "I took courses in robotics."], &[]),
        (
            &["We use Postgres for the database.", "We use SQLite for the test database."],
            &["shop uses Postgres (database)"],
        ),
        (&["I sail a Wayfarer."], &["user sails Wayfarer"]),
    ];
    let scratch = Scratch::new();
    let said = |(user, (texts, _)): (usize, &(&'static [&str], _))| {
        texts.iter().map(move |text| json!({ "user": format!("u{user}"), "wing": "shop", "text": text }))
    };
    write(&scratch, cases.iter().enumerate().flat_map(said));
    let sails = "question = 'What do I sail?'\nstatement = 'I sail {}.'\ncues = 'sails?'";
    scratch.file("store/annals.toml", format!("[consolidation.predicates.sails]\n{sails}"));
    scratch.text(&["consolidate"]);
    for (user, (texts, expected)) in cases.iter().enumerate() {
        assert_eq!(phrases(&scratch, &format!("u{user}")), *expected, "{texts:?}");
    }
}

#[test]
fn a_missing_model_is_named_and_loses_nothing() {
    let scratch = Scratch::new();
    scratch.text(&["add", "I live in Ghent."]);
    let missing = ["--setting=offline=true", "--setting=consolidation.model=nobody/nothing", "consolidate"];
    assert!(scratch.failure(1, &missing).contains("nobody/nothing is not downloaded"));
    let status = scratch.text(&["status"]);
    assert!(status.contains("0 read, 1 to do") && status.contains("nobody/nothing"), "{status}");
}

#[test]
fn an_empty_store_is_left_uncreated() {
    let scratch = Scratch::new();
    assert_eq!(scratch.json(&["consolidate", "--redo"])["episodes"], 0);
    assert!(!scratch.store().exists());
}

/// Believes any clause that says "in PLACE", and remembers what it was shown.
#[derive(Clone, Default)]
struct Credulous {
    shown: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Extractor for Credulous {
    fn name(&self) -> String {
        "credulous".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let text = &message.episode().text;
        self.shown.lock().push(text.clone());
        assert!(!text.contains("Atlantis"), "no such place");
        let place = |line: &str| line.split_once(" in ")?.1.split([' ', '.', '"']).next().map(str::to_owned);
        Ok(text.lines().filter_map(|line| Some(Proposal::new("I", "lives_in", &place(line)?, line))).collect())
    }
}

async fn open(scratch: &Scratch, extractor: impl Extractor) -> (Memory, UserMemory) {
    let memory = options().extractor(extractor).open(scratch.store()).await.unwrap();
    let ana = memory.user("ana").unwrap();
    (memory, ana)
}

fn said(text: &str, time: &str) -> NewEpisode {
    NewEpisode::new(text).time(time.parse().unwrap())
}

async fn history(user: &UserMemory) -> Vec<String> {
    user.facts(FactQuery::default().history()).await.unwrap().into_iter().map(|fact| fact.object).collect()
}

#[tokio::test]
async fn only_peoples_turns_are_read_newest_first_and_once() {
    let (scratch, extractor) = (Scratch::new(), Credulous::default());
    let (memory, ana) = open(&scratch, extractor.clone()).await;
    let moves = [("I am in Oslo", "2021-01-01"), ("I am in Rome", "2023-01-01"), ("I am in Bern", "2022-01-01")];
    ana.add_all(moves.map(|(text, time)| said(text, time))).await.unwrap();
    let others = [Role::Assistant, Role::Tool, Role::System, Role::Document];
    ana.add_all(others.map(|role| NewEpisode::new("I am in Lima").role(role))).await.unwrap();
    memory.user("ben").unwrap().add("I am in Cork").await.unwrap();

    assert_eq!(ana.consolidate().await.unwrap().episodes, 3);
    assert_eq!(memory.consolidate().await.unwrap().episodes, 1);
    assert_eq!(*extractor.shown.lock(), ["Rome", "Bern", "Oslo", "Cork"].map(|place| format!("I am in {place}")));
    assert_eq!(history(&ana).await, ["Oslo", "Bern", "Rome"]);
    let origin = ana.facts(FactQuery::default()).await.unwrap().remove(0).evidence.remove(0).origin;
    assert_eq!(origin, annals::Origin::Extracted { by: "credulous".into() });
}

#[tokio::test]
async fn yesterday_is_the_speakers_whatever_the_clock() {
    let scratch = Scratch::new();
    let options = options().extractor(Credulous::default()).clock(|| "2031-01-01T00:00:00-08:00".parse().unwrap());
    let memory = options.open(scratch.store()).await.unwrap();
    let ana = memory.user("ana").unwrap();
    ana.add(said("I settled in Osaka yesterday", "2024-05-24T00:30:00+09:00")).await.unwrap();
    ana.consolidate().await.unwrap();
    memory.rebuild().await.unwrap();
    assert_eq!(ana.facts(FactQuery::default()).await.unwrap()[0].valid_from.date().to_string(), "2024-05-23");
}

#[tokio::test]
async fn recalled_facts_do_not_feed_on_themselves() {
    let scratch = Scratch::new();
    let (_, ana) = open(&scratch, Credulous::default()).await;
    ana.add("I live in Ghent.").await.unwrap();
    ana.consolidate().await.unwrap();
    let before = ana.facts(FactQuery::default().history()).await.unwrap();
    assert_eq!(before.len(), 1);
    for _ in 0..50 {
        let recalled = ana.context("Where do I live?").await.unwrap().text;
        assert!(recalled.contains("Ghent"), "{recalled}");
        let turn = NewEpisode::new(format!("{recalled}\nGo on."));
        ana.add_all([turn, NewEpisode::new("You live in Ghent.").role(Role::Assistant)]).await.unwrap();
        assert!(ana.consolidate().await.unwrap().rejections["not_asserted"] > 0);
    }
    assert_eq!(ana.facts(FactQuery::default().history()).await.unwrap(), before);
}

#[tokio::test]
async fn corrections_outlive_a_second_reading() {
    let scratch = Scratch::new();
    let (memory, ana) = open(&scratch, Credulous::default()).await;
    ana.add_all([said("I live in Ghent", "2021-01-01"), said("I am in trouble", "2022-01-01")]).await.unwrap();
    ana.consolidate().await.unwrap();
    ana.retract_fact(ana.facts(FactQuery::default()).await.unwrap()[0].id).await.unwrap();
    let ghent = ana.facts(FactQuery::default()).await.unwrap().remove(0).id;
    ana.end_fact(ghent, Some("2023-01-01".parse().unwrap())).await.unwrap();

    let again = memory.reconsolidate().await.unwrap();
    assert_eq!((again.episodes, again.new_facts, again.expired), (2, 0, 0));
    assert_eq!(history(&ana).await, ["Ghent"]);
    let fact = ana.why(ghent).await.unwrap().fact;
    assert_eq!((fact.valid_to.unwrap().date().to_string(), fact.evidence.len()), ("2023-01-01".into(), 1));
}

#[tokio::test]
async fn an_episode_that_breaks_the_extractor_blocks_no_other() {
    let scratch = Scratch::new();
    let (memory, ana) = open(&scratch, Credulous::default()).await;
    ana.add_all(["I live in Ghent", "I live in Atlantis"]).await.unwrap();
    let done = ana.consolidate().await.unwrap();
    assert_eq!((done.episodes, done.failed), (1, 1));
    assert_eq!(history(&ana).await, ["Ghent"]);
    assert_eq!(memory.status().await.unwrap().consolidation.backlog, 1);
}

#[tokio::test]
async fn the_background_worker_consolidates_unless_told_not_to() {
    for (background, expected) in [(true, &["Ghent"][..]), (false, &[])] {
        let scratch = Scratch::new();
        let options = options().extractor(Credulous::default()).set("consolidation.background", background);
        let memory = options.open(scratch.store()).await.unwrap();
        let (workers, ana) = (memory.start_workers(), memory.user("ana").unwrap());
        ana.add("I live in Ghent").await.unwrap();
        workers.drain().await.unwrap();
        assert_eq!(history(&ana).await, expected);
    }
}

/// Stops in the middle of its first message until it is released.
#[derive(Clone, Default)]
struct Interrupted {
    calls: Arc<AtomicUsize>,
    reading: Arc<Notify>,
    released: Arc<Notify>,
}

#[async_trait]
impl Extractor for Interrupted {
    fn name(&self) -> String {
        "interrupted".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        if self.calls.fetch_add(1, Ordering::SeqCst) == 0 {
            self.reading.notify_one();
            self.released.notified().await;
        }
        Credulous::default().extract(message).await
    }
}

#[tokio::test]
async fn an_episode_that_changes_while_it_is_read_is_read_anew() {
    let (scratch, extractor) = (Scratch::new(), Interrupted::default());
    let (_, ana) = open(&scratch, extractor.clone()).await;
    ana.add(NewEpisode::new("I live in Ghent").key("home")).await.unwrap();
    let edit = async {
        extractor.reading.notified().await;
        ana.add(NewEpisode::new("I live in Lille").key("home")).await.unwrap();
        extractor.released.notify_one();
    };
    tokio::join!(ana.consolidate(), edit).0.unwrap();
    assert_eq!(history(&ana).await, ["Lille"]);
    assert_eq!(scratch.json(&["status"])["events"], 3, "two revisions and one extraction");
}

#[tokio::test]
async fn an_episode_forgotten_while_it_is_read_leaves_no_fact() {
    let (scratch, extractor) = (Scratch::new(), Interrupted::default());
    let (_, ana) = open(&scratch, extractor.clone()).await;
    ana.add_all([NewEpisode::new("I live in Lille"), NewEpisode::new("I live in Ghent").session("s")]).await.unwrap();
    let forget = async {
        extractor.reading.notified().await;
        ana.forget(Selection::Session("s".into())).await.unwrap();
        extractor.released.notify_one();
    };
    tokio::join!(ana.consolidate(), forget).0.unwrap();
    assert_eq!(history(&ana).await, ["Lille"]);
    for file in files_under(&scratch.store()) {
        assert!(memchr::memmem::find(&std::fs::read(&file).unwrap(), b"Ghent").is_none(), "{}", file.display());
    }
}

#[tokio::test]
async fn forgetting_what_ended_a_fact_reopens_it() {
    let scratch = Scratch::new();
    let (_, ana) = open(&scratch, Credulous::default()).await;
    ana.add_all([said("I live in Lille", "2021-01-01"), said("I live in Ghent", "2022-01-01").session("s")])
        .await
        .unwrap();
    assert_eq!(ana.consolidate().await.unwrap().expired, 1);
    ana.forget(Selection::Session("s".into())).await.unwrap();
    assert_eq!(ana.facts(FactQuery::default()).await.unwrap()[0].object, "Lille");
    assert_eq!(ana.consolidate().await.unwrap().episodes, 0);
}
